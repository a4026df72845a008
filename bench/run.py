"""Run Fitmill and its peers in turn on synthetic click logs, and print Markdown tables.

Exits with 1 if any run failed. FITMILL_BIN names the folder of Fitmill's programs (build/bin), and
FITMILL_CONDA the micromamba, mamba or conda that makes the peers' environments.
"""

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from harness import fitmill, report, scenarios, workloads
from harness.data import ClickLog
from harness.process import RunError, note
from harness.results import Outcome, Result, best_of
from harness.rivals import PEERS


def show(text: str) -> None:
    print(text, end="\n\n", flush=True)


def all_ran(outcomes: Mapping[str, Outcome]) -> bool:
    return all(isinstance(outcome, Result) for outcome in outcomes.values())


def compare(model: str, rows: int, peers: Sequence[str], repeat: int) -> bool:
    """Print one model's table, and return whether every run succeeded."""
    log = ClickLog(rows)
    runs: dict[str, Callable[[], Result]] = {report.FITMILL: partial(fitmill.measure, model, log)}
    if model == "fm":
        runs[report.FROM_CACHE] = partial(fitmill.time_only, model, log, epochs=2)
    for name in peers:
        if model in PEERS[name].models:
            runs[name] = partial(PEERS[name].measure, model, log)
    outcomes = best_of(repeat, runs)

    show(f"## {model}, {rows:,} rows")
    show(report.comparison(outcomes))
    if flops := workloads.FLOPS_PER_ROW.get(model):
        try:
            gflops = max(fitmill.peak_gflops() for _ in range(repeat))
        except RunError as error:
            show(f"Measuring the fp32 limit failed: {error}")
            return False
        show(report.limit(gflops, flops, outcomes[report.FITMILL]))
    return all_ran(outcomes)


def scale(rows: int, repeat: int) -> bool:
    """Print how Fitmill's costs grow with the rows, and return whether every run succeeded."""
    values = workloads.SCALING_MAX_VALUES
    runs = {
        f"{count:,} rows": partial(fitmill.time_only, "fm", ClickLog(count, max_values=values))
        for count in (rows, rows * workloads.SCALING_FACTOR)
    }
    outcomes = best_of(repeat, runs)
    show(f"## scaling: fm with at most {values:,} values a field")
    show(report.scaling(outcomes))
    return all_ran(outcomes)


SCENARIOS: dict[str, Callable[[int], scenarios.Runs]] = {
    "images-mlp": lambda rows: scenarios.images("mlp", max(1, rows // workloads.FASHION_ROWS)),
    "images-cnn": lambda rows: scenarios.images("cnn", max(1, rows // workloads.FASHION_ROWS)),
    "submarine": scenarios.submarine,
    "custom": scenarios.custom,
    "checkpoints": scenarios.checkpoints,
}


def run_scenario(name: str, rows: int, repeat: int) -> bool:
    """Print one scenario's table, and return whether every run succeeded."""
    show(f"## {name}, {rows:,} rows")
    try:
        outcomes = best_of(repeat, SCENARIOS[name](rows))
    except RunError as error:
        show(f"failed: {error}")
        return False
    show((report.checkpoint_costs if name == "checkpoints" else report.comparison)(outcomes))
    return all_ran(outcomes)


def peer_list(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    for name in names:
        if name not in PEERS:
            raise argparse.ArgumentTypeError(f"expected {', '.join(PEERS)} or none, got '{name}'")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", choices=list(workloads.DEFAULT_ROWS), help="default: all"
    )
    parser.add_argument(
        "--rows",
        type=int,
        help="training rows (default: the workload's own); scaling also runs ten times as many",
    )
    parser.add_argument(
        "--peers",
        type=peer_list,
        default=list(PEERS),
        metavar="A,B,...",
        help=f"none, or some of {', '.join(PEERS)} (default: all)",
    )
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="keep the best of N")
    args = parser.parse_args()
    if args.repeat < 1 or (args.rows is not None and args.rows < 1):
        parser.error("--rows and --repeat must be 1 or more")
    return args


def main() -> int:
    args = parse_arguments()
    names = args.workloads or list(workloads.DEFAULT_ROWS)
    show(f"{report.machine()}; best of {args.repeat}.")
    succeeded = True
    for name in names:
        note(name)
        rows = args.rows or workloads.DEFAULT_ROWS[name]
        if name == "scaling":
            succeeded &= scale(rows, args.repeat)
        elif name in SCENARIOS:
            succeeded &= run_scenario(name, rows, args.repeat)
        else:
            succeeded &= compare(name, rows, args.peers, args.repeat)
    if set(names) != {"scaling"}:
        print(report.LEGEND)
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
