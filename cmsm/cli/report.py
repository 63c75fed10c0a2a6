"""`cmsm report`"""

from pathlib import Path

import click

from cmsm.cli.options import json_option, print_json
lazy from cmsm.reports.report import make_report
lazy from cmsm.tracking.store import open_store


@click.command()
@click.option("--out", default="report", metavar="FOLDER", show_default=True, help="Where to write the report.")
@click.option("--sweep", metavar="EXPERIMENT", help="Only this experiment's latest sweep, not every run.")
@click.option("--pdf", is_flag=True, help="Also write each figure as a PDF file.")
@json_option
def report(out: str, sweep: str | None, pdf: bool, as_json: bool) -> None:
    """Compare the runs in the tracking store, as tables, figures and one HTML page.

    Runs are compared only with those on the same folds of the same data. Tables are written as Markdown, LaTeX and
    CSV. The report is also logged to MLflow.
    """
    made = make_report(open_store(create=False), Path(out), sweep, pdf)
    for notice in made.notices:
        click.echo(f"Note: {notice}", err=True)
    if as_json:
        files, notices = list(map(str, made.files)), list(map(str, made.notices))
        told = {"findings": made.findings, "notices": notices}
        print_json({"run_id": made.run_id, "page": files[0], **made.counts, **told, "files": files})
    else:
        for finding in made.findings:
            click.echo(finding, err=True)
        click.echo(f"{made.summary}\nTables and figures are beside the page. Logged as run {made.run_id}.", err=True)
        click.echo(made.files[0])
