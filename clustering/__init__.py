"""ClusterLab's Python API. Names are imported on first use, so importing the package is instant."""

from importlib import import_module
from typing import Any

from clustering.exceptions import InputError
from clustering.methods.registry import METHODS

__version__ = "0.2.0"

_MODULE_BY_NAME = {
    "ImageSet": "clustering.datasets.image_set",
    "load": "clustering.datasets.loading",
    "attach_embeddings": "clustering.datasets.embeddings",
    "load_run": "clustering.export.notebook",
    "save_run": "clustering.export.notebook",
    "score": "clustering.metrics.scores",
    "SparseGroupRBM": "clustering.methods.osg_dbn.rbm_estimator",
    **{method.class_name: method.estimator_module for method in METHODS.values()},
}
__all__ = ["InputError", *_MODULE_BY_NAME]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'clustering' has no attribute {name!r}")
    return getattr(import_module(_MODULE_BY_NAME[name]), name)


def __dir__() -> list[str]:
    return __all__
