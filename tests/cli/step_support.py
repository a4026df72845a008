"""A module for steps to run."""

import json
from pathlib import Path

from job_support import write

# Notes its arguments in `runs`, waits while `hold` is there, and fails once if `fail` is.
TRAINER = """
import json, os, sys, time
from pathlib import Path

here = Path({here!r})
checkpoint = Path(os.environ["SM_CHECKPOINT_DIR"], "epoch")
run = {{"argv": sys.argv[1:], "resumed": checkpoint.exists()}}
checkpoint.write_text("1")
with open(here / "runs", "a") as runs:
    print(json.dumps(run), file=runs)
print("loss=0.5;")
while (here / "hold").exists():
    time.sleep(0.01)
if (here / "fail").exists():
    (here / "fail").unlink()
    sys.exit("out of luck")
Path(os.environ["SM_MODEL_DIR"], "weights").write_text("w")
"""


def write_trainer():
    write("models/__init__.py", "")
    write("models/main.py", TRAINER.format(here=str(Path.cwd())))


def runs():
    lines = Path("runs").read_text().splitlines() if Path("runs").exists() else []
    return [json.loads(line) for line in lines]
