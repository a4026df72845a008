"""Writes one table in each format."""

import bz2
import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

# Then a model depends on nothing but the rows and their order.
IN_ORDER = ["--label=click", "--set=train.shuffle=false", "--set=train.epochs=2"]


def awkward_table(rows=1500):
    """Has what formats disagree on: long ids, leading zeros, `NA`, nulls, floats, lists, times."""
    random = np.random.default_rng(2)
    user = random.integers(40, size=rows)
    price = (random.lognormal(size=rows) * 100).round() / 100
    tags = [[f"t{tag}" for tag in random.integers(9, size=random.integers(4))] for _ in range(rows)]
    logit = user % 2 * 2 + np.array(["t0" in own for own in tags]) * 2 - price / 2 - 1
    return pa.table(
        {
            "click": (logit + random.logistic(size=rows) > 0).astype(int),
            "user_id": user + 2**62,
            "zip": random.choice(["00501", "501", "10001"], rows),
            "country": random.choice(["NA", "Côte d'Ivoire", 'a "b", c'], rows),
            "price": pa.array(price, mask=random.random(rows) < 0.1),
            "tags": tags,
            "time": pa.array(random.integers(1.7e9, 1.8e9, rows), pa.timestamp("s")),
        }
    )


def save(table, name):
    """In the format that the name says."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in {".gz", ".bz2", ".zst"}:
        plain = Path(save(table, "plain" + Path(path.stem).suffix)).read_bytes()
        packers = {".gz": gzip.compress, ".bz2": bz2.compress, ".zst": pa.Codec("zstd").compress}
        path.write_bytes(packers[path.suffix](plain))
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(table, path, row_group_size=700)
    elif path.suffix in {".arrow", ".arrows"}:
        start = pa.ipc.new_file if path.suffix == ".arrow" else pa.ipc.new_stream
        with start(path, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
            writer.write_table(table, 700)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row, default=str) + "\n" for row in table.to_pylist()))
    else:
        with path.open("w", newline="") as file:
            writer = csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",")
            writer.writerow(table.column_names)
            for row in table.to_pylist():
                writer.writerow("|".join(v) if isinstance(v, list) else v for v in row.values())
    return name


def weights_of(model_dir):
    (path,) = Path(model_dir, "best").glob("*.safetensors")
    return path.read_bytes()


def cells_in(fitmill, data, names, *flags):
    """The text of some columns as Fitmill reads them."""
    if not Path("constant").exists():
        Path("constant.csv").write_text("x,y\n" + "a,0\nb,1\n" * 5)
        fitmill("train", "constant.csv", "--label=y", "--model-dir=constant", "--model=lr")
    # The model's one feature comes from the name of a folder.
    link = Path("x=a", Path(data).name)
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(Path(data).resolve())
    keep = [f"--keep={name}" for name in names]
    lines = fitmill("predict", "constant", link, "--format=jsonl", *keep, *flags).stdout
    rows = [json.loads(line) for line in lines.split("\n")[:-1]]
    return {name: [row[name] for row in rows] for name in names}
