"""One fold as a tracked run: settings, live curves, metrics, predictions and the model."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from cmsm.config import DataSettings, Settings, pick
from cmsm.console import progress_bar
from cmsm.data.dataset import Dataset
from cmsm.data.scales import split_scale
from cmsm.data.splits import Fold, make_fold
from cmsm.display.figures import loss_curves, save_figure
from cmsm.errors import CmsmError
from cmsm.experiments.describing import common_tags, data_params, note_tags, run_name, settings_read_by
from cmsm.experiments.findings import page_tag, scores_text
from cmsm.experiments.fold import CURVE_COLUMNS, FoldResult, curve_point, loss_points, run_fold, without_test_part
from cmsm.experiments.inputs import load_inputs, method_digest
from cmsm.experiments.predictions import write_confusion, write_predictions
from cmsm.model.model import Model
from cmsm.rivals.table import rival_named
from cmsm.tracking.learned import write_learned
from cmsm.tracking.logged_model import log_model
from cmsm.tracking.runs import Point, Run, open_run
from cmsm.tracking.store import Store
from cmsm.training.fit import Fit, refit
from cmsm.training.loop import Iteration

FLUSH_SECONDS = 2.0
FINAL_FIT_NOTE = "The model was then trained again on more rows. Metrics and predictions are those from before."


@dataclass(frozen=True)
class Trained:
    run_id: str
    params: dict[str, Any]
    metrics: dict[str, float]
    tags: dict[str, Any]
    model: Model | None  # None for a rival


def train(
    store: Store,
    data: DataSettings,
    settings: Settings,
    out: str | os.PathLike[str] | None = None,
    final_fit: bool = False,
    tags: Mapping[str, Any] | None = None,
) -> Trained:
    """With `final_fit` the model is then trained again on all rows that may train. Metrics are from before."""
    started = time.perf_counter()
    if rival_named(settings.method) and (out or final_fit):
        raise CmsmError(f"{settings.method} is a rival, which makes no model file. Leave out --out and --final-fit.")
    if out:
        _check_writable(out, store, data, settings)
    code, inputs = method_digest(settings.method), load_inputs(data)
    dataset, fold = inputs.dataset, make_fold(inputs.dataset, data)
    name = run_name(inputs, data, settings, last="final" * final_fit)
    tags = {**common_tags(inputs), "code": code, **(tags or {})}
    params = {**data_params(inputs, data), "method": settings.method, "final_fit": final_fit}
    with open_run(store, "train", name, tags=tags) as run:
        run.log(params)
        run.log_dataset(dataset.name, dataset.digest, data.data, len(dataset))
        with _live_curves(run) as on_iteration:
            try:
                result = run_fold(settings, dataset, fold, inputs.also, on_iteration)
            except BaseException:
                run.log(settings_read_by(asdict(settings)))  # not sooner: a finished fit may have adjusted them
                raise
        run.log(result.params, result.metrics, result.tags)
        model, notes = result.model, result.notes
        if result.fit and final_fit:
            model, notes = _final_fit(result.fit, dataset, fold)
        if model and out:  # first, so that a store which fails now does not cost the model
            model.save(out)
        finding = f"On {len(result.test_rows):,} rows of {dataset.name}, it has {scores_text(result.metrics)}."
        page = page_tag([finding, FINAL_FIT_NOTE * final_fit, *notes.values()], dataset.name)
        run.log(tags=note_tags(notes, name) | page)
        with run.artifacts() as folder:
            _write_artifacts(folder, dataset, {**params, **result.params}, settings, result)
            if model:
                write_learned(folder, model, run.id, dataset.tokens)
        if model:
            log_model(store.client, run.id, model)
        wall = {"wall_seconds": time.perf_counter() - started}
        run.log(metrics=wall)
    tags = {**tags, **result.tags, **notes, "notes": notes}
    return Trained(run.id, {**params, **result.params}, {**result.metrics, **wall}, tags, model)


def _final_fit(fitted: Fit, dataset: Dataset, fold: Fold) -> tuple[Model, dict[str, str]]:
    """The model from all rows but those that the data itself marks for testing, and the notes of both fits."""
    rows = without_test_part(dataset) if fold.split == "own" else dataset
    held_out = np.setdiff1d(dataset.tokens.keys(), rows.tokens.keys())
    again, notes = refit(fitted, rows, held_out), dict(fitted.notes)
    for name, note in again.notes.items():
        if name != "start":  # it starts where the first fit did
            notes[name] = f"{notes.get(name, '')} In the final fit: {note}".strip()
    return again.model, notes


@contextmanager
def _live_curves(run: Run) -> Iterator[Callable[[Iteration], None]]:
    """Shows progress, and sends the losses to the run in batches while training goes on."""
    points: list[Point] = []
    sent_at = time.monotonic()

    def add(iteration: Iteration) -> None:
        nonlocal points, sent_at
        points += loss_points(*curve_point(iteration))
        bar.set_postfix_str(f"{iteration.stage}, validation MAE {iteration.validation_loss:.4f}", refresh=False)
        bar.update()
        if time.monotonic() - sent_at >= FLUSH_SECONDS:
            run.log(points=points)
            points, sent_at = [], time.monotonic()

    try:
        with progress_bar("Training") as bar:
            yield add
    finally:
        run.log(points=points)


def _check_writable(out: str | os.PathLike[str], store: Store, data: DataSettings, settings: Settings) -> None:
    """Before the training, not after it."""
    path = Path(out).absolute()
    folder = next(parent for parent in path.parents if parent.exists())
    if path.is_dir() or os.fspath(out).endswith(os.sep):
        raise CmsmError(f"Cannot write {out}: it is a folder. Name a file, such as {Path(out, 'model.cmsm')}.")
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise CmsmError(f"Cannot write {out}: {folder} is not a folder that you can write to.")
    needed = {
        "the data": (data.data, *data.also, settings.lexicon, settings.unlabelled),
        "the tracking store": (store.file,),
    }
    for what, sources in needed.items():
        places = (Path(split_scale(str(source))[0]).expanduser().resolve() for source in sources if source)
        if path.exists() and path.resolve() in places:
            raise CmsmError(f"--out {out} would overwrite {what}. Name another file.")


def _write_artifacts(
    folder: Path, dataset: Dataset, params: dict[str, Any], settings: Settings, result: FoldResult
) -> None:
    # What a rival chose for itself is no setting, though it may share a name with one.
    chosen = result.params if result.fit else settings_read_by(asdict(settings))
    division = pick(DataSettings, params)
    if division["split"] == "own":
        del division["folds"]
    stored = {name: value for name, value in {**division, **chosen}.items() if value not in (None, ())}
    (folder / "settings.yaml").write_text(yaml.safe_dump(stored, sort_keys=False), encoding="utf-8")
    write_predictions(folder, result, dataset)
    write_confusion(folder, [result], dataset)
    if result.curves:
        columns = dict(zip(CURVE_COLUMNS, zip(*result.curves, strict=True), strict=True))
        save_figure(loss_curves(columns), folder / "loss.png")
