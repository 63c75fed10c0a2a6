"""How near each model comes to the observed profiles of adverb-adjective pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cmsm.config import RunSettings, build
from cmsm.console import progress_bar
from cmsm.experiments.significance import SIGNIFICANCE
from cmsm.ratings.models import PENALTIES, PUBLISHED_KL, divergences, fit, model_names
from cmsm.ratings.pairs import Pairs
from cmsm.ratings.profiles import INTERVAL, Array
from cmsm.ratings.reading import AnyTable, read_pairs
from cmsm.ratings.settings import AssessSettings
from cmsm.ratings.uncertainty import bootstrap_means, noise_floor, pairwise_tests
from cmsm.workers import Parcel, completed, open_workers


@dataclass(frozen=True, eq=False)
class Assessment:
    """The result of `assess`.

    summary: a row for each model, best first: kl with its 95% interval (kl_low, kl_high), the share by which it
        is below the `reference` model's (gain, gain_low, gain_high), and Socher's published_kl on his own data.
    pairs: a row for each pair judged: adverb, adjective, count, fold, and its KL under each model.
    tests: Wilcoxon tests between every two models: better, worse, difference, p, p_holm.
    penalties: the penalty chosen for each model in each fold.
    floor: the mean KL that sampling noise alone would cause; None for a table without counts.
    """

    summary: pd.DataFrame
    pairs: pd.DataFrame
    tests: pd.DataFrame
    penalties: pd.DataFrame
    floor: float | None
    settings: AssessSettings
    digest: str

    @property
    def kl(self) -> dict[str, float]:
        return dict(zip(self.summary["model"], self.summary["kl"].tolist(), strict=True))

    @property
    def reference(self) -> str:
        return reference_model(self.settings.models)

    @property
    def finding(self) -> str:
        best, tests = self.summary["model"][0], self.tests
        if not len(tests):
            return f"{best} has a mean KL of {self.kl[best]:.3f}."
        differs = tests["p_holm"] < SIGNIFICANCE
        tied = ", ".join(tests["worse"][(tests["better"] == best) & ~differs])
        return (
            f"{best} has the lowest mean KL, {self.kl[best]:.3f}, "
            f"{f'but cannot be told from {tied}' if tied else 'and differs from every other model'}. "
            f"By Wilcoxon tests with Holm's correction, {differs.sum()} of {len(tests)} differences are significant "
            f"at {SIGNIFICANCE}."
        )

    @property
    def protocol(self) -> str:
        if self.settings.in_sample:
            return "in sample"
        return "held out" if self.floor is not None else "held out of the fit, but not of their adjectives' profiles"


def reference_model(models: Sequence[str]) -> str:
    """The one over which gains are given."""
    return "intersective" if "intersective" in models else models[0]


def assess(table: AnyTable, *, jobs: int | None = 1, **settings: Any) -> Assessment:
    """Mean KL(observed || predicted) of each model over the frequent pairs, which are held out unless `in_sample`.

    Settings: models, in_sample, min_count, train_count, folds, inner_folds, width, resamples and seed. `jobs` is the
    number of processes, None for one a core; with several, a script needs `if __name__ == "__main__":`.
    """
    chosen = build(AssessSettings, settings)
    pairs = read_pairs(table, chosen.min_count)
    models = model_names(chosen.models, pairs)
    pairs.require_frequent(1 if chosen.in_sample else 2)
    folds = [np.flatnonzero(pairs.frequent)] if chosen.in_sample else pairs.folds(chosen.folds, chosen.seed)
    chosen = replace(chosen, models=tuple(models), min_count=pairs.min_count)
    by_pair, penalties = _judge_all(pairs, folds, chosen, RunSettings(jobs=jobs).jobs)
    counts = pairs.known_counts
    return Assessment(
        summary=_summary(by_pair, chosen),
        pairs=by_pair,
        tests=pairwise_tests(by_pair[models]),
        penalties=penalties,
        floor=noise_floor(counts.pairs[pairs.frequent], counts.totals, chosen.seed) if counts else None,
        settings=chosen,
        digest=pairs.digest,
    )


def _judge(parcel: Parcel[Pairs], settings: AssessSettings, task: tuple[str, int, Array]) -> tuple[Array, float | None]:
    pairs, (model, _, rows) = parcel.open(), task
    predictor, penalty = fit(model, pairs if settings.in_sample else pairs.without(rows), settings)
    return divergences(predictor, pairs, rows), penalty


def _judge_all(
    pairs: Pairs, folds: list[Array], settings: AssessSettings, jobs: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    judge, penalties = partial(_judge, Parcel(pairs), settings), []
    fold_of = np.zeros(len(pairs.adverb), int)
    kl = {model: np.zeros(len(pairs.adverb)) for model in settings.models}
    # The slowest models are listed last, and should start first.
    tasks = [(model, *fold) for model in settings.models[::-1] for fold in enumerate(folds)]
    slow_tasks = sum(model in PENALTIES for model, *_ in tasks)
    with open_workers(jobs, tasks=slow_tasks) as workers, progress_bar("Assessing", len(tasks), " fits") as bar:
        for (model, fold, rows), outcome in completed(workers, judge, tasks):
            if isinstance(outcome, BaseException):
                raise outcome
            kl[model][rows], fold_of[rows] = outcome[0], fold
            penalties += [] if outcome[1] is None else [(model, fold, outcome[1])]
            bar.update()
    columns = {"adverb": pairs.adverbs[pairs.adverb], "adjective": pairs.adjectives[pairs.adjective]}
    if pairs.known_counts:
        columns["count"] = pairs.counts.pairs.sum(axis=1)
    by_pair = pd.DataFrame({**columns, "fold": fold_of, **kl})[pairs.frequent].reset_index(drop=True)
    return by_pair, pd.DataFrame(sorted(penalties), columns=["model", "fold", "penalty"])


def _summary(by_pair: pd.DataFrame, settings: AssessSettings) -> pd.DataFrame:
    models = list(settings.models)
    values = by_pair[models].to_numpy()
    resampled = bootstrap_means(values, by_pair["adverb"].to_numpy(), settings.resamples, settings.seed)
    if by_pair["adverb"].nunique() < 2:
        resampled[:] = np.nan  # every resample is the same, which is no sign of certainty

    def gains(means: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return 1 - means / means[..., [models.index(reference_model(models))]]

    summary = pd.DataFrame({"model": models, "kl": values.mean(axis=0)})
    summary["kl_low"], summary["kl_high"] = np.quantile(resampled, INTERVAL, axis=0)
    summary["gain"] = gains(values.mean(axis=0))
    summary["gain_low"], summary["gain_high"] = np.quantile(gains(resampled), INTERVAL, axis=0, method="nearest")
    summary["published_kl"] = [PUBLISHED_KL.get(model, np.nan) for model in models]
    return summary.sort_values("kl", kind="stable", ignore_index=True)


def kl_table(summary: pd.DataFrame, reference: str, floor: float | None) -> pd.DataFrame:
    """An assessment's summary as text, with each interval beside its figure."""

    def with_interval(name: str, form: str) -> list[str]:
        cells = summary[[name, f"{name}_low", f"{name}_high"]].map(lambda x: "" if np.isnan(x) else format(x, form))
        return [f"{value} ({low} to {high})" if value and low else value for value, low, high in cells.to_numpy()]

    table = pd.DataFrame({"Model": summary["model"].tolist(), "KL (95% interval)": with_interval("kl", ".3f")})
    if len(table) > 1:
        table[f"Gain over {reference}"] = np.where(table["Model"] == reference, "", with_interval("gain", "z.0%"))
    if summary["published_kl"].notna().any():
        table["Socher's KL, his data"] = summary["published_kl"].to_numpy()
    if floor is not None:
        table.loc[len(table)] = pd.Series({"Model": "sampling noise alone", "KL (95% interval)": f"{floor:.3f}"})
    return table
