"""A Fitmill `fm` or `deepfm` on ONNX Runtime, behind FastAPI and behind MLServer.

    serving_peer.py BUNDLE TRAIN_FILE FOLDER    writes the graph, vocabulary and settings
    serving_peer.py FOLDER BODIES               times scoring each line's rows, with no server

The weights are the bundle's own, so the scores are too. Both servers run in FOLDER.
"""

import json
import math
import os
import pickle
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import orjson
import xxhash
from fastapi import FastAPI, Request, Response
from mlserver import MLModel, types
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from peers.timing import report_best

DIM = 16
WORD = (1 << 64) - 1
BUCKET = np.dtype([("keys", "u8", 5), ("entries", "u4", 5), ("rest", "u4")])
Row = Mapping[str, Any]


def key_of(column: str, text: str) -> int:
    """As src/features/keys.cc has it."""
    seed, value = xxhash.xxh3_64_intdigest(column.encode()), text.encode()
    if len(value) > 8:
        return int(xxhash.xxh3_64_intdigest(value, seed))
    mixed = int.from_bytes(value, "little") ^ int(seed)
    for _ in range(2):
        mixed = mixed * 0x9E3779B97F4A7C15 & WORD
        mixed ^= mixed >> 32
    return mixed


def make_graph(
    weights: dict[str, Any], offset: float, fields: int, numbers: int
) -> onnx.ModelProto:
    rows = np.vstack([weights["table.rows"].reshape(-1, DIM + 1), np.zeros(DIM + 1, "f4")])
    is_deep = "logit.weight" in weights
    linear = "fm.linear.numbers" if is_deep else "linear.numbers"
    constants = {name: array for name, array in weights.items() if not name.startswith("table.")}
    constants |= {"vectors": rows[:, :DIM], "singles": rows[:, DIM], "one": np.array([1])}
    constants |= {"half": np.float32(0.5), "offset": np.float32(offset), "both": np.array([1, 2])}
    nodes: list[onnx.NodeProto] = []

    def add(operator: str, *inputs: str, **attributes: int) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"n{len(nodes)}"], **attributes))
        return f"n{len(nodes) - 1}"

    def dense(x: str, layer: str) -> str:
        return add("Gemm", x, f"{layer}.weight", f"{layer}.bias")

    vectors = add("Gather", "vectors", "ids")
    flat = add("Flatten", vectors)
    summed = add("ReduceSumSquare", add("ReduceSum", vectors, "one", keepdims=0), "one")
    pairs = add("Mul", add("Sub", summed, add("ReduceSumSquare", flat, "one")), "half")
    terms = [
        pairs,
        add("ReduceSum", add("Gather", "singles", "ids"), "one"),
        dense("numbers", linear),
    ]
    if is_deep:
        x = add("Concat", flat, "numbers", axis=1)
        for layer in range(3):
            x = add("Relu", dense(x, f"deep.dense{layer}"))
        terms.append(dense(x, "logit"))
    score = add("Sigmoid", add("Sum", *terms, "offset"))
    inputs = [
        helper.make_tensor_value_info("ids", onnx.TensorProto.INT64, [None, fields]),
        helper.make_tensor_value_info("numbers", onnx.TensorProto.FLOAT, [None, numbers]),
    ]
    output = helper.make_tensor_value_info(score, onnx.TensorProto.FLOAT, [None, 1])
    used = {name for node in nodes for name in node.input}
    stored = [numpy_helper.from_array(np.asarray(constants[n]), n) for n in constants if n in used]
    graph = helper.make_graph(nodes, "clicks", inputs, [output], stored)
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])


def export(bundle: Path, train_file: Path, folder: Path) -> None:
    manifest = json.loads((bundle / "manifest.json").read_text())
    weights = load_file(bundle / manifest["weights"])
    buckets = weights["table.index"].view(BUCKET)
    keys, entries = (buckets[part][buckets["entries"] > 0] for part in ("keys", "entries"))
    starts = np.cumsum([0, *weights["table.partition_sizes"]])
    places = dict(zip(keys.tolist(), (starts[keys >> 58] + entries - 1).tolist(), strict=True))

    features = manifest["encoding"]["features"]
    numbers = [one["name"] for one in features if one["role"] == "number"]
    tables: dict[str, dict[str, int]] = {
        one["name"]: {} for one in features if one["role"] != "number"
    }
    with train_file.open() as lines:
        for line in lines:
            cells = line.rstrip("\n").split("\t")
            for name, table in tables.items():
                if (text := cells[int(name[1:])]) not in table:
                    table[text] = places.get(key_of(name, text), -1)
    (folder / "vocabulary.pickle").write_bytes(pickle.dumps((numbers, tables)))
    graph = make_graph(weights, manifest["heads"][0]["offsets"][0], len(tables), len(numbers))
    onnx.save(graph, folder / "model.onnx")
    model = {"name": "model", "implementation": "peers.serving_peer.Served"}
    (folder / "model-settings.json").write_text(json.dumps(model))


class Scorer:
    def __init__(self) -> None:
        self.numbers, self.tables = pickle.loads(Path("vocabulary.pickle").read_bytes())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession("model.onnx", options)

    def score(self, context: Row, rows: Sequence[Row]) -> list[float]:
        """What the context has is looked up once."""
        if len(rows) == 1 and not context:
            row = rows[0]
            ids = np.array([[table.get(row[name], -1) for name, table in self.tables.items()]])
            counts = [row[name] or 0 for name in self.numbers]
            numbers = np.array([[math.copysign(math.log1p(abs(x)), x) for x in counts]], "f4")
        else:
            ids = np.empty((len(rows), len(self.tables)), "i8")
            for place, (name, table) in enumerate(self.tables.items()):
                if name in context:
                    ids[:, place] = table.get(context[name], -1)
                else:
                    ids[:, place] = [table.get(row[name], -1) for row in rows]
            numbers = np.empty((len(rows), len(self.numbers)), "f4")
            for place, name in enumerate(self.numbers):
                shared = name in context
                numbers[:, place] = (context[name] or 0) if shared else [r[name] or 0 for r in rows]
            numbers = np.copysign(np.log1p(np.abs(numbers)), numbers)
        scores: list[float] = (
            self.session.run(None, {"ids": ids, "numbers": numbers})[0].ravel().tolist()
        )
        return scores

    def answer(self, body: bytes | str) -> list[float]:
        request = orjson.loads(body)
        return self.score(request.get("context", {}), request["instances"])


def make_app() -> FastAPI:
    app, scorer = FastAPI(), Scorer()

    async def invoke(request: Request) -> Response:
        scores = scorer.answer(await request.body())
        return Response(orjson.dumps({"predictions": scores}), media_type="application/json")

    app.post("/invocations")(invoke)
    return app


class Served(MLModel):  # type: ignore[misc]
    """Takes the JSON as one BYTES value, which MLServer reads faster than a tensor a column."""

    async def load(self) -> bool:
        self.scorer = Scorer()
        return True

    async def predict(self, payload: types.InferenceRequest) -> types.InferenceResponse:
        scores = self.scorer.answer(payload.inputs[0].data[0])
        output = types.ResponseOutput(name="p", shape=[len(scores)], datatype="FP32", data=scores)
        return types.InferenceResponse(model_name=self.name, outputs=[output])


def time_calls(folder: Path, bodies: Path) -> None:
    os.chdir(folder)
    scorer = Scorer()
    calls = [orjson.loads(line)["instances"] for line in bodies.read_text().splitlines()]
    report_best(lambda: sum(len(scorer.score({}, rows)) for rows in calls))


if __name__ == "__main__":
    paths = list(map(Path, sys.argv[1:]))
    export(*paths) if len(paths) == 3 else time_calls(*paths)
