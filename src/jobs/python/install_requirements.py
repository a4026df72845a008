"""Makes LINK lead to a virtual environment in CACHE that has what REQUIREMENTS lists.

Usage, in the job's snapshot: install_requirements.py REQUIREMENTS CACHE LINK

The environment sees this interpreter's packages beneath its own, and pip never changes those. Jobs
share one if they have the same interpreter and ask for the same.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import shutil
import site
import subprocess
import sys
from pathlib import Path

# An option that names another file of requirements or constraints.
INCLUDE = re.compile(rb"^\s*(?:-[rc]|--requirement|--constraint)[\s=]*(\S+)", re.MULTILINE)
# What may be a path: a dot, a relative path, an archive, or what -e or -f names.
LOCAL = re.compile(
    rb"^\s*(?:-e\s*|--editable[\s=]*|\S+\s*@\s*)?(?:\.|file:|[\w.-]+/|\S+\.(?:whl|zip|gz)\b)"
    rb"|^\s*(?:-f|--find-links|-e|--editable)[\s=]*(?![\s=]|[\w+]+://)",
    re.MULTILINE,
)


def contents_of(requirements: Path, seen: set[Path]) -> bytes:
    """The text of a requirements file and of those that it includes."""
    if requirements in seen or not requirements.is_file():
        return b""
    seen.add(requirements)
    # As Windows saves it, too: pip reads UTF-16 and byte order marks.
    text = requirements.read_bytes().replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    included = (requirements.parent / os.fsdecode(name) for name in INCLUDE.findall(text))
    return b"\n".join([text, *(contents_of(path.resolve(), seen) for path in included)])


def site_folders() -> list[str]:
    own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return [folder for folder in own + site.getsitepackages() if Path(folder).is_dir()]


def key_of(text: bytes, uses_snapshot: bool) -> str:
    digest = hashlib.sha256(repr([sys.executable, sys.version, text]).encode())
    # What pip found to be there already must still be.
    for folder in site_folders():
        digest.update(repr(sorted(path.name for path in Path(folder).glob("*-info"))).encode())
    for path in sorted(Path().rglob("*")) if uses_snapshot else []:
        digest.update(os.fsencode(path) + b"\0" + (path.read_bytes() if path.is_file() else b""))
    return digest.hexdigest()[:20]


def run(*command: str | Path, cwd: Path | None = None) -> None:
    elsewhere = {"PIP_TARGET", "PIP_PREFIX", "PIP_ROOT"}
    environment = {name: value for name, value in os.environ.items() if name not in elsewhere}
    done = subprocess.run(command, cwd=cwd, env={**environment, "PIP_USER": "0"}, check=False)
    if done.returncode != 0:
        sys.exit(done.returncode)


def install(requirements: Path, folder: Path, uses_snapshot: bool) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    python = folder / "bin/python"
    # Not --system-site-packages, which misses those of an interpreter in a virtual environment.
    layers = "".join(f"; site.addsitedir({path!r})" for path in site_folders())
    (next(folder.glob("lib/*/site-packages")) / "~beneath.pth").write_text(f"import site{layers}\n")
    if not any((Path(path) / "pip").is_dir() for path in site_folders()):
        run(python, "-m", "ensurepip")
    # Builds write beside their source, and an editable install must outlive the job.
    source = shutil.copytree(Path(), folder / "source") if uses_snapshot else Path()
    quiet = ["--no-input", "--disable-pip-version-check"]
    run(python, "-m", "pip", "install", *quiet, "-r", requirements, cwd=source)


def main() -> None:
    requirements, cache, link = map(Path, sys.argv[1:])
    text = contents_of(requirements.resolve(), set())
    uses_snapshot = LOCAL.search(text) is not None
    folder = cache / key_of(text, uses_snapshot)
    cache.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"fitmill: Waiting for another job that installs the same {requirements}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            print(f"fitmill: Installing {requirements} into {folder}")
            install(requirements, folder, uses_snapshot)
            (folder / "complete").touch()
    link.symlink_to(folder)


if __name__ == "__main__":
    main()
