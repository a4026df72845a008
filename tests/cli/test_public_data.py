"""Accuracy with default settings, and metrics beside scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics


def test_adult_reaches_its_target_and_scikit_learn_agrees(fitmill, public_data):
    train, test = public_data / "adult/adult.data", public_data / "adult/adult.test"
    fitmill("train", train, "--label", "c14", "--positive", ">50K", "--model-dir", "m")
    result = fitmill.json("evaluate", "m", test)
    scores = fitmill.probabilities("m", test)
    labels = np.array([">50K" in line for line in test.read_text().splitlines() if "," in line])

    assert result["auc"] >= 0.92
    expected = {
        "rows": 16281,
        "positives": labels.sum(),
        "auc": metrics.roc_auc_score(labels, scores),
        "log_loss": metrics.log_loss(labels, scores),
        "accuracy": metrics.accuracy_score(labels, scores > 0.5),
        "calibration": scores.mean() / labels.mean(),
    }
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_the_adult_example_beats_lightgbm(fitmill, public_data):
    config = fitmill.root / "examples/adult.yaml"
    fitmill("train", public_data / "adult/adult.data", "--config", config, "--model-dir", "m")
    assert fitmill.json("evaluate", "m", public_data / "adult/adult.test")["auc"] > 0.9276


def test_adult_sorted_by_label_trains_as_well(fitmill, public_data, tmp_path):
    lines = (public_data / "adult/adult.data").read_text().strip().splitlines()
    (tmp_path / "sorted.csv").write_text("\n".join(sorted(lines, key=lambda line: ">50K" in line)))
    fitmill("train", "sorted.csv", "--label", "c14", "--positive", ">50K", "--model-dir", "m")
    assert fitmill.json("evaluate", "m", public_data / "adult/adult.test")["auc"] >= 0.92


@pytest.mark.parametrize("name", ["lr", "fm", "deepfm", "dlrm"])
def test_libsvm_needs_no_label_and_matches_logistic_regression(fitmill, public_data, name):
    fitmill("train", public_data / "a9a/a9a", "--model", name, "--model-dir", "m")
    assert fitmill.json("evaluate", "m", public_data / "a9a/a9a.t")["auc"] >= 0.9


def test_avazu_roles(fitmill, public_data):
    report = fitmill.json(
        "inspect", public_data / "formats/csv/avazu_sample.csv", "--label", "click"
    )
    roles = {column["name"]: column["role"] for column in report["columns"]}
    assert [roles[name] for name in ("id", "site_id", "app_category")] == [
        "ignored",
        "category",
        "category",
    ]
