"""The peers' environments, made on demand from bench/peers/NAME.yml."""

import os
import shutil
from pathlib import Path

from harness.paths import BENCH, WORK, scratch
from harness.process import RunError, note, run


def _conda() -> Path:
    name = os.environ.get("FITMILL_CONDA") or "micromamba"
    found = shutil.which(name)
    if found is None:
        raise RunError(f"{name} not found: set FITMILL_CONDA to micromamba, mamba or conda")
    return Path(found).absolute()


def python_of(name: str) -> Path:
    """Return the environment's interpreter, remaking the environment if its file has changed."""
    spec = BENCH / "peers" / f"{name}.yml"
    prefix = WORK / "envs" / name
    made_from = prefix / "made-from.yml"
    if not made_from.exists() or made_from.read_bytes() != spec.read_bytes():
        note(f"making the {name} environment")
        conda = _conda()
        if prefix.exists():
            shutil.rmtree(prefix)
        with scratch() as folder:  # The installer leaves temporary files beside the spec.
            copy = shutil.copy(spec, folder)
            run([conda, "env", "create", "--yes", "--prefix", prefix, "--file", copy])
        shutil.copy(spec, made_from)
    return prefix / "bin" / "python"
