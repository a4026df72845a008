import contextlib
import os
import pty
import resource
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import pytest

TRAIN = ["train", "clicks.csv", "--label", "click", "--model-dir", "new"]


def write(name, lines):
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def test_train_says_what_it_made_of_the_data(fitmill, clicks):
    log = fitmill(*TRAIN).stderr
    words = [line.split()[:2] for line in log.splitlines()]
    assert words[2:5] == [["request", "ignored"], ["site", "category"], ["hour", "number"]]
    assert "Holding out 200 rows for validation, at random" in log
    assert "\r" not in log


def test_a_leak_is_named(fitmill, clicks):
    write("clicks.csv", [clicks[0] + ",billed"] + [f"{line},{line[-1]}.25" for line in clicks[1:]])
    assert "column 'billed' alone nearly gives the label away" in fitmill(*TRAIN).stderr


def test_a_terminal_gets_a_progress_bar(fitmill, clicks):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([fitmill.program, *TRAIN], stderr=theirs, stdout=subprocess.DEVNULL):
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while text := terminal.read(4096):
                shown += text
    assert all(part in shown for part in (b"\r\x1b[Kepoch 1 [", b"rows/s  loss", b" left"))


def test_predict_gives_each_row_in_order_with_or_without_labels(fitmill, clicks, model):
    bare = write("bare.csv", [",".join(reversed(line.split(",")[:3])) for line in clicks])
    output = fitmill("predict", model, "--keep", "request", "clicks.csv").stdout
    assert [line.split(",")[0] for line in output.splitlines()] == [
        line.split(",")[0] for line in clicks
    ]
    fitmill("predict", model, bare, "--keep", "request", "-o", "out.csv")
    assert Path("out.csv").read_text() == output
    assert (
        fitmill("predict", model, bare, "--keep", "request", "-o", "/dev/stdout").stdout == output
    )
    assert fitmill("predict", model, write("none.csv", clicks[:1])).stdout == "probability\n"


def test_values_that_training_never_saw_are_named(fitmill, clicks, model):
    assert "warning" not in fitmill("predict", model, "clicks.csv").stderr
    write("upper.csv", [line.upper() for line in clicks])
    assert "none of the values of 'site'" in fitmill("predict", model, "upper.csv").stderr


def test_the_order_and_case_of_columns_change_no_bit(fitmill, clicks, model):
    lines = ["request,site,HOUR,Click", *clicks[1:]]
    write("clicks.csv", [",".join(reversed(line.split(","))) for line in lines])
    fitmill(*TRAIN)
    assert len({path.name for path in Path().glob("*/best/*.safetensors")}) == 1


def test_folders_and_patterns_count_every_row(fitmill, clicks, model):
    Path("parts").mkdir()
    write("parts/a.csv", clicks[:700])
    write("parts/b.csv", clicks[:1] + clicks[700:])
    whole = fitmill.figures(model, "clicks.csv")
    assert whole["rows"] == 2001
    assert fitmill.figures(model, "parts") == whole
    assert fitmill.figures(model, "parts/*.csv") == whole


def test_evaluate_takes_other_label_names_on_request(fitmill, clicks, model):
    write(
        "other.csv",
        ["request,site,hour,y"] + [line[:-1] + "ab"[int(line[-1])] for line in clicks[1:]],
    )
    renamed = fitmill.figures(model, "other.csv", "--label", "y", "--positive", "b")
    assert renamed == fitmill.figures(model, "clicks.csv")


def test_an_export_is_a_plain_archive_of_a_bundle(fitmill, model):
    fitmill("export", model, "-o", "model.tar.gz")
    with tarfile.open("model.tar.gz") as archive:
        archive.extractall("unpacked", filter="data")
    assert (
        len(
            {
                fitmill("predict", m, "clicks.csv").stdout
                for m in (model, "model.tar.gz", "unpacked")
            }
        )
        == 1
    )
    assert "finished" in fitmill("inspect", "model.tar.gz").stdout


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("r,news,noon,1", "clicks.csv:1501: column 'hour': expected a number, got 'noon'"),
        (
            "r,news,3,maybe",
            "clicks.csv:1501: column 'click': expected the label '0' or '1', got 'maybe'",
        ),
        ("r,news,3,", "clicks.csv:1501: column 'click': the label is missing"),
        ("r,news,3", "clicks.csv:1501: expected 4 cells, got 3: 'r,news,3'"),
    ],
)
def test_a_bad_row_names_file_line_and_value(fitmill, clicks, model, row, message):
    write("clicks.csv", [*clicks[:1500], row, *clicks[1500:]])
    assert message in fitmill.error(*TRAIN)
    assert message in fitmill.error("evaluate", model, "clicks.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trian", "did you mean train?"),
        ("train clicks.csv --label click", "--model-dir is required"),
        ("train clicks.csv --model-dir new", "add --label with one of 'request', 'site'"),
        ("train clicks.csv --model-dir new --label clicks", "did you mean 'click'?"),
        ("train *.tsv --model-dir new --label click", "*.tsv: no file matches"),
        (
            "train clicks.csv --model-dir new --label click --valid ./clicks.csv",
            "both training and validation",
        ),
        (
            "train clicks.csv --model-dir new --label click --set train.epoch=2",
            "did you mean train.epochs?",
        ),
        ("evaluate new clicks.csv", "new: cannot load the model"),
    ],
)
def test_a_wrong_call_exits_with_2_and_writes_nothing(fitmill, clicks, arguments, message):
    assert message in fitmill.error(*arguments.split())
    assert not Path("new").exists()


def test_a_failed_predict_loses_nothing(fitmill, clicks, model):
    Path("out.csv").write_text("earlier")
    write("short.csv", ["site", "news"])
    assert "there is no column 'hour'" in fitmill.error(
        "predict", model, "short.csv", "-o", "out.csv"
    )
    assert "replace one of the input" in fitmill.error(
        "predict", model, "clicks.csv", "-o", "clicks.csv"
    )
    assert Path("out.csv").read_text() == "earlier"
    assert Path("clicks.csv").read_text().splitlines() == clicks


def test_a_nan_exits_with_1(fitmill, clicks):
    assert "NaN" in fitmill.error(*TRAIN, "--set", "optimizer.learning_rate=1e30", status=1)


def test_a_full_disk_keeps_the_old_model(fitmill, model):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    before = {path: path.read_bytes() for path in Path("m/best").iterdir()}
    result = fitmill(
        *TRAIN[:-1], model, "--overwrite", "--model", "dlrm", status=1, preexec_fn=limit_files
    )
    assert "cannot write" in result.stderr
    assert {path: path.read_bytes() for path in Path("m/best").iterdir()} == before


def test_a_killed_run_leaves_a_whole_unfinished_model(fitmill, clicks):
    endless = ["--set", "train.epochs=1e6", "--set", "valid.fraction=0"]
    with subprocess.Popen([fitmill.program, *TRAIN, *endless], stderr=subprocess.DEVNULL) as run:
        try:
            while not Path("new/best/manifest.json").exists() and run.poll() is None:
                time.sleep(0.01)
            assert len(fitmill.probabilities("new", "clicks.csv")) == 2001
        finally:
            run.kill()
    assert fitmill.json("inspect", "new")["finished"] is False
    assert "unfinished" in fitmill.error("export", "new", "-o", "model.tar.gz")
