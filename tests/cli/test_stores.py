"""s3:// against MinIO, and gs:// against a stand-in."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from format_support import IN_ORDER, awkward_table, save
from job_support import files_in, wait_for, write
from store_support import KEY, SECRET, google_stand_in


def scores(fitmill, model, data):
    return fitmill("predict", model, data).stdout


@pytest.mark.parametrize("form", ["csv.gz", "parquet", "jsonl"])
def test_every_command_works_in_a_bucket(fitmill, bucket, form):
    local = save(awkward_table(), f"data.{form}")
    fitmill("train", local, *IN_ORDER, "--model-dir=m")
    expected = scores(fitmill, "m", local)

    data, model = bucket.put(f"a b/{local}", local), f"{bucket.uri}/model"
    fitmill("train", f"{bucket.uri}/a b", *IN_ORDER, "--model-dir", model)
    fitmill("export", model, "-o", f"{bucket.uri}/model.tar.gz")
    fitmill("predict", f"{bucket.uri}/model.tar.gz", data, "-o", f"{bucket.uri}/out.csv")
    assert bucket.get("out.csv").decode() == expected
    assert (
        fitmill.json("evaluate", model, data)["auc"] == fitmill.json("evaluate", "m", local)["auc"]
    )
    assert data in fitmill.error("predict", model, data, "-o", data)


def test_a_large_parquet_object_is_read_in_parts(fitmill, bucket):
    local = save(awkward_table(90_000), "data.parquet")
    assert Path(local).stat().st_size > 1 << 20
    fitmill("train", local, *IN_ORDER, "--model=lr", "--model-dir=m")
    assert scores(fitmill, "m", bucket.put(local, local)) == scores(fitmill, "m", local)


def test_a_folder_is_not_a_prefix(fitmill, bucket, clicks):
    for key in "hour=1/a", "hour=1/b", "hour=10/a", "hour=1.csv", "hour=1/_temporary/a":
        bucket.put(key, "clicks.csv")

    def files(uri):
        found = fitmill.json("inspect", f"{bucket.uri}/{uri}")["files"]
        return [file["path"].removeprefix(bucket.uri) for file in found]

    assert files("hour=1") == files("hour=1/") == ["/hour=1/a", "/hour=1/b"]
    assert files("hour=*/a") == ["/hour=1/a", "/hour=10/a"]
    assert "hour=2" in fitmill.error("inspect", f"{bucket.uri}/hour=2")


def test_credentials_come_from_a_profile_and_wrong_ones_are_named(
    fitmill, bucket, clicks, monkeypatch
):
    data = bucket.put("clicks.csv", "clicks.csv")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "AWS_ACCESS_KEY_ID" in fitmill.error("inspect", data)

    write("credentials", f"[work]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "credentials")
    monkeypatch.setenv("AWS_PROFILE", "work")
    for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
        monkeypatch.delenv(name)
    assert fitmill.json("inspect", data)["rows"] == 2001


def long_run(model_dir):
    settings = ["epochs=12", "checkpoint_steps=10", "batch_size=128"]
    flags = [f"--set=train.{setting}" for setting in settings]
    return [
        "train",
        "clicks.csv",
        "--label=click",
        f"--model-dir={model_dir}",
        *flags,
        "--set=valid.patience=99",
    ]


def seals_in(bucket):
    return [key for key in bucket.keys("m/checkpoints") if key.endswith("/checkpoint.json")]


def test_kills_change_no_bit_and_leave_no_half_of_a_checkpoint(fitmill, bucket, clicks):
    fitmill(*long_run("unbroken"))
    command = long_run(f"{bucket.uri}/m")
    for _ in range(5):
        before = set(bucket.keys("m/checkpoints"))
        with subprocess.Popen([fitmill.program, *command], stderr=subprocess.PIPE) as run:
            wait_for(lambda old=before: len(set(bucket.keys("m/checkpoints")) - old) > 5)
            run.kill()
            assert b"damaged" not in run.stderr.read()
        for seal in seals_in(bucket):
            scores(fitmill, f"{bucket.uri}/{Path(seal).parent}", "clicks.csv")
    assert fitmill.json(*command)["first_step"] > 0
    assert scores(fitmill, f"{bucket.uri}/m", "clicks.csv") == scores(
        fitmill, "unbroken", "clicks.csv"
    )


def test_a_checkpoint_with_no_seal_is_passed_over(fitmill, bucket, clicks):
    command = long_run(f"{bucket.uri}/m")
    fitmill(*command, "--set=train.max_steps=30")
    bucket.system.delete_file("m/checkpoints/step-30/checkpoint.json")
    assert fitmill.json(*command, "--set=train.max_steps=40")["first_step"] == 20


def test_a_second_run_takes_a_model_dir_over_from_the_first(fitmill, bucket, clicks):
    command = [*long_run(f"{bucket.uri}/m"), "--set=train.epochs=90"]
    with subprocess.Popen([fitmill.program, *command], stderr=subprocess.PIPE) as first:
        wait_for(lambda: seals_in(bucket))
        first.send_signal(signal.SIGSTOP)
        try:
            fitmill(*command, "--set=train.max_steps=60")
        finally:
            first.send_signal(signal.SIGCONT)
        assert b"another run has taken over" in first.stderr.read()


SCRIPT = """
import json, os, pathlib, time
host, data = os.environ["SM_CURRENT_HOST"], pathlib.Path(os.environ["SM_CHANNEL_TRAINING"])
checkpoint = pathlib.Path(os.environ["SM_CHECKPOINT_DIR"], "runs")
runs = int(checkpoint.read_text()) + 1 if checkpoint.exists() else 1
if host == "algo-1":
    checkpoint.write_text(str(runs))
files = sorted(str(file.relative_to(data)) for file in data.rglob("*") if file.is_file())
pathlib.Path(os.environ["SM_MODEL_DIR"], host).write_text(json.dumps(files))
time.sleep(float(os.environ.get("PAUSE", 0)))
"""


@pytest.fixture
def job_flags(bucket):
    write("job.py", SCRIPT)
    for key in "in/a", "in/sub/b", "in2/c":
        bucket.put(key, "job.py")
    uri = bucket.uri
    return ["job.py", f"--input={uri}/in", f"--output={uri}/out", f"--checkpoint-dir={uri}/saved"]


def test_a_job_has_its_channels_checkpoints_and_output_in_a_bucket(jobs, bucket, job_flags):
    job = jobs.run(*job_flags, "--name=one", "--instances=2", "--shard=training")
    assert job["model_data"] == f"{bucket.uri}/out/one/output/model.tar.gz"
    Path("model.tar.gz").write_bytes(bucket.get("out/one/output/model.tar.gz"))
    shares = {host: json.loads(files) for host, files in files_in("model.tar.gz").items()}
    assert shares == {"algo-1": ["a"], "algo-2": ["sub/b"]}
    jobs.run(*job_flags, "--name=two")
    assert bucket.get("saved/runs") == b"2"

    jobs("delete", "one")
    assert "exists already" in jobs.run(*job_flags, "--name=one", status=1)["reason"]
    assert bucket.get("saved/runs") == b"2"


def test_checkpoints_go_up_while_a_job_runs_and_its_model_when_it_is_stopped(
    jobs, bucket, job_flags
):
    name = jobs.start(*job_flags, "--env=PAUSE=600")
    wait_for(lambda: bucket.keys("saved"))
    jobs("stop", name)
    assert jobs.ended(name)["state"] == "stopped"
    assert f"out/{name}/output/model.tar.gz" in bucket.keys("out")


def test_an_engine_job_in_a_bucket_can_be_deployed(fitmill, jobs, bucket, clicks):
    data = bucket.put("clicks.csv", "clicks.csv")
    flags = [f"--model-dir={bucket.uri}/m", f"--output={bucket.uri}/out", "--name=engine"]
    fitmill("train", data, "--label=click", *flags)
    expected = scores(fitmill, f"{bucket.uri}/m", data)
    assert scores(fitmill, jobs.show("engine")["model_data"], data) == expected
    fitmill("endpoint", "deploy", "engine", "--name=clicks")
    try:
        reply = json.loads(fitmill("endpoint", "invoke", "clicks", "clicks.csv").stdout)
        assert reply["predictions"] == pytest.approx(list(map(float, expected.split()[1:])))
    finally:
        fitmill("endpoint", "delete", "clicks")


def test_data_and_a_model_dir_on_googles_store(fitmill, clicks, model, monkeypatch, tmp_path):
    with google_stand_in(tmp_path) as url:
        monkeypatch.setenv("CLOUD_STORAGE_EMULATOR_ENDPOINT", url)
        monkeypatch.setenv("GCE_METADATA_ROOT", "127.0.0.1:9")
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS", raising=False)
        keep = [f"--keep={name}" for name in clicks[0].split(",")]
        for key in "hour=1/a.csv", "hour=10/a.csv":
            fitmill("predict", model, "clicks.csv", *keep, "-o", f"gs://bucket/{key}")
        flags = ["--label=click", "--set=features.ignore=probability", "--model-dir=gs://bucket/m"]
        fitmill("train", "gs://bucket/hour=1", *flags)
        assert scores(fitmill, "gs://bucket/m", "gs://bucket/hour=1") == scores(
            fitmill, model, "clicks.csv"
        )
