"""A trained model, ready to deploy."""

import dataclasses
from collections.abc import Sequence
from typing import TypedDict

from fitmill import _jobs, _sdk
from fitmill._sdk import StrPath
from fitmill.endpoint_predictor import Deserializer, EndpointPredictor, Serializer


class VpcConfig(TypedDict):
    Subnets: Sequence[str]
    SecurityGroupIds: Sequence[str]


@dataclasses.dataclass(eq=False, slots=True)
class Model:
    """`model_data` is anything that `fitmill serve` takes, such as a job's model.tar.gz."""

    model_data: StrPath
    role: str | None = None
    entry_point: StrPath | None = None
    _: dataclasses.KW_ONLY
    source_dir: StrPath | None = None
    framework: str | None = None
    framework_version: str | None = None
    py_version: str | None = None
    image_uri: str | None = None
    model_server_workers: int | None = None
    vpc_config: VpcConfig | None = None
    backend: str | None = None
    region: str | None = None
    python: StrPath | None = None

    # If set, this job supplies the model, and whatever else is None.
    training_job_name: str | None = dataclasses.field(default=None, init=False)

    def deploy(
        self,
        initial_instance_count: int = 1,
        instance_type: str | None = None,
        *,
        endpoint_name: str | None = None,
        serializer: Serializer | None = None,
        deserializer: Deserializer | None = None,
        backend: str | None = None,
    ) -> EndpointPredictor:
        """Returns once the endpoint answers. It outlives this process, until it is deleted."""
        if backend is None and instance_type not in {"local", "local_gpu"}:
            backend = self.backend
        job = self.training_job_name or ""
        source = {
            "path": None if job else self.model_data,
            "entry": self.entry_point,
            "source_dir": self.source_dir,
            "framework": self.framework,
            "workers": self.model_server_workers,
            "python": self.python or (None if job else _sdk.default_python(backend)),
        }
        placement = {
            "backend": backend,
            "instance_type": instance_type,
            "instances": initial_instance_count,
            "role": self.role,
            "image": self.image_uri,
            "region": self.region,
            "framework": self.framework,
            "framework_version": self.framework_version,
            "python_version": self.py_version,
            "subnets": self.vpc_config and self.vpc_config["Subnets"],
            "security_groups": self.vpc_config and self.vpc_config["SecurityGroupIds"],
        }
        name = endpoint_name or _jobs.unique_name(job or "model")
        _jobs.deploy(name, job, source, placement)
        return EndpointPredictor(name, serializer=serializer, deserializer=deserializer)
