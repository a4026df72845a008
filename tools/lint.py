"""Runs every linter over the repository. clang-tidy skips sources that it has passed unchanged."""

import argparse
import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "fitmill-lint"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def passes(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def fingerprint(unit: dict[str, str]) -> str:
    """Covers the command, the checks, the toolchain and each of our files that the unit reads."""
    listing = output_of("ninja", "-C", BUILD, "-t", "deps", os.path.relpath(unit["output"], BUILD))
    read = {(BUILD / line.strip()).resolve() for line in listing.splitlines()[1:] if line.strip()}
    if not read:
        sys.exit(f"{unit['file']} has not been built")
    ours = sorted(path for path in read if not path.is_relative_to((ROOT / ".env").resolve()))
    settings = [ROOT / "environment.yml", ROOT / ".clang-tidy", ROOT / "tests/.clang-tidy"]
    command = unit["command"].replace(str(ROOT), "").encode()
    return hashlib.sha256(command + b"".join(map(digest_of, settings + ours))).hexdigest()


def source_of(unit: dict[str, str], folder: Path) -> Path:
    """Describes a unit in `folder`. The analyzer looks inside a batch only if it has this name."""
    source = Path(unit["file"])
    if source.name.startswith("unity_"):
        source = Path(shutil.copy(source, source.with_name(f"UnifiedSource-{source.stem}.cc")))
    command = unit["command"].replace(unit["file"], str(source))
    entry = {**unit, "file": str(source), "command": command}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    return source


def is_tidy(unit: dict[str, str]) -> bool:
    mark = PASSED / fingerprint(unit)
    if mark.exists():
        return True
    checks = ROOT / ("tests" if "fitmill-tests" in unit["output"] else "") / ".clang-tidy"
    with tempfile.TemporaryDirectory() as folder:
        command = ["clang-tidy", "--quiet", f"--config-file={checks}", "-p", folder]
        command.append(str(source_of(unit, Path(folder))))
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    mark.touch()
    return True


def all_tidy() -> bool:
    PASSED.mkdir(parents=True, exist_ok=True)
    units = json.loads((BUILD / "compile_commands.json").read_text())
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        results = list(pool.map(is_tidy, units))
    print(f"clang-tidy: {sum(results)} of {len(results)} sources pass")
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fix", action="store_true", help="format the code first")
    fix = parser.parse_args().fix

    folders = ("bench", "cmake", "examples", "include", "python", "src", "tests")
    kinds = ("*.cc", "*.cu", "*.h")
    sources = [path for f in folders for kind in kinds for path in (ROOT / f).rglob(kind)]
    results = [
        passes("clang-format", *(["-i"] if fix else ["--dry-run", "--Werror"]), *sources),
        passes("ruff", "format", *([] if fix else ["--check"])),
        passes("ruff", "check", *(["--fix"] if fix else [])),
        passes("mypy"),
        all_tidy(),
    ]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
