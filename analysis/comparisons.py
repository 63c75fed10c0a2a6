"""python analysis/comparisons.py [--out FOLDER] [--pdf]"""

from runner import run

from cmsm.display.document import Block, Notice
from cmsm.reports.comparison import compare
from cmsm.reports.gathering import Library


def comparisons(library: Library) -> list[Block]:
    """For any data: methods side by side, learning curves, errors by length and pattern, and the worst phrases."""
    blocks = [block for group in library.latest().comparable() for block in compare(group).blocks]
    return blocks or [Notice("There are no cross-validations.", "cmsm sweep compare --data FILE")]


if __name__ == "__main__":
    run(comparisons)
