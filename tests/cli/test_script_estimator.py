"""The Python API for scripts, as those who come from SageMaker's SDK use it."""

import contextlib
import gzip
import json
import os
import signal
import struct
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from job_support import REPORT, files_in, reports_in, wait_for, write
from serving_support import ENVIRONMENTS

import fitmill as package
from fitmill import EndpointPredictor, Error, InputError, Model, ScriptEstimator, upload_data

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/jobs"
CHAINER = {
    "entry_point": "chainer_mpi.py",
    "source_dir": EXAMPLES,
    "role": "SageMakerRole",
    "framework_version": "5.0.0",
    "py_version": "py3",
    "python": ENVIRONMENTS / "chainer/bin/python",
}
SAVES = """
import os
def model_fn(folder):
    return 3
def predict_fn(data, model):
    return [model * sum(row.values() if isinstance(row, dict) else row) for row in data]
if __name__ == "__main__":
    open(os.environ["SM_MODEL_DIR"] + "/weights", "w").close()
"""
WAITS = "import os, sys, time\nwhile not os.path.exists(sys.argv[-1]): time.sleep(0.01)"

pytestmark = pytest.mark.usefixtures("jobs")


@pytest.fixture
def images(fashion_mnist):
    """A folder with the start of each of Fashion-MNIST's files."""
    Path("images").mkdir()
    for source in fashion_mnist.glob("*-ubyte.gz"):
        header, size = (16, 784) if "images" in source.name else (8, 1)
        with gzip.open(source) as file:
            start = bytearray(file.read(header + 2048 * size))
        struct.pack_into(">I", start, 4, 2048)
        Path("images", source.name).write_bytes(gzip.compress(start, 1))
    return Path("images").resolve()


@contextlib.contextmanager
def deleting(predictor):
    try:
        yield predictor
    finally:
        predictor.delete_endpoint()


def assert_classifies(predictor, images):
    pixels = gzip.decompress((images / "t10k-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((images / "t10k-labels-idx1-ubyte.gz").read_bytes())
    batch = np.frombuffer(pixels, np.uint8, 100 * 784, offset=16).astype("float32") / 255
    for shape in (100, 784), (100, 1, 28, 28), (100, 28, 28):
        scores = predictor.predict(batch.reshape(shape))
        assert scores.shape == (100, 10)
        assert np.mean(scores.argmax(1) == list(labels[8:108])) > 0.4


@pytest.mark.frameworks
def test_distributed_cpu_training(images, bucket, capsys):
    chainer = ScriptEstimator(
        **CHAINER,
        instance_count=2,
        instance_type="local",
        hyperparameters={"epochs": 1},
        output_path=bucket.uri,
    )
    chainer.fit({"training": f"file://{images}"}, job_name="two-hosts")
    assert "[algo-2 rank 1] epoch=1;" in capsys.readouterr().out
    assert chainer.model_data == f"{bucket.uri}/two-hosts/output/model.tar.gz"
    assert bucket.get("two-hosts/output/model.tar.gz")


@pytest.mark.frameworks
def test_training_with_additional_hyperparameters(images, capsys):
    chainer = ScriptEstimator(
        **CHAINER,
        instance_count=1,
        instance_type="local",
        hyperparameters={"epochs": 1},
        use_mpi=True,
        num_processes=2,
        process_slots_per_host=2,
        additional_mpi_options="-x NCCL_DEBUG=INFO",
    )
    chainer.fit(f"file://{images}")
    assert "[algo-1 rank 1] epoch=1;" in capsys.readouterr().out
    assert chainer.latest_training_job.describe()["spec"]["mpi_options"] == "-x NCCL_DEBUG=INFO"
    assert list(files_in(chainer.model_data)) == ["model.npz"]


@pytest.mark.frameworks
def test_attach_deploy(images, bucket):
    chainer = ScriptEstimator(**CHAINER, use_mpi=True, hyperparameters={"epochs": 2})
    uri = upload_data(images, bucket.uri.removeprefix("s3://"), key_prefix="chainer/images")
    assert uri == f"{bucket.uri}/chainer/images"
    chainer.fit({"training": uri}, wait=False, job_name="unattended")

    estimator = ScriptEstimator.attach(chainer.latest_training_job.name)
    predictor = estimator.deploy(1, "local", endpoint_name="attached", model_server_workers=1)
    with deleting(predictor):
        assert_classifies(predictor, images)


@pytest.mark.frameworks
def test_deploy_model(images):
    chainer = ScriptEstimator(**CHAINER, use_mpi=True, hyperparameters={"epochs": 2})
    chainer.fit(images, logs=False)
    model = Model(chainer.model_data, **CHAINER, model_server_workers=1)
    with deleting(model.deploy(1, "local")) as predictor:
        assert_classifies(predictor, images)


def test_arguments_reach_the_script_and_survive_attaching(capsys):
    values = {"name": "a b", "on": False, "rate": np.float32(0.5), "layers": [2, 1]}
    estimator = ScriptEstimator(
        Path(write("a.py", REPORT + "print('loss=0.25;')")),
        hyperparameters=values,
        environment={"NOTE": "é"},
        metric_definitions=[{"Name": "loss", "Regex": "loss=(.*?);"}],
        distribution={"torch_distributed": {"enabled": True}, "mpi": {"enabled": False}},
        instance_count=2,
        base_job_name="my_base",
        tags=[{"Key": "team", "Value": "ads"}],
    )
    uri = upload_data(write("rows.csv", "1"))
    assert Path(uri).read_text() == "1"
    estimator.fit({"train": {"uri": uri, "content_type": "text/csv"}})
    seen = reports_in(capsys.readouterr().out)["algo-2 rank 1"]["env"]
    assert (json.loads(seen["SM_HPS"]), seen["NOTE"], seen["WORLD_SIZE"]) == (values, "é", "2")
    first = estimator.latest_training_job.describe()
    assert first["name"].startswith("my-base-")
    assert (first["metrics"], first["spec"]["tags"]) == ({"loss": 0.25}, ["team=ads"])
    with pytest.raises(Error, match="saved no model"):
        estimator.create_model()

    attached = ScriptEstimator.attach(first["name"])
    assert (attached.hyperparameters, attached.instance_count) == (values, 2)
    attached.fit(logs="None", job_name="again")
    assert attached.latest_training_job.describe()["spec"] == first["spec"] | {"name": "again"}
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"instance_type": "ml.m5.large"}, InputError, "choose the back end sagemaker"),
        ({"train_instance_count": 2}, TypeError, "train_instance_count"),
        ({"spec": {"instanses": 2}}, InputError, "unknown key 'instanses'"),
        ({"distribution": {"smdistributed": {}}}, InputError, "not supported"),
        ({"distribution": {"mpi": {"enable": True}}}, InputError, "needs enabled"),
        ({"distribution": {"pytorchddp": {"enabled": 1}}, "use_mpi": 1}, InputError, "conflicts"),
        ({"environment": {"A": 1}}, InputError, "env: this value has the wrong type"),
        ({"instance_count": 0}, InputError, "expected 1 to 64"),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_runs(jobs, arguments, error, message):
    with pytest.raises(error, match=message):
        ScriptEstimator(write("a.py", ""), **arguments).fit()
    assert not jobs.home.exists()


def test_a_model_keeps_its_jobs_role_and_vpc_unless_they_are_overridden():
    vpc = {"Subnets": ["a"], "SecurityGroupIds": ["b"]}
    estimator = ScriptEstimator(write("a.py", SAVES), role="r", subnets=["a"])
    estimator.security_group_ids = ["b"]
    estimator.fit()
    model = estimator.create_model()
    assert (model.role, model.vpc_config) == ("r", vpc)
    other = vpc | {"Subnets": ["c"]}
    model = estimator.create_model(role="s", model_server_workers=1, vpc_config_override=other)
    assert (model.role, model.vpc_config) == ("s", other)
    for call, message in ((1, "ml.c5.large"), "is a cloud's"), ((2, "local"), "one instance"):
        with pytest.raises(InputError, match=message):
            model.deploy(*call)

    with deleting(model.deploy()) as predictor:
        assert predictor.predict([[1, 2]]) == [9]
        assert predictor.predict(np.ones((2, 2))).tolist() == [6, 6]
        assert predictor.predict("1,1\n2,2", content_type="text/csv") == [6, 12]
    with pytest.raises(InputError, match=predictor.endpoint_name):
        EndpointPredictor(predictor.endpoint_name)


def test_an_engines_model_takes_frames_and_the_sdks_serializers(fitmill, model):
    class Csv:
        CONTENT_TYPE, ACCEPT = "text/csv", ("text/csv",)
        serialize = staticmethod(lambda frame: frame.to_csv(index=False))
        deserialize = staticmethod(lambda stream, _: float(stream.read().split()[-1]))

    frame = pd.DataFrame({"site": ["news"], "hour": [9]})
    [score] = fitmill.probabilities(model, write("row.csv", Csv.serialize(frame)))
    with deleting(Model(model).deploy()) as predictor:
        assert predictor.predict(frame)["predictions"] == pytest.approx([score], abs=1e-6)
        predictor.serializer = predictor.deserializer = Csv
        assert predictor.predict(frame) == pytest.approx(score, abs=1e-6)


def test_ctrl_c_leaves_the_job_running_and_a_stop_is_an_error(tmp_path):
    estimator = ScriptEstimator(write("a.py", WAITS), hyperparameters={"until": tmp_path / "end"})
    estimator.fit(wait=False)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        estimator.wait()
    signal.signal(signal.SIGINT, previous)
    assert estimator.latest_training_job.describe()["state"] in {"starting", "running"}
    estimator.latest_training_job.stop()
    with pytest.raises(Error, match="stopped"):
        estimator.wait()


def test_tensorboard_runs_while_fit_waits(tmp_path):
    source = f"""
        import fitmill
        fitmill.ScriptEstimator(
            {write("a.py", WAITS)!r},
            hyperparameters={{"until": {str(tmp_path / "end")!r}}},
            python={str(ENVIRONMENTS / "tensorboard/bin/python")!r},
        ).fit(run_tensorboard_locally=True)
        assert not {{"numpy", "torch", "luigi"}} & set(__import__("sys").modules)
    """
    command = [sys.executable, write("fit.py", source)]
    env = {**os.environ, "PYTHONPATH": str(Path(package.__file__).parents[1])}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with Path("log").open("w") as log, subprocess.Popen(command, env=env, stdout=log) as process:
        try:
            wait_for(lambda: "TensorBoard is at" in Path("log").read_text())
            with opener.open(Path("log").read_text().split()[-1] + "data/runs") as reply:
                assert reply.status == 200
        finally:
            write("end", "")
    assert process.returncode == 0
