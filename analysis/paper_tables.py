"""python analysis/paper_tables.py [--out FOLDER] [--pdf]"""

from runner import run

from cmsm.display.document import Block
from cmsm.reports import paper
from cmsm.reports.gathering import Library


def paper_tables(library: Library) -> list[Block]:
    """Tables 2, 4 and 5 of Asaadi & Rudolph (2017), the check of m=50, the rivals, and the other readings."""
    runs = library.of_sweeps(*paper.SWEEPS)
    tables = (paper.table2, paper.table4, paper.larger_matrices, paper.table5, paper.by_length, paper.readings)
    return [block for table in tables for block in table(runs)]


if __name__ == "__main__":
    run(paper_tables)
