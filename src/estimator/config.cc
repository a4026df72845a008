#include "fitmill/estimator/config.h"

namespace fitmill {

void OptimizerOptions::declare(Settings& settings) {
  settings.add("optimizer.name", name, "The optimizer, for dense weights and table rows alike.")
      .one_of({"adagrad", "adam", "momentum", "ftrl"});
  settings
      .add("optimizer.learning_rate", learning_rate,
           "0 chooses one that suits the optimizer, the model and the width of a row. The loss is "
           "a mean over the "
           "batch.")
      .between(0, 1e38);
  settings.add(
      "optimizer.warmup_steps", warmup_steps,
      "The dense weights' rate rises evenly over this many first steps. Without it, Adagrad and "
      "Adam start by moving every one of them by the full rate.");
  settings.add("optimizer.momentum", momentum, "Momentum's factor, and Adam's first beta.")
      .between(0, 0.9999);
  settings.add("optimizer.beta2", beta2, "Adam's second beta.").between(0, 0.999999);
  settings
      .add("optimizer.epsilon", epsilon, "Added to the root of the squared gradients; FTRL's beta.")
      .between(1e-30, 1e6);
  settings.add("optimizer.l1", l1, "FTRL's L1 strength, which sets small weights to zero.");
}

void TrainOptions::declare(Settings& settings) {
  settings
      .add("train.epochs", epochs,
           "The most passes over the data. 0 means 100 if there is validation to stop the run, as "
           "many as `train.max_steps` takes if that is set, and else 1.")
      .between(0, 1e6);
  settings.add("train.max_steps", max_steps, "The most steps. 0 means no limit.");
  settings
      .add("train.batch_size", batch_size,
           "Rows in a step, over all shards. 0 chooses by the number of rows.")
      .between(0, 1 << 20);
  settings.add("train.seed", seed,
               "Decides the holdout, the order of rows, the first weights and dropout.");
  settings.add("train.shuffle", shuffle,
               "Whether each epoch takes the rows in a new order, or as in the files.");
  settings
      .add("train.shards", shards,
           "Parts of a batch that run in parallel. The model's bits depend on it. 0 means the "
           "largest "
           "power of two within both the cores and batch size / 128.")
      .between(0, 1024);
  settings
      .add("train.threads", threads,
           "Changes speed alone. 0 means one for each core that the process may use.")
      .between(0, 1024);
  settings.add("train.overwrite", overwrite,
               "Whether to replace a model that the model dir holds.");
}

void ValidationOptions::declare_schedule(Settings& settings) {
  settings.add("valid.every_steps", every_steps,
               "Steps between validations. 0 means up to four times an epoch. The last step is "
               "always validated.");
  settings.add(
      "valid.patience", patience,
      "Stop after this many validations with no better log loss. 0 chooses by the number of rows.");
}

Settings Config::settings() {
  Settings settings;
  data.declare(settings);
  features.declare(settings);
  model.declare(settings);
  optimizer.declare(settings);
  train.declare(settings);
  valid.declare(settings);
  valid.declare_schedule(settings);
  cache.declare(settings);
  return settings;
}

}  // namespace fitmill
