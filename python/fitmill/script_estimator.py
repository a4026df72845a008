"""Training scripts as jobs, in the shape of SageMaker SDK v2's estimators."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from fitmill import _jobs, _sdk
from fitmill._sdk import Input, StrPath
from fitmill.endpoint_predictor import EndpointPredictor
from fitmill.errors import Error, InputError
from fitmill.model import Model, VpcConfig
from fitmill.training_job import TrainingJob


@dataclasses.dataclass(eq=False, repr=False, slots=True)
class ScriptEstimator:
    """docs/script-estimator.md explains each argument. `fit` reads them as they are by then."""

    entry_point: StrPath
    _: dataclasses.KW_ONLY
    source_dir: StrPath | None = None
    dependencies: Sequence[StrPath] | None = None
    hyperparameters: Mapping[str, Any] | None = None
    environment: Mapping[str, str] | None = None
    metric_definitions: Sequence[Mapping[str, str]] | None = None
    base_job_name: str | None = None

    instance_count: int | None = None
    instance_type: str | None = None
    distribution: Mapping[str, Mapping[str, Any]] | None = None
    use_mpi: bool | None = None
    num_processes: int | None = None
    process_slots_per_host: int | None = None
    additional_mpi_options: str | None = None

    framework: str | None = None
    framework_version: str | None = None
    py_version: str | None = None
    image_uri: str | None = None

    output_path: StrPath | None = None
    checkpoint_s3_uri: StrPath | None = None
    model_dir: StrPath | Literal[False] | None = None
    max_run: float | None = None
    max_retry_attempts: int | None = None

    role: str | None = None
    subnets: Sequence[str] | None = None
    security_group_ids: Sequence[str] | None = None
    volume_size: int | None = None
    volume_kms_key: str | None = None
    output_kms_key: str | None = None
    tags: Mapping[str, str] | Sequence[Mapping[str, str]] | None = None
    use_spot_instances: bool | None = None
    max_wait: float | None = None

    backend: str | None = None
    region: str | None = None
    python: StrPath | None = None
    spec: Mapping[str, Any] | None = None

    latest_training_job: TrainingJob | None = dataclasses.field(default=None, init=False)

    def fit(
        self,
        inputs: StrPath | Mapping[str, Input] | None = None,
        wait: bool = True,
        logs: bool | Literal["All", "Training", "None"] = True,
        job_name: str | None = None,
        *,
        run_tensorboard_locally: bool = False,
    ) -> None:
        """Submits a job. If it waits, it raises unless the job completes."""
        if run_tensorboard_locally and not wait:
            raise InputError(
                "run_tensorboard_locally needs wait=True\n"
                "  hint: `fitmill job tensorboard NAME` follows a job that nobody waits for"
            )
        spec = self._job_spec()
        if inputs is not None:
            spec["inputs"] = _sdk.channels_of(inputs)
        if job_name or self.base_job_name:
            spec["name"] = job_name or _jobs.unique_name(self.base_job_name or "")
        job = self.latest_training_job = TrainingJob(_jobs.submit(spec))
        if wait:
            with job.tensorboard() if run_tensorboard_locally else contextlib.nullcontext():
                job.wait(logs not in {False, "None"})

    @classmethod
    def attach(
        cls,
        training_job_name: str,
        *,
        backend: str | None = None,
        region: str | None = None,
        project: str | None = None,
    ) -> Self:
        """Returns at once. A job that was submitted from elsewhere needs its cloud's back end."""
        where = {"backend": backend, "region": region, "project": project}
        job = _jobs.attach(training_job_name, where)
        defaults = _jobs.default_spec()
        spec = {key: value for key, value in job.spec().items() if value != defaults[key]}
        del spec["name"]
        spec.setdefault("entry", "")
        arguments = {name: spec.pop(key) for name, key in _sdk.KEYS.items() if key in spec}
        estimator = cls(**arguments, spec=spec)
        estimator.latest_training_job = TrainingJob(job)
        return estimator

    def wait(self, logs: bool = True) -> None:
        """Raises unless the latest job completes."""
        self._job().wait(logs)

    @property
    def model_data(self) -> str:
        """The latest job's model.tar.gz. Waits for it, and raises unless the job completes."""
        job = self._job()
        job.wait(logs=False)
        if uri := job.describe()["model_data"]:
            return str(uri)
        raise Error(f"the job {job.name} saved no model\n  hint: write it to $SM_MODEL_DIR")

    def create_model(
        self,
        *,
        role: str | None = None,
        model_server_workers: int | None = None,
        vpc_config_override: VpcConfig
        | Literal["VPC_CONFIG_DEFAULT"]
        | None = "VPC_CONFIG_DEFAULT",
        entry_point: StrPath | None = None,
        source_dir: StrPath | None = None,
        image_uri: str | None = None,
    ) -> Model:
        """The latest job's model, with the job's own script, role and VPC unless they are given."""
        job = self._job()
        spec = job.describe()["spec"]
        vpc = VpcConfig(Subnets=spec["subnets"], SecurityGroupIds=spec["security_groups"])
        if not vpc_config_override and vpc["Subnets"]:
            raise InputError(
                f"the model of {job.name} cannot leave the job's VPC\n"
                "  hint: make a fitmill.Model of its model_data"
            )
        model = Model(
            self.model_data,
            role or spec["role"] or None,
            entry_point,
            source_dir=source_dir,
            image_uri=image_uri,
            model_server_workers=model_server_workers,
            vpc_config=vpc if isinstance(vpc_config_override, str) else vpc_config_override,
            backend="sagemaker" if spec["backend"] == "sagemaker" else None,
        )
        model.training_job_name = job.name
        return model

    def deploy(
        self,
        initial_instance_count: int = 1,
        instance_type: str | None = None,
        **options: Any,  # noqa: ANN401
    ) -> EndpointPredictor:
        """Takes the arguments of `create_model` and of `Model.deploy`."""
        overrides = (self.create_model.__kwdefaults__ or {}).keys() & options.keys()
        model = self.create_model(**{name: options.pop(name) for name in overrides})
        return model.deploy(initial_instance_count, instance_type, **options)

    def _job(self) -> TrainingJob:
        if self.latest_training_job is None:
            raise InputError("this estimator has no job\n  hint: call fit or attach first")
        return self.latest_training_job

    def _job_spec(self) -> dict[str, Any]:
        named = {key: getattr(self, name) for name, key in _sdk.KEYS.items()}
        named["model_dir"] = "none" if self.model_dir is False else self.model_dir
        if self.metric_definitions is not None:
            named["metrics"] = {one["Name"]: one["Regex"] for one in self.metric_definitions}
        if isinstance(self.tags, Mapping):
            named["tags"] = [f"{key}={value}" for key, value in self.tags.items()]
        elif self.tags is not None:
            named["tags"] = [f"{tag['Key']}={tag['Value']}" for tag in self.tags]
        spec = {
            **(self.spec or {}),
            **_sdk.distribution_keys(self.distribution or {}, self.use_mpi),
            **_sdk.without_none(named),
        }
        spec.setdefault("python", _sdk.default_python(spec.get("backend")))
        return spec
