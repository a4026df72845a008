"""What the docs show must be what the programs do."""

import subprocess
from pathlib import Path

import numpy as np
import pytest


def test_the_settings_page_is_current(fitmill):
    assert (fitmill.root / "docs/settings.md").read_text().endswith(fitmill("settings").stdout)


def test_the_cpp_example_scores_as_the_command_line_does(fitmill, clicks):
    output = run_example(fitmill, "train-and-predict", "clicks.csv", "m")
    Path("two.csv").write_text("site,hour\nnews,9\ngames,\n")
    assert list(map(float, output.split())) == pytest.approx(
        fitmill.probabilities("m", "two.csv"), abs=1e-5
    )


@pytest.mark.parametrize("name", ["fm", "deepfm", "dlrm"])
def test_each_benchmark_workload_trains_on_every_row_once(fitmill, name):
    Path("log.tsv").write_text(
        "".join(
            "\t".join([str(row % 2)] + [str(row % 7)] * 13 + ["a"] * 26) + "\n"
            for row in range(1500)
        )
    )
    report = fitmill.json(
        "train",
        "log.tsv",
        "--model-dir",
        "m",
        "--config",
        fitmill.root / f"bench/workloads/{name}.yaml",
    )
    assert [epoch["rows"] for epoch in report["epochs"]] == [1500]
    assert [column["role"] for column in report["columns"]] == ["number"] * 13 + ["category"] * 26


def run_example(fitmill, name, *arguments):
    command = [fitmill.program.with_name(f"example-{name}"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_custom_model_is_one_model_as_a_program_and_as_a_plug_in(fitmill, clicks):
    assert len((fitmill.root / "examples/custom_model.cc").read_text().splitlines()) < 60
    plugin = ["--plugin", fitmill.root / "build/lib/my_deepfm.so"]
    output = run_example(fitmill, "custom-model", "clicks.csv", "a")
    fitmill(
        "train",
        "clicks.csv",
        "--label=click",
        "--model-dir=b",
        "--set=params.layers=64,32",
        *plugin,
    )
    assert Path("a/best/manifest.json").read_text() == Path("b/best/manifest.json").read_text()

    fitmill("export", "b", "-o", "b.tar.gz", *plugin)
    auc = fitmill.json("evaluate", "b.tar.gz", "clicks.csv", *plugin)["auc"]
    assert auc > 0.75
    assert output.split()[2:4] == ["AUC", f"{auc:.4f}"]
    fitmill("train", "clicks.csv", "--label=click", "--model-dir=twin", "--set=model.hidden=64,32")
    twin = fitmill.probabilities("twin", "clicks.csv")
    assert np.array_equal(fitmill.probabilities("b", "clicks.csv", *plugin), twin)
    assert "name its library with --plugin" in fitmill.error("predict", "b", "clicks.csv")
    assert "cannot load the plug-in" in fitmill.error(
        "predict", "b", "clicks.csv", "--plugin=clicks.csv"
    )


def test_the_custom_input_trains_until_its_hook_is_content(fitmill):
    steps, _, _, accuracy = run_example(fitmill, "custom-input", "m").split()
    assert int(steps) < 10_000
    assert float(accuracy) > 0.98
