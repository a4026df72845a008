"""Train on a GPU beside compiled PyTorch, and print a Markdown table.

Run it with the Python that has torch. FITMILL_BIN names the folder of Fitmill's programs, such as
build/pip/bin.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from statistics import mean

from harness import fitmill, report
from harness.data import TEST, ClickLog
from harness.paths import BENCH, scratch
from harness.process import note, run

BATCH = 16_384
EPOCHS = 6
MODELS = ("deepfm", "dlrm")
PRECISIONS = ("tf32", "bf16")
STYLES = ("graphed", "usual")


def measure_fitmill(model: str, log: ClickLog, device: str, precision: str) -> tuple[float, float]:
    """Return the rows a second in later epochs, which read the cache, and the AUC after one."""
    flags = [f"--config={BENCH}/workloads/{model}.yaml", f"--set=train.batch_size={BATCH}"]
    flags += ["--set=model.embedding_decay=0", "--set=train.keep_checkpoints=0"]
    flags += [f"--device={device}", f"--set=train.precision={precision}"]
    with scratch() as folder:
        fitmill.run_train(folder, log.path(), *flags)
        auc = fitmill.test_auc(folder / "model")
    with scratch() as folder:
        epochs = 2 if device == "cpu" else EPOCHS
        _, passes = fitmill.run_train(folder, log.path(), *flags, f"--set=train.epochs={epochs}")
    return log.rows / mean(one["seconds"] for one in passes[1:]), auc


def measure_peer(style: str, model: str, precision: str, log: ClickLog) -> tuple[float, float]:
    command = [sys.executable, "-m", "peers.cuda_peer", style, model, precision]
    finished = run([*command, log.path(), TEST.path(), f"--batch={BATCH}", f"--epochs={EPOCHS}"])
    result = finished.json("seconds", "auc")
    return log.rows / result["seconds"], result["auc"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=256, help="in an epoch")
    log, tiny = ClickLog(parser.parse_args().steps * BATCH), ClickLog(BATCH)
    with ThreadPoolExecutor() as pool:
        list(pool.map(ClickLog.path, {TEST, tiny, log}))
        note("filling torch.compile's cache")
        runs = product(STYLES, MODELS, PRECISIONS, [tiny])
        list(pool.map(lambda arguments: measure_peer(*arguments), runs))

    rows = []
    for model in MODELS:
        note(model)
        rate, auc = measure_fitmill(model, log, "cpu", "fp32")
        rows.append([f"{model}: Fitmill on the CPU", f"{rate:,.0f}", "", f"{auc:.4f}"])
        for precision in PRECISIONS:
            ours, auc = measure_fitmill(model, log, "cuda", precision)
            rows.append([f"{model}, {precision}: Fitmill", f"{ours:,.0f}", "", f"{auc:.4f}"])
            for style in STYLES:
                rate, auc = measure_peer(style, model, precision, log)
                name = f"{model}, {precision}: PyTorch, {style}"
                rows.append([name, f"{rate:,.0f}", f"{ours / rate:.2f}x", f"{auc:.4f}"])
    card = run(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]).stdout.strip()
    print(f"{card}; {report.machine()}; {log.rows:,} rows in batches of {BATCH:,}.\n")
    print(report.table(["", "Rows/s", "Ratio", "Test AUC"], rows))


if __name__ == "__main__":
    main()
