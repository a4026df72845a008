"""A device must give what the CPU does. Without a GPU, its code runs on the simulated one."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import BIN, HAS_CUDA
from safetensors.numpy import load_file

COMMON = ["--label=click", "--set=valid.fraction=0", "--set=model.hidden=24,10"]
# A device takes all shards as one batch, whose noise and statistics are those of a single shard.
COMMON += ["--set=train.batch_size=100", "--set=train.shards=1", "--set=train.precision=fp32"]
# Adagrad's first step is as large for a gradient of a rounding error as for any other.
COMMON += ["--set=optimizer.epsilon=0.001"]
SITES = ["news", "games", "shop"]


def write_rows(name, rows, seed=1, users=300, has_lists=False):
    random = np.random.default_rng(seed)
    lines = ["click,site,user,price,weight,item" + ",history" * has_lists]
    for _ in range(rows):
        site, user, item = random.choice(SITES), random.integers(users), random.integers(30)
        price = random.normal()
        odds = 2 * (site == "news") + price + user % 2 - 1.5
        click = random.logistic() < odds
        line = f"{click:d},{site},u{user},{price:.3f},{random.random():.2f},i{item}"
        history = "|".join(f"i{i}" for i in random.integers(30, size=random.integers(7)))
        lines.append(line + f",{history}" * has_lists)
    Path(name).write_text("\n".join(lines) + "\n")


@pytest.fixture
def train(fitmill):
    write_rows("rows.csv", 1230)
    write_rows("test.csv", 500, seed=2, users=400)

    def train(folder, device, *settings, data="rows.csv", flags=(), **options):
        flags = [*COMMON, *flags, *(f"--set={setting}" for setting in settings)]
        return fitmill("train", data, "--model-dir", folder, "--device", device, *flags, **options)

    return train


def scores(fitmill, folder, *flags, data="test.csv"):
    return pytest.approx(fitmill.probabilities(folder, data, *flags), abs=1e-4)


def arrays_of(folder):
    manifest = json.loads(Path(folder, "best/manifest.json").read_text())
    return load_file(Path(folder, "best", manifest["weights"]))


@pytest.mark.parametrize(
    "settings",
    [
        "optimizer.name=adagrad model.embedding_decay=0 model.embedding_size=7",
        "optimizer.name=adam model.embedding_decay=0.001 optimizer.schedule=cosine",
        "optimizer.name=momentum model.embedding_decay=0.01 model.l2=0.01",
        "optimizer.name=ftrl optimizer.l1=0.0001 model.name=fm",
        "model.dropout=0.3 model.embedding_l2=0.01",
        "model.name=dlrm data.weight=weight train.shards=4",
        "model.batch_norm=true optimizer.name=momentum",
        "table.min_count=4 train.negative_rate=0.5",
    ],
)
def test_training_matches_the_cpu(fitmill, train, device, settings):
    for name in "cpu", device:
        train(name, name, "train.epochs=2", *settings.split())
    expected = fitmill.probabilities("cpu", "test.csv")
    assert expected.std() > 0.01
    assert expected == scores(fitmill, device)
    assert expected == scores(fitmill, "cpu", "--device", device)
    assert arrays_of(device)["table.rows"].shape == arrays_of("cpu")["table.rows"].shape


@pytest.mark.parametrize("name", ["deepfm", "din", "nfm"])
def test_lists_match_the_cpu(fitmill, train, device, name):
    write_rows("lists.csv", 1500, has_lists=True)
    settings = [f"model.name={name}", "features.list=history", "features.shared=item=history"]
    for place in "cpu", device:
        train(place, place, *settings, "train.epochs=2", data="lists.csv")
    expected = fitmill.probabilities("cpu", "lists.csv")
    assert expected == scores(fitmill, device, "--device", device, data="lists.csv")


@pytest.mark.parametrize("precision", ["tf32", "bf16"])
@pytest.mark.parametrize("name", ["deepfm", "dlrm", "dcn_v2", "afm"])
def test_lower_precision_learns_as_well(fitmill, train, device, name, precision):
    write_rows("many.csv", 6000)
    train("cpu", "cpu", f"model.name={name}", data="many.csv")
    train("low", device, f"model.name={name}", f"train.precision={precision}", data="many.csv")
    low, exact = (fitmill.figures(folder, "many.csv")["auc"] for folder in ("low", "cpu"))
    assert exact > 0.7
    assert low == pytest.approx(exact, abs=0.003)


def test_a_run_moves_between_the_cpu_and_a_device(fitmill, train, device):
    settings = ["optimizer.name=adam", "train.epochs=3"]
    train("still", "cpu", *settings)
    for steps, place in (7, "cpu"), (15, device), (26, "cpu"), (39, device):
        train("moved", place, *settings, f"train.max_steps={steps}")
    assert fitmill.probabilities("still", "test.csv") == scores(fitmill, "moved")


def test_a_warm_start_carries_the_optimizer_state_across(fitmill, train, device):
    write_rows("later.csv", 600, seed=3, users=500)
    for first, second in ("cpu", "cpu"), (device, "cpu"), ("cpu", device):
        folder = f"{first}-{second}"
        train(f"{folder}-parent", first)
        train(folder, second, f"train.warm_start={folder}-parent", data="later.csv")
        assert fitmill.probabilities("cpu-cpu", "test.csv") == scores(fitmill, folder)


def test_validation_and_evaluation_match_the_cpu(fitmill, train, device):
    flags = ["--valid=test.csv", "--json"]
    cpu, other = (
        json.loads(train(name, name, "train.epochs=3", flags=flags).stdout)
        for name in ("cpu", device)
    )
    assert other["best_step"] == cpu["best_step"]
    for key in "auc", "log_loss", "unseen":
        assert other["validation"][key] == pytest.approx(cpu["validation"][key], abs=1e-4)
    assert [epoch["loss"] for epoch in other["epochs"]] == pytest.approx(
        [epoch["loss"] for epoch in cpu["epochs"]], abs=1e-4
    )
    assert fitmill.figures("cpu", "test.csv", "--device", device)["auc"] == pytest.approx(
        cpu["validation"]["auc"], abs=1e-4
    )


def test_a_capped_table_evicts_and_still_learns(fitmill, train, device):
    write_rows("wide.csv", 20_000, users=10**6)
    settings = ["table.max_megabytes=0.5", "features.category=user"]
    assert "evicted" in train("m", device, *settings, data="wide.csv").stderr
    assert 1000 < len(arrays_of("m")["table.rows"]) < 0.5e6 / (2 * 17 * 4)
    assert fitmill.figures("m", "test.csv")["auc"] > 0.75


def test_a_loss_that_is_not_finite_stops_the_run_at_its_step(train, device):
    settings = ["optimizer.name=momentum", "optimizer.learning_rate=1000000", "train.epochs=5"]
    cpu, other = (train(name, name, *settings, status=1).stderr for name in ("cpu", device))
    assert other[other.index("error:") :] == cpu[cpu.index("error:") :]


def test_a_plugin_runs_on_a_device(fitmill, train, device):
    plugin = ["--plugin", BIN.parent / "lib/my_deepfm.so"]
    for name in "cpu", device:
        train(name, name, flags=plugin)
    expected = fitmill.probabilities("cpu", "test.csv", *plugin)
    assert expected == scores(fitmill, device, *plugin, "--device", device)


def test_a_server_scores_on_a_device(fitmill, train, serve, device):
    train("m", "cpu")
    reply = serve("m", "--device", device).predict(
        Path("test.csv").read_text(), Content_Type="text/csv", Accept="application/json"
    )
    assert np.array(reply) == scores(fitmill, "m")


def test_a_device_that_is_not_there_is_named(fitmill, train):
    absent = "no device cuda:63" if HAS_CUDA else "this build of Fitmill has no CUDA"
    assert absent in train("m", "cuda:63", status=2).stderr
    assert "name cpu, cuda or cuda:N" in train("m", "tpu", status=2).stderr
    assert "needs a GPU" in train("m", "cpu", "train.precision=bf16", status=2).stderr
    assert not Path("m").exists()
    train("m", "cpu")
    for command in "predict", "evaluate":
        assert absent in fitmill.error(command, "m", "test.csv", "--device=cuda:63")
