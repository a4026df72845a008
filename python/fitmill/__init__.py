"""Fitmill: train, evaluate, export, deploy and predict."""

from importlib import import_module
from typing import TYPE_CHECKING

from fitmill.errors import Error, InputError

if TYPE_CHECKING:
    from fitmill._engine import Layout, Run, redirect_log
    from fitmill.estimator import Estimator
    from fitmill.hooks import Hook
    from fitmill.predictor import Predictor

__all__ = [
    "Error",
    "Estimator",
    "Hook",
    "InputError",
    "Layout",
    "Predictor",
    "Run",
    "redirect_log",
]

# These load LibTorch, which a program that only submits jobs should not wait for.
_ENGINE_MODULES = {
    "Estimator": "estimator",
    "Hook": "hooks",
    "Layout": "_engine",
    "Predictor": "predictor",
    "Run": "_engine",
    "redirect_log": "_engine",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _ENGINE_MODULES:
            raise AttributeError(f"module 'fitmill' has no attribute {name!r}")
        return getattr(import_module(f"fitmill.{_ENGINE_MODULES[name]}"), name)
