"""How far two cross-validations are apart on the test rows that they share, and what that says about the best."""

import numpy as np
import pandas as pd

from cmsm.display.tables import format_cell
from cmsm.experiments.metrics import F1, MAE, Criterion, Predictions
from cmsm.experiments.significance import SIGNIFICANCE, Difference, corrected_t_test, jackknife
from cmsm.reports.evidence import Evidence

JACKKNIFE_GROUPS = 20
_PLACE = ["repeat", "fold"]


def difference(group: Evidence, run_id: str, reference: str, measure: Criterion = MAE) -> Difference:
    """A run's test figure less the reference's."""
    run = group.runs.loc[run_id]
    if run["folds"] == 1:
        return _by_row(_common_rows(group, run_id, reference), measure)
    metric = f"test_{measure.name}"
    columns = [*_PLACE, "test_digest", "excluded_rows", metric]
    tables = (group.source(each, "folds").reindex(columns=columns) for each in (run_id, reference))
    ours, theirs = (folds.dropna(subset=metric).set_index(_PLACE) for folds in tables)
    ours, theirs = ours.align(theirs, "inner", axis=0)
    # A run that started from an earlier model is not tested on the rows that this model had seen.
    lacks_rows = any(folds["excluded_rows"].gt(0).any() for folds in (ours, theirs))
    if lacks_rows or ours["test_digest"].ne(theirs["test_digest"]).any():
        gaps = np.array([_gap(rows, measure) for _, rows in _common_rows(group, run_id, reference).groupby(_PLACE)])
    else:
        gaps = (ours[metric] - theirs[metric]).to_numpy(float)
    # One fold tests and one stops. Rows that always train would shrink this ratio, yet add no test rows.
    return corrected_t_test(gaps, 1 / max(run["folds"] - 2, 1))


def _common_rows(group: Evidence, run_id: str, reference: str) -> pd.DataFrame:
    columns = [*_PLACE, "row", "label", "label_class", "predicted", "predicted_class"]
    ours, theirs = (group.source(each, "predictions").reindex(columns=columns) for each in (run_id, reference))
    return ours.merge(theirs, on=[*_PLACE, "row"], suffixes=("", "_reference"))


def _gap(rows: pd.DataFrame, measure: Criterion) -> float:
    columns, levels = rows[["label", "predicted", "predicted_reference"]].to_numpy(float).T, None
    if measure is F1:
        codes, names = pd.factorize(
            rows[["label_class", "predicted_class", "predicted_class_reference"]].to_numpy().ravel()
        )
        columns, levels = codes.reshape(-1, 3).T, np.arange(len(names))
    labels, ours, theirs = columns
    return measure.of(labels, Predictions(ours), levels) - measure.of(labels, Predictions(theirs), levels)


def _by_row(rows: pd.DataFrame, measure: Criterion) -> Difference:
    """Every repeat meets the same test rows, so the rows are what is paired."""
    if measure is MAE or rows.empty:
        gaps = (rows["predicted"] - rows["label"]).abs() - (rows["predicted_reference"] - rows["label"]).abs()
        return corrected_t_test(gaps.groupby(rows["row"]).mean().to_numpy(float), 0)
    return jackknife(lambda kept: _gap(rows[kept], measure), pd.factorize(rows["row"])[0], JACKKNIFE_GROUPS)


def margin_text(gap: Difference) -> str:
    return f" ± {format_cell(gap.margin)}" * (gap.pairs > 1)


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else format_cell(p)


def finding(group: Evidence) -> str:
    """Which run is best, and whether it leads the next, and the next method, by more than chance."""
    ranked, measure = group.ranked().dropna(subset="test_mae"), group.criterion
    if ranked.empty:
        return "No fold has a test score, so there is no result."
    best = ranked.iloc[0]
    outside = f" (which uses {best['outside_resources'].replace(',', ', ')})" * bool(best["outside_resources"])
    score = f"a test {measure.title} of {format_cell(best[f'test_{measure.name}'])}"
    is_alike = ranked["own_rows"] == best["own_rows"]
    alike, apart = ranked[is_alike], ranked[~is_alike]
    chosen = f"is the best of {len(alike)} by validation {measure.title}, with" if len(alike) > 1 else "has"
    others = dict.fromkeys([*alike.index[1:2], *alike.index[alike["method"] != best["method"]][:1]])
    sentences = [f"{best['label']}{outside} {chosen} {score}.", *(_lead(group, other, best.name) for other in others)]
    if len(apart):
        named = apart.iloc[0]["label"] + f" and {len(apart) - 1} more" * (len(apart) > 1)
        sentences.append(f"It is not ranked against {named}, since a starting model had seen some of the rows.")
        sentences.append(_lead(group, apart.index[0], best.name))
    return " ".join(sentences) + " No other run on these folds compares with it." * (len(ranked) == 1)


def _lead(group: Evidence, run_id: str, best: str) -> str:
    gap, other = difference(group, run_id, best, group.criterion), group.runs.loc[run_id, "label"]
    if not gap.pairs:
        return f"It shares no test rows with {other}."
    lead = group.criterion.sign * gap.mean
    size = format_cell(abs(lead)) + margin_text(gap) if abs(lead) >= 0.0005 else "less than 0.001"
    standing = f"On test rows it {'leads' if lead >= 0 else 'trails'} {other} by {size}"
    if gap.pairs < 2:
        return f"{standing}, on too few of them for a test."
    verdict = "significant" if gap.p < SIGNIFICANCE else "not significant"
    return f"{standing}, which is {verdict} (p {'= ' * (gap.p >= 0.001)}{p_text(gap.p)})."
