"""Jobs on a real Slurm of two nodes."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from cluster_support import (
    RANKS_ADD_UP,
    Network,
    await_checkpoint,
    manifest_of,
    start_service,
    write_clicks,
)
from conftest import require_root_and
from job_support import files_in, wait_for, write

TRAIN = ["train", "rows.csv", "--label=click", "--set=train.shards=4"]
ON_SLURM = ["--backend=slurm", "--instances=2"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require_root_and("ip", "slurmctld", "munged")
    folder = tmp_path_factory.mktemp("slurm")
    variables = {"SLURM_CONF": str(folder / "slurm.conf")}
    with Network() as network:
        start_service(network, [*network.prefix, "bash"], "slurm.sh", folder, variables)
        yield network.prefix, variables


@pytest.fixture
def slurm(cluster, jobs, fitmill, monkeypatch):
    """Runs one of Slurm's own commands."""
    fitmill.prefix, variables = cluster
    # Its nodes are one machine, whose memory they must not try to share.
    variables |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return lambda *command: subprocess.check_output([*fitmill.prefix, *command], text=True).strip()


def test_a_script_runs_on_two_nodes(slurm, jobs):
    write("data/a.txt", "a")
    write("data/b.txt", "b")
    flags = ["--distribution=torch", "--input=data", "--shard=training", "--metric=sum=sum (.*)"]
    flags += ["--env=API_KEY=kept-from-every-file", "--account=ads", "--time-limit=100", "--cpus=1"]
    job = jobs.run(write("train.py", RANKS_ADD_UP), *ON_SLURM, *flags)
    assert (job["state"], job["metrics"]) == ("completed", {"sum": 3})
    assert files_in(job["model_data"]) == {"algo-1": b"a.txt", "algo-2": b"b.txt"}
    assert "[algo-2 rank 1] sum 3" in job["log"]
    assert slurm("squeue", "-h", "-tall", f"--name={job['name']}", "-o%T %D %a %l") == (
        "COMPLETED 2 ads 9:00"
    )
    files = [path for path in jobs.home.rglob("*") if path.is_file()]
    assert not any(b"kept-from-every-file" in path.read_bytes() for path in files)


def test_the_engine_gives_the_bits_of_one_process(slurm, jobs, fitmill):
    write_clicks("rows.csv", 20_000)
    flags = [*TRAIN, "--set=train.epochs=1"]
    fitmill(*flags, "--model-dir=alone")
    job = fitmill.json(*flags, "--model-dir=m", *ON_SLURM)
    assert json.loads(files_in(job["model_data"])["manifest.json"]) == manifest_of("alone")
    assert "chief of 2" in jobs.log(job["name"])

    settings = {"data.train": ["rows.csv"], "data.label": ["click"], "train.shards": 4}
    write("four.json", json.dumps({"settings": settings | {"train.epochs": 1}}))
    job = jobs.run("four.json", *ON_SLURM, "--processes-per-host=2")
    assert json.loads(files_in(job["model_data"])["manifest.json"]) == manifest_of("alone")
    assert "chief of 4" in job["log"]

    job = fitmill.json(*flags, "--model-dir=p", *ON_SLURM, "--distribution=parameter-server")
    assert job["metrics"]["auc"] > 0.8


def test_a_failure_on_one_node_is_named_and_retried_on_both(slurm, jobs):
    script = """
        import os, sys, time
        if os.environ["SM_CURRENT_HOST"] == "algo-2":
            sys.exit("ValueError: attempt " + os.environ["FITMILL_ATTEMPT"])
        time.sleep(600)
    """
    job = jobs.run(write("train.py", script), *ON_SLURM, "--retries=1", status=1)
    assert (job["state"], job["attempt"], job["failed_process"]) == ("failed", 2, "algo-2")
    assert job["reason"] == "algo-2 exited with status 1: ValueError: attempt 2"


def test_jobs_wait_stop_and_are_attached_to(slurm, jobs):
    script = write("wait.sh", "trap 'echo saved; exit 0' TERM; echo started; sleep 600 & wait")
    running = jobs.start(script, *ON_SLURM, until="[algo-2] started")
    queued, cancelled = (jobs.start(script, *ON_SLURM) for _ in range(2))
    assert wait_for(lambda: jobs.show(running)["state"] == "running")
    assert "waiting in Slurm's queue" in jobs.show(queued)["phase"]

    jobs("stop", queued)
    jobs("stop", running)
    for name in queued, running:
        assert "stopped: it was told to stop" in jobs("attach", name, status=1).stderr
    assert "[algo-2] saved" in jobs.log(running)
    jobs.until(cancelled, "[algo-2] started")
    slurm("scancel", f"--name={cancelled}")
    assert jobs.ended(cancelled)["reason"] == "it was cancelled in Slurm"


def test_a_job_resumes_after_pre_emption(slurm, jobs, fitmill):
    write_clicks("rows.csv", 20_000)
    flags = [*TRAIN, "--set=train.max_steps=6000", "--set=valid.fraction=0"]
    fitmill(*flags, "--model-dir=alone")
    flags += ["--model-dir=m", "--set=train.checkpoint_steps=100", "--no-wait"]
    name = fitmill(*flags, *ON_SLURM).stdout.strip()
    await_checkpoint("m")
    slurm("srun", "--partition=urgent", "--nodes=2", "--exclusive", "true")
    wait_for(lambda: "queue" in jobs.show(name)["phase"])
    # Slurm would hold it back for a while.
    slurm("scontrol", "update", f"JobName={name}", "StartTime=now")

    job = jobs.ended(name)
    assert (job["state"], job["attempt"]) == ("completed", 2)
    assert "SIGTERM: saved a checkpoint" in jobs.log(name)
    assert manifest_of("m")["weights"] == manifest_of("alone")["weights"]


def test_what_slurm_refuses_leaves_no_job(slurm, jobs, fitmill):
    script = write("train.sh", "true")
    plan = fitmill.json("job", "submit", script, *ON_SLURM, "--gpus=4", "--memory=1.5", "--dry-run")
    assert {"--gres=gpu:4", "--mem=1536M", "--nodes=2"} <= set(plan["sbatch"])
    for flag, message in ("--partition=none", "invalid partition"), ("--gpus=4", "gres"):
        assert message in jobs("submit", script, *ON_SLURM, flag, status=1).stderr
    assert fitmill.json("job", "list") == []
    fitmill.prefix = ()
    assert (
        "needs sbatch"
        in jobs(
            "submit", script, *ON_SLURM, env=os.environ | {"PATH": str(Path.cwd())}, status=2
        ).stderr
    )
