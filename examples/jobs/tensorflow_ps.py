"""An image classifier on TensorFlow's parameter servers, written for SageMaker.

It uses tf.estimator, which reads its role from TF_CONFIG, and so needs TensorFlow 2.15 or older.
"""

import argparse
import json
import os

import mnist_files
import tensorflow as tf


def dataset(folder: str, part: str, batch_size: int) -> tf.data.Dataset:
    images, labels = mnist_files.load(folder, part)
    starts = range(0, len(images) - batch_size + 1, batch_size)
    batches = [({"pixels": images[i : i + batch_size]}, labels[i : i + batch_size]) for i in starts]
    types = ({"pixels": tf.TensorSpec([None, 784], tf.float32)}, tf.TensorSpec([None], tf.int32))
    return tf.data.Dataset.from_generator(lambda: iter(batches), output_signature=types)


def serving_input() -> tf.estimator.export.ServingInputReceiver:
    features = {"pixels": tf.compat.v1.placeholder(tf.float32, [None, 784])}
    return tf.estimator.export.ServingInputReceiver(features, features)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--model_dir", required=True, help="shared by all hosts")
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--batch-size", type=int, default=128)
    args = parser.parse_args()
    data = os.environ["SM_CHANNEL_TRAINING"]

    tf.get_logger().setLevel("INFO")
    estimator = tf.estimator.DNNClassifier(
        hidden_units=[128],
        feature_columns=[tf.feature_column.numeric_column("pixels", [784])],
        n_classes=10,
        optimizer=lambda: tf.keras.optimizers.legacy.Adam(0.001),
        model_dir=args.model_dir,
    )
    tf.estimator.train_and_evaluate(
        estimator,
        tf.estimator.TrainSpec(
            lambda: dataset(data, "train", args.batch_size).shuffle(100).repeat(), args.steps
        ),
        tf.estimator.EvalSpec(lambda: dataset(data, "t10k", 100)),
    )

    if os.environ["SM_CURRENT_HOST"] == json.loads(os.environ["SM_HOSTS"])[0]:
        estimator.export_saved_model(os.environ["SM_MODEL_DIR"], serving_input)


if __name__ == "__main__":
    main()
