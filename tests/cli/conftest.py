"""Runs the built programs as a user would."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build/bin"


class Fitmill:
    root = ROOT
    program = BIN / "fitmill"

    def __call__(self, *arguments, status=0, **options):
        command = [self.program, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert result.returncode == status, result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def error(self, *arguments, status=2):
        result = self(*arguments, status=status)
        assert result.stdout == ""
        return result.stderr

    def probabilities(self, *arguments):
        header, *lines = self("predict", *arguments).stdout.splitlines()
        assert header == "probability"
        return np.array(lines, dtype=float)


@pytest.fixture
def fitmill(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Fitmill()


@pytest.fixture
def public_data():
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def clicks(tmp_path):
    """clicks.csv, with 2,001 rows. Returns its lines."""
    random = np.random.default_rng(1)
    lines = ["request,site,hour,click"]
    for row in range(2001):
        site, hour = random.choice(["news", "games", "shop"]), random.integers(24)
        click = random.random() < (0.6 if site == "news" else 0.1) + hour / 100
        lines.append(f"r{row},{site},{hour},{click:d}")
    (tmp_path / "clicks.csv").write_text("\n".join(lines) + "\n")
    return lines


@pytest.fixture
def model(fitmill, clicks):
    fitmill("train", "clicks.csv", "--label", "click", "--model-dir", "m")
    return "m"
