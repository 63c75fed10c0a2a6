"""What each measure is called wherever people read it, in the order in which they are listed."""

MEASURES = {
    "mae": "MAE",
    "constant_mae": "MAE of a constant",
    "mae_rounded": "MAE, rounded to a level",
    "accuracy": "Accuracy, rounded to a level",
    "accuracy_classified": "Accuracy of classes",
    "mae_classified": "MAE of classes",
    "f1": "Macro F1",
    "auc": "AUC",
    "pearson": "Pearson r",
    "pearson_pooled": "Pearson r, folds pooled",
    "spearman": "Spearman rho",
    "kendall": "Kendall tau",
}


def metric_title(metric: str) -> str:
    """A measure is of test rows unless its title says otherwise."""
    if metric.startswith("validation_"):
        return f"Validation {MEASURES[metric.removeprefix('validation_')]}"
    return MEASURES[metric.removeprefix("test_")]
