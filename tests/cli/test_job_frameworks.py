"""Jobs on real PyTorch, Chainer, Open MPI and TensorFlow, and beside SageMaker's own toolkit."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from job_support import AS_ORDINARY_USER, REPORT, WITHOUT_NAMESPACES, files_in, reports_in, write

from harness.offline import go_offline

pytestmark = pytest.mark.frameworks

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples/jobs"


def python_of(environment):
    return ROOT / "build/environments" / environment / "bin/python"


def accuracies_in(log):
    return dict(re.findall(r"\[(.*?)\] epoch=\d+; accuracy=(.*?);", log))


@pytest.mark.usefixtures("namespaces")
def test_pytorch_ddp_trains_one_model_on_two_instances(jobs, fashion_mnist):
    job = jobs.run(EXAMPLES / "pytorch_ddp.yaml", "--hp=epochs=1")
    accuracies = accuracies_in(job["log"])
    assert accuracies["algo-1 rank 0"] == accuracies["algo-2 rank 1"]
    assert job["metrics"]["accuracy"] > 0.8
    assert list(files_in(job["model_data"])) == ["model.pt"]


@pytest.mark.usefixtures("namespaces")
def test_the_torch_rank_that_failed_is_blamed_and_not_its_peer(jobs):
    source = """
        import torch, torch.distributed as dist
        dist.init_process_group("gloo")
        dist.barrier()
        assert dist.get_rank() == 0, "bad batch"
        dist.all_reduce(torch.ones(1))
    """
    job = jobs.run(write("a.py", source), "--distribution=torch", "--instances=2", status=1)
    assert job["failed_process"] == "algo-2 rank 1"
    assert "AssertionError: bad batch" in job["reason"]


@pytest.mark.usefixtures("namespaces")
def test_torch_ranks_get_the_variables_that_torchrun_sets(jobs):
    write("a.py", REPORT)
    flags = ["--nproc-per-node=2", "--master-addr=127.0.0.1", "--master-port=0", "--tee=1"]
    command = [sys.executable, "-m", "torch.distributed.run", *flags, "--log-dir=logs", "a.py"]
    subprocess.run(command, check=True, capture_output=True, timeout=120, preexec_fn=go_offline)
    theirs = json.loads(next(Path("logs").rglob("1/stdout.log")).read_text())["env"]
    job = jobs.run("a.py", "--distribution=torch", "--processes-per-host=2")
    ours = reports_in(job["log"])["algo-1 rank 1"]["env"]

    added = {name: value for name, value in theirs.items() if name not in os.environ}
    assert {name for name in added if ours.get(name) != added[name]} <= {
        *["MASTER_PORT", "OMP_NUM_THREADS", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_USE_AGENT_STORE"],
        *["TORCHELASTIC_ERROR_FILE", "TORCHELASTIC_SIGNALS_TO_HANDLE"],
    }
    assert "LOCAL_WORLD_SIZE" in added


@pytest.mark.parametrize("system", [AS_ORDINARY_USER, WITHOUT_NAMESPACES])
@pytest.mark.usefixtures("namespaces")
def test_chainer_trains_one_model_over_mpi(jobs, fashion_mnist, system):
    call = ["chainer_mpi.py", "--source-dir", EXAMPLES, "--python", python_of("chainer")]
    job = jobs.run(*call, "--input", fashion_mnist, "--instances=2", prefix=system)
    accuracies = accuracies_in(job["log"])
    assert sorted(accuracies) == ["algo-1 rank 0", "algo-2 rank 1"]
    [accuracy] = set(accuracies.values())
    assert float(accuracy) > 0.8
    assert list(files_in(job["model_data"])) == ["model.npz"]


MPI = ["--distribution=mpi", "--python", python_of("chainer"), "--instances=2"]
JOINS = "from mpi4py import MPI\nworld = MPI.COMM_WORLD\nworld.barrier()\n"


@pytest.mark.usefixtures("namespaces")
def test_mpi_ranks_fill_their_hosts_and_get_the_extra_options(jobs):
    source = JOINS + "import os; os.environ['SUM'] = str(world.allreduce(world.rank))" + REPORT
    options = "-x NCCL_DEBUG=INFO -x 'NOTE=$(a b)' -x MY_TOKEN=abcdefgh --mca btl self,sm"
    flags = ["--processes=3", "--processes-per-host=2", "--mpi-options", options]
    job = jobs.run(write("a.py", source), *MPI, *flags, "--", "a b")

    seen = reports_in(job["log"])
    assert sorted(seen) == ["algo-1 rank 0", "algo-1 rank 1", "algo-2 rank 2"]
    for name, report in seen.items():
        env = report["env"]
        assert name == f"{report['host']} rank {env['OMPI_COMM_WORLD_RANK']}"
        assert (env["SM_CURRENT_HOST"], report["argv"]) == (report["host"], ["a b"])
        assert [env[key] for key in ["SUM", "NCCL_DEBUG", "NOTE"]] == ["3", "INFO", "$(a b)"]
        assert env["MY_TOKEN"] == "[secret]"
    assert "abcdefgh" not in json.dumps(job)


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ("raise ValueError('bad batch')", "exited with status 1: ValueError: bad batch"),
        ("raise SystemExit(4)", "exited with status 4"),
        ("import os; os.kill(os.getpid(), 9)", "was killed by SIGKILL"),
    ],
)
def test_one_failed_mpi_rank_ends_the_job(jobs, failure, reason):
    write("a.py", f"{JOINS}if world.rank == 1: {failure}\nworld.barrier()")
    assert jobs.run("a.py", *MPI, status=1, timeout=60)["reason"] == f"algo-2 rank 1 {reason}"


def test_mpi_abort_and_a_wrong_option_fail_the_job(jobs):
    write("a.py", f"{JOINS}if world.rank == 1: world.Abort(5)\nworld.barrier()")
    assert "invoked on rank 1" in jobs.run("a.py", *MPI, status=1, timeout=60)["log"]
    job = jobs.run("a.py", *MPI, "--mpi-options=--no-such-option", status=1)
    assert job["failed_process"] == "mpirun"
    assert "--no-such-option" in job["log_tail"]


def test_a_stopped_mpi_rank_has_its_grace_though_its_peer_is_gone(jobs):
    source = """
import os, signal, time
def save(*_):
    time.sleep(3)
    open(os.environ["SM_MODEL_DIR"] + "/saved", "w").close()
    os._exit(0)
if world.rank == 0:
    signal.signal(signal.SIGTERM, save)
    print("ready")
time.sleep(1000)
"""
    name = jobs.start(write("a.py", JOINS + source), *MPI, until="ready")
    jobs("stop", name)
    assert list(files_in(jobs.show(name)["model_data"])) == ["saved"]


def test_tensorflow_trains_on_parameter_servers_which_then_end(jobs, fashion_mnist, serve):
    call = ["tensorflow_ps.py", "--source-dir", EXAMPLES, "--python", python_of("tensorflow")]
    flags = ["--distribution=parameter-server", "--instances=2", "--input", fashion_mnist]
    job = jobs.run(*call, *flags, "--metric=accuracy= accuracy = (.*?),", timeout=600)

    assert job["metrics"]["accuracy"] > 0.8
    for host in "algo-1", "algo-2":
        assert re.search(rf"\[{host}\] .*loss = .*, step = ", job["log"])
    assert any(name.endswith("/saved_model.pb") for name in files_in(job["model_data"]))

    client = serve(job["model_data"], "--python", python_of("tensorflow"), "--workers=1")
    rows = {"signature_name": "predict", "instances": [[0.5] * 784] * 2}
    answers = client.json("/v1/models/model:predict", rows)["predictions"]
    assert [len(answer["probabilities"]) for answer in answers] == [10, 10]


CASES = {
    "numbers": {"a": 1, "epochs": -3, "rate": 0.00001, "whole": 1e3, "tiny": 2.5e-7, "edge": 1e15}
    | {"big": 1e16, "long": 0.1 + 0.2, "huge": 2**63, "least": 5e-324, "zero": -0.0},
    "constants": {"yes": True, "no": False, "nothing": None, "empty": "", "word": "True"},
    "text": {"spaces": " a  b ", "quotes": 'it\'s "so"', "shell": "$(id) `id` $HOME; *"}
    | {"lines": "a\nb\tc", "accents": "Ünï 日本 😀", "number": "1.10", "json": '{"a": 1}'},
    "lists": {"mixed": [1, "a", 1e-5, True, None], "none": [], "nested": [[1], {"a": "b"}]}
    | {"texts": ["it's", 'say "x"', "'\"", "a\\b", "a\nb", "é 😀", "\x01\x7f"]},
    "objects": {"flat": {"b": 2, "a": 1}, "deep": {"a": {"b": [None]}, "c": None}, "bare": {}},
    "names": {"batch-size": 1, "B": 2, "日": 3, "a.b": 4, "model_dir": "m", "sagemaker_own": [5]},
    "nothing": {},
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("instances", "distribution"), [(1, "none"), (11, "torch")])
def test_variables_and_arguments_are_the_toolkits(jobs, tmp_path, case, instances, distribution):
    channels = {
        "train": "x",
        "my-test.2": {"uri": "x", "sharded": True, "content_type": "text/csv"},
    }
    write("x", "")
    spec = {
        "name": "j",
        "entry": write("report.py", REPORT),
        "isolation": "off",
        "inputs": channels,
    }
    spec |= {"instances": instances, "distribution": distribution, "instance_type": "local_gpu"}
    Path("job.json").write_text(json.dumps({**spec, "hyperparameters": CASES[case]}))
    ours = max(reports_in(jobs.run("job.json")["log"]).items())[1]

    # What the service would write, for the toolkit to go on from.
    root = tmp_path / "ml"
    hosts = sorted(f"algo-{n + 1}" for n in range(instances))
    group = {
        "instance_group_name": "homogeneousCluster",
        "instance_type": "local_gpu",
        "hosts": hosts,
    }
    resources = {"current_host": hosts[-1], "hosts": hosts, "network_interface_name": "lo"}
    resources |= {"current_instance_type": "local_gpu", "instance_groups": [group]}
    resources |= {"current_group_name": "homogeneousCluster"}
    plain = {"TrainingInputMode": "File", "RecordWrapperType": "None"}
    inputs = {"train": plain | {"S3DistributionType": "FullyReplicated"}}
    inputs["my-test.2"] = plain | {
        "S3DistributionType": "ShardedByS3Key",
        "ContentType": "text/csv",
    }
    values = {**CASES[case], "sagemaker_program": "report.py"}
    if distribution == "torch":
        values["sagemaker_torch_distributed_enabled"] = True
    encoded = {name: json.dumps(value) for name, value in values.items()}
    for name, contents in [
        ("resourceconfig", resources),
        ("inputdataconfig", inputs),
        ("hyperparameters", encoded),
    ]:
        write(root / f"input/config/{name}.json", json.dumps(contents))
    ask = (
        "import json, sagemaker_training.environment as module; it = module.Environment();"
        "print(json.dumps([it.to_cmd_args(), it.to_env_vars()]))"
    )
    env = {**os.environ, "SAGEMAKER_BASE_DIR": str(root), "TRAINING_JOB_NAME": "j"}
    answer = subprocess.check_output([python_of("toolkit"), "-c", ask], env=env, text=True)
    arguments, variables = json.loads(
        answer.splitlines()[-1].replace(str(root), ours["env"]["SAGEMAKER_BASE_DIR"])
    )

    def but_for_the_machines_share(env):
        env = {name: value for name, value in env.items() if re.match("SM_(?!NUM_[CG]PUS)", name)}
        return env | {"SM_TRAINING_ENV": re.sub(r'"num_[cg]pus":\d+', "", env["SM_TRAINING_ENV"])}

    assert ours["argv"] == arguments
    assert ours["env"].pop("SM_CHECKPOINT_DIR")
    assert but_for_the_machines_share(ours["env"]) == but_for_the_machines_share(variables)
