"""A Luigi task that trains a model as a Fitmill step. docs/workflows.md explains it."""

import getpass
import json
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import luigi

from fitmill import _jobs, _sdk
from fitmill._log_lines import LogLines
from fitmill.errors import InputError

logger = logging.getLogger("luigi-interface")


class TrainingTask(luigi.Task):  # type: ignore[misc]
    """Runs `model_package.model_name` with `--job-dir`, and `--NAME=URI` for each requirement."""

    model_name = luigi.Parameter(description="The module to run, within its package")
    model_package = luigi.Parameter(description="The package's name")
    model_package_path = luigi.Parameter(description="The folder of the top package")
    job_dir = luigi.Parameter(description="The folder for this task's outputs, local or remote")
    model_name_suffix = luigi.OptionalParameter(
        default=None, significant=False, description="Goes into each job's name"
    )

    cloud = luigi.BoolParameter(description="Run on Vertex AI")
    gcp_project = luigi.OptionalParameter(default=None, description="The Google Cloud project")
    region = luigi.OptionalParameter(default=None, description="Such as europe-west1")
    ai_platform_conf = luigi.OptionalParameter(
        default=None, description="A YAML file with the Vertex AI job to start from"
    )
    runtime_version = luigi.OptionalParameter(
        default=None, description="The version of TensorFlow in the cloud's image"
    )
    python_version = luigi.OptionalParameter(
        default=None, description="The version of Python in the cloud's image"
    )
    scale_tier = luigi.OptionalParameter(default=None, description="Such as basic-gpu")

    blocking = luigi.BoolParameter(
        default=True,
        significant=False,
        parsing=luigi.BoolParameter.EXPLICIT_PARSING,
        description="Wait for the job, and show its log",
    )
    tf_debug = luigi.BoolParameter(significant=False, description="Log all that is submitted")
    take_over = luigi.BoolParameter(
        significant=False, description="Take a job that cannot be reached to have failed"
    )

    # Whether inputs count as incomplete until their folders have a _SUCCESS.
    require_success = False

    def tf_task_args(self) -> Sequence[object]:
        """More arguments for the module."""
        return []

    def job_spec(self) -> Mapping[str, Any]:
        """Keys of a job's spec, such as `backend` or `instances`, which override the task's."""
        return {}

    def get_job_dir(self) -> str:
        return str(self.job_dir)

    def status(self) -> dict[str, Any]:
        """What `fitmill step status --json` prints."""
        return self._step().status()

    def output(self) -> "JobDirTarget":
        return JobDirTarget(self)

    def complete(self) -> bool:
        """Whether a job has completed on the code, parameters and inputs as they are now."""
        required = luigi.task.flatten(self.requires())
        return all(task.complete() for task in required) and self.status()["state"] == "completed"

    def run(self) -> None:
        step = self._step()
        if self.tf_debug:
            logger.info("The job of %s:\n%s", self, json.dumps(step.dry_run(), indent=2))
        with LogLines(lambda line: logger.info("%s", line)) as write:
            status = step.run(bool(self.blocking), bool(self.take_over), write)
        logger.info("The job %s is %s", status["job"], status["state"])

    def _step(self) -> _jobs.Step:
        name = [getpass.getuser(), type(self).__name__, self.model_name_suffix]
        spec: dict[str, Any] = {
            "name": "-".join(filter(None, name)),
            "entry": ".".join(filter(None, [self.model_package, self.model_name])),
            "arguments": [str(argument) for argument in self.tf_task_args()],
        }
        if self.cloud:
            spec |= {
                "backend": "vertex",
                "framework": "tensorflow",
                "project": self.gcp_project,
                "region": self.region,
                "vertex_config": self.ai_platform_conf,
                "framework_version": self.runtime_version,
                "python_version": self.python_version,
                "scale_tier": self.scale_tier,
            }
        spec |= self.job_spec()
        spec.setdefault("python", _sdk.default_python(spec.get("backend")))
        required = self.input()
        named = required if isinstance(required, Mapping) else {"input": required}
        inputs = [one for key, targets in named.items() for one in _inputs(str(key), targets)]
        package_path = str(self.model_package_path or "")
        return _jobs.Step(spec, package_path, self.get_job_dir(), inputs, self.require_success)


class JobDirTarget(luigi.Target):  # type: ignore[misc]
    """A task's job dir, at `path`. It exists once the task is complete."""

    def __init__(self, task: TrainingTask) -> None:
        self._task = task
        self.path = task.get_job_dir()

    def exists(self) -> bool:
        return self._task.complete()


def _inputs(name: str, targets: object) -> Iterator[dict[str, str]]:
    if isinstance(targets, Mapping):
        for key, inner in targets.items():
            yield from _inputs(f"{name}-{key}", inner)
    else:
        for target in luigi.task.flatten(targets):
            yield {"name": name, "uri": _uri_of(name, target)}


def _uri_of(name: str, target: object) -> str:
    # BigQuery's targets have a table, and it has the URI.
    for uri in (
        getattr(target, "uri", None),
        getattr(target, "path", None),
        getattr(getattr(target, "table", None), "uri", None),
    ):
        if uri is not None:
            return str(os.fspath(uri() if callable(uri) else uri))
    raise InputError(
        f"the input {name!r} is a {type(target).__name__}, which has no path\n"
        "  hint: give the target a `path` or a `uri`"
    )
