"""Write each JSON Lines file of a folder as tf.train.Examples, with TensorFlow's own writer."""

import json
import sys
from pathlib import Path

import tensorflow as tf


def example(row: dict[str, int | str]) -> bytes:
    message = tf.train.Example()
    features = message.features.feature
    for name, value in row.items():
        if isinstance(value, str):
            features[name].bytes_list.value.append(value.encode())
        else:
            features[name].int64_list.value.append(value)
    return bytes(message.SerializeToString(deterministic=True))


def main(source: str, target: str, form: str) -> None:
    for path in Path(source).iterdir():
        compression = "GZIP" if form.endswith(".gz") else ""
        with (
            path.open() as lines,
            tf.io.TFRecordWriter(f"{target}/{path.stem}.{form}", compression) as writer,
        ):
            for line in lines:
                writer.write(example(json.loads(line)))


if __name__ == "__main__":
    main(*sys.argv[1:])
