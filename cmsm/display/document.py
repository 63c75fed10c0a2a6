"""A report as sections of tables and charts, written as loose files and as one page that needs no others."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from cmsm.display.figures import save_figure
from cmsm.display.tables import numeric_columns, text_rows, to_csv, to_latex, to_markdown, write_text

PAGE = "report.html"


@dataclass(frozen=True)
class ReportTable:
    """`name` is the stem of its files. `exact` holds the CSV's numbers where `frame` has them as text."""

    name: str
    title: str
    frame: pd.DataFrame
    caption: str = ""
    exact: pd.DataFrame | None = None
    folded: bool = False


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    figure: Figure
    caption: str = ""


@dataclass(frozen=True)
class Notice:
    """Something that is missing or went wrong, and the command that mends it."""

    text: str
    command: str = ""

    def __str__(self) -> str:
        return f"{self.text} Run: {self.command}" if self.command else self.text


Block = ReportTable | Chart | Notice


@dataclass(frozen=True)
class Section:
    """It opens with its `findings`, and a `warning` that bears on all of them."""

    title: str
    text: str = ""
    blocks: list[Block] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    warning: str = ""


def write_blocks(blocks: Sequence[Block], folder: Path, pdf: bool = False) -> list[Path]:
    """Write each table as Markdown, LaTeX and CSV, and each chart as PNG. Returns the files."""
    written = []
    for block in blocks:
        if isinstance(block, ReportTable):
            exact = block.frame if block.exact is None else block.exact
            formats = {"md": to_markdown(block.frame), "tex": to_latex(block.frame), "csv": to_csv(exact)}
            for ending, text in formats.items():
                written.append(folder / "tables" / f"{block.name}.{ending}")
                write_text(text, written[-1])
        elif isinstance(block, Chart):
            for ending in ("png", "pdf") if pdf else ("png",):
                written.append(folder / "figures" / f"{block.name}.{ending}")
                save_figure(block.figure, written[-1])
    return written


def write_report(title: str, summary: str, sections: Sequence[Section], folder: Path, pdf: bool = False) -> list[Path]:
    """Write the tables, the charts and the page that holds them all. Returns the files, the page first."""
    written = write_blocks([block for section in sections for block in section.blocks], folder, pdf)
    environment = Environment(
        loader=PackageLoader("cmsm.display", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = environment.get_template("page.html").render(
        title=title,
        summary=summary,
        sections=sections,
        kind=lambda block: type(block).__name__,
        text_rows=text_rows,
        numeric_columns=numeric_columns,
        picture=lambda chart: b64encode((folder / "figures" / f"{chart.name}.png").read_bytes()).decode(),
    )
    write_text(page, folder / PAGE)
    return [folder / PAGE, *written]
