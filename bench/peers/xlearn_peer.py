"""The xLearn peer: `fm` from libsvm text, lock-free on all cores.

xLearn updates after every row, and gives the counts vectors as well as weights.
"""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import xlearn

from peers import common

# Its Adagrad sums start at 1, so the shared learning rate is too low. These settings gave the best
# test AUC of four tried on a million rows.
SETTINGS = {"task": "binary", "opt": "adagrad", "lr": 0.03, "init": 0.05, "lambda": 0.0}
EPOCH_LINE = re.compile(r"100%.*\s(\d+\.\d+)$", re.MULTILINE)


def printed_by(action: Callable[[], object]) -> str:
    """Return what native code writes to stdout during `action`."""
    stdout = sys.stdout.fileno()
    with tempfile.TemporaryFile("w+") as capture:
        original = os.dup(stdout)
        os.dup2(capture.fileno(), stdout)
        try:
            action()
        finally:
            os.dup2(original, stdout)
            os.close(original)
        capture.seek(0)
        return capture.read()


def main() -> None:
    args = common.argument_parser(__doc__, models=["fm"]).parse_args()
    os.environ.setdefault("USER", "bench")  # xLearn aborts without it.
    model_dir: Path = args.model_dir
    model_dir.mkdir(parents=True, exist_ok=True)
    model_file = str(model_dir / "model.bin")

    # xLearn leaves a binary copy beside its input, and would read that in a later run.
    data = model_dir / f"{args.action}.libsvm"
    data.symlink_to(args.data.resolve())

    fm = xlearn.create_fm()
    fm.disableNorm()
    if args.action == "predict":
        fm.setTest(str(data))
        fm.predict(model_file, str(model_dir / common.SCORES_FILE))
        return

    fm.setTrain(str(data))
    fm.disableEarlyStop()
    settings = SETTINGS | {
        "k": common.DIM,
        "epoch": 1,
        "nthread": common.CORES,
        "log": str(model_dir / "log"),
    }
    output = printed_by(lambda: fm.fit(settings, model_file))
    epoch = EPOCH_LINE.search(output)
    if epoch is None:
        sys.exit(f"{output}\nxLearn reported no epoch")
    common.finish(f"xLearn {xlearn.__version__}", None, float(epoch[1]))


if __name__ == "__main__":
    main()
