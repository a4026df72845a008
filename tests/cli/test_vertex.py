"""The back end `vertex`, against a stand-in. Google's protos parse each request."""

import json
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path
from urllib.parse import quote

import pytest
from cloud_support import (
    LOSE_REPLY,
    LOSE_REQUEST,
    THROTTLE,
    fake_tool,
    hide_own_tools,
    running_oracle,
)
from google_support import JOB as CUSTOM_JOB
from google_support import TOKEN, Google
from job_support import REPORT, reports_in, wait_for, write
from store_support import google_stand_in

from fitmill.luigi import TrainingTask

PLACE = ["--backend=vertex", "--project=ads", "--region=europe-west4"]
JOB = [*PLACE, "--output=gs://bucket/out", "--framework-version=2.17", "--name=j"]
IMAGES = "europe-docker.pkg.dev/vertex-ai/training/"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with running_oracle() as oracle, google_stand_in(tmp_path_factory.mktemp("gcs")) as store:
        yield oracle, store


@pytest.fixture
def google(servers, jobs, monkeypatch):
    hide_own_tools(monkeypatch)
    for name in "CLOUDSDK_CORE_PROJECT", "CLOUDSDK_AI_REGION":
        monkeypatch.delenv(name, raising=False)
    write("train.py", "")
    with Google(servers[0]) as google:
        google.store = servers[1]
        monkeypatch.setenv("CLOUD_STORAGE_EMULATOR_ENDPOINT", google.store)
        monkeypatch.setenv("CLOUDSDK_AUTH_ACCESS_TOKEN", TOKEN)
        for service in "AIPLATFORM", "LOGGING":
            monkeypatch.setenv(f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{service}", google.url + "/")
        yield google


def dry_spec(google, jobs, *flags):
    request = jobs.fitmill.json("job", "submit", "--dry-run", "train.py", *flags)["request"]
    return google.oracle("google_message", CUSTOM_JOB, request)["jobSpec"]


def machines_in(job_spec):
    return [
        (int(pool["replicaCount"]), *pool["machineSpec"].values()) if pool else ()
        for pool in job_spec["workerPoolSpecs"]
    ]


def run_container(google, container):
    """Runs what Vertex AI would, with a folder in place of /gcs. Returns the output."""
    env = {variable["name"]: variable["value"] for variable in container["env"]}
    for path in container["command"][1], json.loads(env["FITMILL_LAUNCH"])["archive"]:
        key = quote(path.removeprefix("/gcs/bucket/"), safe="")
        copy = Path(path[1:])
        copy.parent.mkdir(parents=True, exist_ok=True)
        url = f"{google.store}/download/storage/v1/b/bucket/o/{key}?alt=media"
        with urllib.request.urlopen(url) as reply:
            copy.write_bytes(reply.read())
    env = {name: value.replace("/gcs/", f"{Path.cwd()}/gcs/") for name, value in env.items()}
    command = [sys.executable, f"{Path.cwd()}{container['command'][1]}", *container.get("args", [])]
    return subprocess.check_output(command, env={**env, "TMPDIR": str(Path.cwd())}, text=True)


def test_a_module_runs_as_it_was_given_and_another_home_rebuilds_its_spec(google, jobs):
    write("src/pack/task.py", "from . import sibling" + REPORT)
    write("src/pack/sibling.py", "")
    job = jobs.run(
        *["pack.task", "--source-dir=src", *JOB, "--instance-type=n1-highmem-8", "--instances=3"],
        *["--gpus=2", "--input=train=gs://bucket/train", "--hp=rate=0.1", "--env=B=2", "--spot"],
        *["--role=a@ads.iam.gserviceaccount.com", "--tag=team=ads", "--time-limit=600"],
        *["--volume-size=200", "--volume-kms-key=disk", "--checkpoint-dir=gs://bucket/kept"],
        *["--", "--job-dir=gs://bucket/a b"],
    )
    assert job["model_data"] == "gs://bucket/out/j/model"
    (created,) = google.jobs.values()
    assert created["labels"] == {"team": "ads", "fitmill-id": job["id"]}
    assert created["jobSpec"]["scheduling"] == {"timeout": "600s", "strategy": "SPOT"}
    machine = "n1-highmem-8", "NVIDIA_TESLA_T4", 2
    assert machines_in(created["jobSpec"]) == [(1, *machine), (2, *machine)]
    container = created["jobSpec"]["workerPoolSpecs"][1]["containerSpec"]
    assert container["imageUri"] == IMAGES + "tf-gpu.2-17.py310:latest"
    report = reports_in(run_container(google, container))[""]
    assert report["argv"] == ["--rate", "0.1", "--job-dir=gs://bucket/a b"]
    assert report["env"]["SM_CHANNEL_TRAIN"].endswith("/gcs/bucket/train")
    assert Path("gcs/bucket/out/j/model").samefile(report["env"]["SM_MODEL_DIR"])
    assert Path("gcs/bucket/kept").samefile(report["env"]["SM_CHECKPOINT_DIR"])

    shutil.rmtree(jobs.home)
    adopted = jobs.fitmill.json("job", "attach", "j", *PLACE)["spec"]
    assert {key: value for key, value in adopted.items() if job["spec"][key] != value} == {
        "module": True,
        "image": container["imageUri"],
        "source_dir": f"gs://bucket/out/j/source/{job['id']}/code.tar.gz",
        "framework_version": "",
        "python": "",
    }


@pytest.mark.parametrize(("name", "text"), [("a.py", "print('ran')"), ("a.sh", "echo ran")])
def test_a_script_runs_in_its_container(google, jobs, name, text):
    jobs.start(write(name, text), *JOB)
    (created,) = google.jobs.values()
    (pool,) = created["jobSpec"]["workerPoolSpecs"]
    assert run_container(google, pool["containerSpec"]) == "ran\n"


def test_each_scale_tier_has_its_pools_and_its_image(google, jobs):
    for tier, (image, machines) in {
        "basic": ("tf-cpu.2-17.py310", [(1, "n1-standard-4")]),
        "BASIC_GPU": ("tf-gpu.2-17.py310", [(1, "n1-standard-8", "NVIDIA_TESLA_T4", 1)]),
        "basic-tpu": ("tf-tpu.2-17.cp310", [(1, "cloud-tpu", "TPU_V2", 8)]),
        "standard-1": (
            "tf-cpu",
            [(1, "n1-standard-8"), (4, "n1-standard-8"), (3, "n1-standard-4")],
        ),
        "premium-1": (
            "tf-cpu",
            [(1, "n1-highcpu-16"), (19, "n1-highcpu-16"), (11, "n1-highmem-8")],
        ),
    }.items():
        job_spec = dry_spec(google, jobs, *JOB, f"--scale-tier={tier}")
        assert machines_in(job_spec) == machines
        for pool in job_spec["workerPoolSpecs"]:
            assert pool["containerSpec"]["imageUri"].startswith(IMAGES + image)
    assert google.calls == []


def test_a_config_file_is_a_custom_job_spec_or_ai_platforms_training_input(google, jobs):
    write(
        "new.yaml",
        """
        network: projects/1/global/networks/ours
        scheduling: {restart_job_on_worker_restart: true}
        worker_pool_specs:
          - machine_spec: {machine_type: g2-standard-8, accelerator_type: NVIDIA_L4}
            replica_count: 1
        """,
    )
    flags = "--vertex-config=new.yaml", "--scale-tier=custom", "--time-limit=60"
    job_spec = dry_spec(
        google, jobs, *JOB, *flags, "--framework=pytorch", "--framework-version=2.4"
    )
    assert job_spec["network"] == "projects/1/global/networks/ours"
    assert job_spec["scheduling"] == {"timeout": "60s", "restartJobOnWorkerRestart": True}
    (pool,) = job_spec["workerPoolSpecs"]
    assert pool["containerSpec"]["imageUri"] == IMAGES + "pytorch-gpu.2-4.py310:latest"

    write(
        "old.yaml",
        """
        trainingInput:
          scaleTier: CUSTOM
          masterType: n1-highmem-8
          parameterServerType: n1-standard-4
          parameterServerCount: 2
          region: asia-east1
          runtimeVersion: "2.11"
          pythonVersion: "3.7"
        """,
    )
    flags = "--output=gs://bucket", "--vertex-config=old.yaml", "--distribution=parameter-server"
    job_spec = dry_spec(google, jobs, *PLACE[:2], *flags)
    assert machines_in(job_spec) == [(1, "n1-highmem-8"), (), (2, "n1-standard-4")]
    image = job_spec["workerPoolSpecs"][2]["containerSpec"]["imageUri"]
    assert image == "asia-docker.pkg.dev/vertex-ai/training/tf-cpu.2-11:latest"


def test_the_log_has_each_line_of_each_page_once_and_a_job_can_be_stopped(google, jobs):
    google.first_state = "JOB_STATE_RUNNING"
    jobs.start("train.py", *JOB, "--instances=2")
    google.log("service", "Provisioning")
    google.log("workerpool0-0", "one\n", 100)
    google.log("workerpool0-0", "another job's", job="7")
    first = "[service] Provisioning\n[algo-1 workerpool0-0] one\n"
    assert (jobs.show("j")["state"], jobs.log("j")) == ("running", first)
    google.log("workerpool1-0", "older, and late", 90)
    jobs("stop", "j")
    assert jobs.show("j")["state"] == "stopped"
    late = "[algo-2 workerpool1-0] older, and late\n"
    assert jobs.log("j") == first + late
    assert jobs("logs", "j", "--host=algo-2").stdout == late


def test_the_newest_job_of_a_name_is_adopted_whoever_made_it(google, jobs):
    google.first_state = "JOB_STATE_FAILED"
    for module in "old.task", "new.task":
        program = {"executorImageUri": "i", "pythonModule": module, "args": ["--a=1"]}
        pools = [{"pythonPackageSpec": program, "replicaCount": 1}]
        error = {"message": f"{module} ran out of memory"}
        google.add({"displayName": "j", "jobSpec": {"workerPoolSpecs": pools}, "error": error})
    assert "job j failed: new.task ran out" in jobs("attach", "j", *PLACE, status=1).stderr
    spec = jobs.show("j")["spec"]
    assert (spec["entry"], spec["module"], spec["arguments"]) == ("new.task", True, ["--a=1"])


def test_a_create_is_repeated_when_throttled_and_never_when_it_may_have_worked(google, jobs):
    google.faults["CreateCustomJob"] = [THROTTLE, THROTTLE, LOSE_REPLY]
    assert jobs.run("train.py", *JOB)["state"] == "completed"
    first, second, third = (call.time for call in google.made("CreateCustomJob"))
    assert second - first > 0.07
    assert third - second > 0.14

    shutil.rmtree(jobs.home)
    assert "attach j --backend vertex" in jobs("submit", "train.py", *JOB, status=2).stderr
    google.faults["CreateCustomJob"] = [LOSE_REQUEST]
    message = jobs("submit", "train.py", *JOB, "--name=k", status=1).stderr
    assert "may or may not have been created" in message
    assert (len(google.made("CreateCustomJob")), len(google.jobs)) == (4, 1)


def test_gcloud_gives_the_token_and_the_place_or_they_are_said_to_be_missing(
    google, jobs, monkeypatch
):
    def attach(*flags):
        return jobs.fitmill.error("job", "attach", "j", "--backend=vertex", *flags)

    monkeypatch.setenv("CLOUDSDK_AUTH_ACCESS_TOKEN", "expired-token")
    message = attach(*PLACE[1:])
    assert "status 401: Invalid credentials" in message
    assert "expired-token" not in message
    monkeypatch.delenv("CLOUDSDK_AUTH_ACCESS_TOKEN")
    assert "needs a project" in attach()
    assert "no Google Cloud credentials" in jobs("submit", "train.py", *JOB, status=2).stderr
    fake_tool(
        "gcloud",
        f"""echo Your active configuration is: [work] >&2
        case "$*" in
          "config get core/project"*) echo ads;;
          "config get ai/region"*) echo europe-west4;;
          "auth print-access-token"*) echo {TOKEN};;
        esac""",
    )
    assert "no job named 'j' here or on vertex" in attach()


def test_what_vertex_cannot_honour_is_refused_before_it_is_asked(google, jobs):
    write("old.yaml", "trainingInput: {hyperparameters: {goal: MAXIMIZE}}")
    write("odd.yaml", "workerPoolSpecs: [3]")
    for flags, message in {
        "--output=s3://bucket": "starts with gs://",
        "--distribution=mpi": "starts no MPI",
        "--distribution=parameter-server": "the third worker pool",
        "--scale-tier=huge": "no scale tier 'huge'",
        "--scale-tier=custom": "needs machines",
        "--scale-tier=basic --instance-type=n1-standard-8": "more than one way",
        "--scale-tier=standard-1 --instances=2": "have 5 instances, and not 2",
        "--instance-type=ml.m5.large": "not a machine type of Google's",
        "--instance-type=e2-standard-4 --gpus=1": "only n1 machines",
        "--input=gs://bucket/a --shard=training": "does not shard",
        "--framework=chainer": "needs an image",
        "--tag=Team=Ads": "cannot be a label",
        "--subnet=a": "cannot honour the subnets",
        "--vertex-config=old.yaml": "old.yaml: 'hyperparameters' is not read",
        "--vertex-config=odd.yaml": "odd.yaml: this is not a CustomJobSpec",
    }.items():
        assert message in jobs.refusal("train.py", *JOB, *flags.split())
    assert google.calls == []


def test_a_luigi_task_submits_once_though_its_workers_home_is_lost(google, jobs):
    write("models/main.py", REPORT)
    task = TrainingTask(
        *["main", "models", "models", "gs://bucket/step/"],
        cloud=True,
        blocking=False,
        gcp_project="ads",
        region="europe-west4",
        runtime_version="2.17",
        python_version="3.10",
        scale_tier="basic-gpu",
    )
    google.first_state = "JOB_STATE_RUNNING"
    task.run()
    shutil.rmtree(jobs.home)
    task.run()
    assert not task.complete()

    (created,) = google.jobs.values()
    container = created["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]
    assert container["imageUri"] == IMAGES + "tf-gpu.2-17.py310:latest"
    report = reports_in(run_container(google, container))[""]
    assert report["argv"] == ["--job-dir=gs://bucket/step/"]
    created["state"] = "JOB_STATE_SUCCEEDED"
    wait_for(task.complete)
