"""Where every row went, and what is refused."""

import csv
import gzip
import resource
import zlib
from pathlib import Path

import pytest
from format_support import IN_ORDER, awkward_table, save, weights_of

BAD = {5: "r,news,noon,1", 700: "r,news,3", 1500: "r,shop,4,", 1990: "r,shop,4,maybe"}


@pytest.fixture
def dirty(clicks):
    """clicks.csv with bad rows, on the lines that BAD gives."""
    lines = list(clicks)
    for line, row in BAD.items():
        lines.insert(line - 1, row)
    Path("dirty.csv").write_text("\n".join(lines) + "\n")
    return "dirty.csv"


def rejects_in(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_a_budget_gives_the_model_of_the_good_rows_and_a_file_of_the_rest(fitmill, dirty):
    fitmill("train", "clicks.csv", *IN_ORDER, "--model-dir=clean")
    command = ["train", dirty, *IN_ORDER, "--model-dir=m"]
    assert "dirty.csv:" in fitmill.error(*command)
    assert "data.max_bad_rows" in fitmill.error(*command, "--set=data.max_bad_rows=3")

    result = fitmill(*command, "--set=data.max_bad_rows=4")
    assert "dirty.csv: 2,005 rows read = 2,001 used + 4 rejected" in result.stderr
    assert weights_of("m") == weights_of("clean")
    rejects = rejects_in("m/fitmill-rejected.csv")
    assert {int(row["line"]): row["row"] for row in rejects} == BAD
    assert rejects[0]["reason"] == "column 'hour': expected a number, got 'noon'"


def test_evaluation_accounts_for_each_file(fitmill, model, dirty):
    flags = ["--set=data.max_bad_rows=9", "--set=data.rejects_file=bad.csv"]
    assert fitmill.json("evaluate", model, "clicks.csv", dirty, *flags)["files"] == [
        {"path": "clicks.csv", "read": 2001, "used": 2001, "rejected": 0},
        {"path": dirty, "read": 2005, "used": 2001, "rejected": 4},
    ]
    assert len(rejects_in("bad.csv")) == 4


def test_rejects_never_replace_the_data(fitmill, model, dirty):
    before = Path(dirty).read_text()
    flags = ["--set=data.max_bad_rows=9", f"--set=data.rejects_file={dirty}"]
    assert dirty in fitmill.error("evaluate", model, dirty, *flags)
    assert Path(dirty).read_text() == before


@pytest.mark.parametrize(
    "form", ["csv", "csv.gz", "csv.zst", "csv.bz2", "jsonl", "parquet", "arrow", "arrows"]
)
def test_a_truncated_file_is_an_error_whatever_the_budget(fitmill, form):
    path = Path(save(awkward_table(), f"cut.{form}"))
    path.write_bytes(path.read_bytes()[:-30])
    error = fitmill.error("train", path, *IN_ORDER, "--model-dir=m", "--set=data.max_bad_rows=99")
    assert str(path) in error
    assert "cut short" in error


def test_a_run_can_demand_a_marker_and_enough_rows(fitmill):
    save(awkward_table(), "day/part.parquet")
    command = ["train", "day", *IN_ORDER, "--model-dir=m", "--set=data.require_success=true"]
    assert "_SUCCESS" in fitmill.error(*command)
    Path("day/_SUCCESS").touch()
    assert "has 1,500 rows" in fitmill.error(*command, "--set=data.min_rows=1501")
    fitmill(*command, "--set=data.min_rows=1500")


def refusal_within_two_gigabytes(fitmill, name):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

    flags = ["--label=y", "--model-dir=m", "--set=train.threads=2"]
    return fitmill("train", name, *flags, status=2, preexec_fn=cap).stderr


@pytest.mark.parametrize("start", [b"y,a\n" + b"1,a\n" * 9999, b'{"y": 1}\n{"a": "'], ids=len)
def test_a_line_of_a_gigabyte_is_refused(fitmill, start):
    with Path("long").open("wb") as file:
        file.write(start + b"x" * (20 << 20))
        file.truncate(1 << 30)
    assert "limit of 16 MiB" in refusal_within_two_gigabytes(fitmill, "long")


@pytest.mark.parametrize("row", [b"1,a\n", b'{"y":1}\n'], ids=len)
def test_a_compression_bomb_is_refused(fitmill, row):
    Path("bomb.gz").write_bytes(gzip.compress(row * (1 << 22), zlib.Z_BEST_COMPRESSION) * 1000)
    assert "data.max_expansion" in refusal_within_two_gigabytes(fitmill, "bomb.gz")


def test_a_false_length_in_a_parquet_footer_is_refused(fitmill):
    path = Path(save(awkward_table(), "false.parquet"))
    path.write_bytes(path.read_bytes()[:-8] + b"\xff\xff\xff\x7fPAR1")
    assert "false.parquet: this file is damaged" in refusal_within_two_gigabytes(fitmill, path)
