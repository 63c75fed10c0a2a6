"""python analysis/dimensions.py [--out FOLDER] [--pdf]"""

from runner import run

from cmsm.experiments.evidence import Library
from cmsm.reports import paper
from cmsm.reports.document import Block


def dimensions(library: Library) -> list[Block]:
    """Table 6 of Asaadi & Rudolph (2017), and its plot: error and correlation against the size of the matrices."""
    return paper.table6(library.of_sweeps(*paper.SWEEPS))


if __name__ == "__main__":
    run(dimensions)
