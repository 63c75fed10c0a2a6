"""python analysis/ratings.py [--out FOLDER] [--pdf]"""

from runner import run

from cmsm.experiments.evidence import Library
from cmsm.experiments.ratings import assessment_blocks
from cmsm.reports.document import Block


def ratings(library: Library) -> list[Block]:
    """Star-rating composition: each assessment's table and chart, and all of them side by side."""
    return assessment_blocks(library.store)


if __name__ == "__main__":
    run(ratings)
