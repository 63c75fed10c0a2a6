"""The ablation of docs/quality.md: validation rows only, so that no test row has a say in the method."""

from benchmarks.timing import print_table
from cmsm.experiments.results import cv_runs
from cmsm.experiments.sweep import run_sweep
from cmsm.tracking.store import open_store

if __name__ == "__main__":
    store, columns = open_store(), {}
    for overrides in ({}, {"data": "sst", "repeats": 1}):
        run_sweep(store, "ablation", overrides)
        for name, cells in cv_runs(store, "ablation").groupby("data_name", sort=False):
            columns[str(name)] = {
                cell.label: f"{cell.validation_pearson:.3f} / {cell.validation_mae:.3f}" for cell in cells.itertuples()
            }
    rows = ([label, *(column[label] for column in columns.values())] for label in columns["sst"])
    print_table(["Validation r / MAE", *columns], rows)
