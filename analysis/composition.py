"""python analysis/composition.py [--out FOLDER] [--pdf]"""

from runner import run

from cmsm.display.document import Block
from cmsm.reports import paper
from cmsm.reports.gathering import Library


def composition(library: Library) -> list[Block]:
    """Table 3 and Figure 1 of Asaadi & Rudolph (2017): what "very" and "not" do to "good" and "bad"."""
    return paper.table3(library.of_sweeps(*paper.SWEEPS))


if __name__ == "__main__":
    run(composition)
