"""Render results as Markdown."""

import platform
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.process import RunError
from harness.results import Outcome, Result
from peers.common import CORES

FITMILL = "Fitmill"
FROM_CACHE = "Fitmill from the cache"

LEGEND = """\
- Whole process: from its start, through reading text, to a saved model. xLearn is given libsvm
  text converted beforehand, and torch.compile a warm cache.
- Steps alone: without start-up, reading or saving. Fitmill's first epoch and tf.estimator include
  reading.
- Ratio: Fitmill's speed over that of the row."""


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    name = cpu.get("model name", platform.machine())
    if "cpu family" in cpu:  # A virtual machine's model name often hides the generation.
        name += f" (family {cpu['cpu family']}, model {cpu['model']})"
    return f"{name}, {CORES} cores"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    padded = [[*row, *[""] * (len(header) - len(row))] for row in (header, rule, *rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def _failed(name: str, error: RunError) -> list[str]:
    return [name, f"failed: {error}".replace("|", "\\|")]


def _rate(rows: int, seconds: float) -> str:
    return f"{rows / seconds:,.0f}" if seconds else ""


def _ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.2f}x" if theirs and ours else ""


def _mebibytes(result: Result) -> str:
    return f"{result.peak_bytes / 2**20:,.0f}"


def _row(name: str, result: Result, fitmill: Outcome) -> list[str]:
    ours = fitmill if isinstance(fitmill, Result) and name != FITMILL else None
    return [
        f"{name} ({result.version})" if result.version else name,
        f"{result.seconds:.2f}",
        _rate(result.rows, result.seconds),
        _ratio(result.seconds, ours.seconds) if ours else "",
        _rate(result.rows, result.step_seconds),
        _ratio(result.step_seconds, ours.step_seconds) if ours else "",
        _mebibytes(result),
        "" if result.auc is None else f"{result.auc:.4f}",
    ]


def _cache_row(result: Result, xlearn: Outcome | None) -> list[str]:
    ratio = _ratio(xlearn.step_seconds, result.step_seconds) if isinstance(xlearn, Result) else ""
    rate = _rate(result.rows, result.step_seconds)
    return [FROM_CACHE, "", "", "", rate, ratio and f"{ratio} xLearn's epoch", _mebibytes(result)]


def comparison(outcomes: Mapping[str, Outcome]) -> str:
    rows = []
    for name, outcome in outcomes.items():
        if isinstance(outcome, RunError):
            rows.append(_failed(name, outcome))
        elif name == FROM_CACHE:
            rows.append(_cache_row(outcome, outcomes.get("xlearn")))
        else:
            rows.append(_row(name, outcome, outcomes[FITMILL]))
    whole = ["Whole process, s", "Rows/s", "Ratio"]
    return table(["", *whole, "Steps alone, rows/s", "Ratio", "Peak RSS, MiB", "Test AUC"], rows)


def limit(gflops: float, flops_per_row: int, fitmill: Outcome) -> str:
    rate = gflops * 1e9 / flops_per_row
    text = (
        f"The fp32 limit is {rate:,.0f} rows/s: {gflops:.0f} GFLOP/s "
        f"at {flops_per_row / 1e6:.2f} MFLOP a row."
    )
    if isinstance(fitmill, Result) and fitmill.step_seconds:
        seconds = fitmill.rows / rate
        text += (
            f" Fitmill reaches {seconds / fitmill.step_seconds:.0%} of it in its epoch, and "
            f"{seconds / fitmill.seconds:.0%} over the whole process."
        )
    return text


def scaling(outcomes: Mapping[str, Outcome]) -> str:
    rows = [
        _failed(name, outcome)
        if isinstance(outcome, RunError)
        else [
            name,
            f"{outcome.seconds:.2f}",
            f"{outcome.seconds / outcome.rows * 1e9:,.0f}",
            f"{outcome.step_seconds / outcome.rows * 1e9:,.0f}",
            _mebibytes(outcome),
        ]
        for name, outcome in outcomes.items()
    ]
    return table(["", "Whole process, s", "ns a row", "Epoch, ns a row", "Peak RSS, MiB"], rows)


def checkpoint_costs(outcomes: Mapping[str, Outcome]) -> str:
    """Compare the time outside the steps, since the steps' own varies by more than the cost."""
    rows = []
    names = list(outcomes)
    for name, other in zip(names[::2], names[1::2], strict=True):
        result, without = outcomes[name], outcomes[other]
        if isinstance(result, Result) and isinstance(without, Result):
            cost = result.least_other_seconds - without.least_other_seconds
            rows.append(
                [name, f"{result.seconds:.2f}", f"{cost:.3f}", f"{cost / result.seconds:.1%}"]
            )
        else:
            rows.append([name, "failed"])
    return table(["", "Whole process, s", "Added by checkpoints, s", "Share"], rows)
