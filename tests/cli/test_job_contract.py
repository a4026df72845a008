"""What a script gets, and what becomes of what it leaves."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from job_support import AS_ORDINARY_USER, REPORT, WITHOUT_NAMESPACES, files_in, reports_in, write

AWKWARD = ["two words", 'it\'s "so"', "$(touch x) `id` $HOME; *", "a\nb", "Ünï çödé 日本", "", "-x"]


def test_values_arrive_intact_and_come_back_so(jobs):
    flags = [f"--hp=value{i}={text}" for i, text in enumerate(AWKWARD)]
    flags += [f"--env=VALUE{i}={text}" for i, text in enumerate(AWKWARD)]
    job = jobs.run(write("a.py", REPORT), *flags, "--", *AWKWARD, "--", "--help")

    seen = reports_in(job["log"])[""]
    pairs = [word for i, text in enumerate(AWKWARD) for word in (f"--value{i}", text)]
    assert seen["argv"] == [*pairs, *AWKWARD, "--", "--help"]
    for i, text in enumerate(AWKWARD):
        assert seen["env"][f"VALUE{i}"] == seen["env"][f"SM_HP_VALUE{i}"] == text
        assert (
            job["spec"]["hyperparameters"][f"value{i}"] == job["spec"]["env"][f"VALUE{i}"] == text
        )


def test_text_from_the_command_line_is_verbatim_also_when_the_spec_is_submitted_again(jobs):
    texts = {"aa": "1.10", "bb": "1e-5", "cc": "true", "dd": "3", "ee": "[1,2]", "ff": '"x"'}
    first = jobs.run(write("a.py", REPORT), *(f"--hp={key}={text}" for key, text in texts.items()))
    Path("again.json").write_text(json.dumps({**first["spec"], "name": "again"}))
    second = jobs.run("again.json")

    assert second["spec"] == {**first["spec"], "name": "again"}
    for job in first, second:
        seen = reports_in(job["log"])[""]
        assert seen["argv"][1::2] == list(texts.values())
        assert list(json.loads(seen["env"]["SM_HPS"]).values()) == [
            1.1,
            1e-5,
            True,
            3,
            [1, 2],
            '"x"',
        ]


def test_a_spec_file_starts_from_its_own_folder_and_flags_override_it(jobs):
    write("project/src/a.py", REPORT)
    write("project/data/x.csv", "1\n")
    write(
        "project/job.yaml",
        """
        entry: a.py
        source_dir: src
        inputs: {train: {uri: data, content_type: text/csv}}
        hyperparameters: {rate: 0.00001, flag: True, text: "1.10", epochs: 1}
        arguments: [--last]
        """,
    )
    seen = reports_in(jobs.run("project/job.yaml", "--hp=epochs=2", "--", "more")["log"])[""]
    assert " ".join(seen["argv"]) == "--epochs 2 --flag True --rate 1e-05 --text 1.10 --last more"
    assert json.loads(seen["env"]["SM_INPUT_DATA_CONFIG"])["train"]["ContentType"] == "text/csv"


@pytest.mark.parametrize(
    "call",
    [
        ["src/top.py"],
        ["src/top.py", "--source-dir=src"],
        ["pkg/train.py", "--source-dir=src"],
        ["pkg.train", "--source-dir=src"],
        ["pkg", "--source-dir=src"],
        ["src/plain.sh"],
        ["bash.sh", "--source-dir=src"],
        ["src/tool"],
        ["echo", "--", "ran"],
        ["/bin/echo", "--", "ran"],
    ],
)
def test_each_kind_of_entry_runs(jobs, call):
    write("src/top.py", "import sys; print('ran', *sys.argv[1:])")
    write("src/pkg/train.py", "import top")
    write("src/pkg/__main__.py", "from . import train")
    write("src/plain.sh", 'echo ran "$@"')
    write("src/bash.sh", '#!/bin/bash\nwords=(ran "$@"); echo "${words[@]}"')
    write("src/tool", "#!/usr/bin/env python3\nimport sys; print('ran', *sys.argv[1:])")
    assert jobs.run(*call, *([] if "--" in call else ["--"]), "a  b")["log"] == "ran a  b\n"


def test_an_installed_module_runs(jobs):
    assert "January" in jobs.run("calendar", "--module", "--", "2027", "1")["log"]


def test_the_snapshot_is_taken_at_submit_and_holds_only_code(jobs, tmp_path):
    for name in [".git/HEAD", "venv/pyvenv.cfg", "data/x.csv", "notes.log", "keep/config.json"]:
        write(f"src/{name}", "")
    write("lib/helper/__init__.py", "VALUE = 'old'")
    write(
        "src/a.py",
        f"""
        import os, pathlib, time
        while not os.path.exists({str(tmp_path / "go")!r}): time.sleep(0.01)
        import helper
        print(helper.VALUE, *sorted(map(str, pathlib.Path().glob("*"))))
        pathlib.Path("keep/config.json").unlink()
        """,
    )
    flags = ["--source-dir=src", "--dependency=lib/helper", "--input=src/data", "--exclude=*.log"]
    name = jobs.start("a.py", *flags)
    write("lib/helper/__init__.py", "VALUE = 'new'")
    write("go", "")

    assert jobs.ended(name)["state"] == "completed"
    assert jobs.log(name) == "old a.py helper keep\n"
    assert Path("src/keep/config.json").exists()


VANDAL = """
import os, pathlib, shutil, subprocess
channel = pathlib.Path(os.environ["SM_CHANNEL_TRAINING"])
files = sorted(path for path in channel.rglob("*") if path.is_file())
print("sees", *(path.relative_to(channel) for path in files))
for path in files:
    if path.suffix == ".gz":
        subprocess.run(["gunzip", "--force", path], check=True)
        print("unpacked", path.with_suffix("").read_text())
    elif path.suffix == ".txt":
        try:
            path.write_text("spoilt")
        except OSError as error:
            print(error.strerror)
for path in channel.iterdir():
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
print("left", len(list(channel.iterdir())))
"""


@pytest.fixture
def other_file_system():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.mark.parametrize(
    "system", [[], AS_ORDINARY_USER, WITHOUT_NAMESPACES], ids=["own", "user", "none"]
)
@pytest.mark.parametrize("layout", ["small", "large", "links", "elsewhere", "file"])
@pytest.mark.usefixtures("namespaces")
def test_a_script_cannot_damage_its_inputs(jobs, tmp_path, other_file_system, layout, system):
    real = (other_file_system if layout == "elsewhere" else tmp_path) / "re,al:data"
    write(real / "inner/a.txt", "precious")
    padding = bytes(9 << 20 if layout == "file" else 0)
    (real / "b.csv.gz").write_bytes(gzip.compress(b"1,2") + padding)
    with (real / "big").open("wb") as big:
        big.truncate(1 if layout == "small" else 20 << 20)
    channel = real / "b.csv.gz" if layout == "file" else real
    if layout in {"links", "elsewhere"}:
        channel = tmp_path / "linked"
        channel.mkdir()
        for path in real.iterdir():
            (channel / path.name).symlink_to(path)
    before = {path: path.read_bytes() for path in real.rglob("*") if path.is_file()}

    log = jobs.run(write("a.py", VANDAL), "--input", channel, prefix=system)["log"]

    assert ("sees b.csv.gz\n" if layout == "file" else "sees b.csv.gz big inner/a.txt\n") in log
    assert "unpacked 1,2\n" in log
    assert log.endswith("left 0\n")
    assert ("Copying" in log) == (system is WITHOUT_NAMESPACES and layout != "small")
    assert {path: path.read_bytes() for path in real.rglob("*") if path.is_file()} == before
    assert channel.is_file() or len(list(channel.iterdir())) == 3


@pytest.mark.usefixtures("namespaces")
def test_a_large_channel_takes_no_space(jobs):
    Path("data").mkdir()
    with Path("data/big").open("wb") as big:
        big.write(os.urandom(32 << 20))
        big.truncate(10 << 30)
    script = 'stat -c %s "$SM_CHANNEL_TRAINING/big"; du -skx "$FITMILL_HOME/jobs" | cut -f1'
    size, used = jobs.run(write("a.sh", script), "--input=data")["log"].split()
    assert int(size) == 10 << 30
    assert int(used) < 1024


@pytest.mark.parametrize("count", [5, 301])
def test_each_file_of_a_sharded_channel_goes_to_one_host(jobs, count):
    names = {write(f"data/day={i % 2}/part-{i}", "") for i in range(count)}
    script = (
        "cd $SM_CHANNEL_TRAINING; find . -type f; cd $SM_CHANNEL_ALL; echo all $(ls */* | wc -l)"
    )
    flags = ["--input=./data", "--input=all=data", "--shard=training", "--instances=2"]
    name = jobs.run(write("a.sh", script), *flags)["name"]

    shares = [jobs("logs", name, f"--host=algo-{n}").stdout.splitlines() for n in (1, 2)]
    assert [share.pop() for share in shares] == [f"[algo-{n}] all {count}" for n in (1, 2)]
    assert sorted(map(len, shares)) == [count // 2, count // 2 + 1]
    assert {"data" + line.split(" .")[1] for share in shares for line in share} == names


FIXED_PATHS = """
import json, os, shutil, socket
config = json.load(open("/opt/ml/input/config/resourceconfig.json"))
assert socket.gethostname() == config["current_host"]
print(*map(socket.gethostbyname, config["hosts"]), *sorted(os.listdir("/opt")))
shutil.copy("/opt/ml/input/data/training/x", "/opt/ml/model/" + config["current_host"])
"""


@pytest.mark.parametrize("system", [[], AS_ORDINARY_USER], ids=["own", "user"])
@pytest.mark.usefixtures("namespaces")
def test_each_host_has_its_own_name_and_opt_ml(jobs, system):
    outside = sorted(path.name for path in Path("/opt").iterdir())
    job = jobs.run(
        write("a.py", FIXED_PATHS), "--input", write("x", "data"), "--instances=2", prefix=system
    )

    assert files_in(job["model_data"]) == {"algo-1": b"data", "algo-2": b"data"}
    assert f"[algo-2] 127.0.1.1 127.0.1.2 {' '.join(sorted({*outside, 'ml'}))}\n" in job["log"]
    assert sorted(path.name for path in Path("/opt").iterdir()) == outside


@pytest.mark.usefixtures("namespaces")
def test_without_namespaces_fixed_paths_are_refused_and_variables_work(jobs):
    refusal = jobs("submit", write("a.py", FIXED_PATHS), prefix=WITHOUT_NAMESPACES, status=2).stderr
    assert "a.py:2: the script names /opt/ml, and this system allows no private mount" in refusal

    write("b.sh", 'echo 1 > "${SM_MODEL_DIR:-/opt/ml/model}/a"; echo 2 > "$2/b"')
    job = jobs.run("b.sh", "--hp=to=/opt/ml/model", prefix=WITHOUT_NAMESPACES)
    assert files_in(job["model_data"]) == {"a": b"1\n", "b": b"2\n"}


def test_outputs_of_all_hosts_are_merged_and_links_are_followed(jobs):
    script = """
        cd "$SM_MODEL_DIR"; mkdir -p sub
        echo $SM_CURRENT_HOST | tee same > "sub/é $SM_CURRENT_HOST"
        echo weights > "$SM_CHECKPOINT_DIR/last"; ln -s "$SM_CHECKPOINT_DIR" linked
        echo report > "$SM_OUTPUT_DATA_DIR/report"; chmod 555 sub
    """
    job = jobs.run(write("a.sh", script), "--instances=2", "--name=j", "--output=out")

    assert job["model_data"] == str(Path("out/j/output/model.tar.gz").absolute())
    assert files_in(job["model_data"]) == {
        "same": b"algo-1\n",
        "sub/é algo-1": b"algo-1\n",
        "sub/é algo-2": b"algo-2\n",
        "linked/last": b"weights\n",
    }
    assert files_in(job["output_data"]) == {"report": b"report\n"}
    assert Path(job["folder"], "hosts/algo-2/model/same").read_text() == "algo-2\n"
    assert Path("out/j/checkpoints/last").exists()
    jobs("delete", "j", prefix=AS_ORDINARY_USER if os.geteuid() == 0 else [])


def test_links_that_only_hold_inside_the_job_are_packed(jobs):
    for i in range(70):
        write(f"data/f{i}", str(i))
    script = """
        cd "$SM_CHECKPOINT_DIR"; echo 1 > e1; mkdir s; ln -s "$PWD/e1" s/w; ln -s "$PWD/s/w" best
        cd "$SM_MODEL_DIR"; ln -s "$SM_CHANNEL_TRAINING/f7" "$SM_CHECKPOINT_DIR"/[bs]* .
        ln -s no gone
    """
    job = jobs.run(write("a.sh", script), "--input=data")
    assert files_in(job["model_data"]) == {"f7": b"7", "best": b"1\n", "s/w": b"1\n"}
    assert "cannot be read, and will not be packed" in job["log"]


@pytest.mark.usefixtures("namespaces")
def test_a_read_only_channel_can_be_unpacked_in_but_a_broken_one_fails(jobs):
    for i in range(70):
        write(f"data/sub/f{i}", "")
    Path("data/sub").chmod(0o555)
    write("a.sh", 'cd "$SM_CHANNEL_TRAINING/sub" && mkdir new && rm f1')
    jobs.run("a.sh", "--input=data", prefix=AS_ORDINARY_USER)
    Path("data/part").symlink_to("absent")
    assert (
        "data/part: this part of an input" in jobs.run("a.sh", "--input=data", status=1)["reason"]
    )


def test_only_tensorflow_scripts_get_a_model_dir(jobs):
    def arguments(source, *flags):
        job = jobs.run(write("a.py", REPORT + source), *flags)
        return [
            word.replace(job["output_dir"], "OUT") for word in reports_in(job["log"])[""]["argv"]
        ]

    imports = "if False:\n    import tensorflow as tf\n"
    assert arguments("") == arguments(imports) == []
    assert arguments("", "--framework=tensorflow") == ["--model_dir", "OUT/model"]
    assert arguments(imports + "    add_argument('--model_dir')") == ["--model_dir", "OUT/model"]
    assert arguments("", "--framework=tensorflow", "--model-dir=none") == []
    assert arguments("", "--image=x/tensorflow-training:2", "--hp=model_dir=m") == [
        "--model_dir",
        "m",
    ]


def test_the_model_dir_is_packed_if_it_is_all_that_the_script_saved(jobs):
    job = jobs.run(write("a.sh", 'mkdir -p "$2"; echo 1 > "$2/saved"'), "--framework=tensorflow")
    assert files_in(job["model_data"]) == {"saved": b"1\n"}


def test_torch_ranks_get_torchruns_variables_and_their_hosts_gpus(jobs):
    flags = ["--distribution=torch", "--instances=2", "--env=CUDA_VISIBLE_DEVICES=4,5,6,7"]
    seen = reports_in(jobs.run(write("a.py", REPORT), *flags)["log"])
    names = ["RANK", "LOCAL_RANK", "GROUP_RANK", "WORLD_SIZE", "CUDA_VISIBLE_DEVICES"]
    assert {rank: " ".join(map(report["env"].get, names)) for rank, report in seen.items()} == {
        "algo-1 rank 0": "0 0 0 4 4,5",
        "algo-1 rank 1": "1 1 0 4 4,5",
        "algo-2 rank 2": "2 0 1 4 6,7",
        "algo-2 rank 3": "3 1 1 4 6,7",
    }
    assert len({report["env"]["MASTER_PORT"] for report in seen.values()}) == 1


def test_servers_run_until_the_workers_have_ended(jobs):
    source = """
config = json.loads(os.environ["TF_CONFIG"])
address = lambda kind, index: tuple(config["cluster"][kind][index].split(":"))
host, port = address(config["task"]["type"], config["task"]["index"])
own = socket.create_server((host, int(port)))
import time
if config["task"]["type"] == "ps":
    time.sleep(1000)
time.sleep(0.5 if config["task"]["type"] == "worker" else 0)
for index in 0, 1:
    while socket.socket().connect_ex((host, int(address("ps", index)[1]))):
        time.sleep(0.01)
print("done")
"""
    job = jobs.run(
        write("a.py", REPORT + source), "--distribution=parameter-server", "--instances=2"
    )
    tasks = {
        name: json.loads(seen["env"]["TF_CONFIG"])["task"]
        for name, seen in reports_in(job["log"]).items()
    }
    assert tasks == {
        "algo-1": {"type": "master", "index": 0},
        "algo-2": {"type": "worker", "index": 0},
        "algo-1 ps": {"type": "ps", "index": 0},
        "algo-2 ps": {"type": "ps", "index": 1},
    }
    assert "[algo-2] done" in job["log"]


def test_workers_that_only_serve_end_after_the_master(jobs):
    write("a.sh", 'case $TF_CONFIG in *\'"type":"master"\'*) ;; *) sleep 1000;; esac')
    job = jobs.run("a.sh", "--distribution=parameter-server", "--instances=2", "--grace=0.3")
    assert job["state"] == "completed"


def make_wheel(folder, name, version):
    write(f"wheel/{name}.py", f"VERSION = {version!r}")
    info = f"wheel/{name}-{version}.dist-info"
    write(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    write(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    write(f"{info}/RECORD", "")
    Path(folder).mkdir(parents=True, exist_ok=True)
    wheel = Path(folder, f"{name}-{version}-py3-none-any.whl")
    Path(shutil.make_archive("packed", "zip", "wheel")).rename(wheel)
    shutil.rmtree("wheel")
    return wheel


def test_requirements_go_into_a_cached_environment_and_never_the_users(jobs, monkeypatch, tmp_path):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))
    for name, version in [("base", "1"), ("extra", "1"), ("extra", "2")]:
        make_wheel("index", name, version)
    subprocess.run([sys.executable, "-m", "venv", "own"], check=True)
    subprocess.run(["own/bin/pip", "install", "--quiet", "base", "extra==1"], check=True)
    before = sorted(Path("own").rglob("*.py"))
    write("src/a.py", "import base, extra; print('has', base.VERSION, extra.VERSION)")
    write("src/requirements.txt", "-r more.txt")

    def log(requirements, status=0):
        write("src/more.txt", requirements)
        return jobs.run("a.py", "--source-dir=src", "--python=own/bin/python", status=status)["log"]

    assert "Installing" in log("extra==2")
    assert log("extra==2") == "has 1 2\n"
    assert log(f"./{make_wheel('src', 'extra', '3').name}").endswith("has 1 3\n")
    assert "pip exited with status 1: ERROR: No matching distribution" in log("extra==9", status=1)
    assert sorted(Path("own").rglob("*.py")) == before
    assert "'1'" in next(Path("own").rglob("site-packages/extra.py")).read_text()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (["absent.py"], "absent.py: there is no such entry point"),
        (["pkg.absent", "--source-dir=src"], "there is no such entry point"),
        (["b.py", "--source-dir=src"], "the entry point is outside the source dir"),
        (["src/requirements.in"], "not a .py or .sh file"),
        (["crlf.sh"], "crlf.sh:1: this script has Windows line endings"),
        (["b.py", "--input=test=absent"], "absent: cannot read the input 'test'"),
        (["b.py", "--input=hdfs://cluster/data"], "not a scheme that Fitmill knows"),
        (["b.py", "--input=src", "--input=src"], "the input 'training' is given twice"),
        (["b.py", "--input=..=src"], "cannot be the name of an input"),
        (["b.py", "--shard=test"], "there is no input 'test'"),
        (["a.py", "--source-dir=src", "--requirements=../b.py"], "outside the source dir"),
        (["a.py", "--source-dir=src", "--requirements=absent.txt"], "no such requirements file"),
        (["b.py", "--requirements=src/requirements.in"], "outside the source dir"),
        (["a.py", "--source-dir=src", "--exclude=*.py"], "'a.py' would be left out"),
        (["a.py", "--source-dir=src", "--dependency=src/a.py"], "already has a file or folder"),
        (["b.py", "--set=train.max_steps=5"], "'train.max_steps' is a setting of the engine"),
        (["steps.yaml"], "steps.yaml:2: 'training_steps' is for the engine"),
        (["typo.yaml"], "did you mean instances?"),
        (["b.py", "--name=no_good"], "cannot be the name of a job"),
        (["b.py", "--name=../up"], "cannot be the name of a job"),
        (["b.py", "--python=absent"], "no Python interpreter 'absent'"),
        (["b.py", "--metric=loss=loss"], "has no group"),
        (["b.py", "--metric=loss=("], "not a regular expression"),
        (["b.py", "--hp=epochs"], "expected NAME=VALUE"),
        (["b.py", "--epochs", "3"], "give the script its own as --hp"),
        (["b.py", "--hp=token=[secret]"], "put the value back"),
        (["b.py", "--instances=0"], "expected 1 to 64"),
        (["b.py", "--processes=2"], "add --distribution mpi"),
        (["b.py", "--distribution=mpi", "--processes=3", "--processes-per-host=2"], "do not fit"),
        (["b.py", "--distribution=mpi", "--mpi-options=-np 2"], "the job sets -np itself"),
        (["b.py", "--backend=cloud"], "there is no back end 'cloud'"),
        (["b.py", "--secret=UNSET"], "the secret 'UNSET' is not set"),
        (["b.py", "--name=src", "--output=."], "this exists already"),
        (["a.py", "--source-dir=src", "--dependency=huge"], "the code to snapshot is over 2 GiB"),
    ],
)
def test_a_mistake_is_refused_before_anything_starts(jobs, call, message):
    for name in ["src/a.py", "src/requirements.in", "b.py", "huge/data"]:
        write(name, "")
    os.truncate("huge/data", 3 << 30)
    write("crlf.sh", "echo\r\n")
    write("steps.yaml", "entry: b.py\ntraining_steps: 10\n")
    write("typo.yaml", "entry: b.py\ninstance: 2\n")
    assert message in jobs.refusal(*call)


def test_what_only_a_cloud_uses_is_recorded_and_said_to_be_unused(jobs):
    flags = ["--spot", "--image=i", "--role=r", "--framework-version=1.10"]
    job = jobs.run("true", *flags)
    assert "does not use the image, role, framework version, spot" in job["stderr"]
    keys = ["spot", "image", "role", "framework_version"]
    assert [job["spec"][key] for key in keys] == [True, "i", "r", "1.10"]


def test_a_clouds_instance_type_is_not_run_locally(jobs):
    assert "back end sagemaker" in jobs.refusal("true", "--instance-type=ml.c5.xlarge")
    assert "back end vertex" in jobs.refusal("true", "--instance-type=n1-standard-8")
    assert jobs.run("true", "--instance-type=local_gpu")["state"] == "completed"


def test_secrets_reach_the_script_and_nothing_that_is_kept(jobs, monkeypatch):
    secrets = ["inherited-1234", "given-56789", "in-a-url-99", "declared-000"]
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secrets[0])
    monkeypatch.setenv("ODD", secrets[3])
    source = """
import hashlib
values = [os.environ[name] for name in ["AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "DB", "ODD"]]
print(hashlib.sha256(repr([*values, sys.argv[2]]).encode()).hexdigest())
for size in range(65500, 65560, 7):
    os.write(1, b"x" * size + values[1][:5].encode())
    os.write(1, values[1][5:].encode() + b"\\n")
open(os.environ["SM_OUTPUT_DIR"] + "/failure", "w").write("cannot use " + values[0])
sys.exit(values[1])
"""
    url = f"postgres://me:{secrets[2]}@db/x"
    flags = [f"--env=HF_TOKEN={secrets[1]}", f"--env=DB={url}", "--env=PLAIN=kept", "--secret=ODD"]
    call = [write("a.py", REPORT + source), *flags, f"--hp=key={secrets[0]}"]
    dry_run = jobs("submit", *call, "--dry-run").stdout
    assert not jobs.home.exists()
    job = jobs.run(*call, status=1)

    given = [*secrets[:2], url, secrets[3], secrets[0]]
    assert hashlib.sha256(repr(given).encode()).hexdigest() in job["log"]
    assert job["reason"] == "algo-1 exited with status 1: cannot use [secret]"
    assert job["spec"]["env"] == {"PLAIN": "kept"}
    assert job["spec"]["secrets"] == ["DB", "HF_TOKEN", "ODD"]
    kept = [path for path in jobs.home.rglob("*") if path.is_file() and path.name != "failure"]
    for text in [dry_run, json.dumps(job), *(path.read_text("latin1") for path in kept)]:
        assert not any(secret in text for secret in secrets)


def test_secrets_are_hidden_as_hyperparameters_and_when_escaped(jobs, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", 'alpha"b\\c-é')
    monkeypatch.setenv("MY_TOKEN", "12345678")
    write("a.py", "import os; print(os.environ, 'loss=0.123456789')")
    flags = [
        '--hp=p=alpha"b\\c-é',
        "--hp=pin=12345678",
        "--hp=hf_token=bravo-1",
        "--hp=sort_key=user_id",
    ]
    job = jobs.run("a.py", *flags, "--metric=loss=loss=(.*)")
    assert job["metrics"] == {"loss": 0.123456789}
    assert job["spec"]["hyperparameters"]["sort_key"] == "user_id"
    for text in (
        json.dumps([job["spec"], job["log"]]),
        jobs("submit", "a.py", *flags, "--dry-run").stdout,
    ):
        assert not any(part in text for part in ["alpha", "12345678", "bravo"])
