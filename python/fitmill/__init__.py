"""Fitmill: train, evaluate, export, deploy and predict."""

from importlib import import_module
from typing import TYPE_CHECKING

from fitmill.errors import Error, InputError

if TYPE_CHECKING:
    from fitmill._engine import Layout, Run, redirect_log
    from fitmill.endpoint_predictor import EndpointPredictor
    from fitmill.estimator import Estimator
    from fitmill.hooks import Hook
    from fitmill.layers import Linear
    from fitmill.model import Model
    from fitmill.predictor import Predictor
    from fitmill.script_estimator import ScriptEstimator
    from fitmill.upload import upload_data

__all__ = [
    "EndpointPredictor",
    "Error",
    "Estimator",
    "Hook",
    "InputError",
    "Layout",
    "Linear",
    "Model",
    "Predictor",
    "Run",
    "ScriptEstimator",
    "redirect_log",
    "upload_data",
]

# Each is loaded on first use, so that a program that only submits jobs does not wait for LibTorch.
_MODULES = {
    "EndpointPredictor": "endpoint_predictor",
    "Estimator": "estimator",
    "Hook": "hooks",
    "Layout": "_engine",
    "Linear": "layers",
    "Model": "model",
    "Predictor": "predictor",
    "Run": "_engine",
    "ScriptEstimator": "script_estimator",
    "redirect_log": "_engine",
    "upload_data": "upload",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'fitmill' has no attribute {name!r}")
        return getattr(import_module(f"fitmill.{_MODULES[name]}"), name)
