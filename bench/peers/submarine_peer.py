"""Submarine's default DeepFM in tf.estimator: 39 fields, vectors of 256, 400-400-400, Adam.

Its layers are chained, as Submarine meant them to be. TensorFlow's Adam goes over the whole table
in every step; --lazy updates the touched rows alone, as Fitmill does.
"""

import argparse
from pathlib import Path

import tensorflow.compat.v1 as tf

from peers import common
from peers.common import SUBMARINE_BATCH, SUBMARINE_FIELDS, SUBMARINE_IDS
from peers.estimator_peer import Features, Tensor, TimeAndSave, quiet_config

WIDTH = 256
RATE = 0.0005


def parse(lines: Tensor) -> tuple[Features, Tensor]:
    words = tf.strings.regex_replace(lines, ":", " ")
    columns = tf.io.decode_csv(words, [[0.0]] + [[0], [0.0]] * SUBMARINE_FIELDS, field_delim=" ")
    return {"ids": tf.stack(columns[1::2], 1), "values": tf.stack(columns[2::2], 1)}, columns[0]


def lazy_adam(table: Tensor, gradient: Tensor) -> Tensor:
    ids, places = tf.unique(gradient.indices)
    merged = tf.unsorted_segment_sum(gradient.values, places, tf.size(ids))
    means, squares = (tf.Variable(tf.zeros(table.shape), trainable=False) for _ in range(2))
    mean = 0.9 * tf.gather(means, ids) + 0.1 * merged
    square = 0.999 * tf.gather(squares, ids) + 0.001 * tf.square(merged)
    step = tf.cast(tf.train.get_global_step() + 1, tf.float32)
    rate = RATE * tf.sqrt(1 - 0.999**step) / (1 - 0.9**step)
    return tf.group(
        tf.scatter_update(means, ids, mean),
        tf.scatter_update(squares, ids, square),
        tf.scatter_sub(table, ids, rate * mean / (tf.sqrt(square) + 1e-8)),
    )


def model_fn(
    features: Features, labels: Tensor, mode: str, params: dict[str, bool]
) -> tf.estimator.EstimatorSpec:
    ids, values = features["ids"], features["values"]
    start = tf.glorot_normal_initializer()
    table = tf.get_variable("vectors", [SUBMARINE_IDS, WIDTH], initializer=start)
    weights = tf.get_variable("weights", [SUBMARINE_IDS], initializer=start)
    vectors = tf.gather(table, ids) * values[:, :, None]
    x = tf.reshape(vectors, [-1, SUBMARINE_FIELDS * WIDTH])
    pairs = tf.reduce_sum(tf.square(tf.reduce_sum(vectors, 1)), 1) - tf.reduce_sum(tf.square(x), 1)
    for _ in range(3):
        x = tf.nn.dropout(tf.layers.dense(x, 400, tf.nn.relu), rate=0.3)
    linear = tf.reduce_sum(tf.gather(weights, ids) * values, 1)
    logit = linear + pairs / 2 + tf.squeeze(tf.layers.dense(x, 1), 1)

    tf.add_to_collection("batch_rows", tf.size(labels))
    loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logit))
    optimizer = tf.train.AdamOptimizer(RATE)
    gradients = optimizer.compute_gradients(loss)
    lazy = [lazy_adam(v, g) for g, v in gradients if params["lazy"] and v is table]
    others = [(g, v) for g, v in gradients if not (lazy and v is table)]
    step = tf.group(optimizer.apply_gradients(others, tf.train.get_global_step()), *lazy)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model_dir", type=Path)
    parser.add_argument("--lazy", action="store_true")
    args = parser.parse_args()

    def dataset() -> tf.data.Dataset:
        lines = tf.data.TextLineDataset(str(args.data), buffer_size=1 << 20).batch(SUBMARINE_BATCH)
        return lines.map(parse, tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)

    hook = TimeAndSave(args.model_dir, SUBMARINE_BATCH)
    params = {"lazy": args.lazy}
    estimator = tf.estimator.Estimator(model_fn, str(args.model_dir), quiet_config(), params)
    estimator.train(dataset, hooks=[hook])
    common.finish(f"TensorFlow {tf.__version__}", hook.clock.rows, hook.clock.pass_seconds())


if __name__ == "__main__":
    main()
