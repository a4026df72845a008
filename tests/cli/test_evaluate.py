"""Metrics beside scikit-learn's, baselines, and the report."""

import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sk

SITES = ["news", "<script>alert(1)</script>", ""]


@pytest.fixture
def shop():
    """Writes shop.csv, and returns its columns."""
    random = np.random.default_rng(1)
    x = random.normal(size=3000).round(1)
    columns = {
        "x": x,
        "site": random.choice(SITES, 3000),
        "user": random.integers(200, size=3000),
        "weight": random.integers(4, size=3000) / 2,
        "click": (x + random.logistic(size=3000) > 1).astype(int),
        "size": np.array(["large", "=medium", "small"])[
            np.digitize(x + random.normal(size=3000), [-1, 1])
        ],
        "price": (1000 + 100 * x + random.normal(0, 30, 3000)).round(2),
    }
    rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
    Path("shop.csv").write_text("\n".join([",".join(columns), *rows]))
    return columns


def train(fitmill, folder, *flags):
    return fitmill(
        "train", "shop.csv", "--model-dir", folder, "--set=features.columns=x,site", *flags
    )


def binary_metrics(y, p, w, users):
    entropy = sk.log_loss(y, np.full(len(y), np.average(y, weights=w)), sample_weight=w)
    groups = [users == user for user in set(users) if len(set(y[(users == user) & (w > 0)])) == 2]
    aucs = [sk.roc_auc_score(y[g], p[g], sample_weight=w[g]) for g in groups]
    return {
        "auc": sk.roc_auc_score(y, p, sample_weight=w),
        "log_loss": sk.log_loss(y, p, sample_weight=w),
        "normalized_entropy": sk.log_loss(y, p, sample_weight=w) / entropy,
        "pr_auc": sk.average_precision_score(y, p, sample_weight=w),
        "accuracy": sk.accuracy_score(y, p > 0.5, sample_weight=w),
        "precision": sk.precision_score(y, p > 0.5, sample_weight=w),
        "recall": sk.recall_score(y, p > 0.5, sample_weight=w),
        "f1": sk.f1_score(y, p > 0.5, sample_weight=w),
        "calibration": p @ w / (y @ w),
        "grouped_auc": np.average(aucs, weights=[w[g].sum() for g in groups]),
    }


def test_every_metric_of_every_head_and_slice_agrees_with_scikit_learn(fitmill, shop):
    train(fitmill, "m", "--label=click", "--label=size", "--label=price", "--weight=weight")
    result = fitmill.json("evaluate", "m", "shop.csv", "--group=user", "--slice=site")
    output = fitmill.table("m", "shop.csv", "--verbatim")
    classes = ["=medium", "large", "small"]
    shares = np.stack([output[f"size_probability_{name}"].astype(float) for name in classes], 1)
    assert set(result["slices"]["site"]) == set(SITES)
    assert "'=medium" in fitmill.table("m", "shop.csv")["size_prediction"]

    parts = [(result["slices"]["site"][site], shop["site"] == site) for site in SITES]
    for actual, rows in [(result, np.full(3000, True)), *parts]:
        w, size, guess = shop["weight"][rows], shop["size"][rows], output["size_prediction"][rows]
        price = shop["price"][rows], output["price_prediction"][rows].astype(float)
        clicks = binary_metrics(
            shop["click"][rows],
            output["click_probability"][rows].astype(float),
            w,
            shop["user"][rows],
        )
        macro = sk.precision_recall_fscore_support(size, guess, average="macro", sample_weight=w)
        expected = {f"click/{name}": value for name, value in clicks.items()} | {
            "rows": rows.sum(),
            "size/log_loss": sk.log_loss(
                size, shares[rows] / shares[rows].sum(1, keepdims=True), sample_weight=w
            ),
            "size/accuracy": sk.accuracy_score(size, guess, sample_weight=w),
            "size/precision": macro[0],
            "size/recall": macro[1],
            "size/f1": macro[2],
            "price/rmse": sk.root_mean_squared_error(*price, sample_weight=w),
            "price/mae": sk.mean_absolute_error(*price, sample_weight=w),
        }
        assert {name: actual[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    assert result["click/auc"] > 0.7
    assert result["price/rmse"] < 35


def test_evaluation_steps_take_the_first_batches(fitmill, shop):
    train(fitmill, "m", "--label=click", "--set=train.batch_size=100")
    assert fitmill.json("evaluate", "m", "shop.csv", "--set=eval.steps=3")["rows"] == 300


def test_downsampled_negatives_leave_the_probabilities_right(fitmill, shop):
    report = train(fitmill, "m", "--label=click", "--model=lr", "--set=train.negative_rate=0.3")
    assert "Keeping 30% of the negatives, which leaves 1," in report.stderr
    assert fitmill.json("evaluate", "m", "shop.csv")["calibration"] == pytest.approx(1, abs=0.07)


def test_a_model_that_is_worse_than_its_baseline_fails(fitmill, shop):
    train(fitmill, "good", "--label=click", "--model=lr")
    train(fitmill, "bad", "--label=click", "--model=lr", "--set=features.columns=site")
    assert all(
        check["passed"]
        for check in fitmill.json(
            "evaluate", "good", "shop.csv", "--baseline=bad", "--set=eval.max_calibration_drift=0.1"
        )["baseline"]
    )
    result = fitmill("evaluate", "bad", "shop.csv", "--baseline=good", status=1)
    assert "FAILS" in result.stdout
    assert "AUC is worse than the baseline's" in result.stderr
    loose = [
        "--set=eval.max_auc_drop=0.5",
        "--set=eval.max_loss_rise=0.5",
        "--set=eval.max_calibration_drift=0.5",
    ]
    fitmill("evaluate", "bad", "shop.csv", "--baseline=good", *loose)
    train(fitmill, "other", "--label=price")
    assert "other heads" in fitmill.error("evaluate", "good", "shop.csv", "--baseline=other")


def test_the_report_is_one_page_in_which_values_stay_text(fitmill, shop):
    train(fitmill, "m", "--label=click")
    fitmill("export", "m", "-o", "<b>.tar.gz")
    shutil.rmtree("m")
    fitmill("evaluate", "<b>.tar.gz", "shop.csv", "--slice=site", "--report=report.html")
    tags, texts = [], []

    class Page(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.append(tag)
            assert not {"src", "href"} & set(dict(attrs))

        def handle_data(self, data):
            texts.append(data)

    Page().feed(Path("report.html").read_text())
    assert not {"script", "b"} & set(tags)
    assert tags.count("polyline") == 5
    assert {"ROC", "Calibration", "Learning curve", "By site", SITES[1]} <= set(texts)
    assert "replace one of the input" in fitmill.error(
        "evaluate", "<b>.tar.gz", "shop.csv", "--report=shop.csv"
    )


def test_targets_that_cannot_be_learnt_or_measured_are_refused(fitmill, shop):
    train(fitmill, "m", "--label=click", "--weight=weight")
    rows = (f"{row},news,0,{row % 2},{1.7e9 + row / 3}" for row in range(300))
    Path("odd.csv").write_text("\n".join(["x,site,weight,click,time", *rows]))
    assert "has a weight of 0" in fitmill.error("evaluate", "m", "odd.csv", "--baseline=m")
    new = ["train", "odd.csv", "--model-dir=new"]
    assert "every weight is 0" in fitmill.error(*new, "--label=click", "--weight=weight")
    assert "subtract a constant" in fitmill.error(*new, "--label=time")
    assert "keeps its task" in fitmill.error(*new, "--warm-start=m", "--task=regression")
