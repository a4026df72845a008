#include "fitmill/estimator/config.h"
#include "estimator/submarine.h"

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
  settings
      .add("optimizer.table_learning_rate", table_learning_rate,
           "The same for table rows. 0 means the rate above if that is set, and else chooses one.")
      .between(0, 1e38);
  settings.add(
      "optimizer.warmup_steps", warmup_steps,
      "The dense weights' rate rises evenly over this many first steps. Without it, Adagrad and "
      "Adam start by moving every one of them by the full rate.");
  settings
      .add("optimizer.schedule", schedule,
           "`cosine` lowers the rate to 0 at the last step, and `plateau` cuts it when validation "
           "stalls.")
      .one_of({"constant", "cosine", "plateau"});
  settings.add("optimizer.plateau_factor", plateau_factor, "What a cut multiplies the rate by.")
      .between(0, 1);
  settings
      .add("optimizer.plateau_patience", plateau_patience, "Validations with no gain before a cut.")
      .between(1, 1e9);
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
           "The most passes over the data. With no limit on epochs or steps, that is 100 if there "
           "is validation to stop the run, and else 1.")
      .between(0, 1e6);
  settings.add("train.max_steps", max_steps,
               "The most steps, with those of earlier calls. 0 means no limit.");
  settings.add("train.steps", steps,
               "The most steps to add to those that earlier calls finished. 0 means no limit.");
  settings
      .add("train.batch_size", batch_size,
           "Rows in a step, over all shards. 0 chooses by the number of rows.")
      .between(0, 1 << 20);
  settings.add("train.seed", seed,
               "Decides the holdout, the order of rows, the first weights and dropout.");
  settings.add("train.shuffle", shuffle,
               "Whether each epoch takes the rows in a new order, or as in the files.");
  settings
      .add("train.negative_rate", negative_rate,
           "The share of negative training rows to keep. Predictions are still those of all rows.")
      .between(1e-6, 1);
  settings
      .add("train.shards", shards,
           "Parts of a batch that run in parallel. The model's bits depend on it. 0 gives each "
           "process the largest power of two within both its cores and its rows / 128.")
      .between(0, 1024);
  settings
      .add("train.threads", threads,
           "Changes speed alone. 0 means one for each core that the process may use.")
      .between(0, 1024);
  settings.add("train.device", device,
               "`cpu`, `cuda` or `cuda:N`. It also serves `evaluate` and `predict`.");
  settings
      .add("train.precision", precision,
           "What a GPU multiplies matrices in while it trains. Weights, scoring and the CPU are "
           "always fp32.")
      .one_of({"fp32", "tf32", "bf16"});
  settings
      .add("train.iterations_per_loop", iterations_per_loop,
           "The most steps between turns of the hooks. It changes no bit. 0 means 10, or 100 on a "
           "GPU or with parameter servers.")
      .between(0, 1e9);
  settings.add("train.checkpoint_steps", checkpoint_steps,
               "Save a checkpoint at each multiple of this. 0 goes by seconds alone.");
  settings.add("train.checkpoint_seconds", checkpoint_seconds,
               "Save one this long after the last. With both at 0 that is a minute, or 50 times "
               "what the last took if that is more.");
  settings.add("train.keep_checkpoints", keep_checkpoints,
               "How many to keep. 0 saves none, not even the last step's.");
  settings.add(
      "train.summary_steps", summary_steps,
      "Steps between points of the training loss. 0 means 10 to 100, by the length of an epoch.");
  settings.add("train.warm_start", warm_start,
               "A model to take the weights, encoding, settings and optimizer state of.");
  settings.add("train.overwrite", overwrite,
               "Whether to start anew in a model dir that holds a run, and replace its model.");
}

void TableOptions::declare(Settings& settings) {
  settings
      .add("table.min_count", min_count,
           "A key gets a row only if the training rows have it this many times.")
      .between(1, 1e9);
  settings
      .add("table.max_megabytes", max_megabytes,
           "The most memory for the table and its optimizer state. The stalest rows make way. 0 "
           "means no limit.")
      .between(0, 1e9);
}

void ValidationOptions::declare_schedule(Settings& settings) {
  settings.add("valid.metric", metric,
               "The metric that picks the best model, and that stopping and plateaus watch.");
  settings.add("valid.every_steps", every_steps,
               "Steps between validations. 0 means up to four times an epoch, or 1,000 for an "
               "input_fn. The last step is always validated.");
  settings.add("valid.patience", patience,
               "Stop after this many validations with no gain. 0 chooses by the number of rows, or "
               "never stops a cosine schedule.");
  settings.add("valid.min_steps", min_steps, "Do not stop early before this step.");
}

std::vector<std::string> EvalOptions::columns() const {
  std::vector<std::string> names = slices;
  if (!group_column.empty()) names.push_back(group_column);
  return names;
}

void EvalOptions::declare(Settings& settings) {
  settings
      .add("eval.steps", steps,
           "Evaluate and validate on only this many first batches. 0 takes every row.")
      .between(0, 1e12);
  settings.add("eval.group_column", group_column,
               "Also give the AUC within groups of rows that share a value in this column.");
  settings.add("eval.slices", slices, "Also give the metrics for each value of these columns.");
  settings.add("eval.max_auc_drop", max_auc_drop, "How far the AUC may fall below a baseline's.");
  settings.add("eval.max_loss_rise", max_loss_rise,
               "By what share the log loss or the RMSE may exceed a baseline's.");
  settings.add("eval.max_calibration_drift", max_calibration_drift,
               "How much further from 1 the calibration may be than a baseline's.");
}

void ExportOptions::declare(Settings& settings) {
  settings
      .add("export.models", models,
           "The models to save as `export/KIND/STEP`: each that is validated, each best so far, or "
           "the last.")
      .one_of({"latest", "best", "final"});
  settings.add("export.keep", keep, "How many of each kind to keep.").between(1, 1e9);
}

void ClusterOptions::declare(Settings& settings) {
  settings
      .add("cluster.distribution", distribution,
           "How the processes that a launcher has started train together. One that is alone trains "
           "alone.")
      .one_of({"none", "mpi", "parameter-server"});
  settings.add("cluster.staleness", staleness,
               "How many steps a worker of parameter servers may be ahead of the slowest.");
  settings
      .add("cluster.patience", patience,
           "Seconds of silence after which a process is given up, and the run fails.")
      .between(1, 1e6);
  settings
      .add("cluster.start_seconds", start_seconds, "The same for a process that has yet to start.")
      .between(1, 1e6);
}

Settings RunConfig::settings() {
  Settings settings;
  settings.add("data.train", paths.train, "What `train` reads if it is given no DATA.");
  settings.add("data.valid", paths.valid,
               "What it validates on, and what `evaluate` reads if given none.");
  settings.add("data.test", paths.test, "What `predict` reads if given none.");
  data.declare(settings);
  features.declare(settings);
  model.declare(settings);
  settings.add_params(params);
  table.declare(settings);
  optimizer.declare(settings);
  settings.add("train.model_dir", model_dir, "Where to keep the model and its checkpoints.");
  train.declare(settings);
  valid.declare(settings);
  valid.declare_schedule(settings);
  eval.declare(settings);
  exports.declare(settings);
  cache.declare(settings);
  cluster.declare(settings);
  return settings;
}

void RunConfig::load(const std::filesystem::path& path, const std::string& text) {
  is_submarine_file(text) ? load_submarine_file(path, text, *this) : settings().load(path, text);
}

}  // namespace fitmill
