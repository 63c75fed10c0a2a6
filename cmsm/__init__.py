"""Compositional matrix-space models: each word is a matrix, each phrase their product."""

from importlib import import_module

__version__ = "0.1.0"

# Loaded on first use, so that the command line starts without numpy or scikit-learn.
_HOMES = {
    "CMSMClassifier": "cmsm.estimators",
    "CMSMRegressor": "cmsm.estimators",
    "CONSTRAINTS": "cmsm.config.constraints",
    "CmsmError": "cmsm.errors",
    "LOSSES": "cmsm.config.losses",
    "Loss": "cmsm.config.losses",
    "Model": "cmsm.model.model",
    "folds": "cmsm.data.public",
    "load": "cmsm.loading",
    "load_data": "cmsm.data.public",
}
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

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cmsm.config.constraints import CONSTRAINTS
    from cmsm.config.losses import LOSSES, Loss
    from cmsm.data.public import folds, load_data
    from cmsm.errors import CmsmError
    from cmsm.estimators import CMSMClassifier, CMSMRegressor
    from cmsm.loading import load
    from cmsm.model.model import Model
else:

    def __getattr__(name: str) -> object:
        if name == "ratings":
            return import_module("cmsm.ratings")
        if name not in _HOMES:
            raise AttributeError(f"module 'cmsm' has no attribute {name!r}")
        globals()[name] = getattr(import_module(_HOMES[name]), name)
        return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "ratings", "__version__"]
