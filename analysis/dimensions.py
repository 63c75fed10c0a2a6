"""python analysis/dimensions.py [--out FOLDER] [--pdf]"""

from runner import run

from cmsm.display.document import Block
from cmsm.reports import paper
from cmsm.reports.gathering import Library


def dimensions(library: Library) -> list[Block]:
    """Table 6 of Asaadi & Rudolph (2017), and its plot: error and correlation against the size of the matrices."""
    return paper.table6(library.of_sweeps(*paper.SWEEPS))


if __name__ == "__main__":
    run(dimensions)
