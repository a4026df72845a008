"""Answers a server's calls with a script's handlers, one at a time, until the server goes.

Standard input is a socket. A message is the sizes of a JSON header and of a body, and then both.
"""

from __future__ import annotations

import importlib.util
import inspect
import json
import os
import socket
import struct
import sys
import traceback
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, Callable

SIZES = struct.Struct("<QQ")
TEXT_TYPES = {"application/json", "text/csv"}


class Channel:
    def __init__(self) -> None:
        self.socket = socket.socket(fileno=os.dup(0))
        self.reader = self.socket.makefile("rb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        # Or a child of the script's would keep the server from seeing this process end.
        os.register_at_fork(after_in_child=lambda: os.dup2(0, self.socket.fileno()))

    def receive(self) -> tuple[dict[str, Any], bytes]:
        sizes = self.reader.read(SIZES.size)
        if not sizes:
            os._exit(0)
        header, body = map(self.reader.read, SIZES.unpack(sizes))
        return json.loads(header), body

    def send(self, body: bytes = b"", **header: object) -> None:
        text = json.dumps(header).encode()
        self.socket.sendall(SIZES.pack(len(text), len(body)) + text + body)


def import_script(entry: Path, source_dir: Path) -> ModuleType:
    sys.path[:1] = [str(entry.parent), str(source_dir)]
    sys.argv = [str(entry)]
    # By its dotted name, so that relative imports work.
    name = entry.stem
    if source_dir in entry.parents:
        name = ".".join(entry.relative_to(source_dir).with_suffix("").parts)
    spec = importlib.util.spec_from_file_location(name, entry)
    if spec is None or spec.loader is None:
        raise ValueError(f"{entry.name} is not a Python file")
    script = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, script)
    spec.loader.exec_module(script)
    return script


class Model:
    """A loaded model, with the script's handlers and the framework's defaults for the rest."""

    def __init__(self, setup: dict[str, Any]) -> None:
        defaults = sys.modules["default_handlers"]
        folder = setup["model_dir"]
        self.context = SimpleNamespace(system_properties={"model_dir": folder, "gpu_id": None})
        self.script = None
        if setup["entry"]:
            self.script = import_script(Path(setup["entry"]), Path(setup["source_dir"]))
        steps = {"input_fn": 2, "predict_fn": 2, "output_fn": 2}
        own = [name for name in steps if hasattr(self.script, name)]
        self.transform = self.handler("transform_fn", 4)
        if self.transform and own:
            raise ValueError(f"transform_fn takes the place of {own[0]}: define only one of them")
        if any(hasattr(self.script, name) for name in ("input_handler", "output_handler")):
            raise ValueError(
                "input_handler and output_handler are not run: use input_fn, output_fn"
            )

        self.handler("pre_model_fn", 1, lambda _: None)(folder)
        load = self.handler("model_fn", 1, lambda _: defaults.load(Path(folder)))
        self.model = load(folder)
        framework = defaults.choose(setup["framework"], self.model)
        self.steps = [self.handler(name, 2, getattr(framework, name)) for name in steps]
        self.speaks_tf_serving = framework.speaks_tf_serving and not own and not self.transform
        self.reads_npy = "input_fn" not in own and not self.transform
        self.handler("model_warmup_fn", 2, lambda *_: None)(folder, self.model)

    def handler(self, name: str, arguments: int, default: Callable[..., Any] | None = None) -> Any:
        """The script's function, which may take a context as one more argument."""
        function = getattr(self.script, name, None)
        if function is None:
            return default
        parameters = list(inspect.signature(function).parameters.values())[arguments:]
        if any(one.default is one.empty or one.name == "context" for one in parameters[:1]):
            return lambda *values: function(*values, self.context)
        return function

    def answer(self, raw: bytes, content_type: str, accept: str) -> tuple[bytes, str]:
        body = raw.decode("utf-8-sig") if content_type in TEXT_TYPES else raw
        if self.transform:
            result = self.transform(self.model, body, content_type, accept)
        else:
            read, predict, write = self.steps
            result = write(predict(read(body, content_type), self.model), accept)
        result, kind = result if isinstance(result, tuple) else (result, accept)
        if isinstance(result, (bytes, bytearray, memoryview)):
            return bytes(result), kind
        return (result if isinstance(result, str) else json.dumps(result)).encode(), kind


def main() -> None:
    channel = Channel()
    setup, _ = channel.receive()
    for name, source in setup["modules"].items():
        if importlib.util.find_spec(name) is None or name == "default_handlers":
            module = sys.modules[name] = ModuleType(name)
            exec(compile(source, f"{name}.py", "exec"), module.__dict__)
    refusal = sys.modules["default_handlers"].RefusalError
    try:
        model = Model(setup)
    except BaseException as error:
        traceback.print_exc()
        channel.send(f"{type(error).__name__}: {error}".encode(errors="replace"), status=500)
        return
    channel.send(status=200, speaks_tf_serving=model.speaks_tf_serving, reads_npy=model.reads_npy)

    while True:
        header, body = channel.receive()
        try:
            answer, kind = model.answer(body, header["content_type"], header["accept"])
            channel.send(answer, status=200, content_type=str(kind))
        except refusal as error:
            channel.send(str(error).encode(errors="replace"), status=error.status)
        except Exception as error:
            is_bad_body = isinstance(error, (UnicodeDecodeError, json.JSONDecodeError))
            if not is_bad_body:
                traceback.print_exc()
            reason = f"{type(error).__name__}: {error}".encode(errors="replace")
            channel.send(reason, status=400 if is_bad_body else 500)


if __name__ == "__main__":
    main()
