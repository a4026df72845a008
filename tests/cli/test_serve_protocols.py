"""A Fitmill model behind each protocol and body format."""

import csv
import io
import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from job_support import write
from serving_support import npy, run_with

CSV, NPY = {"Content_Type": "text/csv"}, {"Content_Type": "application/x-npy"}
ROWS = [
    {"site": "news", "hour": 9, "user": 2**60 + 1, "paid": True},
    {"site": "shop", "hour": 2.5, "user": 7, "paid": False},
    {"site": 'né,"w"', "hour": None, "user": 7.0, "paid": True},
]
TEXT = f'site,hour,user,paid\nnews,9,{2**60 + 1},True\nshop,2.5,7,False\n"né,""w""",,7,True\n'


@pytest.fixture
def table(fitmill):
    """The model `m`, in whose training `hour` alone was ever missing. Gives ROWS' scores."""
    random = np.random.default_rng(1)
    lines = ["request,site,click,hour,user,paid"]
    for row in range(3000):
        site, user = random.choice(["news", "shop"]), random.choice([7, 2**60, 2**60 + 1])
        hour, paid = random.integers(24), random.random() < 0.5
        click = random.random() < 0.1 + 0.3 * (site == "news") + 0.2 * paid + 0.2 * (user % 2)
        lines.append(f"r{row},{site},{click:d},{hour if row % 10 else ''},{user},{paid}")
    write("train.csv", "\n".join(lines))
    fitmill("train", "train.csv", "--label=click", "--model-dir=m", "--set=features.category=user")
    return pytest.approx(fitmill.probabilities("m", write("rows.csv", TEXT)), abs=1e-6)


def test_every_body_scores_as_predict_does(table, serve):
    client = serve("m")
    columns = {name: [row[name] for row in ROWS] for name in ROWS[0]}
    cells = list(csv.reader(io.StringIO(TEXT)))[1:]
    headless = TEXT.partition("\n")[2]
    for body in ROWS, {"instances": ROWS}, columns, cells, {"signature_name": "", "examples": ROWS}:
        assert client.predict(body) == table
    assert client.json("/invocations", {"inputs": columns})["outputs"] == table
    assert [client.predict(row)[0] for row in ROWS] == table
    assert [client.predict(list(row.values()))[0] for row in ROWS] == table
    assert (
        client.predict([{"extra": {"a": [1]}} | {k.upper(): v for k, v in r.items()} for r in ROWS])
        == table
    )
    assert (
        client.predict("\n".join(map(json.dumps, ROWS)), Content_Type="application/jsonlines")
        == table
    )
    for text in TEXT, headless, "\ufeff" + TEXT.replace("\n", "\r\n") + "\r\n":
        assert client.predict(text, Content_Type="text/csv; charset=utf-8") == table
    assert client.predict("site;hour;user;paid\nshop;2,5;7;False", **CSV) == client.predict(ROWS[1])
    # As in the training file, with and without its label.
    assert client.predict("r,news,0,9,7,True", **CSV) == client.predict("r,news,9,7,True", **CSV)
    assert client.predict(json.dumps(ROWS).replace("null", "NaN")) == table
    assert client.predict(ROWS * 400)[-3:] == table
    assert client.predict([]) == []


def test_accept_is_honoured_and_replies_name_the_version(table, serve):
    client = serve("m")
    for accept, read in [
        ("text/csv", lambda body: np.loadtxt(io.BytesIO(body))),
        ("application/x-npy", lambda body: np.load(io.BytesIO(body))),
        ("application/jsonlines", lambda body: list(map(json.loads, body.splitlines()))),
    ]:
        assert read(client.send("/invocations", ROWS, Accept=f"*/*;q=0.1, x/y, {accept}")) == table
        assert client.reply.headers["Content-Type"] == accept
        assert client.reply.headers["Fitmill-Model-Version"] == "1"
    assert client.json("/invocations", ROWS)["model_version"] == "1"
    assert "not 'image/png'" in client.error(ROWS, 406, Accept="image/png")
    assert "not 'text/xml'" in client.error("<a/>", 415, Content_Type="text/xml")


def test_a_context_is_shared_by_all_candidates(table, serve):
    client = serve("m")
    context, candidates = (
        {"user": 7, "hour": 300.5},
        [{"site": "news", "paid": n % 2 == 0} for n in range(600)],
    )
    expected = client.predict([context | candidate for candidate in candidates])
    assert len(set(expected)) == 2
    assert client.predict({"candidates": candidates, "context": context}) == expected
    assert (
        client.predict(context | {"site": "news", "paid": [c["paid"] for c in candidates]})
        == expected
    )
    assert "row 0: field 'hour': it is given twice" in client.error(
        {"context": context, "candidates": ROWS}
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ([ROWS[0], {"site": "news", "paid": True}], "row 1: field 'user': it is absent"),
        ({"site": "news", "paid": True}, "field 'user': it is absent"),
        (
            [ROWS[0], ROWS[1] | {"hour": "late"}],
            "row 1: column 'hour': expected a number, got 'late'",
        ),
        ([ROWS[0] | {"site": ["a", "b"]}], "row 0: field 'site': expected one value"),
        (ROWS[0] | {"site": ["a", {}]}, "row 1: field 'site': expected a value"),
        (ROWS[0] | {"site": ["a"], "hour": [1, 2]}, "it has 1 rows, and another field has 2"),
        ([["news", 9]], "row 0: expected 4 values, for 'site', 'hour', 'user', 'paid', got 2"),
        ({"a": 1}, "none of the model's fields"),
        ({"instances": ROWS, "inputs": {}}, "both 'instances' and 'inputs'"),
        ('{"site": "a", "site": "b"}', "field 'site': it is given twice"),
        ('{"site": 1x}', "'1x' is not a JSON value"),
        ('[{"site": "a"', "the JSON is not valid"),
        (json.dumps(ROWS[0]) * 2, "goes on after its end"),
        ("[" * 100_000 + "]" * 100_000, "nested over 8 deep"),
        (" ", "the body is empty"),
    ],
    ids=range(15),
)
def test_a_bad_request_is_told_its_row_and_field(table, serve, body, message):
    client = serve("m")
    assert message in client.error(body, Content_Type="application/json")
    assert (
        client.predict([{name: row[name] for name in row if row[name] is not None} for row in ROWS])
        == table
    )


def test_tensorflow_servings_routes(table, serve):
    client = serve("m", "--name=ctr")
    [status] = client.json("/v1/models/ctr")["model_version_status"]
    assert (status["version"], status["state"]) == ("1", "AVAILABLE")
    metadata = client.json("/v1/models/ctr/versions/1/metadata")["metadata"]
    inputs = metadata["signature_def"]["signature_def"]["serving_default"]["inputs"]
    assert (inputs["hour"]["dtype"], inputs["site"]["dtype"]) == ("DT_DOUBLE", "DT_STRING")

    assert (
        client.json("/v1/models/ctr/versions/1:predict", {"instances": ROWS})["predictions"]
        == table
    )
    assert client.json("/v1/models/ctr:regress", {"examples": ROWS})["results"] == table
    classes = client.json("/v1/models/ctr:classify", {"examples": ROWS})["result"]
    assert [dict(pairs)["1"] for pairs in classes] == table
    assert [1 - dict(pairs)["0"] for pairs in classes] == table
    assert "the version here is 1" in client.error({}, 404, "/v1/models/ctr/versions/2:predict")
    assert "the model here is 'ctr'" in client.error({}, 404, "/v1/models/other:predict")
    assert "takes POST" in client.error(None, 405, "/v1/models/ctr:predict")


REAL_CLIENTS = """
import json, sys
import boto3, botocore.exceptions, numpy as np
import tritonclient.http as triton

url, rows = sys.argv[1], json.loads(sys.argv[2])
aws = boto3.client("sagemaker-runtime", endpoint_url=url, region_name="us-east-1")
ask = lambda body: aws.invoke_endpoint(
    EndpointName="model", ContentType="application/json", Body=body)
reply = ask(json.dumps(rows))
scores = [json.load(reply["Body"])["predictions"]]
assert reply["InvokedProductionVariant"] == "1"
try:
    ask("{}")
except aws.exceptions.ValidationError as error:
    refusal = str(error)

client = triton.InferenceServerClient(url.removeprefix("http://"))
assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("model", "1")
assert client.get_server_metadata()["name"] == "fitmill"
assert [one["name"] for one in client.get_model_metadata("model")["outputs"]] == ["probability"]
kinds = {"site": ("BYTES", object), "hour": ("FP32", "f4"),
         "user": ("INT64", "i8"), "paid": ("BOOL", bool)}
for binary in True, False:
    inputs = []
    for name, (kind, dtype) in kinds.items():
        values = np.array([[row[name]] for row in rows], dtype)
        inputs.append(triton.InferInput(name, [3, 1], kind).set_data_from_numpy(values, binary))
    outputs = None if binary else [triton.InferRequestedOutput("probability", False)]
    result = client.infer("model", inputs, outputs=outputs, request_id="é")
    assert result.get_response()["id"] == "é"
    scores.append(result.as_numpy("probability").tolist())
print(json.dumps([scores, refusal]))
"""


@pytest.mark.frameworks
@pytest.mark.usefixtures("jobs")
def test_boto3_tritonclient_and_curl_work_unmodified(table, serve):
    client = serve("m")
    scores, refusal = run_with("clients", REAL_CLIENTS, client.url, json.dumps(ROWS))
    assert scores == [table] * 3
    assert "none of the model's fields" in refusal

    curl = ["curl", "--silent", "--fail", "--noproxy", "*", f"{client.url}/invocations"]
    assert (
        json.loads(subprocess.check_output([*curl, "-d", json.dumps(ROWS)]))["predictions"] == table
    )
    # Over 1 MB, curl asks before it sends.
    write("many.csv", TEXT + TEXT.partition("\n")[2] * 20_000)
    flags = ["-H", "Content-Type: text/csv", "--data-binary", "@many.csv"]
    for more in [], ["-H", "Transfer-Encoding: chunked"]:
        assert (
            json.loads(subprocess.check_output([*curl, *flags, *more]))["predictions"][-3:] == table
        )


def test_arrays_of_any_fitting_shape_and_never_a_pickle(fitmill, serve):
    random = np.random.default_rng(1)
    images = random.random((400, 2, 3), np.float32)
    np.savez("train.npz", x=images, y=images[:, 0].argmax(1))
    np.save("some.npy", images[:5])
    fitmill("train", "train.npz", "--model=mlp", "--model-dir=m")
    columns = fitmill.table("m", "some.npy")
    expected = pytest.approx(
        np.array([columns[f"probability_{n}"] for n in range(3)], float).T, abs=1e-6
    )
    client, some = serve("m"), images[:5]

    for array in some, some.reshape(5, 6), some[:, None], np.asfortranarray(some.astype(">f8")):
        assert (
            np.load(
                io.BytesIO(
                    client.send("/invocations", npy(array), Accept="application/x-npy", **NPY)
                )
            )
            == expected
        )
        assert np.array(client.predict({"instances": array.tolist()})) == expected
    assert np.array([client.predict(image.ravel().tolist())[0] for image in some]) == expected
    text = "\n".join(",".join(map(str, image.ravel())) for image in some)
    assert np.array(client.predict(text, **CSV)) == expected
    tensor = {"name": "any", "datatype": "FP64", "shape": [5, 6], "data": some.ravel().tolist()}
    [output] = client.json("/v2/models/model/infer", {"inputs": [tensor]})["outputs"]
    assert np.reshape(output["data"], output["shape"]) == expected

    assert "expected the shape [-1, 2, 3], got [5, 3, 2]" in client.error(
        npy(some.transpose(0, 2, 1)), **NPY
    )
    assert "it has 30 values" in client.error(
        {"inputs": [tensor | {"shape": [6, 6]}]}, path="/v2/models/model/infer"
    )
    assert "of the type 'O'" in client.error(npy(np.array([{}], object)), **NPY)
    assert "no npy" in client.error(pickle.dumps(some), **NPY)


def test_a_float_in_json_is_the_value_that_its_datatype_says(fitmill, serve):
    write("train.csv", "rate,click\n" + "0.1,1\n0.7,0\n0.8,1\n" * 300)
    fitmill("train", "train.csv", "--label=click", "--model-dir=m")
    client = serve("m")
    tensor = {"name": "rate", "datatype": "FP32", "shape": [1], "data": [float(np.float32(0.7))]}
    [output] = client.json("/v2/models/model/infer", {"inputs": [tensor]})["outputs"]
    assert output["data"] == client.predict({"rate": 0.7})


def test_libsvm_rows(fitmill, serve):
    lines = [f"{row % 2} {row % 2 + 1}:1 {row % 7 + 3}:0.5" for row in range(500)]
    fitmill("train", write("train.svm", "\n".join(lines)), "--model-dir=m")
    expected = pytest.approx(fitmill.probabilities("m", "train.svm")[:2], abs=1e-6)
    client = serve("m")
    assert client.predict("1:1 3:0.5\r\n1 2:1 4:.5\n", Content_Type="text/libsvm") == expected
    assert client.predict({"instances": lines[:2]}) == expected
    assert ":2: expected an entry such as" in client.error("1:1\n2:x", Content_Type="text/libsvm")


def test_several_heads_give_an_object_for_each_row(fitmill, serve):
    stored = Path(__file__).parent / "stored"
    model, rows = stored / "format-2-heads.tar.gz", stored / "rows.csv"
    columns = fitmill.table(model, rows)
    # The second head's most probable class is not sent.
    del columns[list(columns)[1]]
    expected = pytest.approx(np.array(list(columns.values()), float).T, abs=1e-6)
    answers = serve(model).predict(rows.read_text(), **CSV)
    assert np.array([np.hstack(list(row.values())) for row in answers]) == expected


def test_metrics_put_live_rates_beside_those_of_training(table, serve):
    client = serve("m")
    client.predict([*ROWS, ROWS[0] | {"hour": "NA"}])
    client.error({})
    metrics = client.metrics()
    assert metrics['fitmill_requests_total{protocol="sagemaker",status="200"}'] == 1
    assert metrics['fitmill_requests_total{protocol="sagemaker",status="400"}'] == 1
    assert metrics['fitmill_request_seconds_bucket{le="+Inf"}'] == 2
    assert metrics["fitmill_rows_total"] == 4
    assert metrics['fitmill_feature_missing_rate{feature="hour"}'] == 0.5
    assert metrics['fitmill_feature_training_missing_rate{feature="hour"}'] == pytest.approx(
        0.1, abs=0.01
    )
    assert metrics['fitmill_feature_unseen_rate{feature="site"}'] == 0.25
    assert 'fitmill_feature_unseen_rate{feature="hour"}' not in metrics
    assert metrics['fitmill_feature_training_unseen_rate{feature="site"}'] == 0


def test_the_unseen_rate_of_training_is_that_of_the_validation_rows(fitmill, clicks):
    write("valid.csv", "site,hour,click\nnews,1,1\nnew,2,0\nshop,3,0\ngames,3,1\n")
    report = fitmill.json(
        "train", "clicks.csv", "--label=click", "--valid=valid.csv", "--model-dir=m"
    )
    assert report["validation"]["unseen"]["site"] == 0.25
