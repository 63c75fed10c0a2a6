"""What the scripts here share: open the store, write the blocks, and print the tables."""

from collections.abc import Callable
from pathlib import Path

import click

from cmsm.display.document import Block, Notice, ReportTable, write_blocks
from cmsm.display.tables import to_markdown
from cmsm.errors import CmsmError
from cmsm.reports.gathering import Library
from cmsm.tracking.store import open_store


def run(blocks_of: Callable[[Library], list[Block]]) -> None:
    @click.command(help=blocks_of.__doc__)
    @click.option("--out", default="report", metavar="FOLDER", show_default=True)
    @click.option("--pdf", is_flag=True, help="Also write each figure as a PDF file.")
    def script(out: str, pdf: bool) -> None:
        try:
            blocks = blocks_of(Library(open_store(create=False)))
            written = write_blocks(blocks, Path(out), pdf)
        except CmsmError as error:
            raise click.ClickException(str(error)) from None
        for block in blocks:
            if isinstance(block, ReportTable):
                click.echo(f"{block.title}\n\n{to_markdown(block.frame)}")
            elif isinstance(block, Notice):
                click.echo(f"Note: {block}", err=True)
        if not written:
            raise click.ClickException("The store has none of the runs that this script needs.")
        click.echo("\n".join(f"Wrote {path}" for path in written), err=True)

    script()
