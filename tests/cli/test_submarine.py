"""Apache Submarine's parameter files, as they are."""

import json
from pathlib import Path

import pytest

FILES = {
    "deepfm.json": "deepfm",
    "pytorch/afm/afm.json": "afm",
    "pytorch/deepfm/deepfm.json": "deepfm",
} | {
    f"tensorflow/{name}/{name}{mode}.json": name
    for name in ("fm", "deepfm", "ccpm")
    for mode in ("", "_distributed")
}


@pytest.mark.parametrize(("file", "model"), FILES.items())
def test_each_file_trains_evaluates_and_predicts(fitmill, public_data, file, model):
    folder = public_data / "formats/submarine"
    config = ["--config", folder / file]
    train, evaluate, predict = [], [], []
    if "distributed" in file:  # Its paths are on HDFS.
        assert "hdfs:///user/submarine" in fitmill.error("train", *config)
        train = [folder / "data/tr.libsvm", "--valid", folder / "data/va.libsvm", "--model-dir=m"]
        evaluate, predict = ["m", folder / "data/va.libsvm"], ["m", folder / "data/te.libsvm"]
    result = fitmill("train", *config, *train, "--json")
    report = json.loads(result.stdout)
    assert ("runs locally" in result.stderr) == ('"distributed"' in (folder / file).read_text())
    assert [epoch["rows"] for epoch in report["epochs"]] == [1000] * 3
    expected = {
        "model.name": model,
        "model.embedding_size": 256,
        "optimizer.name": "adam",
        "optimizer.table_learning_rate": 0.0005,
    }
    assert report["settings"].items() >= expected.items()
    assert fitmill.figures(*config, *evaluate) == report["validation"]
    assert len(fitmill.probabilities(*config, *predict)) == 100


def test_its_faults_are_not_inherited(fitmill):
    Path("rows.libsvm").write_text("1 0:1 5:1\n0 1:1 6:1\n" * 20)

    def train(status=0, **training):
        parameters = {
            "input": {"train_data": "rows.libsvm"},
            "training": {"field_size": 2} | training,
        }
        Path("p.json").write_text(json.dumps(parameters))
        return fitmill(
            "train", "--config=p.json", "--model=nfm", "--overwrite", "--json", status=status
        )

    settings = json.loads(train(batch_norm="false", optimizer="Momentum").stdout)["settings"]
    expected = {
        "model.name": "nfm",
        "model.batch_norm": False,
        "model.l2": 1e-4,
        "model.dropout": [0.3],
        "optimizer.momentum": 0.95,
    }
    assert settings.items() >= expected.items()
    assert "did you mean training.batch_size?" in train(2, batchsize=4).stderr
    assert "rows.libsvm:1: expected 3 entries, got 2" in train(2, field_size=3).stderr
    assert "cannot open" in fitmill.error("train", "--config=missing.json")
