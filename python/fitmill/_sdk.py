"""How the arguments of SageMaker's SDK become the keys of a job's spec."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from fitmill.errors import InputError

type StrPath = str | os.PathLike[str]
type Input = StrPath | Mapping[str, Any]

# The key of each argument that differs from it in name at most.
KEYS = {
    "entry_point": "entry",
    "role": "role",
    "source_dir": "source_dir",
    "dependencies": "dependencies",
    "hyperparameters": "hyperparameters",
    "environment": "env",
    "instance_count": "instances",
    "instance_type": "instance_type",
    "framework": "framework",
    "framework_version": "framework_version",
    "py_version": "python_version",
    "image_uri": "image",
    "output_path": "output",
    "checkpoint_s3_uri": "checkpoint_dir",
    "max_run": "time_limit",
    "max_retry_attempts": "retries",
    "subnets": "subnets",
    "security_group_ids": "security_groups",
    "volume_size": "volume_size",
    "volume_kms_key": "volume_kms_key",
    "output_kms_key": "output_kms_key",
    "use_spot_instances": "spot",
    "max_wait": "max_wait",
    "num_processes": "processes",
    "process_slots_per_host": "processes_per_host",
    "additional_mpi_options": "mpi_options",
    "backend": "backend",
    "region": "region",
    "python": "python",
}

_DISTRIBUTIONS = {
    "mpi": "mpi",
    "parameter_server": "parameter-server",
    "torch_distributed": "torch",
    "pytorchddp": "torch",
}
_DISTRIBUTION_OPTIONS = {
    "processes_per_host": "processes_per_host",
    "custom_mpi_options": "mpi_options",
}


def without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def default_python(backend: str | None) -> str | None:
    """This interpreter, for a back end whose jobs see this machine's files."""
    return sys.executable if backend in {None, "local", "slurm"} else None


def distribution_keys(distribution: Mapping[str, Any], use_mpi: bool | None) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    if use_mpi is not None:
        keys["distribution"] = "mpi" if use_mpi else "none"
    for name, options in distribution.items():
        if name not in _DISTRIBUTIONS or not isinstance(options, Mapping):
            raise InputError(
                f"distribution: {name!r}: {options!r} is not supported\n"
                f"  hint: give one of {', '.join(_DISTRIBUTIONS)} as NAME: {{'enabled': True}}"
            )
        if "enabled" not in options or options.keys() - {"enabled", *_DISTRIBUTION_OPTIONS}:
            raise InputError(
                f"distribution: {name} has {', '.join(options) or 'no options'}\n"
                f"  hint: it needs enabled, and may have {' and '.join(_DISTRIBUTION_OPTIONS)}"
            )
        if not options["enabled"]:
            continue
        if keys.setdefault("distribution", _DISTRIBUTIONS[name]) != _DISTRIBUTIONS[name]:
            raise InputError(f"distribution: {name} conflicts with use_mpi or another that is on")
        keys |= {key: options.get(option) for option, key in _DISTRIBUTION_OPTIONS.items()}
    return without_none(keys)


def channels_of(inputs: StrPath | Mapping[str, Input]) -> dict[str, Any]:
    named = inputs if isinstance(inputs, Mapping) else {"training": inputs}
    channels = {}
    for name, given in named.items():
        channel = {"uri": "", "sharded": False, "content_type": ""}
        fields = given if isinstance(given, Mapping) else {"uri": given}
        if unknown := fields.keys() - channel.keys():
            raise InputError(f"an input has {', '.join(channel)}, but no {min(unknown)!r}")
        channels[name] = {**channel, **fields}
    return channels
