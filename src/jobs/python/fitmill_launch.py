"""Starts a job's entry in a cloud's container, which has nothing else of Fitmill.

On SageMaker the toolkit has unpacked the code, and would start only a file with hyperparameters.
On Vertex AI nothing has been done yet.
"""

import json
import os
import runpy
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path


def prepare(archive: str, requirements: str) -> None:
    os.chdir(tempfile.mkdtemp(prefix="code-"))
    with tarfile.open(archive) as code:
        code.extraction_filter = getattr(tarfile, "data_filter", None)
        code.extractall()
    for name in "SM_MODEL_DIR", "SM_OUTPUT_DATA_DIR", "SM_CHECKPOINT_DIR":
        Path(os.environ[name]).mkdir(parents=True, exist_ok=True)
    if requirements:
        subprocess.run([sys.executable, "-m", "pip", "install", "-r", requirements], check=True)
    paths = [str(Path.cwd()), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    # A new interpreter sees what pip has installed, even in a folder that it had to make.
    os.execv(sys.executable, [sys.executable, "-u", *sys.argv])


def main() -> None:
    if "FITMILL_LAUNCH" in os.environ:
        launch = json.loads(os.environ.pop("FITMILL_LAUNCH"))
    else:
        launch = json.loads(os.environ["SM_FRAMEWORK_PARAMS"])["sagemaker_fitmill_launch"]
    archive = launch.pop("archive", None)
    if archive:
        os.environ["FITMILL_LAUNCH"] = json.dumps(launch)
        prepare(archive, launch["requirements"])

    entry = launch["entry"]
    sys.argv = [entry, *sys.argv[1:], *launch.get("arguments", [])]
    if launch["module"]:
        sys.path.insert(0, str(Path.cwd()))
        runpy.run_module(entry, run_name="__main__", alter_sys=True)
    elif entry.endswith(".py"):
        sys.path.insert(0, str(Path(entry).resolve().parent))
        runpy.run_path(entry, run_name="__main__")
    else:
        Path(entry).chmod(0o755)
        # Unlike the kernel, a shell also runs a script that has no #! line.
        os.execv("/bin/sh", ["sh", "-c", 'exec "./$0" "$@"', *sys.argv])


if __name__ == "__main__":
    main()
