"""What each logged metric is called wherever people read it."""

_MEASURES = {
    "mae": "MAE",
    "mae_rounded": "rounded MAE",
    "mae_classified": "MAE of classes",
    "constant_mae": "MAE of a constant",
    "pearson": "Pearson r",
    "spearman": "Spearman rho",
    "kendall": "Kendall tau",
    "f1": "macro F1",
    "auc": "AUC",
    "accuracy_classified": "accuracy of classes",
}


def measure_title(metric: str) -> str:
    """`test_pearson` and `pearson` are both "Pearson r"."""
    measure = metric.removeprefix("test_").removeprefix("validation_")
    return _MEASURES.get(measure, measure.replace("_", " "))


def metric_title(metric: str) -> str:
    """`test_pearson` is "test Pearson r"."""
    rows = metric.partition("_")[0]
    return f"{rows} {measure_title(metric)}" if rows in ("test", "validation") else measure_title(metric)
