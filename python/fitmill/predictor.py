"""Applies a trained model."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeIs

from fitmill import _engine
from fitmill.data import Data, Path, paths_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from fitmill.towers import ModelFn, Tower

type Row = dict[str, Any]


def tower_maker(model_fn: ModelFn | None) -> Callable[[_engine.Layout], Tower] | None:
    if model_fn is None:
        return None
    from fitmill.towers import Tower  # noqa: PLC0415  PyTorch takes seconds to import.

    return partial(Tower, model_fn)


def _are_rows(data: object) -> TypeIs[list[Row]]:
    return isinstance(data, list) and (not data or isinstance(data[0], dict))


class Predictor:
    """A trained model. Any number of threads may use it at once."""

    def __init__(
        self,
        model: Path,
        *,
        model_fn: ModelFn | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Load a model dir's best model, a bundle folder or a model.tar.gz, local or remote.

        A custom model needs its `model_fn` until it has been exported. Of `settings`, `data.*`,
        `eval.*`, `train.threads` and `train.device` apply.
        """
        self._path = os.fspath(model)
        self._model_fn = model_fn
        self._config = _engine.Config(None, dict(settings or {}))
        self._model = _engine.Predictor(self._path, tower_maker(model_fn), self._config)
        self.outputs: list[str] = self._model.outputs()
        """The names of the values that each row gets."""

    def predict(self, data: Data | list[Row]) -> NDArray[np.float32]:
        """Return [rows], or [rows, outputs] if there are several. A list of dicts is rows."""
        if _are_rows(data):
            scores = self._model.predict_rows(data)
        else:
            with paths_of(data) as paths:
                scores = self._model.predict(paths, self._config)
        return scores if len(self.outputs) == 1 else scores.reshape(-1, len(self.outputs))

    def evaluate(self, data: Data) -> dict[str, Any]:
        """Return what `fitmill evaluate --json` prints."""
        with paths_of(data) as paths:
            return self._model.evaluate(paths, self._config)

    def summary(self) -> dict[str, Any]:
        """Return what `fitmill inspect --json` prints."""
        return self._model.summary()

    def export(self, archive: Path, *, allow_unfinished: bool = False) -> None:
        """Write a .tar.gz file. A custom model goes in as ONNX, and so needs no Python."""
        make = tower_maker(self._model_fn)
        if make is None:
            self._model.export(os.fspath(archive), allow_unfinished, b"", [])
            return
        towers: list[Tower] = []

        def make_and_keep(layout: _engine.Layout) -> Tower:
            towers.append(make(layout))
            return towers[-1]

        # Tracing alters a module, so this one is not that which other threads may be using.
        model = _engine.Predictor(self._path, make_and_keep, _engine.Config(None, {}))
        model.export(os.fspath(archive), allow_unfinished, towers[0].to_onnx(), towers[0].widths)
