"""The tf.estimator peer, on a batched, parallel, prefetching tf.data pipeline.

The pipeline runs beside the steps, so the step rate includes reading.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import tensorflow.compat.v1 as tf

from peers import common
from peers.common import BUCKETS, COUNTS, DIM, FIELDS

Tensor: TypeAlias = Any
Features: TypeAlias = dict[str, Tensor]
FIELD_STRIDE = BUCKETS // FIELDS


def parse(lines: Tensor) -> tuple[Features, Tensor]:
    defaults = [[0.0]] * (1 + COUNTS) + [[""]] * FIELDS
    columns = tf.io.decode_csv(lines, defaults, field_delim="\t", use_quote_delim=False)
    hashes = tf.stack([tf.strings.to_hash_bucket_fast(c, BUCKETS) for c in columns[-FIELDS:]], 1)
    ids = (hashes + tf.range(FIELDS, dtype=tf.int64) * FIELD_STRIDE) % BUCKETS
    counts = tf.math.log1p(tf.maximum(tf.stack(columns[1 : 1 + COUNTS], 1), 0))
    return {"counts": counts, "ids": tf.cast(ids, tf.int32)}, columns[0]


def dataset(path: Path) -> tf.data.Dataset:
    lines = tf.data.TextLineDataset(str(path), buffer_size=1 << 20).batch(common.BATCH)
    return lines.map(parse, tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)


def mlp(x: Tensor, widths: Sequence[int]) -> Tensor:
    start = tf.variance_scaling_initializer(1 / 3, distribution="uniform")  # As in PyTorch.
    for width in widths[1:]:
        x = tf.layers.dense(x, width, None if width == 1 else tf.nn.relu, kernel_initializer=start)
    return x


def lookup(ids: Tensor) -> Tensor:
    initializer = tf.random_normal_initializer(stddev=common.INIT_STD)
    return tf.gather(tf.get_variable("vectors", [BUCKETS, DIM], initializer=initializer), ids)


def fm_logit(counts: Tensor, ids: Tensor, vectors: Tensor) -> Tensor:
    weights = tf.get_variable("weights", [BUCKETS], initializer=tf.zeros_initializer())
    square_of_sum = tf.reduce_sum(tf.square(tf.reduce_sum(vectors, 1)), 1)
    sum_of_squares = tf.reduce_sum(tf.square(tf.reshape(vectors, [-1, FIELDS * DIM])), 1)
    slopes = tf.layers.dense(counts, 1, kernel_initializer=tf.zeros_initializer())
    linear = tf.squeeze(slopes, 1) + tf.reduce_sum(tf.gather(weights, ids), 1)
    return linear + 0.5 * (square_of_sum - sum_of_squares)


@tf.custom_gradient  # type: ignore[untyped-decorator]
def pairwise_dots(vectors: Tensor) -> tuple[Tensor, object]:
    """The stock gradient of a gather along columns transposes and scatters; this one gathers."""
    n = FIELDS + 1
    row, column = np.tril_indices(n, -1)
    pair_of_cell = np.zeros((n, n), np.int32)
    pair_of_cell[row, column] = pair_of_cell[column, row] = np.arange(len(row))

    def gradient(grad: Tensor) -> Tensor:
        return tf.matmul(tf.gather(grad, pair_of_cell, axis=1) * (1 - tf.eye(n)), vectors)

    dots = tf.reshape(tf.matmul(vectors, vectors, transpose_b=True), [-1, n * n])
    return tf.gather(dots, row * n + column, axis=1), gradient


def logits(model: str, counts: Tensor, ids: Tensor) -> Tensor:
    vectors = lookup(ids)
    if model == "dlrm":
        bottom = mlp(counts, common.DLRM_BOTTOM_LAYERS)
        dots = pairwise_dots(tf.concat([tf.expand_dims(bottom, 1), vectors], 1))
        return tf.squeeze(mlp(tf.concat([bottom, dots], 1), common.DLRM_TOP_LAYERS), 1)
    logit = fm_logit(counts, ids, vectors)
    if model == "deepfm":
        features = tf.concat([tf.reshape(vectors, [-1, FIELDS * DIM]), counts], 1)
        logit += tf.squeeze(mlp(features, common.DEEPFM_LAYERS), 1)
    return logit


def model_fn(
    features: Features, labels: Tensor, mode: str, params: dict[str, str]
) -> tf.estimator.EstimatorSpec:
    logit = logits(params["model"], features["counts"], features["ids"])
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions=logit)
    tf.add_to_collection("batch_rows", tf.size(labels))
    loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logit))
    optimizer = tf.train.AdagradOptimizer(
        common.LEARNING_RATE, initial_accumulator_value=common.EPSILON**2
    )
    step = optimizer.minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)


class TimeAndSave(tf.train.SessionRunHook):  # type: ignore[misc]
    """Saves the weights once, at the end. The stock hook also saves step 0 and Adagrad's sums."""

    def __init__(self, model_dir: Path, batch: int = common.BATCH) -> None:
        self.clock = common.StepClock(batch)
        self._prefix = str(model_dir / "model")

    def begin(self) -> None:
        self._saver = tf.train.Saver([*tf.trainable_variables(), tf.train.get_global_step()])
        self._fetch = tf.train.SessionRunArgs(tf.get_collection("batch_rows")[0])

    def before_run(self, _: object) -> tf.train.SessionRunArgs:
        self.clock.start()
        return self._fetch

    def after_run(self, _: object, values: tf.train.SessionRunValues) -> None:
        self.clock.stop(int(values.results))

    def end(self, session: tf.Session) -> None:
        self._saver.save(session, self._prefix, write_meta_graph=False)


def quiet_config() -> tf.estimator.RunConfig:
    return tf.estimator.RunConfig(
        tf_random_seed=0,
        save_checkpoints_secs=None,
        save_summary_steps=None,
        log_step_count_steps=None,
    )


def main() -> None:
    args = common.argument_parser(__doc__).parse_args()
    config = quiet_config()
    estimator = tf.estimator.Estimator(model_fn, str(args.model_dir), config, {"model": args.model})
    if args.action == "predict":
        batches = estimator.predict(lambda: dataset(args.data), yield_single_examples=False)
        common.write_scores(args.model_dir, np.concatenate(list(batches)))
        return
    args.model_dir.mkdir(parents=True, exist_ok=True)
    hook = TimeAndSave(args.model_dir)
    estimator.train(lambda: dataset(args.data), hooks=[hook])
    common.finish(f"TensorFlow {tf.__version__}", hook.clock.rows, hook.clock.pass_seconds())


if __name__ == "__main__":
    main()
