"""Jobs that fail, are stopped, retried, killed, deleted and watched."""

import contextlib
import json
import os
import random
import signal
import socket
import sqlite3
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from job_support import files_in, wait_for, write

# Leaves a process in a session of its own, and ignores SIGTERM.
STUBBORN = "trap '' TERM; setsid sh -c 'sleep 1000 &'; echo ready; sleep 1000"


def test_a_job_outlives_its_terminal_and_another_process_attaches(jobs, tmp_path):
    write("a.sh", f"seq 30; until [ -e {tmp_path}/go ]; do sleep 0.01; done; echo last")
    command = [jobs.fitmill.program, "job", "submit", "a.sh", "--name=j"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as terminal:
        assert terminal.stdout.readline() == b"1\n"
        os.killpg(terminal.pid, signal.SIGHUP)
    assert jobs.show("j")["state"] == "running"
    assert "still running" in jobs("delete", "j", status=2).stderr
    assert "a job named 'j' exists already" in jobs.refusal("a.sh", "--name=j")

    with subprocess.Popen([*command[:2], "attach", "j"], stdout=subprocess.PIPE) as attached:
        assert attached.stdout.readline() == b"21\n"
        write("go", "")
        assert attached.stdout.read().endswith(b"30\nlast\n")
    assert attached.returncode == 0
    assert jobs("logs", "j", "-n", "2").stdout == "30\nlast\n"
    assert jobs("list").stdout.splitlines()[1].split()[:3] == ["j", "completed", "local"]


def test_the_first_failure_is_named_and_the_rest_are_ended(jobs):
    script = f"""
        if [ $SM_CURRENT_HOST != algo-2 ]; then {STUBBORN}; fi
        sleep 0.3; seq 100; echo out of luck >&2; exit 3
    """
    job = jobs.run(write("a.sh", script), "--instances=3", "--grace=0.2", status=1)

    assert (job["state"], job["failed_process"], job["exit_code"]) == ("failed", "algo-2", 3)
    assert job["reason"] == "algo-2 exited with status 3: out of luck"
    assert job["log_tail"].splitlines() == [*map(str, range(82, 101)), "out of luck"]
    assert job["stderr"].endswith(f"The end of the log of algo-2:\n{job['log_tail']}\n")
    assert jobs.processes() == {}


def test_a_script_may_state_its_reason_and_a_signal_is_named(jobs):
    write(
        "a.py",
        "import os; open(os.environ['SM_OUTPUT_DIR'] + '/failure', 'w').write('x' * 2000); exit(1)",
    )
    assert jobs.run("a.py", status=1)["reason"] == "algo-1 exited with status 1: " + "x" * 1024
    job = jobs.run(write("b.sh", "printf '\\377'; kill -SEGV $$"), status=1, errors="replace")
    assert (job["reason"], job["exit_code"]) == ("algo-1 was killed by SIGSEGV", 139)


def test_a_daemon_that_a_script_leaves_ends_with_the_job(jobs):
    assert jobs.run(write("a.sh", "setsid sh -c 'sleep 1000 &'"))["state"] == "completed"
    assert jobs.processes() == {}


SAVES_ON_STOP = """
import os, signal, subprocess, sys, time
loader = subprocess.Popen(["sleep", "1000"])
def save(*_):
    time.sleep(0.3)
    print("saving")
    open(os.environ["SM_MODEL_DIR"] + "/saved", "w").write(f"loader: {loader.poll()}")
    sys.exit(1)
signal.signal(signal.SIGTERM, save)
print("ready")
time.sleep(1000)
"""


@pytest.mark.parametrize("entry", ["a.py", "a.sh"])
def test_a_stopped_script_has_its_grace_and_its_model_is_collected(jobs, entry):
    write("src/a.py", SAVES_ON_STOP)
    write("src/a.sh", "python3 a.py | tee log; echo after")
    name = jobs.start(entry, "--source-dir=src", "--retries=2", until="ready")
    jobs("stop", name)

    job = jobs.show(name)
    assert (job["state"], job["attempt"]) == ("stopped", 1)
    assert files_in(job["model_data"]) == {"saved": b"loader: None"}
    assert jobs.processes() == {}
    jobs("stop", name)


def test_a_second_stop_can_cut_the_grace_short(jobs):
    name = jobs.start(write("a.sh", STUBBORN), until="ready")
    jobs("stop", name, "--no-wait")
    wait_for(lambda: jobs.show(name)["state"] == "stopping")
    jobs("stop", name, "--grace=0", timeout=60)
    assert jobs.show(name)["state"] == "stopped"
    assert jobs.processes() == {}


def test_the_time_limit_stops_a_job(jobs):
    job = jobs.run(write("a.sh", STUBBORN), "--time-limit=0.3", "--grace=0.1", status=1)
    assert (job["state"], job["reason"]) == ("stopped", "it reached its time limit of 0.3 s")


@pytest.mark.parametrize(("retries", "state"), [(1, "failed"), (5, "completed")])
def test_a_retry_keeps_checkpoints_and_nothing_else(jobs, retries, state):
    script = """
        set -e; rm "$SM_CHANNEL_TRAINING/x"; mkdir here "$SM_MODEL_DIR/fresh"
        echo $FITMILL_ATTEMPT >> "$SM_CHECKPOINT_DIR/steps"
        [ $(wc -l < "$SM_CHECKPOINT_DIR/steps") = 3 ]
    """
    flags = [f"--retries={retries}", "--input", write("x", ""), "--checkpoint-dir=saved"]
    job = jobs.run(write("a.sh", script), *flags, status=int(state == "failed"))
    assert (job["state"], job["attempt"]) == (state, min(retries + 1, 3))
    assert Path("saved/steps").read_text().split() == ["1", "2", "3"][: job["attempt"]]
    assert bool(job["reason"]) == (state == "failed")


def test_metrics_show_while_a_job_runs_and_keep_their_latest_value(jobs):
    write("a.sh", "printf 'loss=9; loss=0.5;\\rauc=nan\\nloss=oops;\\n'; sleep 1000")
    metrics = ["--metric=loss=loss=(.*?);", r"--metric=auc=^auc=(\S+)$", "--metric=absent=x(y)"]
    name = jobs.start("a.sh", *metrics)
    assert wait_for(lambda: jobs.show(name)["metrics"]) == {"loss": 0.5, "auc": "nan"}
    jobs("stop", name)
    assert jobs.show(name)["metrics"]["loss"] == 0.5


def test_output_of_one_process_is_logged_byte_for_byte(jobs):
    noise = random.Random(1).randbytes(1 << 20) + b"x" * (1 << 20)
    Path("noise").write_bytes(noise)
    name = jobs.start(write("a.sh", 'cat "$SM_CHANNEL_TRAINING/noise"'), "--input=noise")
    command = [jobs.fitmill.program, "job", "logs", "-f", name]
    assert subprocess.check_output(command) == noise


def test_lines_of_several_processes_are_not_mixed(jobs):
    name = jobs.run("seq", "--instances=2", "--", "200000")["name"]
    lines = jobs("logs", name, "--host=algo-2").stdout.splitlines()
    assert lines == [f"[algo-2] {n}" for n in range(1, 200001)]
    assert jobs("logs", name, "--host=algo-2", "-n", "150000").stdout.splitlines() == lines[50000:]


def test_delete_keeps_outputs_unless_told_to_purge(jobs):
    write("a.sh", 'echo $1 | tee "$SM_MODEL_DIR/m" > "$SM_CHECKPOINT_DIR/c"')
    first = jobs.run("a.sh", "--name=j", "--", "first")
    assert first["output_dir"] in jobs("delete", "j").stderr
    assert "there is no job named 'j'" in jobs("show", "j", status=2).stderr
    assert not Path(first["folder"]).exists()

    second = jobs.run("a.sh", "--name=j", "--checkpoint-dir=mine", "--", "second")
    jobs("delete", "j", "--purge")
    assert files_in(first["model_data"]) == {"m": b"first\n"}
    assert not Path(second["output_dir"]).exists()
    assert Path("mine/c").exists()
    assert jobs.fitmill.json("job", "list") == []


def test_purging_spares_checkpoints_that_another_job_is_using(jobs):
    checkpoints = jobs.run("true", "--name=first")["checkpoint_dir"]
    jobs.start("sleep", "--name=second", "--checkpoint-dir", checkpoints, "--", "1000")
    assert "the job 'second' is using this" in jobs("delete", "first", "--purge", status=2).stderr
    jobs("stop", "second")
    jobs("delete", "first", "--purge")


@pytest.mark.usefixtures("namespaces")
def test_a_full_disk_loses_no_model_and_can_be_cleared(jobs):
    write("fill.sh", 'cat /dev/zero > "$SM_MODEL_DIR/m"')
    write("large.sh", 'head -c 3000000 /dev/zero > "$SM_MODEL_DIR/m"')
    story = """
        mkdir home; mount -t tmpfs -o size=5m tmpfs home
        $0 job submit fill.sh --name a; $0 job list && $0 job delete a && echo cleared
        $0 job submit large.sh --name b; $0 job delete b; wc -c home/jobs/b/hosts/algo-1/model/m
    """
    command = ["unshare", "-Urm", "sh", "-c", story, jobs.fitmill.program]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "cleared\n" in result.stdout
    assert "3000000 home" in result.stdout
    assert "job b failed: the model stays in" in result.stderr


def test_purging_leaves_a_folder_that_is_no_longer_the_jobs(jobs):
    jobs.run("true", "--name=j", "--output=out")
    Path("out/j").rename("moved")
    write("out/j/thesis", "")
    jobs("delete", "j", "--purge")
    assert Path("out/j/thesis").exists()


@pytest.mark.parametrize(
    ("victim", "number", "reason"),
    [
        ("fitmill-agent", signal.SIGKILL, "its agent was killed"),
        ("fitmill-agent", signal.SIGTERM, "its agent was sent SIGTERM"),
        ("fitmill-guard", signal.SIGKILL, "guard was killed"),
    ],
)
def test_a_job_whose_agent_or_guard_is_killed_fails_and_leaves_nothing(
    jobs, victim, number, reason
):
    name = jobs.start(write("a.sh", STUBBORN), "--grace=0.1", until="ready")
    for pid, program in jobs.processes().items():
        if program == victim:
            os.kill(pid, number)
    wait_for(lambda: not jobs.processes())
    job = jobs.show(name)
    assert job["state"] == "failed"
    assert reason in job["reason"]


def test_if_agent_and_guard_die_together_the_next_look_ends_the_rest(jobs):
    name = jobs.start(write("a.sh", STUBBORN), until="ready")
    ours = [pid for pid, program in jobs.processes().items() if program.startswith("fitmill")]
    for number in signal.SIGSTOP, signal.SIGKILL:
        for pid in ours:
            os.kill(pid, number)
    wait_for(lambda: set(jobs.processes().values()) == {"sleep"})
    # As a crash of the machine may leave it.
    (jobs.home / "jobs" / name / "status.json").write_bytes(bytes(100))

    assert wait_for(lambda: jobs.fitmill.json("job", "list")[0]["state"] == "failed")
    assert "its machine restarted" in jobs.show(name)["reason"]
    assert jobs.processes() == {}


def agents_among(processes):
    """Not their children, which have their name until they run a program."""
    agents = set()
    for pid in (pid for pid, program in processes.items() if program == "fitmill-agent"):
        with contextlib.suppress(OSError):
            parent = int(Path(f"/proc/{pid}/stat").read_text().split()[3])
            if processes.get(parent) == "fitmill-guard":
                agents.add(pid)
    return agents


def test_fifty_submits_at_once_with_random_kills_leave_a_sound_store_and_no_orphan(jobs, tmp_path):
    script = f"""
        setsid sh -c 'sleep 1000 &'; until [ -e {tmp_path}/go ]; do sleep 0.2; done
        echo $TRAINING_JOB_NAME > "$SM_MODEL_DIR/$SM_CURRENT_HOST"
    """
    command = [jobs.fitmill.program, "job", "submit", write("a.sh", script), "--no-wait"]
    names = [f"job-{n}" for n in range(50)] + ["job-0"] * 5
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    submits = [
        subprocess.Popen([*command, "--name", name, "--instances=2"], **quiet) for name in names
    ]
    chance, killed = random.Random(1), set()
    while len(killed) < 25:
        time.sleep(chance.random() / 50)
        if len(killed) == 20:
            write("go", "")
        agents = agents_among(jobs.processes())
        if agents - killed:
            killed.add(victim := chance.choice(sorted(agents - killed)))
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
        elif len(killed) >= 20:
            break

    assert sorted(submit.wait() for submit in submits) == [0] * 50 + [2] * 5
    wait_for(lambda: not jobs.processes())
    states = {job["name"]: job["state"] for job in jobs.fitmill.json("job", "list")}
    assert set(states) == set(names) == {path.name for path in (jobs.home / "jobs").iterdir()}
    assert 20 <= list(states.values()).count("failed") <= 25
    for name in (name for name, state in states.items() if state != "failed"):
        line = f"{name}\n".encode()
        assert files_in(jobs.show(name)["model_data"]) == {"algo-1": line, "algo-2": line}
    with contextlib.closing(sqlite3.connect(jobs.home / "jobs.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_store_of_schema_1_opens_and_a_newer_one_is_refused(jobs):
    jobs.home.mkdir()
    with contextlib.closing(sqlite3.connect(jobs.home / "jobs.sqlite")) as store:
        store.executescript((Path(__file__).parent / "stored/jobs-1.sql").read_text())
        job = jobs.show("finished")
        assert (job["state"], job["metrics"]) == ("completed", {"loss": 0.25})
        assert job["spec"]["hyperparameters"] == {"epochs": 2, "version": "1.10"}
        jobs.run("true", "--name=new")
        states = [(job["name"], job["state"]) for job in jobs.fitmill.json("job", "list")]
        assert states == [("new", "completed"), ("unwatched", "failed"), ("finished", "completed")]
        store.execute("PRAGMA user_version = 99")
    assert "this job store has schema 99" in jobs("list", status=2).stderr


def test_the_engine_trains_the_same_model_as_a_job(jobs, fitmill, model):
    name = fitmill("train", "clicks.csv", "--label=click", "--no-wait").stdout.strip()
    job = jobs.ended(name)
    scores = fitmill.probabilities(model, "clicks.csv").tolist()
    assert fitmill.probabilities(job["model_data"], "clicks.csv").tolist() == scores
    best = fitmill.json("train", "clicks.csv", "--label=click", "--model-dir=again")
    assert job["metrics"]["auc"] == pytest.approx(best["validation"]["auc"], abs=1e-4)

    write("job.yaml", "inputs: clicks.csv\nsettings: {data: {label: click}}\n")
    assert (
        fitmill.probabilities(jobs.run("job.yaml")["model_data"], "clicks.csv").tolist() == scores
    )
    assert "did you mean train.max_steps?" in jobs.refusal("job.yaml", "--set=train.max_step=1")
    assert "hyperparameters is for a script" in jobs.refusal("job.yaml", "--hp=a=1")
    assert "no file matches" in fitmill.error("train", "absent.csv", "--no-wait")
    job = jobs.run("job.yaml", "--set=data.label=clik", status=1)
    assert "error: " in job["reason"]
    flags = [
        "--set=train.overwrite=true",
        "--checkpoint-dir",
        model,
        "--time-limit=0.001",
        "--grace=0",
    ]
    assert jobs.run("job.yaml", *flags, status=1)["model_data"] == ""
    flags = ["--instances=2", "--distribution=torch"]
    assert "`mpi` or `parameter-server`" in fitmill.error("train", "clicks.csv", *flags)


def test_an_engine_job_that_is_killed_resumes_from_its_checkpoint(jobs, fitmill, clicks):
    settings = ["train.max_steps=20000", "train.checkpoint_steps=500", "valid.patience=1e9"]
    train = ["train", "clicks.csv", "--label=click", *(f"--set={text}" for text in settings)]
    fitmill(*train, "--model-dir=m", "--overwrite", "--name=j", "--retries=1", "--no-wait")
    wait_for(lambda: list(Path("m/checkpoints").glob("step-*")))
    [engine] = [pid for pid, program in jobs.processes().items() if program == "fitmill-engine"]
    os.kill(engine, signal.SIGKILL)

    job = jobs.ended("j")
    assert (job["state"], job["attempt"]) == ("completed", 2)
    assert "Resuming" in jobs.log("j")
    assert Path("m/checkpoints/step-20000").exists()


def test_the_cpp_example_submits_attaches_and_waits(jobs):
    write("a.sh", 'echo "$@" loss=0.5; cp "$SM_CHANNEL_TRAINING/x" "$SM_MODEL_DIR"')
    command = [jobs.fitmill.program.with_name("example-submit-job"), "a.sh", write("x", "1")]
    log, metric, model = subprocess.check_output(command, text=True).splitlines()
    assert (log, metric) == ("--epochs 2 --learning-rate 1e-05 loss=0.5", "loss: 0.5")
    assert files_in(model.removeprefix("model: ")) == {"x": b"1"}


WRITES_EVENTS = """
import os, sys, time
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

def await_file(name):
    while not os.path.exists(f"{sys.argv[1]}/{name}"):
        time.sleep(0.01)

file = open(os.environ["SM_OUTPUT_DIR"] + "/tensorboard/events.out.tfevents.1", "wb", 0)
class Halting:
    def write(self, record):
        file.write(record[:15])
        if step == 2:
            await_file("more")
        file.write(record[15:])
for step in 1, 2:
    event = Event(step=step, summary={"value": [{"tag": "loss", "simple_value": step / 2}]})
    RecordWriter(Halting()).write(event.SerializeToString())
await_file("end")
"""


def test_tensorboard_follows_a_job_and_ends_with_it_or_on_ctrl_c(jobs, tmp_path):
    python = jobs.fitmill.root / "build/environments/tensorboard/bin/python"
    name = jobs.start(write("a.py", WRITES_EVENTS), "--python", python, "--", tmp_path)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    @contextlib.contextmanager
    def tensorboard():
        def curve():
            with contextlib.suppress(urllib.error.HTTPError):
                query = "data/plugin/scalars/scalars?run=tensorboard/algo-1&tag=loss"
                return [point[1:] for point in json.load(opener.open(url + query))]

        command = [jobs.fitmill.program, "job", "tensorboard", name]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                url = process.stdout.readline().strip()
                assert url.startswith("http://127.0.0.1:")
                yield process, curve
            finally:
                process.kill()
        assert jobs.processes() == {}

    with tensorboard() as (process, curve):
        wait_for(lambda: curve() == [[1, 0.5]])
        write("more", "")
        wait_for(lambda: curve() == [[1, 0.5], [2, 1.0]])
        write("end", "")
        assert process.wait(60) == 0
    with tensorboard() as (process, curve):
        wait_for(lambda: curve() == [[1, 0.5], [2, 1.0]])
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "is in use" in jobs("tensorboard", name, f"--port={port}", status=2).stderr
    assert "TensorBoard exited" in jobs("tensorboard", name, "--program=false", status=1).stderr
