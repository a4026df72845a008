"""`fitmill step`: once for each identity, whichever worker asks."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from job_support import files_in, wait_for, write
from step_support import runs, write_trainer


class Step:
    def __init__(self, fitmill):
        self.fitmill, self.job_dir = fitmill, "out"

    def arguments(self, command, *flags):
        call = ["models.main", "--package-path=models", "--input=data", "--json"]
        return ["step", command, *call, "--job-dir", self.job_dir, *flags]

    def run(self, *flags, **options):
        return json.loads(self.fitmill(*self.arguments("run", *flags), **options).stdout)

    def error(self, *flags, status=2):
        return self.fitmill.error(*self.arguments("run", *flags), status=status)

    def status(self, *flags):
        command = [self.fitmill.program, *self.arguments("status", *flags)]
        result = subprocess.run(command, capture_output=True, check=False)
        status = json.loads(result.stdout)
        assert result.returncode == (0 if status["state"] == "completed" else 3)
        return status

    def race(self, homes):
        """Starts it from each home at once, and gives the jobs that they see."""
        envs = [{**os.environ, "FITMILL_HOME": str(home)} for home in homes]
        with ThreadPoolExecutor(len(envs)) as pool:
            return set(pool.map(lambda env: self.run("--no-wait", env=env)["job"], envs))


@pytest.fixture
def step(fitmill, jobs):
    write_trainer()
    write("data/a.csv", "1\n")
    return Step(fitmill)


def edit_record(**changes):
    file = Path("out/_fitmill_step.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_a_step_runs_once_with_its_inputs_as_arguments(step, tmp_path):
    flags = ["--input=t-x=data/*.csv", "--input=t-x=bq://a.b", "--metric=loss=loss=(.*?);"]
    flags += ["--name=my_model", "--hp=epochs=2", "--", "a b"]
    assert step.status(*flags)["state"] == "pending"
    assert not Path("out").exists()
    done = step.run(*flags)
    assert runs()[0]["argv"] == [
        *["--epochs", "2", f"--input={tmp_path}/data", f"--t-x={tmp_path}/data/*.csv"],
        *["--t-x=bq://a.b", f"--job-dir={tmp_path}/out", "a b"],
    ]
    assert done["job"].startswith("my-model-")
    assert (done["metrics"], files_in(done["model_data"])) == ({"loss": 0.5}, {"weights": b"w"})
    assert json.loads(Path("out/_SUCCESS").read_text())["model_data"] == done["model_data"]

    os.utime("models/main.py", (1, 1))
    write("data/_log", "no part of the data")
    assert step.run("--retries=2", "--env=MY_TOKEN=abcdefgh", *flags) == done
    assert step.status(*flags) == done
    assert len(runs()) == 1


def test_a_change_trains_afresh_and_keeps_what_was_there(step):
    flags = []
    changes = {
        "inputs": lambda: write("data/a.csv", "2\n"),
        "code": lambda: write("models/layers.py", ""),
        "parameters": lambda: flags.append("--hp=rate=1"),
    }
    job = step.run()["job"]
    for part, change in changes.items():
        write("out/notes", job)
        change()
        assert step.status(*flags)["reason"] == f"the {part} changed"
        old, job = job, step.run(*flags)["job"]
        assert Path("out/_superseded", old, "notes").read_text() == old
    assert step.run("--force", *flags)["job"] != job
    assert [run["resumed"] for run in runs()] == [False] * 5

    assert "for MPI" in step.error("--force", "--processes=2", *flags)
    assert step.status(*flags)["state"] == "completed"


def test_a_failed_step_has_no_marker_and_resumes(step):
    write("fail", "")
    assert "out of luck" in step.error(status=1)
    write("out/_SUCCESS", "")
    assert step.status()["state"] == "failed"
    assert step.run()["state"] == "completed"
    assert [run["resumed"] for run in runs()] == [False, True]


def test_workers_with_homes_of_their_own_share_one_job(step, tmp_path):
    write("hold", "")
    try:
        assert len(step.race(tmp_path / f"home-{n}" for n in range(4))) == 1
        assert step.status()["state"] == "running"
        assert not Path("out/_SUCCESS").exists()
        assert "still running" in step.error("--hp=rate=1", status=1)
    finally:
        Path("hold").unlink()
    wait_for(lambda: step.status()["state"] == "completed")
    assert Path("out/_SUCCESS").exists()
    assert len(runs()) == 1


def test_forcing_stops_a_running_job(step, jobs):
    write("hold", "")
    first = step.run("--no-wait")["job"]
    wait_for(runs)
    step.run("--no-wait", "--force")
    assert jobs.show(first)["state"] == "stopped"
    Path("hold").unlink()
    assert step.run()["state"] == "completed"


def test_a_job_that_is_gone_is_resumed_only_if_that_is_certain(step, jobs):
    write("fail", "")
    step.error(status=1)
    jobs("delete", step.status()["job"])
    assert step.status()["state"] == "failed"
    edit_record(machine="elsewhere")
    assert step.status()["state"] == "unknown"
    assert "may be running" in step.error("--force", status=1)
    step.run("--take-over")
    assert runs()[-1]["resumed"]


def test_a_move_that_was_cut_short_is_finished(step):
    job = step.run()["job"]
    edit_record(identity={}, job="", moving_to=job)
    Path("out/_superseded", job).mkdir(parents=True)
    Path("out/_SUCCESS").rename(f"out/_superseded/{job}/_SUCCESS")
    assert step.status()["state"] == "outdated"
    step.run()
    assert not runs()[-1]["resumed"]
    assert Path("out/_superseded", job, "_checkpoints/epoch").exists()


def test_a_step_waits_for_its_inputs_and_follows_an_earlier_step(step, fitmill):
    assert step.status("--input=more=absent")["state"] == "blocked"
    assert "_SUCCESS" in step.error("--require-success")
    later = Step(fitmill)
    later.job_dir = "later"
    write("fail", "")
    step.error(status=1)
    assert "has not completed" in later.error("--input=model=out")
    step.run()
    later.run("--input=model=out")
    step.run("--force")
    assert later.status("--input=model=out")["state"] == "outdated"


def test_a_job_dir_must_be_the_steps_own(step, fitmill):
    for step.job_dir in "data/out", "models/out", ".":
        assert "overlaps" in step.error("--force")
    step.job_dir = "mine"
    write("mine/thesis.txt", "")
    assert "no step made" in step.error()
    call = ["step", "run", "--job-dir=out", "--package-path=models"]
    assert "has no module" in fitmill.error(*call, "models.mian")
    assert "not the name of a module" in fitmill.error(*call, "models/main.py")
    assert runs() == []
    step.run("--force")
    assert len(list(Path("mine/_superseded").glob("*/thesis.txt"))) == 1


def test_a_step_keeps_its_state_in_a_bucket(step, bucket, tmp_path):
    step.job_dir = f"{bucket.uri}/out/"
    [job] = step.race(tmp_path / f"home-{n}" for n in range(3))
    assert step.run()["model_data"].startswith(f"{bucket.uri}/out/_jobs/{job}/")
    assert json.loads(bucket.get("out/_SUCCESS"))["job"] == job
    step.run("--input", "more=" + bucket.put("more.csv", "data/a.csv"))
    assert bucket.get(f"out/_superseded/{job}/_checkpoints/epoch") == b"1"
    assert [run["resumed"] for run in runs()] == [False, False]
    assert bucket.keys("out/_fitmill_lock") == []
