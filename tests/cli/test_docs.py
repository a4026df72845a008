"""What the docs show must be what the programs do."""

import subprocess
from pathlib import Path

import pytest


def test_the_settings_page_is_current(fitmill):
    assert (fitmill.root / "docs/settings.md").read_text().endswith(fitmill("settings").stdout)


def test_the_cpp_example_scores_as_the_command_line_does(fitmill, clicks):
    example = fitmill.program.with_name("fitmill-example")
    output = subprocess.run(
        [example, "clicks.csv", "m"], capture_output=True, text=True, check=True
    ).stdout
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
