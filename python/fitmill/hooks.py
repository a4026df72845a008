"""Code that runs between the loops of training."""

from typing import Any

from fitmill._engine import Run


class Hook:
    """Override what you need. An exception ends the run, and comes out of `train`."""

    def begin(self, run: Run) -> None:
        """Called after any checkpoint has been restored."""

    def before_loop(self, run: Run) -> None: ...

    def after_loop(self, run: Run) -> None: ...

    def after_evaluation(self, run: Run, metrics: dict[str, Any]) -> None: ...

    def end(self, run: Run) -> None:
        """Called only if the run ends well."""

    def rate_factor(self, step: int) -> float:
        """Scale the learning rates of one step, counted from 0."""
        return 1.0

    def save(self) -> object:
        """Return state for checkpoints, of JSON's types."""
        return None

    def restore(self, state: Any) -> None:  # noqa: ANN401
        """Take back what a hook of the same name saved, when a run resumes."""

    @property
    def name(self) -> str:
        return type(self).__qualname__
