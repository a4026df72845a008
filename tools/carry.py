"""Packs the small libraries that the `pip` preset needs, for a machine that has no conda."""

import json
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = (ROOT / ".env").resolve()
ARCHIVE = ROOT / "build/carried.tar.gz"
PACKAGES = (
    "cli11", "fmt", "isa-l", "libarchive", "libcrc32c", "libhwy", "libiconv", "libstdcxx",
    "nlohmann_json", "simdjson", "xxhash", "yaml-cpp",
)  # fmt: skip


def files_of_packages() -> Iterator[Path]:
    for record in (ENVIRONMENT / "conda-meta").glob("*.json"):
        if record.name.rsplit("-", 2)[0] in PACKAGES:
            for name in json.loads(record.read_text())["files"]:
                if name.startswith(("include/", "lib/", "share/cmake/")):
                    yield ENVIRONMENT / name


def needs_of(library: Path) -> Iterator[Path]:
    """The environment's libraries that this one loads, as links and as the files behind them."""
    listing = subprocess.run(["ldd", library], check=True, capture_output=True, text=True).stdout
    for word in listing.split():
        if word.startswith("/") and (target := Path(word).resolve()).is_relative_to(ENVIRONMENT):
            yield from (target, target.with_name(Path(word).name))


def main() -> None:
    files = set(files_of_packages())
    files |= {need for file in files if ".so" in file.suffixes for need in needs_of(file)}
    ARCHIVE.parent.mkdir(exist_ok=True)
    with tarfile.open(ARCHIVE, "w:gz", compresslevel=6) as archive:
        for file in sorted(files):
            archive.add(file, "carried" / file.relative_to(ENVIRONMENT))
    print(f"Wrote {ARCHIVE.relative_to(ROOT)}, of {ARCHIVE.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
