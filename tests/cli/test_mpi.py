"""The engine under Open MPI."""

import json
import os
import re
import signal
import time
from pathlib import Path

import pytest
from cluster_support import await_checkpoint, last_checkpoint, manifest_of, write_clicks
from conftest import BIN
from job_support import files_in, wait_for, write

MPIRUN = ["mpirun", "--allow-run-as-root", "--map-by", ":OVERSUBSCRIBE", "--bind-to", "none"]
MPIRUN += ["--mca", "pml", "ob1"]
TRAIN = ["train", "rows.csv", "--label=click", "--set=train.shards=4", "--set=model.hidden=80,40"]


@pytest.fixture
def train(fitmill, network):
    write_clicks("rows.csv", 20_000)

    def train(ranks, folder, settings="", *flags, **options):
        flags = [*TRAIN, f"--model-dir={folder}", *(f"--set={s}" for s in settings.split()), *flags]
        if ranks == 0:
            return fitmill(*flags, **options)
        prefix = [*network.prefix, *MPIRUN, "--mca", "btl", "self,sm", "-n", str(ranks)]
        return fitmill(*flags, "--distribution=mpi", prefix=prefix, timeout=120, **options)

    return train


def test_any_count_of_ranks_gives_the_bits_of_one_process(fitmill, train):
    settings = "train.epochs=2 model.dropout=0.2 model.batch_norm=true eval.group_column=item"
    alone = json.loads(train(0, "alone", settings, "--json").stdout)
    for ranks in 1, 2, 3, 4, 5:
        report = json.loads(train(ranks, ranks, settings, "--json").stdout)
        assert manifest_of(str(ranks)) == manifest_of("alone")
        assert report["validation"] == alone["validation"]
        assert ("traffic" in report) == (ranks > 1)
    assert alone["validation"]["auc"] > 0.8
    fitmill("export", "4", "-o", "model.tar.gz")
    assert fitmill.figures("model.tar.gz", "rows.csv") == fitmill.figures("alone", "rows.csv")


@pytest.mark.parametrize(
    "settings",
    [
        "optimizer.name=adam table.max_megabytes=0.6 train.shuffle=false",
        "model.name=lr optimizer.name=ftrl table.min_count=5 train.negative_rate=0.5",
        "model.name=din features.list=user train.shards=6 train.batch_size=5 train.max_steps=40",
    ],
)
def test_other_settings_give_the_same_bits_too(train, settings):
    settings += " train.epochs=1"
    if "din" in settings:
        settings += " features.shared=item=user"
    alone, together = (train(ranks, ranks, settings, "--json") for ranks in (0, 2))
    assert manifest_of("2") == manifest_of("0")
    evicted = json.loads(alone.stdout).get("evicted_rows", 0)
    assert json.loads(together.stdout).get("evicted_rows", 0) == evicted
    assert (evicted > 0) == ("max_megabytes" in settings)


@pytest.mark.parametrize(
    "settings",
    [
        "train.shards=0 model.dropout=0.2 model.batch_norm=true optimizer.name=momentum",
        "model.name=din features.list=user features.shared=item=user table.min_count=2",
    ],
)
def test_ranks_on_devices_match_the_cpu(fitmill, train, device, settings):
    # Adagrad's first step is as large for a gradient of a rounding error as for any other.
    settings += " optimizer.epsilon=0.001 train.batch_size=512 train.precision=fp32"
    shards = 2 if "shards=0" in settings else 4
    train(0, "cpu", f"{settings} train.shards={shards} train.max_steps=30")
    for steps in 10, 30:
        result = train(2, "ranks", f"{settings} train.max_steps={steps}", f"--device={device}")
    assert "The table stays in the hosts' memory" in result.stderr
    assert manifest_of("ranks")["settings"]["train.shards"] == shards
    expected = fitmill.probabilities("cpu", "rows.csv")
    assert expected.std() > 0.01
    assert fitmill.probabilities("ranks", "rows.csv") == pytest.approx(expected, abs=1e-4)


def test_a_checkpoint_resumes_on_any_count_of_ranks(train):
    settings = "optimizer.name=adam valid.fraction=0 train.summary_steps=10 train.max_steps="
    train(0, "whole", settings + "200")
    for ranks, steps in (4, 50), (2, 100), (0, 150), (3, 200):
        result = train(ranks, "pieces", settings + str(steps))
        assert ("Resuming" in result.stderr) == (steps > 50)
    assert manifest_of("pieces") == manifest_of("whole")

    for ranks in 0, 2:
        train(ranks, f"child{ranks}", "train.max_steps=20", "--warm-start=whole")
    assert manifest_of("child2") == manifest_of("child0")


def test_a_plugin_trains_on_ranks(train):
    for ranks in 0, 2:
        train(ranks, ranks, "train.epochs=1", f"--plugin={BIN.parent}/lib/my_deepfm.so")
    assert manifest_of("2") == manifest_of("0")


def test_errors_end_all_ranks(fitmill, train):
    assert "no column 'nothing'" in train(2, "a", "data.weight=nothing", status=2).stderr
    settings = "optimizer.name=momentum optimizer.learning_rate=1000000"
    alone, together = (train(ranks, ranks, settings, status=1).stderr for ranks in (0, 2))
    assert alone[alone.index("error:") :] in together

    environment = {**os.environ, "SLURM_STEP_NUM_TASKS": "2"}
    flags = [*TRAIN, "--model-dir=b", "--distribution=mpi"]
    assert "srun --mpi=pmix" in fitmill(*flags, env=environment, status=2).stderr


def test_a_job_of_two_instances_trains_with_mpi(jobs, fitmill, network, train):
    train(0, "alone", "train.epochs=1")
    flags = [*TRAIN, "--set=train.epochs=1", "--model-dir=m", "--instances=2", "--json"]
    job = json.loads(fitmill(*flags, prefix=network.prefix).stdout)
    assert json.loads(files_in(job["model_data"])["manifest.json"]) == manifest_of("alone")
    assert "[algo-1 rank 0] Training as the chief of 2" in jobs.log(job["name"])
    assert job["metrics"]["auc"] > 0.8


def test_a_stopped_job_saves_a_checkpoint_and_all_its_ranks_end(jobs, fitmill, network, train):
    flags = [*TRAIN, "--set=train.epochs=9999", "--set=valid.fraction=0", "--model-dir=m"]
    name = fitmill(*flags, "--instances=2", "--no-wait", prefix=network.prefix).stdout.strip()
    jobs.until(name, "epoch 2")
    jobs("stop", name)
    assert jobs.ended(name)["state"] == "stopped"
    assert f"saved a checkpoint at step {last_checkpoint('m'):,}." in jobs.log(name)
    assert "heard nothing" not in jobs.log(name)


def rank_on(machine):
    return next((pid for pid, name in machine.processes().items() if "engine" in name), None)


@pytest.mark.parametrize("fault", ["kill", "freeze", "cut"])
def test_a_lost_rank_is_named_and_the_run_resumes(fitmill, network, train, fault):
    first, second = network.add_machine(), network.add_machine()
    # In place of ssh.
    enter = f'shift; exec {" ".join(second.prefix)} sh -c "$*"'
    Path(write("enter", f"#!/bin/sh\n{enter}\n")).chmod(0o755)
    command = [*first.prefix, *MPIRUN, "--mca", "btl", "self,tcp", "-n", "2"]
    command += ["--prtemca", "plm_ssh_agent", Path("enter").resolve(), "-x", "XDG_CACHE_HOME"]
    command += ["--host", f"{first.address},{second.address}", fitmill.program, *TRAIN]
    settings = "valid.fraction=0 train.checkpoint_steps=50 train.summary_steps=10 train.max_steps="
    flags = [f"--set={setting}" for setting in f"{settings}99999 cluster.patience=3".split()]
    run = network.start([*command, "--model-dir=m", "--distribution=mpi", *flags], "log")

    saved, victim, start = await_checkpoint("m"), rank_on(second), time.monotonic()
    if fault == "cut":
        network.cut(second)
    else:
        os.kill(victim, signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
    wait_for(lambda: rank_on(first) is None and rank_on(second) is None, 60)
    print(f"{fault}: ended after {time.monotonic() - start:.1f} s")
    # A death is reported by mpirun, or by the other rank if it sees its socket close first.
    died = "rank 1 with PID|Peer host: +node3"
    named = died if fault == "kill" else "has heard nothing from rank 1 on node3 for 3 s"
    # mpirun itself waits for its daemon beyond the cut.
    network.mend(second)
    assert run.wait(60) != 0
    assert re.search(named, Path("log").read_text())

    steps = last_checkpoint("m") + 20
    assert steps > saved
    assert "Resuming" in train(2, "m", settings + str(steps)).stderr
    train(0, "whole", settings + str(steps))
    assert manifest_of("m") == manifest_of("whole")
