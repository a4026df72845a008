# UCI Adult. Of 60 configs drawn at random, this had the best mean AUC on three holdouts of a fifth
# of adult.data. adult.test had no part in the choice.
data:
  label: c14
  positive: ">50K"
features:
  ignore: [c2]  # The census's sampling weight.
  bins: [16]
model:
  name: final_mlp
  embedding_size: 8
  hidden: [64, 32]
  dropout: 0.2
  embedding_decay: 0.001
optimizer:
  learning_rate: 0.01
  table_learning_rate: 0.1
  schedule: cosine
train:
  epochs: 16
  batch_size: 256
  shards: 1
valid:
  fraction: 0
