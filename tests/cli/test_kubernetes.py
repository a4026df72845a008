"""Jobs in real pods. Their image is BusyBox, with this machine's programs mounted in it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from cluster_support import HUB, RANKS_ADD_UP, Network, start_service, write_clicks
from conftest import BIN, ROOT, require_root_and
from job_support import files_in, wait_for, write
from serving_support import ENVIRONMENTS
from store_support import KEY, SECRET

STORE = {
    "AWS_ACCESS_KEY_ID": KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_ENDPOINT_URL": f"http://{HUB}:9000",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_DEFAULT_REGION": "us-east-1",
}
IN_PODS = ["--backend=kubernetes", "--instances=2", "--image=localhost/box:1"]
IN_PODS += ["--pod-template=pod.json", "--output=s3://bucket/out"]
IN_PODS += [f"--env={name}={value}" for name, value in STORE.items()]
COPY = f"""
import sys, pyarrow.fs as fs
store = fs.S3FileSystem(endpoint_override="{HUB}:9000", scheme="http", allow_bucket_creation=True)
store.create_dir("bucket")
source, target = ((p[5:], store) if "://" in p else (p, fs.LocalFileSystem()) for p in sys.argv[1:])
fs.copy_files(source[0], target[0], source[1], target[1])
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require_root_and("ip", "containerd", "runc", "busybox")
    folder = tmp_path_factory.mktemp("kubernetes")
    path = f"{os.environ['PATH']}:{ENVIRONMENTS}/kubernetes/bin:{ENVIRONMENTS}/stores/bin"
    variables = {
        "KUBECONFIG": str(folder / "kubeconfig"),
        "KUBECACHEDIR": str(folder),
        "PATH": path,
    } | STORE
    with Network() as network:
        apart = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child", "bash"]
        start_service(network, [*network.prefix, *apart], "kubernetes.sh", folder, variables)
        yield network.prefix, variables


@pytest.fixture
def inside(cluster, jobs, fitmill, monkeypatch):
    """Runs a command where the cluster can be reached."""
    fitmill.prefix, variables = cluster
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    folders = sorted({ROOT, Path(sys.prefix).resolve(), Path("/usr"), Path("/lib"), Path("/lib64")})
    container = {
        "imagePullPolicy": "Never",
        "env": [{"name": "PATH", "value": f"{BIN}:{sys.prefix}/bin:/usr/bin"}],
        "volumeMounts": [
            {"name": f"v{i}", "mountPath": str(folder), "readOnly": True}
            for i, folder in enumerate(folders)
        ],
    }
    volumes = [{"name": f"v{i}", "hostPath": {"path": str(f)}} for i, f in enumerate(folders)]
    write("pod.json", json.dumps({"spec": {"containers": [container], "volumes": volumes}}))

    def run(*command):
        return subprocess.check_output([*fitmill.prefix, *command], text=True).strip()

    run.copy = lambda source, target: run(sys.executable, "-c", COPY, source, target)
    run.copy("pod.json", "s3://bucket/made")
    return run


def test_a_script_runs_in_two_pods(inside, jobs):
    for name in "a.txt", "b.txt":
        inside.copy(write(name, name), f"s3://bucket/data/{name}")
    flags = ["--distribution=torch", "--input=s3://bucket/data/", "--shard=training"]
    job = jobs.run(write("train.py", RANKS_ADD_UP), *IN_PODS, *flags, "--metric=sum=sum (.*)")
    assert (job["state"], job["metrics"]) == ("completed", {"sum": 3})
    assert job["log"].count("[algo-2 rank 1] sum 3") == 1
    inside.copy(job["model_data"], "model.tar.gz")
    assert files_in("model.tar.gz") == {"algo-1": b"a.txt", "algo-2": b"b.txt"}

    listing = inside("kubectl", "get", "jobs,services", f"-lfitmill/job={job['name']}", "-ojson")
    made, service = json.loads(listing)["items"]
    assert (made["spec"]["completionMode"], made["status"]["succeeded"]) == ("Indexed", 2)
    assert service["spec"]["clusterIP"] == "None"
    assert SECRET not in listing


def test_the_engine_trains_against_servers_in_both_pods(inside, jobs, fitmill):
    data = "s3://bucket/rows.csv"
    inside.copy(write_clicks("rows.csv", 20_000), data)
    job = fitmill.json("train", data, "--label=click", "--set=train.epochs=1", *IN_PODS)
    assert "[algo-2 ps] Serving as ps 1 at 10.99.0." in jobs.log(job["name"])
    assert fitmill.figures(job["model_data"], data)["auc"] > 0.8


def test_a_failure_in_one_pod_is_named_and_retried_in_both(inside, jobs):
    script = "[ $SM_CURRENT_HOST = algo-1 ] && exec sleep 600\necho failed $FITMILL_ATTEMPT; exit 3"
    job = jobs.run(write("train.sh", script), *IN_PODS, "--retries=1", status=1)
    assert (job["state"], job["reason"]) == ("failed", "algo-2 exited with status 3: failed 2")


def test_jobs_stop_and_are_attached_to(inside, jobs):
    script = "trap 'echo saved; exit 0' TERM; seq 500; echo started; sleep 600 & wait"
    name = jobs.start(write("wait.sh", script), *IN_PODS, until="[algo-2] started")
    stuck = jobs.start("wait.sh", *IN_PODS, "--image=localhost/absent:1")
    wait_for(lambda: jobs.show(name)["state"] == "running")
    wait_for(lambda: "ErrImageNeverPull" in jobs.show(stuck)["phase"])
    for job in name, stuck:
        jobs("stop", job)
        assert "stopped: it was told to stop" in jobs("attach", job, status=1).stderr
    lines = jobs("logs", name, "--host=algo-2").stdout.replace("[algo-2] ", "").split()
    assert lines == [*map(str, range(1, 501)), "started", "saved"]


def test_a_lost_pod_fails_its_job(inside, jobs):
    name = jobs.start(write("wait.sh", "echo started; sleep 600"), *IN_PODS, until="[algo-2] st")
    second = f"-lfitmill/job={name},batch.kubernetes.io/job-completion-index=1"
    inside("kubectl", "delete", "pods", second, "--wait=false")
    job = jobs.ended(name)
    assert (job["state"], job["reason"]) == ("failed", "its agent was sent SIGTERM")


def test_what_pods_cannot_do_is_refused(inside, jobs, fitmill):
    script = write("train.sh", "true")
    for flag, message in {
        "--distribution=mpi": "needs an operator",
        "--output=here": "--output must be in an object store",
        "--input=train.sh": "the input 'training' must be in an object store",
    }.items():
        assert message in jobs.refusal(script, *IN_PODS, flag)
    write("own.yaml", "spec:\n  hostPID: False\n  nodeSelector: {size: '2'}")
    plan = fitmill.json("job", "submit", script, *IN_PODS, "--pod-template=own.yaml", "--dry-run")
    pod = plan["job"]["spec"]["template"]["spec"]
    assert (pod["hostPID"], pod["nodeSelector"]) == (False, {"size": "2"})
    assert "not found" in jobs("submit", script, *IN_PODS, "--namespace=absent", status=1).stderr
    assert fitmill.json("job", "list") == []
