"""Runs that are killed, signalled or out of disk, and what the same command then does."""

import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

SETTINGS = [
    "train.epochs=60",
    "train.checkpoint_steps=25",
    "train.shards=2",
    "valid.patience=1000",
    "model.batch_norm=true",
    "model.dropout=0.1",
    "optimizer.name=adam",
    "optimizer.schedule=plateau",
    "optimizer.plateau_factor=0.9",
    "export.models=final",
]


def command(folder):
    flags = (f"--set={setting}" for setting in SETTINGS)
    return ["train", "clicks.csv", "--label=click", f"--model-dir={folder}", *flags]


def results(fitmill, folder):
    """The predictions of the best model and of the last, and the best one's whole manifest."""
    (last,) = Path(folder, "export/final").iterdir()
    predictions = [fitmill("predict", model, "clicks.csv").stdout for model in (folder, last)]
    return predictions, Path(folder, "best/manifest.json").read_text()


def start(fitmill, folder):
    """Returns the process once it has begun to train."""
    run = subprocess.Popen(
        [fitmill.program, *command(folder)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert any(line.startswith("Training") for line in run.stderr)
    return run


def drafts(folder):
    return list(Path(folder).glob("checkpoints/.*.draft")) + list(
        Path(folder).glob("best/.*.draft")
    )


def test_fifty_kills_change_no_bit(fitmill, clicks):
    fitmill(*command("unbroken"))
    lots = random.Random(1)
    kills = during_a_save = attempt = 0
    while kills < 50:
        folder = f"killed{attempt}"
        with start(fitmill, folder) as run:
            # By lines of progress, so that the moments do not depend on the machine's speed.
            for _ in range(lots.randrange(3)):
                run.stderr.readline()
            time.sleep(lots.random() * 0.01)
            while kills % 3 == 0 and not drafts(folder) and run.poll() is None:
                pass
            run.kill()
        kills += run.returncode == -signal.SIGKILL
        during_a_save += bool(drafts(folder))
        has_ended = Path(folder, "checkpoints/step-3420").exists()
        if has_ended or kills == 50:
            fitmill(*command(folder))
            assert results(fitmill, folder) == results(fitmill, "unbroken")
            assert not drafts(folder)
            attempt += 1
    print(f"{during_a_save} of {kills} kills fell during a save")
    assert during_a_save >= 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first(fitmill, clicks, number):
    # A shell's background job starts with SIGINT ignored, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with start(fitmill, "m") as run:
        run.stderr.readline()
        run.send_signal(number)
        last_words = run.stderr.read().splitlines()[-1]
    assert run.returncode == -number
    step = fitmill.json(*command("m"))["first_step"]
    assert last_words.startswith(f"{number.name}: saved a checkpoint at step {step:,}.")
    fitmill(*command("unbroken"))
    assert results(fitmill, "m") == results(fitmill, "unbroken")


def test_a_second_run_is_refused_while_the_first_goes_on(fitmill, clicks):
    with start(fitmill, "m") as run:
        run.send_signal(signal.SIGSTOP)
        try:
            assert "another run is using" in fitmill.error(*command("m"), "--overwrite")
        finally:
            run.kill()


def test_a_full_disk_loses_no_earlier_checkpoint(fitmill, clicks):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    def files():
        return {
            path: path.read_bytes() for path in Path("m/checkpoints").rglob("*") if path.is_file()
        }

    fitmill(*command("m"), "--set=train.max_steps=114", "--set=train.keep_checkpoints=1")
    before = files()
    result = fitmill(
        *command("m"), "--set=train.keep_checkpoints=1", status=1, preexec_fn=limit_files
    )
    assert "cannot write" in result.stderr
    assert files() == before
    assert fitmill.json(*command("m"), "--set=train.max_steps=200")["first_step"] == 114


def test_a_warm_start_takes_its_parents_settings_and_encoding(fitmill, clicks):
    fitmill(
        "train",
        "clicks.csv",
        "--label=click",
        "--model-dir=day1",
        "--model=dlrm",
        "--set=model.hidden=8",
    )
    before = {path: path.read_bytes() for path in Path("day1").rglob("*") if path.is_file()}
    Path("day2.csv").write_text("\n".join(clicks[:400]).replace("shop", "mail"))
    result = fitmill("train", "day2.csv", "--warm-start=day1", "--model-dir=day2")
    assert "and the optimizer's state" in result.stderr
    first, second = (fitmill.json("inspect", folder) for folder in ("day1", "day2"))
    assert (second["model"], second["table_rows"]) == ("dlrm", first["table_rows"] + 1)
    assert Path("day1/best", second["parent"]).exists()
    assert {path: path.read_bytes() for path in before} == before

    fitmill("export", "day1", "-o", "day1.tar.gz")
    assert (
        "starts afresh"
        in fitmill("train", "day2.csv", "--warm-start=day1.tar.gz", "--model-dir=day3").stderr
    )

    def rates(model):
        settings = fitmill.json("inspect", model)["settings"]
        return [settings[f"optimizer.{kind}learning_rate"] for kind in ("", "table_")]

    fitmill(
        "train",
        "day2.csv",
        "--warm-start=day1",
        "--model-dir=slow",
        "--set=optimizer.learning_rate=0.001",
    )
    assert rates("day2") == rates("day1")
    assert rates("slow") == pytest.approx([rate / 10 for rate in rates("day1")])


def test_another_programs_exports_are_left_alone(fitmill, clicks):
    Path("m/export/best/1700000000").mkdir(parents=True)
    assert "another program" in fitmill.error(*command("m"), "--overwrite")
    assert Path("m/export/best/1700000000").exists()
