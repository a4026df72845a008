"""A bare TensorFlow server for the `ps` task of TF_CONFIG. It runs until it is ended."""

import json
import os

import tensorflow as tf

if __name__ == "__main__":
    config = json.loads(os.environ["TF_CONFIG"])
    cluster = tf.train.ClusterSpec(config["cluster"])
    tf.distribute.Server(cluster, job_name="ps", task_index=config["task"]["index"]).join()
