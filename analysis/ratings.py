"""python analysis/ratings.py [--out FOLDER] [--pdf]"""

from runner import run

from cmsm.display.document import Block
from cmsm.ratings.tracked import assessment_blocks
from cmsm.reports.gathering import Library


def ratings(library: Library) -> list[Block]:
    """Star-rating composition: each assessment's table and chart, and all of them side by side."""
    return assessment_blocks(library.store)


if __name__ == "__main__":
    run(ratings)
