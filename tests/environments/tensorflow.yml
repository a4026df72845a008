# TensorFlow 2.15, the last release with tf.estimator.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - tensorflow-cpu=2.15.0
