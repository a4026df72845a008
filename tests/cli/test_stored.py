"""A bundle that an earlier release wrote must score as it did then."""

import tarfile
from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", ["format-1-deepfm", "format-1-dlrm"])
def test_a_stored_bundle_scores_as_it_did(fitmill, name):
    expected = np.loadtxt(STORED / f"{name}.csv", skiprows=1)
    assert fitmill.probabilities(STORED / f"{name}.tar.gz", STORED / "rows.csv") == pytest.approx(
        expected, abs=1e-5
    )


def test_a_stored_bundle_of_lists_vectors_times_and_crosses_scores_as_it_did(fitmill):
    expected = np.loadtxt(STORED / "format-3-din.csv", skiprows=1)
    scores = fitmill.probabilities(STORED / "format-3-din.tar.gz", STORED / "rows.jsonl")
    assert scores == pytest.approx(expected, abs=1e-5)


def test_a_stored_run_resumes_as_it_did(fitmill):
    with tarfile.open(STORED / "checkpoint-1.tar.gz") as archive:
        archive.extractall(filter="data")
    report = fitmill.json(
        "train", "rows.csv", "--config=config.yaml", "--model-dir=m", "--set=train.max_steps=12"
    )
    assert report["first_step"] == 8
    expected = np.loadtxt(STORED / "checkpoint-1.csv", skiprows=1)
    assert fitmill.probabilities("m/checkpoints/step-12", "rows.csv") == pytest.approx(
        expected, abs=1e-4
    )


def test_a_stored_bundle_of_several_heads_scores_as_it_did(fitmill):
    expected = np.loadtxt(STORED / "format-2-heads.csv", skiprows=1, delimiter=",")
    columns = fitmill.table(STORED / "format-2-heads.tar.gz", STORED / "rows.csv")
    assert pytest.approx(expected, abs=1e-4) == np.array(list(columns.values()), dtype=float).T


def test_a_format_1_bundle_can_be_a_parent(fitmill):
    Path("new.csv").write_text((STORED / "rows.csv").read_text())
    fitmill("train", "new.csv", "--warm-start", STORED / "format-1-deepfm.tar.gz", "--model-dir=m")
    assert fitmill.json("inspect", "m")["parent"].startswith("weights-")
