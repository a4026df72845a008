"""The package must do what the command line does, on whatever holds the data."""

import datetime
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from sklearn.metrics import roc_auc_score

import fitmill as package
from fitmill import Estimator, Hook, InputError, Predictor

READERS = {
    "path": Path,
    "pandas": lambda path: pd.read_csv(path).set_index(pd.Index(np.arange(2001)[::-1] * 3)),
    "polars": lambda path: pl.read_csv(path, schema_overrides={"site": pl.Categorical}),
    "polars text": pl.read_csv,
    "arrow": pyarrow.csv.read_csv,
    "columns": lambda path: pd.read_csv(path).to_dict("list"),
    "records": lambda path: pd.read_csv(path).to_records(index=False),
}


def weights_of(folder):
    return [path.name for path in Path(folder, "best").glob("weights-*")]


@pytest.mark.parametrize("kind", READERS)
def test_any_table_gives_the_model_and_the_scores_of_the_command_line(fitmill, model, kind):
    table = READERS[kind]("clicks.csv")
    estimator = Estimator("ours", label="click")
    assert estimator.train(table)["validation_rows"] == 200
    assert weights_of("ours") == weights_of(model)

    scores = estimator.predict(table)
    assert np.array_equal(scores, fitmill.probabilities(model, "clicks.csv").astype(np.float32))
    labels = pd.read_csv("clicks.csv")["click"]
    assert estimator.evaluate(table)["auc"] == pytest.approx(roc_auc_score(labels, scores))


def test_slices_of_one_table_are_different_data(fitmill, clicks):
    table = pyarrow.csv.read_csv("clicks.csv").combine_chunks()
    estimator = Estimator("m", label="click", model="lr")
    with pytest.raises(InputError, match="both training and validation"):
        estimator.train(table, valid=table)
    assert estimator.train(table[:1000], valid=table[1000:2000])["validation_rows"] == 1000
    whole = estimator.predict(table)
    assert np.array_equal(estimator.predict([table[:7], table[7:]]), whole)
    assert np.array_equal(estimator.predict(pa.concat_tables([table[:7], table[7:]])), whole)
    with pytest.raises(InputError, match="cannot be resumed"):
        estimator.train(table[1:1001], valid=table[1001:])


def test_polars_text_of_any_length_reads_as_arrows_does(fitmill):
    words = ["a", "twelve bytes", None, "b"] * 300 + ["over twelve bytes long", "a", None] * 100
    frame = pl.DataFrame({"word": words, "y": [int(word in {"a", None}) for word in words]})[3:]
    for name, table in ("polars", frame), ("arrow", frame.to_arrow()):
        Estimator(name, label="y").train(table, steps=50)
    assert weights_of("polars") == weights_of("arrow")


def test_arrays_train_as_their_files_do(fitmill):
    random = np.random.default_rng(0)
    features = np.asfortranarray(random.normal(size=(900, 5)))
    labels = features[:, :3].argmax(1)
    np.save("x.npy", np.ascontiguousarray(features))
    np.save("y.npy", labels)
    settings = {"data.task": "multiclass", "train.epochs": 40}
    fitmill("train", "x.npy", "y.npy", "--model=mlp", "--model-dir=theirs", *flags(settings))
    estimator = Estimator("ours", model="mlp", settings=settings)
    estimator.train((features, pd.Series(labels)))
    assert weights_of("ours") == weights_of("theirs")
    assert np.mean(estimator.predict(features).argmax(1) == labels) > 0.9


def flags(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def test_rows_as_dicts_score_as_the_table_that_they_came_from(fitmill):
    random = np.random.default_rng(0)
    count = 600
    frame = pd.DataFrame(
        {
            "id": random.integers(5, size=count) + 2**60,
            "grade": random.choice([0.1, 0.7], count).astype(np.float32),
            "price": np.where(random.random(count) < 0.2, np.nan, random.random(count)),
            "member": pd.array(random.choice([True, False, None], count), "boolean"),
            "day": pd.Timestamp(2026, 1, 1)
            + pd.to_timedelta(random.integers(900, size=count), "h"),
            "tags": [list(random.choice(["a", "b,c", "d"], 2)) for _ in range(count)],
            "y": random.integers(2, size=count),
        }
    )
    settings = {"features.category": ["id", "grade"], "valid.fraction": 0}
    estimator = Estimator("m", label="y", model="fm", settings=settings)
    estimator.train(frame)
    expected = pytest.approx(estimator.predict(frame), abs=1e-6)
    plain = pa.Table.from_pandas(frame).to_pylist()
    assert (
        estimator.predict([{**row, "grade": round(row["grade"], 1)} for row in plain]) == expected
    )
    as_pandas_holds_them = [{name: frame[name].iloc[i] for name in frame} for i in range(count)]
    assert estimator.predict(as_pandas_holds_them) == expected
    sparse = [{k: v for k, v in row.items() if v is not pd.NA} for row in as_pandas_holds_them]
    assert estimator.predict(sparse) == expected
    assert estimator.predict([]).shape == (0,)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([{"site": "news"}], "there is no column 'hour'"),
        ([{"site": "news", "hour": "nine"}], "row 0: .*'hour'.*'nine'"),
        ([{"site": {}, "hour": datetime.time()}], "row 0, column 'site'"),
        (pd.DataFrame({"site": ["a", "b"], "hour": ["1", "x"]}), "<DataFrame 1>.*row 2.*'x'"),
        (pd.DataFrame({"site": ["a", 1], "hour": [1, 2]}), "column site"),
        ({"site": "news", "hour": "1200"}, "put its dict in a list"),
        (pa.chunked_array([[1]]), "cannot read the table"),
        (7, "expected a path, a table"),
    ],
)
def test_bad_data_is_explained(model, data, message):
    with pytest.raises(InputError, match=message):
        Predictor(model).predict(data)


def test_settings_come_in_the_order_of_the_command_line(fitmill, model):
    Path("config.yaml").write_text("train: {epochs: 3, seed: 5}\n")
    estimator = Estimator(
        "next", warm_start=model, config="config.yaml", settings={"train.seed": np.int64(6)}
    )
    keys = "data.label", "train.epochs", "train.seed"
    assert [estimator.settings[key] for key in keys] == [["click"], 3, 6]
    with pytest.raises(InputError, match=r"did you mean train\.epochs"):
        Estimator("m", settings={"epochs": 3})


def test_an_estimator_follows_its_model_dir(fitmill, model):
    estimator = Estimator(model)
    before = estimator.predict("clicks.csv")
    fitmill("train", "clicks.csv", "--label=click", "--model-dir=m", "--model=lr", "--overwrite")
    assert not np.array_equal(estimator.predict("clicks.csv"), before)
    estimator.export("m.tar.gz")
    assert Predictor("m.tar.gz").summary()["model"] == "lr"


class Counter(Hook):
    def __init__(self, act=lambda run: None):
        self.loops, self.aucs, self.act = 0, [], act

    def after_loop(self, run):
        self.loops += 1
        self.run = run
        self.act(run)

    def after_evaluation(self, run, metrics):
        self.aucs.append(metrics["auc"])

    def save(self):
        return self.loops

    def restore(self, state):
        self.loops = state


def test_hooks_see_the_run_and_keep_their_state(fitmill, clicks):
    estimator = Estimator("m", label="click", settings={"train.iterations_per_loop": 1})
    first, second = Counter(), Counter(lambda run: run.step == 30 and run.request_stop())
    estimator.train("clicks.csv", steps=20, hooks=[first])
    assert estimator.train("clicks.csv", steps=20, hooks=[second])["steps"] == 30
    assert (first.loops, second.loops) == (20, 30)
    assert max(first.aucs + second.aucs) == estimator.predictor().summary()["validation"]["auc"]
    with pytest.raises(InputError, match="only during the call"):
        _ = first.run.step
    with pytest.raises(ZeroDivisionError):
        Estimator("other", label="click").train("clicks.csv", hooks=[Counter(lambda run: 1 / 0)])


def test_a_hook_scales_the_rates(fitmill, clicks):
    class Halve(Hook):
        def rate_factor(self, step):
            return 0.5

    for name, rate, hooks in ("a", 0.25, []), ("b", 0.5, [Halve()]):
        estimator = Estimator(name, label="click", settings={"optimizer.learning_rate": rate})
        estimator.train("clicks.csv", steps=20, hooks=hooks)
    assert weights_of("a") == weights_of("b")


@pytest.fixture
def ctrl_c():
    """A shell starts its background jobs with SIGINT ignored."""
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, old)


def test_ctrl_c_saves_a_checkpoint_from_which_the_run_goes_on_exactly(fitmill, clicks, ctrl_c):
    settings = {"train.max_steps": 3000, "valid.fraction": 0, "model.hidden": [8]}
    Estimator("whole", label="click", settings=settings).train("clicks.csv")
    estimator = Estimator("cut", label="click", settings=settings)
    press = Counter(lambda run: run.step == 20 and signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        estimator.train("clicks.csv", hooks=[press])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert 20 <= estimator.train("clicks.csv")["first_step"] < 3000
    assert weights_of("cut") == weights_of("whole")


def test_other_threads_run_during_a_call_and_ctrl_c_ends_it(fitmill, clicks, ctrl_c):
    estimator = Estimator("m", label="click", settings={"model.hidden": [2048, 2048]})
    estimator.train("clicks.csv", steps=1)
    # Minutes of work, if it were not interrupted.
    table = pa.table({"site": pa.repeat("news", 3_000_000), "hour": pa.repeat(1, 3_000_000)})
    predictor = estimator.predictor()
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    start = os.times().elapsed
    with pytest.raises(KeyboardInterrupt):
        predictor.predict(table)
    assert os.times().elapsed - start < 30


def test_messages_can_be_redirected(fitmill, clicks, capfd):
    messages = []
    package.redirect_log(messages.append)
    try:
        Estimator("m", label="click").train("clicks.csv")
    finally:
        package.redirect_log(None)
    assert any("AUC" in message for message in messages)
    assert capfd.readouterr().err == ""


def test_the_example_runs_without_importing_pytorch(fitmill, clicks):
    example = fitmill.root / "examples/python/train_and_predict.py"
    result = subprocess.run(
        [sys.executable, "-X", "importtime", example, "clicks.csv", "m"],
        env={**os.environ, "PYTHONPATH": str(fitmill.root / "build/python")},
        capture_output=True,
        text=True,
        check=True,
    )
    assert float(result.stdout.split()[1]) > 0.7
    assert " torch" not in result.stderr
