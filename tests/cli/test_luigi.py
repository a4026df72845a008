"""fitmill.luigi, under Luigi's own worker and local scheduler."""

import os
import re
import subprocess
import sys
from pathlib import Path

import luigi
import pytest
from job_support import wait_for, write
from step_support import runs, write_trainer

import fitmill as package
from fitmill.luigi import TrainingTask

PIPELINE = """
import luigi, sys
from fitmill.luigi import TrainingTask

class Prepare(luigi.Task):
    def output(self):
        return luigi.LocalTarget("data.csv")
    def run(self):
        open("data.csv", "w").close()

class Train(TrainingTask):
    def requires(self):
        return Prepare()

class Evaluate(luigi.Task):
    def requires(self):
        return Train("main", "models", "models", "out")
    def output(self):
        return luigi.LocalTarget("score")
    def run(self):
        open("score", "x").close()

sys.exit(not luigi.build([Evaluate()], local_scheduler=True))
"""


def worker(*arguments, **variables):
    env = {**os.environ, "PYTHONPATH": str(Path(package.__file__).parents[1]), **variables}
    command = [sys.executable, *arguments]
    return subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)


def read_until(process, text):
    assert any(text in line for line in process.stderr)


class Files(luigi.ExternalTask):
    outputs = luigi.Parameter()

    def output(self):
        a, b = luigi.LocalTarget("a.csv"), luigi.LocalTarget("b.csv")
        return {"one": a, "list": [a, b], "map": {"x": a, "y": b}}[self.outputs]


class Train(TrainingTask):
    model_name, model_package, model_package_path, job_dir = "main", "models", "models", "out"

    def requires(self):
        return {name: Files(name) for name in ("one", "list", "map")}

    def tf_task_args(self):
        return ["--epochs", 2]


@pytest.fixture
def trainer(jobs):
    write_trainer()
    write("a.csv", "1")
    write("b.csv", "2")


def test_the_example_runs_once_and_again_on_corrected_data(fitmill, jobs):
    def tasks_run():
        with worker(fitmill.root / "examples/luigi_pipeline/pipeline.py", "work") as process:
            log = process.stderr.read()
        assert process.returncode == 0, log
        return re.findall(r"\) done +(\w+)\(", log)

    assert tasks_run() == ["Prepare", "Train", "Evaluate"]
    assert tasks_run() == []
    write("work/train.csv", "0,6\n1,9\n")
    assert tasks_run() == ["Train", "Evaluate"]
    errors = sorted(float(file.read_text()) for file in Path("work").glob("error-*"))
    assert errors == pytest.approx([0, 1])


def test_a_worker_killed_mid_training_attaches_again_and_trains_once(trainer, tmp_path):
    write("hold", "")
    with worker(write("pipeline.py", PIPELINE)) as first:
        read_until(first, "loss=0.5")
        first.kill()
    with worker("pipeline.py", FITMILL_HOME=str(tmp_path / "other")) as second:
        try:
            read_until(second, "Attaching to")
        finally:
            Path("hold").unlink()
        log = second.stderr.read()
    assert second.returncode == 0, log
    assert Path("score").exists()
    assert [run["argv"] for run in runs()] == [
        [f"--input={tmp_path}/data.csv", f"--job-dir={tmp_path}/out"]
    ]


def test_a_task_that_does_not_block_is_complete_only_when_its_job_is(trainer, tmp_path):
    write("hold", "")
    task = Train(blocking=False, model_name_suffix="v_2", scale_tier="basic", tf_debug=True)
    task.run()
    assert not task.complete()
    assert not task.output().exists()
    Path("hold").unlink()
    wait_for(task.complete)

    assert "-Train-v-2-" in task.status()["job"]
    assert [word.replace(f"{tmp_path}/", "") for word in runs()[0]["argv"]] == [
        *["--one=a.csv", "--list=a.csv", "--list=b.csv", "--map-x=a.csv", "--map-y=b.csv"],
        *["--job-dir=out", "--epochs", "2"],
    ]
    write("b.csv", "corrected")
    assert not task.complete()
    Path("b.csv").unlink()
    assert not task.complete()


def test_a_failed_job_fails_the_task_and_a_cloud_needs_a_bucket(trainer):
    write("fail", "")
    with pytest.raises(package.Error, match="out of luck"):
        Train().run()
    assert not Train().complete()
    with pytest.raises(package.InputError, match="in a bucket"):
        Train(cloud=True).run()
