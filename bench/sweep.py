"""Measure every model, format, optimizer, command and interface, each beside its fastest peer.

Needs wrk, and Debian's dataset-fashion-mnist. Exits with 1 if any run failed.
"""

import argparse
import re
import sys
from functools import cache

from harness import envs, fitmill, report
from harness.offline import go_offline
from harness.process import RunError
from harness.sweep.row import Row

HEADER = ["Job", "Through", "Fitmill", "Peer", "", "Ratio", "Of the fp32 limit"]


@cache
def peak_flops() -> float:
    return fitmill.peak_gflops() * 1e9


def shown(row: Row, seconds: float) -> str:
    return f"{float(f'{row.count / seconds:.3g}'):,.0f}/s" if row.count else f"{seconds:.2f} s"


def measure(row: Row, repeat: int, with_peers: bool) -> list[str]:
    timers = {report.FITMILL: row.fitmill, **(row.peers if with_peers else {})}
    turns = [[timer() for timer in timers.values()] for _ in range(repeat)]
    best = dict(zip(timers, map(min, zip(*turns, strict=True)), strict=True))
    own = best.pop(report.FITMILL)
    beside = ["", "", ""]
    if best:
        peer = min(best, key=best.__getitem__)
        beside = [shown(row, best[peer]), peer, f"{best[peer] / own:.1f}x"]
    share = f"{row.flops / peak_flops() / own:.0%}" if row.flops else ""
    return [shown(row, own), *beside, share]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run the jobs that match it")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="keep the best of N")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    args = parser.parse_args()
    for name in "estimator", "serving":
        envs.python_of(name)
    go_offline()
    # pyarrow starts a thread, after which no process can go offline.
    from harness.sweep import calls, commands, reading, training  # noqa: PLC0415

    print(f"{report.machine()}; best of {args.repeat}.\n\n{report.table(HEADER, [])}")
    status = 0
    for row in (row for part in (training, reading, commands, calls) for row in part.rows()):
        if not re.search(args.pattern, row.name):
            continue
        try:
            cells = measure(row, args.repeat, with_peers=not args.alone)
        except RunError as error:
            cells, status = [f"failed: {error}"], 1
        print(f"| {' | '.join([row.name, row.interface, *cells])} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
