"""Moving the `champion` alias: only to a model that works, and that beats the champion or is ordered by name."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cmsm.config import DataSettings
from cmsm.errors import CmsmError
from cmsm.experiments.metrics import MAE, criterion_of_runs
from cmsm.model.model import Model
from cmsm.rivals.table import rival_named
from cmsm.serving.candidates import ambiguity, comparable_groups, judged_on, load_candidate, title_of, tried_model
from cmsm.serving.comparing import FEWEST_TEXTS, compare, on_one_scale
from cmsm.serving.registry import Version, crown, find_champion, register, versions
from cmsm.tracking.model_uris import logged_model_id
from cmsm.tracking.queries import MissingArtifact, Row, as_row, read_row
from cmsm.tracking.store import Store

_CHAMPION = "champion"  # its key in a comparison, beside the candidates' run ids


@dataclass(frozen=True)
class Verdict:
    champion: Version  # as it now stands
    promoted: bool
    reason: str
    previous: Version | None = None  # the champion that was replaced
    figures: dict[str, Any] = field(default_factory=dict)


class Promotion:
    """One decision about a registered model, which keeps its reasons as it goes."""

    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name = store, name
        self.champion = find_champion(store, name)
        self.reasons: list[str] = []
        self.figures: dict[str, Any] = {}

    def of_best(self, rows: list[Row], like: str | None, data: DataSettings | None) -> Verdict:
        """Let the best of the runs challenge the champion: on `data` if given, else on their validation rows."""
        groups = comparable_groups(rows)
        if like:
            wanted = judged_on(read_row(self.store, _run_id(like)))
            if not (groups := [group for group in groups if judged_on(group[0]) == wanted]):
                raise CmsmError(f"None of the {len(rows)} candidates was judged on the rows of run {like}.")
        if data:  # a cross-validation must be refitted to be compared, so only the best of each set is
            return self._on_data([row for group in groups for row in group[: 1 if _is_cv(group[0]) else None]], data)
        if len(groups) > 1:
            raise ambiguity(groups)
        return self._on_validation_rows(groups[0])

    def of_run(self, run_id: str) -> Verdict:
        run = self.store.client.get_run(_run_id(run_id))
        row = as_row(run)
        if run.info.lifecycle_stage == "deleted":
            raise CmsmError(f"Run {row['run_id']} was deleted. Restore it first, with `mlflow runs restore`.")
        if row["status"] != "FINISHED":
            raise CmsmError(f"Run {row['run_id']} is {row['status']}. Only a finished run can be promoted.")
        if rival_named(row.get("method")):
            raise CmsmError(f"Run {row['run_id']} is of the rival {row['method']}, which makes no model.")
        self.reasons.append(f"Chose {title_of(row)} as asked, with no comparison.")
        return self._promote(row)

    def of_version(self, number: int) -> Verdict:
        known = {version.number: version for version in versions(self.store, self.name)}
        if number not in known:
            listed = ", ".join(map(str, sorted(known))) or "none"
            raise CmsmError(f"{self.name} has no version {number}. It has: {listed}.")
        self.reasons.append(f"Chose version {number} as asked, with no comparison.")
        return self._crown(known[number])

    def _on_validation_rows(self, rows: list[Row]) -> Verdict:
        champion = self.champion if self._champion_model() else None
        best = next((row for row in rows if (champion and self._is_champion(row)) or self._model_of(row)), None)
        if best is None:
            raise self._nothing_loads()
        criterion, count = criterion_of_runs(rows), len(rows) - rows.index(best)
        standing = f"the best of {count} runs judged on the same rows" if count > 1 else "the only candidate"
        self.reasons.append(
            f"Chose {title_of(best)}: {standing}, with validation {criterion.title} {best[criterion.key]:.4f}."
        )
        if champion is None:
            return self._promote(best)
        if self._is_champion(best):
            return self._keep("It is already the champion.")
        held = champion.figures
        if judged_on(best) != judged_on(held) or MAE.key not in held:
            raise CmsmError(
                f"The best candidate, {title_of(best)}, and the champion, version {champion.number}, were not judged "
                "on the same rows. Add --data to score both on rows that neither trained on, or promote it outright "
                f"with --run {best['run_id']}"
            )
        criterion = criterion_of_runs([best, held])
        for each in (MAE, criterion):
            self.figures |= {f"challenger_{each.name}": best[each.key], f"champion_{each.name}": held[each.key]}
        ours, theirs = best[criterion.key], held[criterion.key]
        beats = criterion.sign * (theirs - ours) > 0
        self.reasons.append(
            f"It {'beats' if beats else 'does not beat'} version {champion.number} on the same validation rows: "
            f"{criterion.title} {ours:.4f} against {theirs:.4f}."
        )
        return self._promote(best) if beats else self._keep()

    def _on_data(self, rows: list[Row], data: DataSettings) -> Verdict:
        held, by_id = self._champion_model(), {row["run_id"]: row for row in rows}

        def models() -> Iterator[tuple[str, Model]]:
            if held:
                yield _CHAMPION, held
            for key, row in by_id.items():
                if not (held and self._is_champion(row)) and (model := self._model_of(row)):
                    yield key, model

        if (comparison := compare(models(), data)) is None:
            raise self._nothing_loads()
        if _CHAMPION in comparison.left_out:
            raise CmsmError(
                f"The champion trained on all rows of {data.data}. Give other --data, or promote a run outright with "
                "--run ID."
            )
        for key in comparison.left_out:
            self.reasons.append(f"Passed over {title_of(by_id[key])}: it trained on all these rows.")
        challengers = [key for key in comparison.answers if key != _CHAMPION]
        if not challengers:
            if comparison.left_out:
                raise CmsmError("\n".join([*self.reasons, "That leaves no challenger for the champion."]))
            return self._keep("There is no challenger for the champion.")
        best, criterion = comparison.best(challengers), comparison.criterion
        standing = f"the best of {len(challengers)}" if len(challengers) > 1 else "the only challenger"
        self.reasons.append(
            f"Chose {title_of(by_id[best])}: {standing} on {comparison.where}, with "
            f"{criterion.title} {comparison.value(best):.4f}."
        )
        if not (held and self.champion):
            return self._promote(by_id[best])
        gain, margin = comparison.gain(best, _CHAMPION)
        for each in (MAE, criterion) if on_one_scale(comparison.answers.values()) else (criterion,):
            self.figures[f"challenger_{each.name}"] = comparison.value(best, each)
            self.figures[f"champion_{each.name}"] = comparison.value(_CHAMPION, each)
        self.figures |= {"measure": criterion.name, "gain": gain, "gain_interval": [gain - margin, gain + margin]}
        interval = f"95% interval {gain - margin:.4f} to {gain + margin:.4f}"
        if margin == float("inf"):
            interval = f"an interval needs {FEWEST_TEXTS} distinct texts"
        outcome = "beats it" if gain > margin else "is within noise" if gain > 0 else "does not beat it"
        self.reasons.append(
            f"Version {self.champion.number} has {comparison.value(_CHAMPION):.4f}. The gain is {gain:.4f} "
            f"({interval}), which {outcome}."
        )
        return self._promote(by_id[best]) if gain > margin else self._keep()

    def _champion_model(self) -> Model | None:
        """A champion that cannot be loaded is no match for anything that can."""
        if self.champion is None:
            self.reasons.append(f"{self.name} had no champion.")
            return None
        try:
            return tried_model(self.store, self.champion.uri)
        except MissingArtifact as error:
            self.reasons.append(f"The champion, version {self.champion.number}, no longer loads. {error}")
            return None

    def _model_of(self, row: Row) -> Model | None:
        try:
            return load_candidate(self.store, row).model
        except MissingArtifact as error:
            self.reasons.append(f"Passed over {title_of(row)}. {error}")
            return None

    def _is_champion(self, row: Row) -> bool:
        if self.champion is None or row["run_id"] != self.champion.tags.get("chosen_run", self.champion.run_id):
            return False
        return _is_cv(row) or logged_model_id(self.store, row["run_id"]) in (self.champion.origin, None)

    def _nothing_loads(self) -> CmsmError:
        return CmsmError("\n".join(["No candidate has a model that loads.", *self.reasons]))

    def _promote(self, row: Row) -> Verdict:
        candidate = load_candidate(self.store, row)
        for version in versions(self.store, self.name):
            if version.origin == candidate.origin:
                try:
                    return self._crown(version)
                except MissingArtifact:
                    continue  # its files are gone, so the model is registered anew
        return self._crown(register(self.store, self.name, candidate, "\n".join(self.reasons)))

    def _crown(self, version: Version) -> Verdict:
        tried_model(self.store, version.uri)
        if self.champion and self.champion.number == version.number:
            return self._keep("It is already the champion.")
        crown(self.store, version, self.champion)
        return Verdict(version, True, "\n".join(self.reasons), self.champion, self.figures)

    def _keep(self, *reasons: str) -> Verdict:
        assert self.champion
        return Verdict(self.champion, False, "\n".join([*self.reasons, *reasons]), None, self.figures)


def _run_id(id_or_uri: str) -> str:
    return id_or_uri.removeprefix("runs:/").partition("/")[0]


def _is_cv(row: Row) -> bool:
    return row.get("kind") == "cv"
