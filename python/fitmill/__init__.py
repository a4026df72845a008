"""Fitmill: train, evaluate, export, deploy and predict."""

from fitmill.errors import Error, InputError

__all__ = ["Error", "InputError"]
