"""Fits a line to visits by hour. It needs nothing of Fitmill's or Luigi's."""

import argparse
import json
import statistics
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--data-train", type=Path, required=True)
parser.add_argument("--data-test", type=Path)
parser.add_argument("--job-dir", type=Path, required=True)
args = parser.parse_args()

rows = [line.split(",") for line in args.data_train.read_text().splitlines()]
line = statistics.linear_regression([float(x) for x, _ in rows], [float(y) for _, y in rows])
(args.job_dir / "line.json").write_text(json.dumps(line))
print(f"Fitted {len(rows)} rows")
