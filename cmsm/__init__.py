"""Compositional matrix-space models: each word is a matrix, each phrase their product."""

from importlib import import_module

__version__ = "0.1.0"

# Loaded on first use, so that the command line starts without numpy or scikit-learn.
_HOMES = {
    "CMSMRegressor": "cmsm.estimators",
    "CmsmError": "cmsm.errors",
    "Model": "cmsm.model.model",
    "load": "cmsm.loading",
}
__all__ = ["CMSMRegressor", "CmsmError", "Model", "load"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cmsm.errors import CmsmError
    from cmsm.estimators import CMSMRegressor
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
