"""Lists, vectors, times, crosses, shared keys, and limits on the table."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pytest
from format_support import IN_ORDER, awkward_table, save, weights_of

ROWS = 6000


@pytest.fixture
def random():
    return np.random.default_rng(3)


def auc_of(fitmill, columns, *flags):
    """Trains on most of the rows, as Parquet, and evaluates on the rest, as JSON Lines."""
    table = pa.table(columns)
    cut = len(table) * 4 // 5
    train = save(table[:cut], "train.parquet")
    fitmill("train", train, "--label=click", "--model-dir=m", "--overwrite", *flags)
    return fitmill.json("evaluate", "m", save(table[cut:], "test.jsonl"))["auc"]


def test_inspect_gives_roles_rates_and_a_config_that_trains_alike(fitmill):
    table = awkward_table()
    report = fitmill.json("inspect", save(table, "data.csv"), *IN_ORDER, "-o", "config.yaml")
    columns = {column["name"]: column for column in report["columns"]}
    assert {name: column["role"] for name, column in columns.items()} == {
        **dict.fromkeys(["user_id", "zip", "country"], "category"),
        "price": "number",
        "tags": "list",
        "time": "time",
    }
    assert [columns[name]["distinct"] for name in ("user_id", "zip", "tags")] == [40, 3, 9]
    assert columns["country"]["missing_share"] == 0
    assert columns["price"]["missing_share"] == pytest.approx(0.1, abs=0.03)
    assert columns["zip"]["label_rate"] == pytest.approx(np.mean(table["click"]), abs=0.02)

    fitmill("train", "data.csv", *IN_ORDER, "--model-dir=inferred")
    fitmill("train", "--config=config.yaml", "--model-dir=written")
    assert weights_of("written") == weights_of("inferred")


def test_any_item_of_a_list_counts_unless_it_is_cut_off(fitmill, random):
    tags = random.integers(20, size=(ROWS, 4))
    columns = {"tags": tags.tolist(), "click": (tags[:, :3] == 0).any(1)}
    assert auc_of(fitmill, columns) > 0.93
    assert auc_of(fitmill, columns, "--set=features.max_items=1") < 0.6


def test_a_vector_is_numbers_in_their_places(fitmill, random):
    vectors = random.normal(size=(ROWS, 8))
    assert auc_of(fitmill, {"v": vectors.tolist(), "click": vectors[:, 2] > vectors[:, 5]}) > 0.99
    Path("short.jsonl").write_text('{"v": [0.5, 1.5]}\n')
    assert "short.jsonl:1: column 'v'" in fitmill.error("predict", "m", "short.jsonl")


def test_a_time_is_its_hour_and_weekday_in_utc(fitmill, random, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    seconds = random.integers(1.7e9, 1.8e9, ROWS)
    times = pa.array(seconds, pa.timestamp("s", "America/New_York"))
    click = (seconds // 3600 % 24 < 6) | (
        np.array(pa.compute.day_of_week(times.cast("timestamp[s]"))) == 5
    )
    assert auc_of(fitmill, {"time": times, "click": click}, "--model=lr") > 0.99


def test_a_cross_lets_a_linear_model_learn_a_combination(fitmill, random):
    a, b = random.choice(["p", "q"], (2, ROWS))
    columns = {"a": a, "b": b, "click": a == b}
    assert auc_of(fitmill, columns, "--model=lr") < 0.8
    assert auc_of(fitmill, columns, "--model=lr", "--set=features.crosses=a*b") == 1


def histories(random):
    """An item is clicked if it is in the history."""
    history = random.integers(30, size=(5 * ROWS, 12))
    item = random.integers(30, size=len(history))
    lists = [row[: 3 + i % 10].tolist() for i, row in enumerate(history)]
    return {"item": item, "history": lists, "click": list(map(list.__contains__, lists, item))}


def test_din_attends_to_the_items_like_the_candidate(fitmill, random):
    assert (
        auc_of(fitmill, histories(random), "--model=din", "--set=features.shared=item=history")
        > 0.98
    )
    assert fitmill.json("inspect", "m")["table_rows"] == 30
    flags = ["--label=click", "--model=din", "--model-dir=other"]
    assert "features.shared" in fitmill.error("train", "train.parquet", *flags)


def test_a_server_scores_lists_vectors_and_times_as_predict_does(fitmill, serve, random):
    table = awkward_table().append_column("v", [random.normal(size=(1500, 2)).tolist()])
    fitmill("train", save(table, "data.jsonl"), *IN_ORDER, "--model-dir=m")
    expected = fitmill.probabilities("m", "data.jsonl")[:20]
    lines = Path("data.jsonl").read_text().splitlines()[:20]
    client = serve("m")
    as_json = {"Content_Type": "application/json"}
    assert client.predict(f"[{','.join(lines)}]", **as_json) == pytest.approx(expected)
    for line, probability in zip(lines, expected, strict=True):
        assert client.predict(line, **as_json) == pytest.approx([probability])


@pytest.fixture
def users(fitmill, random):
    """Saves a log in which users come and go, and gives each row's."""
    user = np.arange(10 * ROWS) // 3 + random.integers(8, size=10 * ROWS)
    user[::2] = -1 - random.integers(10, size=5 * ROWS)
    save(pa.table({"user_id": user, "click": user % 2}), "users.csv")
    return user


def train_on_users(fitmill, folder, *settings):
    flags = [f"--set={setting}" for setting in ["valid.fraction=0", *settings]]
    return fitmill.json("train", "users.csv", *IN_ORDER, f"--model-dir={folder}", *flags)


def test_a_rare_value_gets_no_row(fitmill, users):
    train_on_users(fitmill, "m", "table.min_count=3")
    counts = np.unique(users, return_counts=True)[1]
    assert fitmill.json("inspect", "m")["table_rows"] == (counts >= 3).sum() < len(counts)


def test_a_capped_table_evicts_the_stalest_rows(fitmill, users):
    report = train_on_users(fitmill, "m", "table.max_megabytes=0.5", "model.name=fm")
    rows = fitmill.json("inspect", "m")["table_rows"]
    assert rows * 17 * 4 * 2 <= 500_000
    assert rows + report["evicted_rows"] >= len(set(users))
    Path("probe.csv").write_text(f"user_id\nnew\n{users[1]}\n{users[-1]}\n-1\n")
    unseen, stale, fresh, common = fitmill.probabilities("m", "probe.csv")
    assert stale == unseen != fresh
    assert common > 0.8


@pytest.mark.parametrize("setting", ["table.max_megabytes=0.5", "table.min_count=3"])
def test_a_limited_table_resumes_bit_for_bit(fitmill, users, setting):
    steps = train_on_users(fitmill, "whole", setting, "train.shards=2")["steps"]
    train_on_users(fitmill, "m", setting, "train.shards=2", f"train.max_steps={steps // 3}")
    assert train_on_users(fitmill, "m", setting, "train.shards=2")["first_step"] > 0
    assert weights_of("m") == weights_of("whole")
