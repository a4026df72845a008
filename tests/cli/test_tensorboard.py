"""The real TensorBoard, reading a run that is still going."""

import json
import re
import signal
import subprocess
import urllib.error
import urllib.request

import pytest
from job_support import wait_for


@pytest.fixture
def curve(fitmill):
    """Gives the steps and values of a curve of the model dir `m`, as the dashboard gets them."""
    program = fitmill.root / "build/environments/tensorboard/bin/tensorboard"
    # Without the fast loader, which is another process and looks for cloud credentials.
    flags = [
        "--logdir=m",
        "--host=127.0.0.1",
        "--port=0",
        "--reload_interval=1",
        "--load_fast=false",
    ]
    with subprocess.Popen(
        [program, *flags, "--samples_per_plugin=scalars=1000000"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = next(
                match[0]
                for line in server.stderr
                if (match := re.search(r"http://127.0.0.1:\d+", line))
            )
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def fetch(run, tag):
                try:
                    with opener.open(
                        f"{address}/data/plugin/scalars/scalars?run=tensorboard/{run}&tag={tag}"
                    ) as reply:
                        return [(step, value) for _, step, value in json.load(reply)]
                except urllib.error.HTTPError:
                    return []

            yield fetch
        finally:
            server.kill()


def test_curves_grow_during_a_run_and_a_resumed_one_repeats_no_step(fitmill, clicks, curve):
    train = [
        "train",
        "clicks.csv",
        "--label=click",
        "--model-dir=m",
        "--set=valid.patience=1e9",
        "--set=train.summary_steps=100",
    ]
    with subprocess.Popen(
        [fitmill.program, *train, "--set=train.epochs=1e6"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:

        def go_on_to(epoch):
            run.send_signal(signal.SIGCONT)
            assert any(line.startswith(f"epoch {epoch}.00") for line in run.stderr)
            run.send_signal(signal.SIGSTOP)

        try:
            go_on_to(10)
            wait_for(lambda: curve("validation", "auc"))
            epoch = wait_for(lambda: curve("train", "loss"))[-1][0] // 57 + 300
            go_on_to(epoch)
            wait_for(lambda: curve("train", "loss")[-1][0] >= (epoch - 5) * 57)
        finally:
            run.kill()

    report = fitmill.json(*train, "--set=train.max_steps=300", "--set=train.checkpoint_steps=100")
    wait_for(lambda: [step for step, _ in curve("train", "loss")] == [100, 200, 300])
    wait_for(lambda: curve("validation", "auc")[-1][0] == 300)
    assert dict(curve("validation", "auc"))[57] > 0.7
    assert report["steps"] == 300
