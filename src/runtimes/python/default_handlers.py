"""The handlers that a script leaves out, as SageMaker's images have them for each framework.

Each framework is imported only if it is the model's. Nothing in a request is ever unpickled.
"""

from __future__ import annotations

import base64
import csv
import io
import json
from importlib import import_module
from pathlib import Path
from typing import Any

JSON, CSV, NPY = "application/json", "text/csv", "application/x-npy"
JSON_LINES = {"application/jsonlines", "application/jsonl", "application/x-ndjson"}


class RefusalError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def decode(body: Any, content_type: str) -> Any:
    """An array from npy, and otherwise lists."""
    try:
        if content_type == NPY:
            return import_module("numpy.lib.format").read_array(
                io.BytesIO(body), allow_pickle=False
            )
        if content_type == CSV:
            rows = filter(None, csv.reader(io.StringIO(body)))
            return [[number_or_text(cell) for cell in row] for row in rows]
        if content_type in JSON_LINES:
            return [json.loads(line) for line in body.splitlines() if line.strip()]
        if content_type == JSON:
            return json.loads(body)
    except Exception as error:
        raise RefusalError(400, f"the body is not sound {content_type}: {error}") from error
    raise RefusalError(415, f"this model reads JSON, JSON Lines, CSV and npy, not {content_type}")


def number_or_text(cell: str) -> int | float | str:
    try:
        return int(cell) if cell.strip().lstrip("-").isdigit() else float(cell.strip() or "nan")
    except ValueError:
        return cell


def plain(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value.tolist()


class Defaults:
    """For anything that has `predict`, as scikit-learn's models do, or that can be called."""

    speaks_tf_serving = False
    text_type: str | None = None

    def input_fn(self, body: Any, content_type: str) -> Any:
        data = decode(body, content_type)
        if isinstance(data, dict):
            data = data.get("instances", data.get("inputs", data))
        try:
            kind = None if content_type == NPY else self.text_type
            return import_module("numpy").asarray(data, kind)
        except (TypeError, ValueError) as error:
            raise RefusalError(400, f"the body is not an array of numbers: {error}") from error

    def predict_fn(self, data: Any, model: Any) -> Any:
        return getattr(model, "predict", model)(data)

    def output_fn(self, prediction: Any, accept: str) -> bytes | str:
        if accept == JSON:
            return json.dumps(prediction, default=plain)
        if accept in JSON_LINES:
            return "".join(json.dumps(row, default=plain) + "\n" for row in prediction)
        if accept not in {NPY, CSV}:
            raise RefusalError(
                406, f"this model writes JSON, JSON Lines, CSV and npy, not {accept}"
            )
        numpy = import_module("numpy")
        array = numpy.asarray(prediction)
        if array.dtype == object:
            raise RefusalError(406, "this prediction is not an array: ask for JSON")
        if accept == NPY:
            packed = io.BytesIO()
            numpy.save(packed, array, allow_pickle=False)
            return packed.getvalue()
        text = io.StringIO()
        rows = numpy.atleast_1d(array)
        csv.writer(text, lineterminator="\n").writerows(row.ravel().tolist() for row in rows)
        return text.getvalue()


class Chainer(Defaults):
    text_type = "float32"

    def predict_fn(self, data: Any, model: Any) -> Any:
        chainer = import_module("chainer")
        with chainer.using_config("train", False), chainer.no_backprop_mode():
            return model(data).data


class PyTorch(Defaults):
    text_type = "float32"

    def input_fn(self, body: Any, content_type: str) -> Any:
        return import_module("torch").tensor(super().input_fn(body, content_type))

    def predict_fn(self, data: Any, model: Any) -> Any:
        with import_module("torch").no_grad():
            return model.eval()(data)

    def output_fn(self, prediction: Any, accept: str) -> bytes | str:
        if isinstance(prediction, import_module("torch").Tensor):
            prediction = prediction.detach().cpu().numpy()
        return super().output_fn(prediction, accept)


class SavedModel(Defaults):
    """Takes TensorFlow Serving's bodies, and bare rows as its `instances`."""

    speaks_tf_serving = True

    def input_fn(self, body: Any, content_type: str) -> Any:
        return decode(body, content_type)

    def predict_fn(self, data: Any, model: Any) -> Any:
        tf = import_module("tensorflow")
        if not isinstance(data, dict):
            data = {"instances": data}
        # A canned estimator that takes raw tensors has no default.
        names = list(model.signatures)
        name = data.get("signature_name") or (names[0] if len(names) == 1 else "serving_default")
        if name not in model.signatures:
            raise RefusalError(400, f"the signatures are {sorted(model.signatures)}, not {name!r}")
        signature = model.signatures[name]
        specs = signature.structured_input_signature[1]
        try:
            given = data.get("instances", data.get("inputs", data))
            columns = self.columns_of(given, list(specs))
            tensors = {key: self.tensor_of(columns[key], spec) for key, spec in specs.items()}
            outputs = {key: value.numpy() for key, value in signature(**tensors).items()}
        except KeyError as error:
            raise RefusalError(400, f"the request has no {error}") from error
        except (TypeError, ValueError, tf.errors.InvalidArgumentError) as error:
            raise RefusalError(400, str(error)[:1000]) from error
        if len(outputs) == 1:
            return {"outputs" if "inputs" in data else "predictions": outputs.popitem()[1]}
        if "inputs" in data:
            return {"outputs": outputs}
        return {"predictions": [dict(zip(outputs, row)) for row in zip(*outputs.values())]}

    @staticmethod
    def columns_of(given: Any, names: list[str]) -> Any:
        if isinstance(given, dict):
            return given
        first = given[0] if isinstance(given, list) and given else None
        if isinstance(first, dict) and "b64" not in first:
            return {name: [row[name] for row in given] for name in names}
        return {names[0]: given}

    def tensor_of(self, values: Any, spec: Any) -> Any:
        tf = import_module("tensorflow")
        if spec.dtype == tf.string:
            return tf.constant(self.without_base64(values))
        numpy = import_module("numpy")
        array = numpy.asarray(values, spec.dtype.as_numpy_dtype)
        if spec.dtype.is_integer and not numpy.array_equal(array, values):
            raise ValueError(f"{spec.name} takes whole numbers of the type {spec.dtype.name}")
        # One row, with no list round it.
        is_one_row = spec.shape.rank is not None and array.ndim == spec.shape.rank - 1
        return tf.constant(array[None] if is_one_row else array)

    def without_base64(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.without_base64(item) for item in value]
        return base64.b64decode(value["b64"]) if isinstance(value, dict) else value

    def output_fn(self, prediction: Any, accept: str) -> bytes | str:
        if accept != JSON:
            [prediction] = prediction.values()
        return super().output_fn(prediction, accept)


def load(folder: Path) -> Any:
    """The newest SavedModel below `folder`, or else its TorchScript file."""
    saved = [path.parent for path in folder.rglob("saved_model.pb")]
    if saved:
        newest = max(saved, key=lambda path: int(path.name) if path.name.isdigit() else -1)
        return import_module("tensorflow").saved_model.load(str(newest))
    if not (folder / "model.pt").exists():
        raise ValueError("the script defines no model_fn")
    try:
        return import_module("torch").jit.load(str(folder / "model.pt"), map_location="cpu")
    except RuntimeError as error:
        raise ValueError("model.pt is not TorchScript, so a model_fn must load it") from error


def choose(framework: str, model: Any) -> Defaults:
    packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if "tensorflow" in packages and hasattr(model, "signatures"):
        return SavedModel()
    if framework == "chainer" or "chainer" in packages:
        return Chainer()
    return PyTorch() if framework == "pytorch" or "torch" in packages else Defaults()
