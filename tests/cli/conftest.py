"""Runs the built programs as a user would."""

import contextlib
import csv
import json
import os
import shutil
import signal
import subprocess
import uuid
from pathlib import Path

import numpy as np
import pytest
from cluster_support import Network
from job_support import AS_ORDINARY_USER, Jobs
from serving_support import start_server
from store_support import KEY, SECRET, Bucket, minio

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / os.environ.get("FITMILL_BIN", "build/bin")
HAS_CUDA = (BIN / "fitmill-cuda.so").exists() and shutil.which("nvidia-smi") is not None
DEVICE = "cuda" if HAS_CUDA else "simulated"


class Fitmill:
    root = ROOT
    program = BIN / "fitmill"
    prefix = ()

    def __call__(self, *arguments, status=0, prefix=(), **options):
        command = [*self.prefix, *prefix, self.program, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert result.returncode == status, result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def figures(self, *arguments):
        """What `evaluate` says of the rows, whichever files they are in."""
        result = self.json("evaluate", *arguments)
        assert sum(file["used"] for file in result.pop("files")) == result["rows"]
        return result

    def error(self, *arguments, status=2):
        result = self(*arguments, status=status)
        assert result.stdout == ""
        return result.stderr

    def table(self, *arguments):
        """The columns that `predict` writes, as text."""
        header, *rows = csv.reader(self("predict", *arguments).stdout.splitlines())
        return dict(zip(header, np.array(rows).T, strict=True))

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
def device():
    return DEVICE


@pytest.fixture
def jobs(fitmill, tmp_path, monkeypatch):
    """Also checks that the test's jobs leave no process."""
    monkeypatch.setenv("FITMILL_HOME", str(tmp_path / "home"))
    for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
        monkeypatch.setenv(name, "not-a-credential")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    jobs = Jobs(fitmill, tmp_path / "home")
    yield jobs
    left = jobs.processes()
    for pid in left:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    assert left == {}


@pytest.fixture
def serve(fitmill):
    """Starts `fitmill serve`, and gives a client. Each must shut down cleanly."""
    clients = []

    def start(*arguments):
        clients.append(start_server(fitmill.program, *arguments))
        return clients[-1]

    yield start
    for client in clients:
        client.process.terminate()
    assert [client.process.wait(60) for client in clients] == [0] * len(clients)


@pytest.fixture(scope="session")
def s3_url(tmp_path_factory):
    with minio(tmp_path_factory.mktemp("minio")) as url:
        yield url


@pytest.fixture
def bucket(jobs, s3_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    return Bucket(s3_url, uuid.uuid4().hex)


def require(condition, reason):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_root_and(*programs):
    require(os.geteuid() == 0, "only root can make the namespaces that this test runs in")
    for program in programs:
        require(shutil.which(program), f"{program} is not installed; .ci/run lists the packages")


@pytest.fixture(scope="session")
def namespaces():
    probe = subprocess.run([*AS_ORDINARY_USER, "unshare", "-Urm", "true"], check=False)
    require(probe.returncode == 0, "this system allows no unprivileged mount namespaces")


@pytest.fixture
def network():
    require_root_and("ip")
    with Network() as made:
        yield made


@pytest.fixture
def public_data():
    folder = ROOT.parent / "shared/data"
    require(folder.is_dir(), "the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def fashion_mnist():
    folder = Path("/usr/share/datasets/fashion-mnist")
    require(folder.is_dir(), "Debian's package dataset-fashion-mnist is not installed")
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
