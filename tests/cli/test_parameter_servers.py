"""The engine against parameter servers, with each process in a network namespace of its own."""

import json
import os
import signal
import time
from pathlib import Path

import pytest
from cluster_support import await_checkpoint, last_checkpoint, manifest_of, write_clicks
from job_support import processes_of

TRAIN = ["train", "rows.csv", "--label=click", "--set=model.hidden=32,16"]
TOKEN = "only-for-this-test"


class Cluster:
    def __init__(self, fitmill, network, roles):
        self.fitmill, self.network = fitmill, network
        self.machines = {role: network.add_machine() for role in roles}
        self.addresses = {}
        for role, machine in self.machines.items():
            if role != "evaluator":
                self.addresses.setdefault(role.rstrip("01"), []).append(f"{machine.address}:2222")

    def start(self, role, folder, settings, token=TOKEN):
        task = {"type": role.rstrip("01"), "index": int(role.endswith("1"))}
        config = json.dumps({"cluster": self.addresses, "task": task})
        command = [*self.machines[role].prefix, self.fitmill.program, *TRAIN, "--json"]
        command += ["--distribution=parameter-server", f"--model-dir={folder}"]
        command += [f"--set={setting}" for setting in f"train.threads=1 {settings}".split()]
        environment = {**os.environ, "TF_CONFIG": config, "FITMILL_CLUSTER_TOKEN": token}
        return self.network.start(command, f"{role}.log", env=environment)

    def start_all(self, folder, settings):
        return {role: self.start(role, folder, settings) for role in self.machines}

    def run(self, folder, settings):
        """Gives the chief's report."""
        for role, process in self.start_all(folder, settings).items():
            assert process.wait(120) == 0, log_of(role)
        return json.loads(log_of("chief").splitlines()[-1])


def log_of(role):
    return Path(f"{role}.log").read_text()


@pytest.fixture
def cluster(fitmill, network):
    write_clicks("rows.csv", 60_000)
    return lambda *roles: Cluster(fitmill, network, roles)


@pytest.mark.parametrize("extra", [[], ["evaluator"]])
def test_workers_come_close_to_one_process(fitmill, cluster, extra):
    write_clicks("test.csv", 20_000, seed=2)
    settings = "train.epochs=2 train.shards=4 data.valid=test.csv model.batch_norm=true"
    alone = fitmill.json(*TRAIN, "--model-dir=alone", *(f"--set={s}" for s in settings.split()))
    report = cluster(*extra, "ps0", "ps1", "worker", "chief").run("m", settings)
    assert [epoch["rows"] for epoch in report["epochs"]] == [60_000] * 2
    assert report["validation"]["auc"] == pytest.approx(alone["validation"]["auc"], abs=0.002)
    assert report["validation"]["auc"] == fitmill.figures("m", "test.csv")["auc"] > 0.8


def test_one_worker_takes_the_steps_of_one_process(fitmill, cluster):
    settings = "optimizer.name=adam table.min_count=15 valid.fraction=0 train.shards=2"
    flags = [f"--set={setting}" for setting in settings.split()]
    fitmill(*TRAIN, *flags, "--model-dir=alone", "--set=train.max_steps=150")
    fitmill(*TRAIN, *flags, "--model-dir=m", "--set=train.max_steps=50")
    cluster("ps0", "ps1", "chief").run("m", f"{settings} train.max_steps=100")
    fitmill(*TRAIN, *flags, "--model-dir=m", "--set=train.max_steps=150")
    expected = fitmill.probabilities("alone", "rows.csv")
    assert fitmill.probabilities("m", "rows.csv").tolist() == expected.tolist()


def test_workers_without_rows_finish(cluster):
    settings = "train.batch_size=2 train.shards=2 train.max_steps=30 valid.max_rows=6"
    report = cluster("ps", "worker0", "worker1", "chief").run("m", settings)
    assert (report["steps"], report["epochs"][0]["rows"]) == (30, 60)


def test_a_server_refuses_another_token_and_carries_on(cluster):
    machines = cluster("ps", "chief")
    server = machines.start("ps", "m", "")
    assert machines.start("chief", "m", "", token=TOKEN.upper()).wait(60) == 1
    assert "refuses this process's FITMILL_CLUSTER_TOKEN" in log_of("chief")
    assert not Path("m").exists()
    assert machines.start("chief", "m", "train.max_steps=5").wait(60) == server.wait(60) == 0
    assert machines.start("chief", "m", "", token="").wait(60) == 2
    assert "need a secret of 16 characters" in log_of("chief")


def test_a_process_that_never_starts_is_named(cluster):
    machines = cluster("ps", "worker", "chief")
    processes = [machines.start(role, "m", "cluster.start_seconds=4") for role in ("ps", "chief")]
    assert [process.wait(60) for process in processes] == [1, 1]
    assert "from the worker at 10.99.0.3:2222 for 4 s: it has not started" in log_of("chief")


@pytest.mark.parametrize(
    ("victim", "fault"), [("worker", "kill"), ("ps1", "kill"), ("ps0", "freeze"), ("worker", "cut")]
)
def test_a_lost_process_is_named_and_the_run_resumes(cluster, network, victim, fault):
    machines = cluster("ps0", "ps1", "worker", "chief")
    settings = "cluster.patience=4 valid.fraction=0 train.checkpoint_steps=100 train.max_steps="
    processes = machines.start_all("m", settings + "999999")
    saved, start = await_checkpoint("m"), time.monotonic()
    if fault == "cut":
        network.cut(machines.machines[victim])
    else:
        processes[victim].send_signal(signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
    for role, process in processes.items():
        if role != victim or fault == "cut":
            assert process.wait(60) == 1
    print(f"{fault} {victim}: ended after {time.monotonic() - start:.1f} s")
    assert f"at {machines.machines[victim].address}:2222" in log_of("chief").splitlines()[-1]
    processes[victim].kill()
    processes[victim].wait()
    network.mend(machines.machines[victim])

    step = last_checkpoint("m")
    assert machines.run("m", settings + str(step + 20))["steps"] == step + 20
    assert f"Resuming from the checkpoint of step {step:,}" in log_of("chief")
    assert step >= saved


def test_a_job_retries_after_its_server_is_killed(jobs, fitmill, network):
    write_clicks("rows.csv", 60_000)
    flags = [*TRAIN, "--model-dir=m", "--instances=2", "--distribution=parameter-server"]
    flags += ["--set=train.checkpoint_steps=100", "--set=train.max_steps=1500", "--retries=1"]
    flags += ["--set=valid.fraction=0", "--no-wait"]
    name = fitmill(*flags, prefix=network.prefix).stdout.strip()
    await_checkpoint("m")
    for pid in processes_of(jobs.home):
        if b'"task":{"index":1,"type":"ps"}' in Path(f"/proc/{pid}/environ").read_bytes():
            os.kill(pid, signal.SIGKILL)
    job = jobs.ended(name)
    assert (job["state"], job["attempt"], manifest_of("m")["step"]) == ("completed", 2, 1500)
    assert "algo-2 ps was killed by SIGKILL" in jobs.log(name)
    assert "[algo-1] Resuming from the checkpoint" in jobs.log(name)


def test_a_cluster_of_one_or_none_is_local(fitmill, clicks):
    flags = ["train", "clicks.csv", "--label=click", "--distribution=parameter-server"]
    vertex = {"cluster": {"workerpool0": ["a:2222"]}, "task": {"type": "workerpool0", "index": 0}}
    for number, variables in enumerate([{}, {"CLUSTER_SPEC": json.dumps(vertex)}]):
        result = fitmill(*flags, f"--model-dir=m{number}", env=os.environ | variables)
        assert "runs locally" in result.stderr
