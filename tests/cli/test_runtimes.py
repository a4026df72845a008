"""ONNX files, scripts and SavedModels, served and applied to files."""

import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from job_support import wait_for, write
from serving_support import ENVIRONMENTS, Client, npy, run_with

NPY = {"Content_Type": "application/x-npy"}

MAKES_GRAPHS = """
import json, numpy as np, onnx, onnx.parser, onnxruntime

def save(name, text):
    head = '<ir_version: 9, opset_import: ["": 18, "ai.onnx.ml": 1]> g '
    model = onnx.parser.parse_model(head + text)
    onnx.save(model, name + ".onnx")
    return onnxruntime.InferenceSession(name + ".onnx")

layer = "<float[3, 2] w = {0.1, -0.2, 0.3, 0.4, -0.5, 0.6}> {z = MatMul(x, w) y = Sigmoid(z)}"
dense = save("dense", "(float[N, 3] x) => (float[N, 2] y)" + layer)
save("fixed", "(float[1, 3] x) => (float[1, 2] y)" + layer)
save("ragged", "(double[N, M] x) => (double[N, M] y) {y = Identity(x)}")
save("ranker", "(float[N] x) => (float[N] y) {y = Softmax<axis = 0>(x)}")
save("named", "(int64[N] id, string[N] tag) => (float[N] score, string[N] echo)"
     "<float[3] t = {0.5, 1.5, 2.5}> {score = Gather(t, id) echo = Identity(tag)}")
save("zipped", "(float[N, 2] x) => (seq(map(int64, float)) p)"
     "{p = ai.onnx.ml.ZipMap<classlabels_int64s = [0, 1]>(x)}")
print(json.dumps(dense.run(None, {"x": np.arange(6, dtype="f4").reshape(2, 3)})[0].tolist()))
"""


@pytest.fixture
def graphs(fitmill):
    """Makes some ONNX files, and gives ONNX Runtime's own scores from `dense`."""
    return pytest.approx(np.array(run_with("clients", MAKES_GRAPHS)), abs=1e-6)


@pytest.mark.frameworks
@pytest.mark.parametrize("name", ["dense.onnx", "fixed.onnx"])
def test_an_onnx_file_scores_as_onnx_runtime_does(fitmill, graphs, serve, name):
    client, rows = serve(name), np.arange(6).reshape(2, 3)
    assert np.array(client.predict(rows.tolist())) == graphs
    assert np.array(client.predict([{"x": row} for row in rows.tolist()])) == graphs
    assert np.array(client.predict(npy(rows), **NPY)) == graphs
    assert np.array(client.predict("0,1,2\n3,4,5\n", Content_Type="text/csv")) == graphs
    assert client.json("/v2/models/model")["inputs"][0]["shape"][1:] == [3]
    assert "row 1: field 'x': expected a value of the type FP32" in client.error(
        [[0, 1, 2], [3, "a", 5]]
    )

    np.save("rows.npy", rows)
    table = fitmill.table(name, write("rows.csv", "id,a,b,c\n=1,0,1,2\nr2,3,4,5\n"), "--keep=id")
    assert table["id"].tolist() == ["'=1", "r2"]
    for columns in table, fitmill.table(name, "rows.npy"):
        assert np.column_stack([columns["y_0"], columns["y_1"]]).astype(float) == graphs
    assert "rows.csv:2: expected 3 values" in fitmill.error("predict", name, "rows.csv")


@pytest.mark.frameworks
def test_onnx_inputs_by_name_text_and_maps(fitmill, graphs, serve):
    client = serve("named.onnx")
    expected = [{"score": 2.5, "echo": " é"}, {"score": 0.5, "echo": " é"}]
    assert (
        client.predict({"context": {"tag": " é"}, "candidates": [{"id": 2}, {"id": 0}]}) == expected
    )
    assert "out of data bounds" in client.error({"id": 3, "tag": ""})
    columns = fitmill.table("named.onnx", write("rows.csv", "tag,other,id\na,x,1\n"))
    assert {name: cells.tolist() for name, cells in columns.items()} == {
        "score": ["1.5"],
        "echo": ["a"],
    }
    assert serve("zipped.onnx").predict([[0.25, 0.75]]) == [[0.25, 0.75]]
    ragged = serve("ragged.onnx")
    assert "row 1: field 'x'" in ragged.error("1\n2,3,4\n5,6", Content_Type="text/csv")
    assert "row 1: field 'x'" in ragged.error([[1], [2, 3, 4]])
    np.save("exact.npy", [[1700000001.5, 0]])
    assert fitmill.table("ragged.onnx", "exact.npy")["y_0"].tolist() == ["1700000001.5"]
    write("many.csv", "x\n" + "1\n" * 130)
    assert "depends on the other rows" in fitmill.error("predict", "ranker.onnx", "many.csv")
    assert "cannot load the model" in fitmill.error("serve", write("bad.onnx", "x"), "--port=0")


@pytest.mark.frameworks
@pytest.mark.parametrize(("name", "is_batched"), [("dense.onnx", True), ("ranker.onnx", False)])
def test_requests_are_batched_only_if_the_model_keeps_rows_apart(graphs, serve, name, is_batched):
    client = serve(name, "--set=serve.threads=1")
    bodies = [[n, 1, 2] for n in range(40)]
    expected = [pytest.approx(np.array(client.predict(body))) for body in bodies]
    clients = [Client(client.url) for _ in bodies]
    for one in clients:
        one.send("/ping")
    for _ in range(20):
        client.process.send_signal(signal.SIGSTOP)
        for one, body in zip(clients, bodies, strict=True):
            one.connection.request("POST", "/invocations", json.dumps(body))
        client.process.send_signal(signal.SIGCONT)
        assert [
            np.array(json.load(one.connection.getresponse())["predictions"]) for one in clients
        ] == expected
    assert (client.metrics()["fitmill_batches_total"] < 21 * 40) == is_batched


HANDLERS = """
import json, os, pathlib, time
from helper import OFFSET

def model_fn(folder, context):
    assert context.system_properties["model_dir"] == folder
    print("this goes to the log")
    return float(pathlib.Path(folder, "factor").read_text())

def input_fn(body, content_type):
    assert isinstance(body, str)
    if content_type == "application/json": return json.loads(body)
    return [[float(c) for c in line.split(",")] for line in body.split()]

def predict_fn(rows, factor):
    if rows == "pid": return os.getpid()
    if rows == "die": os._exit(3)
    if rows == "hang": time.sleep(1000)
    return [sum(row.values() if isinstance(row, dict) else row) * factor + OFFSET for row in rows]

def output_fn(prediction, accept):
    return json.dumps(prediction), accept + ("\\r\\nSet-Cookie: x" if accept == "text/evil" else "")
"""


@pytest.fixture
def script(fitmill):
    write("model/factor", "2")
    write("model/code/helper.py", "OFFSET = 0.5")
    write("model/code/inference.py", HANDLERS)
    subprocess.run(["tar", "czf", "model.tar.gz", "-C", "model", "."], check=True)
    return "model.tar.gz"


def test_a_script_answers_all_three_protocols_and_files(fitmill, script, serve):
    client, rows = serve(script), [[1, 2], [3, 4]]
    assert client.json("/invocations", rows) == [6.5, 14.5]
    assert client.json("/v1/models/model:predict", {"instances": rows}) == {
        "predictions": [6.5, 14.5],
        "model_version": "1",
    }
    tensor = {"name": "x", "datatype": "INT32", "shape": [2, 2], "data": [1, 2, 3, 4]}
    [output] = client.json("/v2/models/model/infer", {"inputs": [tensor]})["outputs"]
    assert (output["shape"], output["data"]) == ([2], [6.5, 14.5])
    client.send("/invocations", rows, Accept="text/evil")
    assert "Set-Cookie" not in client.reply.headers
    assert "TypeError" in client.error([1], 500)
    assert "JSONDecodeError" in client.error("[", Content_Type="application/json")

    write("rows.csv", "id,a,b\n" + "".join(f"r{n},{n},1\n" for n in range(1000)))
    for kind in "text/csv", "application/json":
        columns = fitmill.table(script, "rows.csv", "--keep=id", "--content-type", kind)
        assert columns["prediction"].astype(float).tolist() == [2 * n + 2.5 for n in range(1000)]


def test_a_worker_that_dies_or_hangs_is_replaced(script, serve):
    client = serve(script, "--workers=1", "--set=serve.call_seconds=3")
    json_type = {"Content_Type": "application/json"}
    first = client.json("/invocations", '"pid"', **json_type)
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: not Path(f"/proc/{first}").exists())
    assert client.json("/invocations", '"pid"', **json_type) != first
    assert "exited with status 3" in client.error('"die"', 500, **json_type)
    assert "did not answer within 3 s" in client.error('"hang"', 504, **json_type)
    assert client.json("/invocations", [[1]]) == [2.5]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "the script defines no model_fn"),
        ("def model_fn(folder): raise OSError('no weights')", "OSError: no weights"),
        ("model_fn = input_fn = transform_fn = lambda: 0", "define only one of them"),
        ("import os; os._exit(7)", "exited with status 7"),
    ],
)
def test_a_script_that_cannot_load_is_refused_with_the_reason(fitmill, source, message):
    flags = ["--entry", write("a.py", source), "--port=0"]
    assert message in fitmill("serve", ".", *flags, status=1 if "_exit" in source else 2).stderr


def test_default_handlers_never_unpickle(serve):
    client = serve(
        ".", "--entry", write("a.py", "def model_fn(folder): return lambda rows: rows * 2")
    )
    assert client.json("/invocations", {"instances": [[1, 2]]}) == [[2, 4]]
    assert (
        client.send("/invocations", "1,2\n3,4", Content_Type="text/csv", Accept="text/csv")
        == b"2,4\n6,8\n"
    )
    tensor = {"name": "x", "datatype": "FP32", "shape": [1], "data": [1]}
    [output] = client.json("/v2/models/model/infer", {"inputs": [tensor]})["outputs"]
    assert (output["datatype"], output["data"]) == ("FP64", [2])
    assert "allow_pickle" in client.error(npy(np.array([{}], object)), **NPY)
    assert "not application/x-pickle" in client.error(
        b"x", 415, Content_Type="application/x-pickle"
    )
    assert "not image/png" in client.error([1], 406, Accept="image/png")


@pytest.mark.frameworks
def test_a_torchscript_file_needs_no_script(serve):
    Path("model").mkdir()
    source = "import torch; torch.jit.script(torch.nn.Dropout(0.9)).save('model/model.pt')"
    subprocess.run([sys.executable, "-W", "ignore", "-c", source], check=True)
    rows = np.ones((3, 4), "f4")
    reply = serve("model", "--workers=1").send(
        "/invocations", npy(rows), Accept="application/x-npy", **NPY
    )
    assert np.array_equal(np.load(io.BytesIO(reply)), rows)


SAVES_MODEL = """
import tensorflow as tf
for version in 2, 10:
    model = tf.Module()
    specs = [tf.TensorSpec([None, 2], tf.int64, name="x"),
             tf.TensorSpec([None], tf.string, name="word")]
    score = lambda x, word: {"sum": tf.reduce_sum(x, 1) * version, "size": tf.strings.length(word)}
    model.score = tf.function(score, input_signature=specs)
    tf.saved_model.save(model, f"model/{version}", model.score)
print(0)
"""


@pytest.mark.frameworks
@pytest.mark.usefixtures("jobs")
def test_the_newest_saved_model_is_served_with_no_script(serve):
    run_with("tensorflow", SAVES_MODEL)
    client = serve("model", "--python", ENVIRONMENTS / "tensorflow/bin/python", "--workers=1")
    rows = {"instances": [{"x": [1, 2], "word": "ab"}, {"x": [3, 4], "word": {"b64": "AAAA"}}]}
    expected = [{"sum": 30, "size": 2}, {"sum": 70, "size": 3}]
    assert (
        client.predict(rows)
        == client.json("/v1/models/model:predict", rows)["predictions"]
        == expected
    )
    columns = client.json("/v1/models/model:predict", {"inputs": {"x": [[1, 1]], "word": ["a"]}})
    assert columns["outputs"] == {"sum": [20], "size": [1]}
    assert "takes whole numbers" in client.error({"instances": [{"x": [1, 2.9], "word": ""}]})
    assert "has no 'word'" in client.error({"instances": [{"x": [1, 2]}]})
