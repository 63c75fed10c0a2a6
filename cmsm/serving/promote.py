"""Moving the `champion` alias: only to a model that beats the champion on the same rows, or by explicit order."""

from dataclasses import dataclass, field
from shlex import quote

import numpy as np

from cmsm.config import DataSettings
from cmsm.console import say
from cmsm.data.sources import load_dataset
from cmsm.errors import CmsmError
from cmsm.experiments.metrics import mean_error
from cmsm.experiments.results import chosen_settings
from cmsm.experiments.train import train
from cmsm.rivals.table import RIVALS
from cmsm.serving.candidates import JUDGED_ON, ambiguity, comparable_groups, judged_on
from cmsm.serving.registry import Version, crown, find_champion, register, versions
from cmsm.tracking.logged_model import log_model
from cmsm.tracking.model_uris import fetch_model, logged_model_id
from cmsm.tracking.queries import Row, as_row, find_rows
from cmsm.tracking.store import Store


@dataclass(frozen=True)
class Verdict:
    champion: Version  # as it now stands
    promoted: bool
    reason: str
    previous: Version | None = None  # the champion that was replaced
    errors: dict[str, float] = field(default_factory=dict)  # challenger_mae and champion_mae, if they were compared


def promote_best(store: Store, name: str, rows: list[Row], like: str | None, data: DataSettings | None) -> Verdict:
    """Let the best of the runs challenge the champion: on `data` if given, else by validation MAE."""
    champion, groups = find_champion(store, name), comparable_groups(rows)
    if like:
        wanted = judged_on(as_row(store.client.get_run(like)))
        if not (groups := [group for group in groups if judged_on(group[0]) == wanted]):
            raise CmsmError(f"None of the {len(rows)} candidates was judged on the rows of run {like}.")
    elif champion and data:  # a set of runs that the champion already heads has no challenger to offer
        groups = [group for group in groups if not _is_champion(store, group[0], champion)] or groups
    if len(groups) > 1:
        raise ambiguity(groups)
    best, count = groups[0][0], len(groups[0])
    standing = f"the best of {count} runs judged on the same rows" if count > 1 else "the only candidate"
    choice = f"Chose {_title(best)}: {standing}, with validation MAE {best['validation_mae']:.4f}."
    if champion is None:
        return _promote(store, name, best, f"{choice}\n{name} had no champion.")
    if _is_champion(store, best, champion):
        return Verdict(champion, False, f"{choice}\nIt is already the champion.")
    ours, theirs, where = _score_both(store, best, champion, data) if data else _logged_errors(best, champion)
    errors = {"challenger_mae": ours, "champion_mae": theirs}
    outcome = "beats" if ours < theirs else "does not beat"
    reason = f"{choice}\nIt {outcome} version {champion.number} on {where}: MAE {ours:.4f} against {theirs:.4f}."
    if ours < theirs:
        return _promote(store, name, best, reason, errors)
    return Verdict(champion, False, reason, errors=errors)


def promote_run(store: Store, name: str, run_id: str) -> Verdict:
    row = as_row(store.client.get_run(run_id.removeprefix("runs:/").partition("/")[0]))
    if row["status"] != "FINISHED":
        raise CmsmError(f"Run {row['run_id']} is {row['status']}. Only a finished run can be promoted.")
    if row.get("method") in RIVALS:
        raise CmsmError(f"Run {row['run_id']} is of the rival {row['method']}, which makes no model.")
    return _promote(store, name, row, f"Chose {_title(row)} as asked, with no comparison.")


def promote_version(store: Store, name: str, number: int) -> Verdict:
    known = {version.number: version for version in versions(store, name)}
    if number not in known:
        raise CmsmError(f"{name} has no version {number}. It has: {', '.join(map(str, sorted(known))) or 'none'}.")
    return _crown(store, known[number], f"Chose version {number} as asked, with no comparison.", {})


def way_back(store: Store, previous: Version) -> str:
    """A resumed study's run can have a newer model than the version does."""
    by_run = previous.run_id and logged_model_id(store, previous.run_id) == previous.model_id
    target = f"--run {previous.run_id}" if by_run else f"--version {previous.number}"
    return f"cmsm promote --name {quote(previous.name)} {target}"


def _title(row: Row) -> str:
    return f"run {row['run_id']} ({row['name']})"


def _is_champion(store: Store, row: Row, champion: Version) -> bool:
    if row["kind"] == "cv":
        return champion.tags.get("chosen_run") == row["run_id"]
    return champion.run_id == row["run_id"] and logged_model_id(store, row["run_id"]) == champion.model_id


def _logged_errors(challenger: Row, champion: Version) -> tuple[float, float, str]:
    if judged_on(challenger) != judged_on(champion.tags) or "validation_mae" not in champion.tags:
        raise CmsmError(
            f"The best candidate, {_title(challenger)}, and the champion, version {champion.number}, were not judged "
            "on the same rows. Add --data to score both on rows that neither trained on, or promote it outright "
            f"with --run {challenger['run_id']}"
        )
    return challenger["validation_mae"], float(champion.tags["validation_mae"]), "the same validation rows"


def _score_both(store: Store, challenger: Row, champion: Version, data: DataSettings) -> tuple[float, float, str]:
    dataset = load_dataset(data)
    rows = "rows"
    if dataset.parts:  # a data set's own test rows choose no model
        dataset, rows = dataset.take(np.setdiff1d(np.arange(len(dataset)), dataset.parts.test)), "train and dev rows"
    models = [fetch_model(f"models:/{_model_of(store, challenger)[1]}", store), fetch_model(champion.uri, store)]
    fresh = dataset.take(~np.isin(dataset.tokens.keys(), np.concatenate([model.trained_on for model in models])))
    if not len(fresh):
        raise CmsmError(
            f"Between them, the two models trained on all {rows} of {dataset.name}. Give other --data, or promote "
            f"the challenger outright with --run {challenger['run_id']}"
        )
    ours, theirs = (mean_error(fresh.scores, model.score_tokens(fresh.tokens)) for model in models)
    where = f"the {len(fresh):,} of {len(dataset):,} {rows} of {dataset.name} that neither trained on"
    if stopped := np.isin(fresh.tokens.keys(), np.concatenate([model.stopped_on for model in models])).sum():
        where += f" ({stopped:,} of them chose where a training stopped)"
    return ours, theirs, where


def _model_of(store: Store, row: Row) -> tuple[str, str]:
    """The ids of the run that holds the candidate's model, and of that model."""
    run_id = _refit(store, row) if row.get("kind") == "cv" else row["run_id"]
    # A fold keeps a bare file, which the registry could not serve.
    model_id = logged_model_id(store, run_id) or log_model(store.client, run_id, fetch_model(f"runs:/{run_id}", store))
    return run_id, model_id


def _refit(store: Store, row: Row) -> str:
    """A cross-validation has no model of its own, so its settings are trained once more."""
    for earlier in find_rows(store, "train", {"refit_of": row["run_id"]}, "FINISHED"):
        return earlier["run_id"]
    data, settings = chosen_settings(row)
    if load_dataset(data).digest != row["data_digest"]:
        raise CmsmError(f"Cannot refit {_title(row)}: {data.data} no longer holds the rows that it was judged on.")
    on_all_rows = row["split"] != "own"  # a data set's own test rows stay unseen
    say(f"Refitting {row['name']} on {'all' if on_all_rows else 'its training'} rows.")
    return train(store, data, settings, final_fit=on_all_rows, tags={"refit_of": row["run_id"]}).run_id


def _promote(store: Store, name: str, row: Row, reason: str, errors: dict[str, float] | None = None) -> Verdict:
    # The version keeps its own copy of how it was judged, since a resumed study's run moves on.
    tags = {key: str(row[key]) for key in (*JUDGED_ON, "data_name", "validation_mae") if key in row}
    version = register(store, name, *_model_of(store, row), {**tags, "chosen_run": row["run_id"]}, reason)
    return _crown(store, version, reason, errors or {})


def _crown(store: Store, version: Version, reason: str, errors: dict[str, float]) -> Verdict:
    champion = find_champion(store, version.name)
    if champion and champion.number == version.number:
        return Verdict(champion, False, f"{reason}\nIt is already the champion.")
    crown(store, version, champion)
    return Verdict(version, True, reason, champion, errors)
