"""Predictions from an endpoint."""

import io
import json
from collections.abc import Sequence
from typing import Any, Protocol

from fitmill import _jobs
from fitmill.errors import InputError

_JSON = "application/json"
_NPY = "application/x-npy"


class Serializer(Protocol):
    """As SageMaker's SDK has them."""

    @property
    def CONTENT_TYPE(self) -> str: ...  # noqa: N802
    def serialize(self, data: Any, /) -> bytes | str: ...  # noqa: ANN401


class Deserializer(Protocol):
    @property
    def ACCEPT(self) -> str | Sequence[str]: ...  # noqa: N802
    def deserialize(self, stream: io.BytesIO, content_type: str, /) -> object: ...


class EndpointPredictor:
    """A handle to an endpoint that exists. Any number of threads may predict at once."""

    def __init__(
        self,
        endpoint_name: str,
        *,
        serializer: Serializer | None = None,
        deserializer: Deserializer | None = None,
    ) -> None:
        self._endpoint = _jobs.Endpoint(endpoint_name)
        self.endpoint_name = endpoint_name
        self.serializer = serializer
        self.deserializer = deserializer

    def predict(
        self, data: object, *, content_type: str | None = None, accept: str | None = None
    ) -> Any:  # noqa: ANN401
        """An array gets an array back, and rows get parsed JSON. Text and bytes go as they are."""
        if self.serializer:
            body, own_type = self.serializer.serialize(data), self.serializer.CONTENT_TYPE
        elif not isinstance(data, bytes | str):
            body, own_type = _encode(data)
        elif content_type:
            body, own_type = data, content_type
        else:
            raise InputError("text and bytes need a content_type, such as 'text/csv'")

        accepted = self.deserializer.ACCEPT if self.deserializer else None
        if accepted and not accept:
            accept = accepted if isinstance(accepted, str) else ", ".join(accepted)
        reply, reply_type = self._endpoint.predict(
            body, content_type or own_type, accept or (_NPY if own_type == _NPY else _JSON)
        )
        if self.deserializer:
            return self.deserializer.deserialize(io.BytesIO(reply), reply_type)
        return _decode(reply, reply_type.partition(";")[0].strip())

    def describe(self) -> dict[str, Any]:
        """Its `state`, `url` and versions, as `fitmill endpoint show --json` has them."""
        return self._endpoint.status()

    def delete_endpoint(self) -> None:
        """Removes the endpoint and its copy of the model, but not the model_data."""
        self._endpoint.delete()


def _encode(data: Any) -> tuple[bytes | str, str]:  # noqa: ANN401
    if hasattr(data, "to_json") and hasattr(data, "columns"):
        return data.to_json(orient="records", date_format="iso", double_precision=15), _JSON
    if not hasattr(data, "__array__"):
        return json.dumps(data, default=_plain), _JSON
    import numpy as np  # noqa: PLC0415

    stream = io.BytesIO()
    np.save(stream, data, allow_pickle=False)
    return stream.getvalue(), _NPY


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"{value!r} cannot be sent as JSON\n  hint: give the predictor a serializer")


def _decode(body: bytes, content_type: str) -> object:
    if content_type == _JSON:
        return json.loads(body)
    if content_type == _NPY:
        import numpy as np  # noqa: PLC0415

        return np.load(io.BytesIO(body), allow_pickle=False)
    return body.decode() if content_type.startswith("text/") else body
