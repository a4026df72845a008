"""The back end `sagemaker`, against moto. botocore checks each request and its signature."""

import json
import shutil
import sys
import tarfile
import time
from pathlib import Path

import pytest
from aws_support import Aws, moto_server
from cloud_support import (
    LOSE_REPLY,
    LOSE_REQUEST,
    THROTTLE,
    fake_tool,
    hide_own_tools,
    running_oracle,
)
from job_support import REPORT, files_in, reports_in, write
from store_support import KEY, SECRET, Bucket

from fitmill import ScriptEstimator

ROLE = "arn:aws:iam::123456789012:role/team/Trainer"
MACHINES = ["--backend=sagemaker", f"--role={ROLE}", "--instance-type=ml.m5.xlarge"]
JOB = [*MACHINES, "--output=s3://bucket/out", "--framework-version=2.6", "--name=j"]
REGISTRY = "763104351884.dkr.ecr.eu-west-1.amazonaws.com"
RUNNING = {"TrainingJobStatus": "InProgress", "SecondaryStatus": "Training"}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with running_oracle() as oracle, moto_server(tmp_path_factory.mktemp("moto")) as moto:
        yield oracle, moto


@pytest.fixture
def aws(servers, jobs, monkeypatch):
    hide_own_tools(monkeypatch)
    for name in "AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_DEFAULT_REGION":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    write("train.py", "import torch\ndef model_fn(folder): ...\n")
    with Aws(*servers) as aws:
        monkeypatch.setenv("AWS_ENDPOINT_URL", aws.url)
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", aws.moto)
        aws.post("/moto-api/reset", {}, "")
        aws.bucket = Bucket(aws.moto, "bucket")
        yield aws


def archive_at(aws, uri):
    Path("fetched.tar.gz").write_bytes(aws.bucket.get(uri.removeprefix("s3://bucket/")))
    return files_in("fetched.tar.gz")


def hyperparameters_in(request):
    return {name: json.loads(text) for name, text in request["HyperParameters"].items()}


def dry_request(jobs, *flags):
    return jobs.fitmill.json("job", "submit", "--dry-run", *flags)["request"]


def put_model(aws, key, name="weights"):
    with tarfile.open("model.tar.gz", "w:gz") as archive:
        archive.add(write(name, key))
    return aws.bucket.put(key, "model.tar.gz")


def test_a_job_is_created_as_it_was_given_and_another_home_rebuilds_its_spec(aws, jobs):
    aws.add_role("Trainer")
    write("src/train.py", "import torch")
    write("src/requirements.txt", "six")
    flags = [
        *["train.py", "--source-dir=src", *JOB, "--role=Trainer", "--instances=2", "--spot"],
        *["--distribution=mpi", "--processes-per-host=4", "--mpi-options=-x A=1", "--env=B=2"],
        *["--input=train=s3://bucket/train/", "--shard=train", "--hp=rate=0.1", "--hp=id=a b"],
        *["--subnet=subnet-1", "--subnet=subnet-2", "--security-group=sg-1", "--tag=team=ads=eu"],
        *["--volume-size=80", "--volume-kms-key=disk", "--output-kms-key=results"],
        *["--time-limit=600", r"--metric=loss=loss=(\S+)"],
    ]
    shown = dry_request(jobs, *flags)
    assert aws.calls == []
    job = jobs.run(*flags)
    assert job["model_data"] == "s3://bucket/out/j/output/model.tar.gz"
    assert job["metrics"] == {"train:progress": 100}

    (request,) = aws.inputs("CreateTrainingJob")
    assert shown | {"RoleArn": ROLE, "HyperParameters": request["HyperParameters"]} == request
    given = hyperparameters_in(request)
    code = archive_at(aws, given.pop("sagemaker_submit_directory"))
    assert code == {"train.py": b"import torch", "requirements.txt": b"six"}
    assert given == {
        "rate": 0.1,
        "id": "a b",
        "sagemaker_program": "train.py",
        "sagemaker_job_name": "j",
        "sagemaker_region": "eu-west-1",
        "sagemaker_container_log_level": 20,
        "sagemaker_mpi_enabled": True,
        "sagemaker_mpi_num_of_processes_per_host": 4,
        "sagemaker_mpi_custom_mpi_options": "-x A=1",
    }
    image = f"{REGISTRY}/pytorch-training:2.6-cpu-py312"
    assert request["AlgorithmSpecification"] == {
        "TrainingImage": image,
        "TrainingInputMode": "File",
        "MetricDefinitions": [{"Name": "loss", "Regex": r"loss=(\S+)"}],
    }
    assert request["Environment"] == {"B": "2", "SM_CHECKPOINT_DIR": "/opt/ml/checkpoints"}
    assert request["EnableManagedSpotTraining"]
    assert request["StoppingCondition"] == {
        "MaxRuntimeInSeconds": 600,
        "MaxWaitTimeInSeconds": 1200,
    }
    assert request["CheckpointConfig"] == {"S3Uri": "s3://bucket/out/j/checkpoints"}
    assert request["OutputDataConfig"] == {"S3OutputPath": "s3://bucket/out", "KmsKeyId": "results"}

    shutil.rmtree(jobs.home)
    # moto does not keep these two.
    kept = {key: request[key] for key in ("AlgorithmSpecification", "Environment")}
    kept["Environment"]["HF_TOKEN"] = "given-elsewhere"
    aws.changes["DescribeTrainingJob"] = [kept]
    adopted = jobs.fitmill.json("job", "attach", "j", "--backend=sagemaker")
    assert {key: value for key, value in adopted["spec"].items() if job["spec"][key] != value} == {
        "role": ROLE,
        "image": image,
        "python_version": "py312",
        "checkpoint_dir": "s3://bucket/out/j/checkpoints",
        "source_dir": hyperparameters_in(request)["sagemaker_submit_directory"],
        "python": "",
        "requirements": "",
        "secrets": ["HF_TOKEN"],
    }
    assert jobs.show("j")["model_data"] == job["model_data"]
    assert "no job named 'k' here or on sagemaker" in jobs.fitmill.error(
        "job", "attach", "k", "--backend=sagemaker"
    )


def test_each_framework_gets_its_image_and_its_names_for_a_distribution(aws, jobs):
    def plan(framework, version, *flags):
        flags = f"--framework={framework}", f"--framework-version={version}", *flags
        request = dry_request(jobs, "train.py", *JOB, "--instances=2", *flags)
        return request["AlgorithmSpecification"]["TrainingImage"], hyperparameters_in(request)

    image, given = plan("chainer", "5.0.0", "--processes-per-host=2", "--region=us-west-2")
    assert image == "520713654638.dkr.ecr.us-west-2.amazonaws.com/sagemaker-chainer:5.0.0-cpu-py3"
    assert (given["sagemaker_use_mpi"], given["sagemaker_process_slots_per_host"]) == (True, 2)
    assert plan("chainer", "5.0.0", "--distribution=none")[1]["sagemaker_use_mpi"] is False

    flags = "--distribution=parameter-server", "--instance-type=ml.g5.xlarge", "--region=cn-north-1"
    image, given = plan("tensorflow", "2.13", *flags)
    assert image.endswith("cn-north-1.amazonaws.com.cn/tensorflow-training:2.13-gpu-py310")
    assert given["sagemaker_parameter_server_enabled"]
    assert given["model_dir"] == "s3://bucket/out/j/model"

    image, given = plan("pytorch", "1.8.1", "--distribution=torch", "--python-version=3.6")
    assert image == f"{REGISTRY}/pytorch-training:1.8.1-cpu-py36"
    assert given["sagemaker_torch_distributed_enabled"]
    assert plan("pytorch", "9.9", "--image=mine:1")[0] == "mine:1"


def test_a_module_with_arguments_starts_under_the_toolkits_contract(aws, jobs):
    write("src/pack/task.py", REPORT)
    write("src/requirements.txt", "not-to-be-installed")
    flags = "--source-dir=src", "--framework=pytorch", "--requirements=none", "--hp=rate=2"
    jobs.start("pack.task", *JOB, *flags, "--", "--job-dir=s3://bucket/a b")
    given = hyperparameters_in(aws.inputs("CreateTrainingJob")[0])
    for name, contents in archive_at(aws, given["sagemaker_submit_directory"]).items():
        write(f"code/{name}", contents.decode())
    assert not Path("code/requirements.txt").exists()

    spec = {"entry": given["sagemaker_program"], "source_dir": "code", "python": sys.executable}
    spec["hyperparameters"] = {name: given[name] for name in ("rate", "sagemaker_fitmill_launch")}
    log = jobs.run(write("job.json", json.dumps(spec)))["log"]
    assert reports_in(log)[""]["argv"] == ["--rate", "2", "--job-dir=s3://bucket/a b"]


def test_the_log_has_each_line_of_each_page_once_and_a_job_can_be_stopped(aws, jobs):
    aws.changes["DescribeTrainingJob"] = [RUNNING]
    jobs.start("train.py", *JOB, "--instances=2")
    assert jobs.show("j")["state"] == "running"
    assert jobs("logs", "j").stderr == ""
    now = int(time.time() * 1000)
    aws.log("j/algo-1-17", (now, "one"), (now + 2, "same"), (now + 2, "same"))
    aws.log("j/algo-2-17", (now + 1, "two\nlines"))
    aws.log("j2/algo-1-17", (now, "another job's"))
    jobs("stop", "j")
    assert jobs.show("j")["reason"] == "it was told to stop"
    first = "[algo-1] one\n[algo-2] two\n[algo-2] lines\n[algo-1] same\n[algo-1] same\n"
    assert jobs.log("j") == first
    aws.log("j/algo-1-17", (now + 2, "late"))
    assert jobs.log("j") == first + "[algo-1] late\n"
    assert jobs("logs", "j", "--host=algo-2").stdout == "[algo-2] two\n[algo-2] lines\n"


def test_a_failure_is_reported_even_after_the_job_was_out_of_sight(aws, jobs):
    aws.changes["DescribeTrainingJob"] = [{"TrainingJobStatus": "Failed", "FailureReason": "Oops"}]
    aws.faults["DescribeTrainingJob"] = [None, *[THROTTLE] * 3]
    message = jobs("submit", "train.py", *JOB, status=1).stderr
    assert "out of sight: DescribeTrainingJob failed with status 400: Throttling" in message
    assert "job j failed: Oops" in message


def test_a_create_that_is_throttled_and_loses_its_reply_makes_one_job(aws, jobs):
    aws.faults["CreateTrainingJob"] = [THROTTLE, THROTTLE, LOSE_REQUEST, LOSE_REPLY]
    assert jobs.run("train.py", *JOB)["state"] == "completed"
    times = [call.time for call in aws.made("CreateTrainingJob")]
    assert len(times) == 5
    assert times[2] - times[1] > 0.14

    # As if the submitter had been killed before it could keep the reply.
    aws.changes["DescribeTrainingJob"] = [RUNNING]
    jobs.start("train.py", *JOB, "--name=k")
    for name in "receipt.json", "cloud.json":
        (jobs.home / "jobs/k" / name).unlink()
    assert jobs.show("k")["state"] == "running"

    shutil.rmtree(jobs.home)
    assert "attach j --backend sagemaker" in jobs("submit", "train.py", *JOB, status=2).stderr
    assert len(aws.made("CreateTrainingJob")) == 6


def test_credentials_come_from_a_profile_or_the_cli_or_are_said_to_be_missing(
    aws, jobs, monkeypatch
):
    def attach():
        return jobs.fitmill.error("job", "attach", "j", "--backend=sagemaker")

    for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION":
        monkeypatch.delenv(name)
    assert "needs a region" in attach()
    monkeypatch.setenv("AWS_PROFILE", "work")
    write(".aws/config", "[default]\nregion = us-east-1\n[profile work]\nregion = eu-north-1\n")
    assert "there are no AWS credentials" in jobs("submit", "train.py", *JOB, status=2).stderr
    assert (aws.calls, jobs.fitmill.json("job", "list")) == ([], [])

    write(".aws/credentials", f"[work]\naws_access_key_id={KEY}\naws_secret_access_key = {SECRET}")
    assert "no job named" in attach()
    assert "/eu-north-1/sagemaker/" in aws.calls[-1].headers["authorization"]
    given = {"AccessKeyId": KEY, "SecretAccessKey": SECRET, "SessionToken": "for-an-hour"}
    fake_tool("aws", f"echo A warning >&2; echo '{json.dumps(given)}'")
    assert "no job named" in attach()
    assert aws.calls[-1].headers["x-amz-security-token"] == "for-an-hour"
    fake_tool("aws", "echo The SSO session has expired >&2; exit 255")
    assert "no AWS credentials: aws exited with status 255: The SSO session" in attach()


def test_what_sagemaker_cannot_honour_is_refused_before_it_is_asked(aws, jobs):
    for flag, message in {
        "--output=out": "--output must be in a bucket",
        "--input=train.py": "the input 'training' must be in a bucket",
        "--instance-type=local": "such as ml.m5.xlarge, and not 'local'",
        "--instance-type=ml.trn1.2xlarge": "name one with --image",
        "--framework-version=2.99": "knows no training image of 'pytorch' 2.99",
        "--subnet=subnet-1": "both subnets and security groups",
        "--max-wait=90000": "max_wait is for --spot",
        "--retries=1": "cannot honour the retries",
        "--scale-tier=basic": "cannot honour the scale tier",
        "--tag=team": "expected KEY=VALUE",
        "--region=example.com/": "cannot be a region",
        "--env=HF_TOKEN=abcdefgh": "no secret such as 'HF_TOKEN'",
        "--hp=password=abcdefgh": "no secret",
        "--hp=a=" + "x" * 2500: "up to 2500 characters for 'a'",
    }.items():
        assert message in jobs.refusal("train.py", *JOB, flag)
    assert "needs a --role" in jobs.refusal("train.py", JOB[0], *JOB[2:])
    assert "runs a script or a module" in jobs.refusal("/bin/true", *JOB)
    assert aws.calls == []


def test_an_adopted_job_is_deployed_invoked_updated_rolled_back_and_deleted(aws, jobs, fitmill):
    jobs.run("train.py", *JOB, "--subnet=subnet-1", "--security-group=sg-1")
    put_model(aws, "out/j/output/model.tar.gz")
    shutil.rmtree(jobs.home)
    jobs("attach", "j", "--backend=sagemaker")
    aws.changes["DescribeEndpoint"] = [{"EndpointStatus": "Creating"}, {}]
    flags = "--name=e", "--backend=sagemaker", "--instances=2", "--instance-type=ml.c5.large"
    status = fitmill.json("endpoint", "deploy", "j", *flags)
    assert (status["state"], status["url"]) == ("serving", f"{aws.url}/endpoints/e/invocations")
    (model,) = aws.inputs("CreateModel")
    assert model["ExecutionRoleArn"] == ROLE
    assert model["VpcConfig"] == {"Subnets": ["subnet-1"], "SecurityGroupIds": ["sg-1"]}
    container = model["PrimaryContainer"]
    assert container["Image"] == f"{REGISTRY}/pytorch-inference:2.6-cpu-py312"
    assert container["Environment"]["SAGEMAKER_PROGRAM"] == "train.py"
    assert archive_at(aws, container["ModelDataUrl"]).keys() == {"weights", "code/train.py"}
    (variant,) = aws.inputs("CreateEndpointConfig")[0]["ProductionVariants"]
    assert (variant["InstanceType"], variant["InitialInstanceCount"]) == ("ml.c5.large", 2)

    # That is what moto's models answer.
    assert fitmill("endpoint", "invoke", "e", write("a.csv", "1,2")).stdout == "body"
    assert aws.inputs("InvokeEndpoint") == [
        {
            "EndpointName": "e",
            "Body": "1,2",
            "ContentType": "text/csv",
            "Accept": "application/json",
        }
    ]

    second = put_model(aws, "second.tar.gz")
    assert fitmill.json("endpoint", "update", "e", second)["current"]["origin"] == second
    packed = archive_at(aws, aws.inputs("CreateModel")[1]["PrimaryContainer"]["ModelDataUrl"])
    assert packed == {"weights": b"second.tar.gz", "code/train.py": Path("train.py").read_bytes()}
    aws.update_failure = "Ping failed"
    message = fitmill.error("endpoint", "update", "e", second, status=1)
    assert "version 3: Ping failed\nVersion 2 goes on serving" in message
    aws.update_failure = None
    assert fitmill.json("endpoint", "rollback", "e")["current"]["version"] == 1
    assert aws.inputs("UpdateEndpoint")[-1]["EndpointConfigName"] == model["ModelName"]

    whole = put_model(aws, "whole.tar.gz", "code/inference.py")
    fitmill("endpoint", "update", "e", whole)
    assert aws.inputs("CreateModel")[-1]["PrimaryContainer"]["ModelDataUrl"] == whole
    assert aws.hosted() == [1, 2, 2]

    fitmill("endpoint", "delete", "e")
    assert (aws.hosted(), fitmill.json("endpoint", "list")) == ([0, 0, 0], [])


def test_a_deploy_that_fails_leaves_nothing_and_spares_anothers_endpoint(
    aws, fitmill, monkeypatch, tmp_path
):
    deploy = "endpoint", "deploy", "s3://bucket/m.tar.gz", "--name=e", *MACHINES, "--image=mine"
    aws.changes["DescribeEndpoint"] = [{"EndpointStatus": "Failed", "FailureReason": "No such key"}]
    assert "No such key" in fitmill.error(*deploy, status=1)
    assert (aws.hosted(), fitmill.json("endpoint", "list")) == ([0, 0, 0], [])

    aws.changes["DescribeEndpoint"] = [{}]
    fitmill(*deploy)
    monkeypatch.setenv("FITMILL_HOME", str(tmp_path / "other"))
    assert "serves no model from here" in fitmill.error(*deploy)
    assert (aws.hosted(), fitmill.json("endpoint", "list")) == ([1, 1, 1], [])
    local = [word for word in deploy if word != "--backend=sagemaker"]
    assert "choose the back end sagemaker" in fitmill.error(*local)
    assert "serves a .tar.gz in S3" in fitmill.error(*deploy[:2], "train.py", *deploy[3:])


def test_a_step_is_found_from_another_home_and_trains_once(aws, jobs, fitmill):
    write("models/main.py", "")
    step = "step", "run", "models.main", "--package-path=models", "--job-dir=s3://bucket/step"
    flags = *MACHINES, "--image=mine", f"--input={aws.bucket.put('rows', 'train.py')}"
    aws.changes["DescribeTrainingJob"] = [RUNNING]
    started = fitmill.json(*step, *flags, "--no-wait")
    assert started["state"] == "running"
    shutil.rmtree(jobs.home)
    aws.changes["DescribeTrainingJob"] = [RUNNING, RUNNING, {}]
    ended = fitmill.json(*step, *flags)
    assert (ended["state"], ended["job"]) == ("completed", started["job"])
    assert len(aws.made("CreateTrainingJob")) == 1


def test_a_script_estimator_fits_and_deploys_with_overrides(aws, jobs):
    ScriptEstimator(
        "train.py",
        backend="sagemaker",
        role=ROLE,
        instance_type="ml.m5.xlarge",
        framework_version="2.6",
        output_path="s3://bucket/out",
        subnets=["subnet-1"],
        security_group_ids=["sg-1"],
    ).fit("s3://bucket/train", wait=False, job_name="j")
    put_model(aws, "out/j/output/model.tar.gz")
    shutil.rmtree(jobs.home)

    vpc = {"Subnets": ["subnet-2"], "SecurityGroupIds": ["sg-2"]}
    predictor = ScriptEstimator.attach("j", backend="sagemaker").deploy(
        2, "ml.c5.large", role=f"{ROLE}2", model_server_workers=3, vpc_config_override=vpc
    )
    (model,) = aws.inputs("CreateModel")
    assert (model["ExecutionRoleArn"], model["VpcConfig"]) == (f"{ROLE}2", vpc)
    assert model["PrimaryContainer"]["Environment"]["SAGEMAKER_MODEL_SERVER_WORKERS"] == "3"
    predictor.predict([1, 2])
    assert aws.inputs("InvokeEndpoint")[0]["Body"] == "[1, 2]"
    predictor.delete_endpoint()
    assert aws.hosted() == [0, 0, 0]
