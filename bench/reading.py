"""Measure rows a second from file to encoded batch in each format, beside pyarrow and tf.data."""

import argparse
import sys
from pathlib import Path

from harness import report, tables
from harness.envs import python_of
from harness.paths import BUILD
from harness.process import run


def rate(*command: str | Path) -> float:
    result = run(command, {"TF_CPP_MIN_LOG_LEVEL": "2"}).json("rows", "seconds")
    return float(result["rows"] / result["seconds"])


def measure(case: tables.Case, rows: int) -> list[str]:
    path = case.path(rows)
    is_sparse = case.format in tables.SPARSE
    own = rate(BUILD / "bin/fitmill-read", path, *([] if is_sparse else ["click"]))
    cells = [case.name, f"{own:,.0f}"]
    for peer, formats in ("arrow", tables.READ_BY_ARROW), ("tf_data", tables.READ_BY_TF_DATA):
        if case.format not in formats:
            cells += ["", ""]
            continue
        python = sys.executable if peer == "arrow" else python_of("estimator")
        other = rate(python, "-m", f"peers.{peer}_reader", path, case.format, str(case.counts))
        cells += [f"{other:,.0f}", f"{own / other:.2f}x"]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=list(tables.CASES), help="default: all")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of 40 columns; wide has fewer")
    args = parser.parse_args()
    print(f"{report.machine()}; rows a second, best of 3.\n")
    print("| Input | Fitmill | pyarrow | Ratio | tf.data | Ratio |\n|---|" + "---:|" * 5)
    for name in args.cases or tables.CASES:
        print(f"| {' | '.join(measure(tables.CASES[name], args.rows))} |", flush=True)


if __name__ == "__main__":
    main()
