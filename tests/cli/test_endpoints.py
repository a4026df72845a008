"""Endpoints: deploying, swapping, losing and deleting them."""

import io
import json
import os
import shutil
import signal
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from job_support import wait_for, write
from serving_support import Client, npy

ROW = {"site": "news", "hour": 9}


@pytest.fixture
def endpoint(fitmill, jobs):
    yield partial(fitmill, "endpoint")
    for left in fitmill.json("endpoint", "list"):
        fitmill("endpoint", "delete", left["name"])


def deploy(endpoint, *arguments):
    return Client(endpoint("deploy", *arguments, "--name=e").stdout.strip())


@pytest.fixture
def scores(fitmill, model):
    """Trains `other` too, and gives ROW's score by each model."""
    fitmill("train", "clicks.csv", "--label=click", "--model=lr", "--model-dir=other")
    write("row.csv", "site,hour\nnews,9\n")
    return {
        name: pytest.approx(fitmill.probabilities(name, "row.csv"), abs=1e-6)
        for name in ("m", "other")
    }


def test_an_endpoint_keeps_its_own_current_and_previous_versions(fitmill, jobs, endpoint, scores):
    fitmill("export", "other", "-o", "other.tar.gz")
    client = deploy(endpoint, "m")
    assert "exists already" in endpoint("deploy", "m", "--name=e", status=2).stderr
    assert "no previous version" in endpoint("rollback", "e", status=2).stderr
    endpoint("update", "e", "m")
    endpoint("update", "e", "other.tar.gz")
    shutil.rmtree("m")
    assert client.predict(ROW) == scores["other"]
    wait_for(lambda: {path.name for path in jobs.home.glob("endpoints/e/versions/*")} == {"2", "3"})

    shown = fitmill.json("endpoint", "rollback", "e")
    assert (shown["current"]["version"], shown["previous"]["version"]) == (2, 3)
    reply = json.loads(endpoint("invoke", "e", "row.csv").stdout)
    assert reply == {"predictions": scores["m"], "model_version": "2"}
    assert "row 0: field 'hour'" in endpoint("invoke", "e", input='[{"site": 1}]', status=2).stderr
    [server] = [pid for pid, name in jobs.processes().items() if name == "fitmill-engine"]
    assert "/versions/2/model/weights-" in Path(f"/proc/{server}/maps").read_text()

    endpoint("delete", "e")
    assert jobs.processes() == {}
    assert list((jobs.home / "endpoints").iterdir()) == []
    assert "no endpoint named 'e'" in endpoint("show", "e", status=2).stderr


def test_swaps_under_load_drop_no_request(endpoint, scores):
    url, done = deploy(endpoint, "m").url, threading.Event()

    def load(rows):
        client, versions = Client(url), set()
        while not done.is_set():
            reply = client.json("/invocations", [ROW] * rows)
            assert (
                reply["predictions"][-1:]
                == scores["m" if int(reply["model_version"]) % 2 else "other"]
            )
            versions.add(reply["model_version"])
        return versions

    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(load, rows) for rows in (1, 1, 300)]
        try:
            for name in ["other", "m"] * 10:
                endpoint("update", "e", name)
        finally:
            done.set()
        assert all(len(one.result()) > 10 for one in loads)


def test_a_version_that_fails_its_probe_rows_is_refused_and_the_old_goes_on(
    fitmill, endpoint, scores
):
    client = deploy(endpoint, "m")
    manifest = json.loads(Path("other/best/manifest.json").read_text())
    manifest["probes"]["scores"][0] += 0.1
    write("other/best/manifest.json", json.dumps(manifest))

    refusal = endpoint("update", "e", "other", status=2).stderr
    assert "other: cannot load the model" in refusal
    assert "Version 1 goes on serving" in refusal
    assert client.predict(ROW) == scores["m"]
    assert fitmill.json("endpoint", "show", "e")["previous"] is None


def test_a_killed_server_shows_as_down_and_starts_again_at_its_address(
    fitmill, jobs, endpoint, scores
):
    url = deploy(endpoint, "m").url
    for pid in jobs.processes():
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: fitmill.json("endpoint", "list")[0]["state"] == "down")
    assert "is down" in endpoint("invoke", "e", "row.csv", status=1).stderr
    endpoint("update", "e")
    assert Client(url).predict(ROW) == scores["m"]


def test_what_is_unfinished_failed_or_unsound_is_refused_and_leaves_nothing(
    fitmill, jobs, endpoint, model
):
    def refusal(*arguments):
        message = endpoint("deploy", *arguments, "--name=e", status=2).stderr
        assert list((jobs.home / "endpoints").iterdir()) == []
        return message

    jobs.run("false", "--name=failed", status=1)
    jobs.run("true", "--name=empty")
    assert "the job 'failed' failed" in refusal("failed", "--allow-unfinished")
    assert "saved no model" in refusal("empty")
    jobs.start(
        write("a.sh", 'cp "$SM_CHANNEL_TRAINING"/* "$SM_MODEL_DIR"; echo ready; sleep 1000'),
        "--name=j",
        "--input=m/best",
        until="ready",
    )
    assert "is still running" in refusal("j")
    jobs("stop", "j")
    assert "--allow-unfinished" in refusal("j")
    assert "no such job, file or folder" in refusal("absent")
    assert "needs a token" in refusal(model, "--host=0.0.0.0")
    assert "unknown setting" in refusal(model, "--set=serve.thread=1")
    manifest = json.loads(Path("m/best/manifest.json").read_text())
    write("m/best/manifest.json", json.dumps(manifest | {"finished": False}))
    assert "this model is unfinished" in refusal(model)
    assert deploy(endpoint, "j", "--allow-unfinished").predict(ROW)


@pytest.mark.parametrize(
    "entries",
    [
        [("../../../../../../escaped", None)],
        [("TMP/escaped", None)],
        [("link", "TMP"), ("link/escaped", None)],
        [("link", "TMP"), ("link/escaped", "x")],
        [("a", "."), ("b", "a/..")],
    ],
)
def test_no_archive_writes_or_leads_outside_its_folder(endpoint, tmp_path, entries):
    with tarfile.open("model.tar.gz", "w:gz") as archive:
        for name, target in entries:
            item = tarfile.TarInfo(name.replace("TMP", str(tmp_path)))
            if target:
                item.type, item.linkname = tarfile.SYMTYPE, target.replace("TMP", str(tmp_path))
            archive.addfile(item)
    assert "model.tar.gz: " in endpoint("deploy", "model.tar.gz", "--name=e", status=2).stderr
    assert list(tmp_path.rglob("escaped")) == []


def test_the_token_is_kept_for_invoke_and_never_shown(jobs, endpoint, model, monkeypatch):
    monkeypatch.setenv("FITMILL_TOKEN", "0123456789abcdef")
    client = deploy(endpoint, model)
    monkeypatch.delenv("FITMILL_TOKEN")
    client.error(ROW, 401)
    assert "predictions" in endpoint("invoke", "e", "--data", json.dumps(ROW)).stdout
    assert "0123456789abcdef" not in endpoint("show", "e", "--json").stdout
    assert (jobs.home / "endpoints/e").stat().st_mode & 0o077 == 0


def test_a_new_model_keeps_the_script_and_one_that_cannot_load_is_refused(endpoint):
    write(
        "src/a.py",
        """
        def model_fn(folder):
            factor = int(open(folder + "/f").read())
            return lambda x: x * factor
        """,
    )
    for name, factor in ("one", "1"), ("two", "2"), ("bad", "x"):
        write(f"{name}/f", factor)
    client = deploy(endpoint, "one", "--entry=a.py", "--source-dir=src", "--workers=1")
    shutil.rmtree("src")
    endpoint("update", "e", "two")
    refusal = endpoint("update", "e", "bad", status=2).stderr
    assert 'a.py", line 2, in model_fn' in refusal
    assert client.json("/invocations", [3]) == [6]


def test_an_update_or_deploy_that_is_interrupted_is_cancelled(fitmill, endpoint, scores, tmp_path):
    source = f"""
        import os, time
        def model_fn(folder):
            open("{tmp_path}/loading", "w").close()
            while os.path.exists("{tmp_path}/loading"): time.sleep(0.01)
    """

    def interrupt(*arguments):
        flags = ["m", "--entry", write("slow.py", source), "--workers=1"]
        with subprocess.Popen([fitmill.program, "endpoint", *arguments, *flags]) as command:
            wait_for(Path("loading").exists)
            command.send_signal(signal.SIGINT)
        Path("loading").unlink()

    interrupt("deploy", "--name=e")
    client = deploy(endpoint, "m")
    endpoint("update", "e", "other")
    interrupt("update", "e")
    assert fitmill.json("endpoint", "rollback", "e")["previous"]["version"] == 2
    assert client.predict(ROW) == scores["m"]


def test_the_cpp_example_deploys_predicts_and_deletes(fitmill, endpoint, scores):
    fitmill("train", "clicks.csv", "--label=click", "--name=j", "--no-wait")
    command = [fitmill.program.with_name("example-deploy-job"), "j", json.dumps(ROW)]
    reply = subprocess.check_output(command, text=True).removeprefix("version 1: ")
    assert json.loads(reply)["predictions"] == scores["m"]
    assert fitmill.json("endpoint", "list") == []


@pytest.mark.frameworks
@pytest.mark.parametrize("trainer", ["engine", "pytorch"])
def test_fit_attach_deploy_predict_delete(fitmill, jobs, endpoint, fashion_mnist, trainer):
    examples = fitmill.root / "examples/jobs"
    if trainer == "engine":
        files = sorted(fashion_mnist.glob("train-*"))
        fitmill("train", *files, "--model=mlp", "--set=train.epochs=1", "--name=j", "--no-wait")
    else:
        jobs.start(examples / "pytorch_ddp.yaml", "--hp=epochs=1", "--name=j")
    jobs("attach", "j")
    client = deploy(endpoint, "j")
    jobs("delete", "j", "--purge")

    images = np.random.default_rng(1).random((100, 784), np.float32)
    answers = []
    for shape in (100, 784), (100, 1, 28, 28), (100, 28, 28):
        types = {"Content_Type": "application/x-npy", "Accept": "application/x-npy"}
        answers.append(
            np.load(io.BytesIO(client.send("/invocations", npy(images.reshape(shape)), **types)))
        )
        assert client.reply.headers["Content-Type"] == "application/x-npy"
        assert answers[-1].shape == (100, 10)
        assert np.array_equal(answers[-1], answers[0])
    endpoint("delete", "e")
    assert jobs.processes() == {}


def test_an_endpoint_of_format_1_starts_again(jobs, endpoint):
    stored, folder = Path(__file__).parent / "stored", jobs.home / "endpoints/e"
    for name, contents in json.loads((stored / "endpoint-1.json").read_text()).items():
        write(folder / name, json.dumps(contents))
    shutil.unpack_archive(
        stored / "format-1-deepfm.tar.gz", folder / "versions/4/model", filter="data"
    )
    endpoint("update", "e")
    reply = json.loads(endpoint("invoke", "e", stored / "rows.csv").stdout)
    expected = np.loadtxt(stored / "format-1-deepfm.csv", skiprows=1)
    assert reply == {"predictions": pytest.approx(expected, abs=1e-5), "model_version": "4"}
