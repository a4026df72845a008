"""What a run measures, and how repeated runs are combined."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from harness.process import RunError, note


@dataclass(frozen=True)
class Result:
    rows: int
    seconds: float  # From the start of the process to its exit, with the model saved.
    step_seconds: float  # The pass alone; 0 if too short to time.
    peak_bytes: int
    auc: float | None = None
    version: str = ""
    least_other_seconds: float = 0  # Outside the steps, at its least over the repeats.


type Outcome = Result | RunError


def best_of(repeat: int, runs: Mapping[str, Callable[[], Result]]) -> dict[str, Outcome]:
    """Call the runs in turn, `repeat` times over, and keep each one's best times.

    Taking turns spreads a noisy spell over all of them. A run that fails once stays failed.
    """
    results: dict[str, list[Result]] = {name: [] for name in runs}
    errors: dict[str, RunError] = {}
    for turn in range(repeat):
        for name, run in runs.items():
            if name in errors:
                continue
            note(f"  {name}, run {turn + 1} of {repeat}")
            try:
                results[name].append(run())
            except RunError as error:
                errors[name] = error
    return {name: errors.get(name) or _best(results[name]) for name in runs}


def _best(results: list[Result]) -> Result:
    fastest = min(results, key=lambda result: result.seconds)
    return replace(
        fastest,
        step_seconds=min(result.step_seconds for result in results),
        least_other_seconds=min(result.seconds - result.step_seconds for result in results),
    )
