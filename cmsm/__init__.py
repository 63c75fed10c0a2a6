"""Compositional matrix-space models: each word is a matrix, each phrase their product."""

# Lazy, so that the command line starts without numpy or scikit-learn.
lazy import cmsm.ratings as ratings  # noqa: F401
lazy from cmsm.config.constraints import CONSTRAINTS
lazy from cmsm.config.losses import LOSSES, Loss
lazy from cmsm.data.public import folds, load_data
lazy from cmsm.errors import CmsmError
lazy from cmsm.estimators import CMSMClassifier, CMSMRegressor
lazy from cmsm.loading import load
lazy from cmsm.model.model import Model

__version__ = "0.1.0"
__all__ = [
    "CONSTRAINTS",
    "LOSSES",
    "CMSMClassifier",
    "CMSMRegressor",
    "CmsmError",
    "Loss",
    "Model",
    "folds",
    "load",
    "load_data",
]
