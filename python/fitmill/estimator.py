"""Trains a model in this process."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fitmill import _engine
from fitmill.data import Data, Path, paths_of
from fitmill.errors import InputError
from fitmill.hooks import Hook
from fitmill.predictor import Predictor, Row, tower_maker

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from fitmill.towers import ModelFn


class Estimator:
    """Trains a model into a model dir, and applies the best model there."""

    def __init__(
        self,
        model_dir: Path | None = None,
        *,
        label: str | Sequence[str] | None = None,
        model: str | ModelFn | None = None,
        warm_start: Path | None = None,
        settings: Mapping[str, Any] | None = None,
        config: Path | None = None,
    ) -> None:
        """`model` names a built-in model, or makes a torch.nn.Module from a Layout.

        `settings` has keys such as `train.epochs`, and overrides the file `config`.
        """
        self._model_fn = None if model is None or isinstance(model, str) else model
        named = {
            "train.model_dir": model_dir,
            "data.label": [label] if isinstance(label, str) else label,
            "model.name": "custom" if self._model_fn else model,
            "train.warm_start": warm_start,
        }
        given = [*(settings or {}).items(), *named.items()]
        self._config = _engine.Config(config, {k: v for k, v in given if v is not None})
        self.model_dir: str = self.settings["train.model_dir"]
        if not self.model_dir:
            raise InputError("an Estimator needs a model_dir")
        self._manifest = f"{self.model_dir}/best/manifest.json"
        self._loaded: tuple[object, Predictor] | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """A copy of every setting, by key."""
        return self._config.values()

    def train(
        self,
        data: Data | None = None,
        *,
        valid: Data | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        hooks: Iterable[Hook] = (),
    ) -> dict[str, Any]:
        """Train, or go on from the newest checkpoint. Return what `fitmill train --json` prints.

        Without `valid`, a part of `data` is held out. Ctrl-C saves a checkpoint, and then raises.
        """
        self._loaded = None
        make_tower = tower_maker(self._model_fn)
        with paths_of(data) as paths, paths_of(valid) as valid_paths, _held_ctrl_c() as check:
            return _engine.train(
                self._config, make_tower, paths, valid_paths, steps, max_steps, list(hooks), check
            )

    def predictor(self) -> Predictor:
        """Return the best model. It is loaded again only when it has changed."""
        try:
            version = os.stat(self._manifest).st_ctime_ns  # noqa: PTH116  A Path takes microseconds.
        except OSError:
            version = None
        if self._loaded is None or self._loaded[0] != version:
            # The model that this one started from may be gone by now.
            settings = self.settings | {"train.warm_start": ""}
            model = Predictor(self.model_dir, model_fn=self._model_fn, settings=settings)
            self._loaded = version, model
        return self._loaded[1]

    def evaluate(self, data: Data) -> dict[str, Any]:
        return self.predictor().evaluate(data)

    def predict(self, data: Data | list[Row]) -> NDArray[np.float32]:
        return self.predictor().predict(data)

    def export(self, archive: Path, *, allow_unfinished: bool = False) -> None:
        self.predictor().export(archive, allow_unfinished=allow_unfinished)


@contextmanager
def _held_ctrl_c() -> Iterator[Callable[[], None]]:
    """Yield what raises a first Ctrl-C, which would otherwise cut a hook or a step short."""
    presses = 0

    def check() -> None:
        if presses:
            raise KeyboardInterrupt

    def press(*_: object) -> None:
        nonlocal presses
        check()
        presses += 1

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield check
        return
    signal.signal(signal.SIGINT, press)
    try:
        yield check
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    check()
