# DLRM on the Criteo layout: a label, 13 counts and 26 categories.
data:
  label: c0
features:
  number: ["c[1-9]", "c1[0-3]"]
  category: ["c1[4-9]", "c[23][0-9]"]
  scaling: log
  bins: []
  exact_values: false
model:
  name: dlrm
  embedding_size: 16
  bottom: [512, 256, 64]
  hidden: [512, 256]
optimizer:
  name: adagrad
  learning_rate: 0.01
train:
  epochs: 1
  batch_size: 1024
valid:
  fraction: 0
