"""The report: every comparison that the store's runs allow, written as files and logged as a run of its own."""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cmsm import __version__
from cmsm.display.document import Notice, Section, write_report
from cmsm.errors import CmsmError
from cmsm.experiments.findings import page_tag
from cmsm.experiments.results import sweep_named, sweep_rows
from cmsm.reports import paper
from cmsm.reports.comparison import compare
from cmsm.reports.gathering import Library
from cmsm.reports.inventory import inventory, unfinished
from cmsm.reports.searches import searches
from cmsm.tracking.queries import find_rows
from cmsm.tracking.runs import open_run
from cmsm.tracking.store import Store


@dataclass(frozen=True)
class Report:
    run_id: str
    files: list[Path]  # the page first
    findings: list[str]
    notices: list[Notice]
    counts: dict[str, int]
    summary: str


def make_report(store: Store, folder: Path, sweep: str | None = None, pdf: bool = False) -> Report:
    """Of all runs, or of one experiment's latest sweep."""
    library = Library(store)
    sweeps = sweep_rows(library.store)
    if sweep is None:
        cvs, singles, tunes = (find_rows(library.store, kind) for kind in ("cv", "train", "tune"))
        if not (cvs or singles or tunes):
            raise CmsmError(
                f"There are no runs to report on in {library.store.shown_scope}. Run `cmsm cv --data FILE` for your "
                f"own data, or `{paper.COMMAND}` for the paper's experiments."
            )
        evidence = library.latest()
    else:
        sweep = sweep_named(library.store, sweep)
        evidence, cvs, singles, tunes = library.of_sweeps(sweep), [], [], []
        sweeps = [row for row in sweeps if row["experiment"] == sweep]
    groups = sorted(evidence.comparable(), key=lambda group: group.title)
    has_paper = any(row["experiment"] in paper.SWEEPS for row in sweeps)
    reproduced = paper.reproduction(library.of_sweeps(*paper.SWEEPS)) if has_paper else []
    # A study that was resumed with other code has several runs.
    concluded = list({row["study_id"]: row for row in reversed(tunes) if "best_trial" in row}.values())[::-1]
    sections = [*unfinished([*sweeps, *cvs, *tunes]), *reproduced, *map(compare, groups)]
    sections += [searches(store, concluded)] if concluded else []
    if sweep is None:
        sections += inventory(cvs, singles, evidence)
        if not has_paper:
            absent = Notice("The store has no runs for the paper's tables.", paper.COMMAND)
            sections.append(Section("The paper's experiments", blocks=[absent]))

    counts = {
        "cross_validations": sum(len(group.runs) for group in groups),
        "folds": sum(int(group.runs[["finished", "failed"]].sum().sum()) for group in groups),
        "folds_failed": sum(int(group.runs["failed"].sum()) for group in groups),
        "single_runs": len(singles),
        "searches": len(concluded),
    }
    summary = (
        "Cross-validations: {cross_validations:,}. Folds: {folds:,}, of which {folds_failed:,} failed. "
        "Single training runs: {single_runs:,}. Searches: {searches:,}. ".format(**counts)
        + f"Written by cmsm {__version__} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC."
    )
    files = write_report(f"cmsm report: {sweep}" if sweep else "cmsm report", summary, sections, folder, pdf)
    notices = [block for section in sections for block in section.blocks if isinstance(block, Notice)]
    findings = [f"{section.title}: {finding}" for section in sections for finding in section.findings]
    return Report(_log(store, folder, files, counts, findings), files, findings, notices, counts, summary)


def _log(store: Store, folder: Path, files: list[Path], counts: dict[str, int], findings: list[str]) -> str:
    with open_run(store, "report", "report") as run, run.artifacts() as artifacts:
        run.log(metrics=counts, tags=page_tag([*findings, "The whole report is the artifact report.html."]))
        for path in files:
            copy = artifacts / path.relative_to(folder)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
    return run.id
