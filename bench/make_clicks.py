"""Write a synthetic click log in the Criteo layout: label, 13 counts, 26 hex categories.

Category frequencies are Zipfian over the field sizes of the Criteo Kaggle set (capped at a
million). The label comes from a planted factorization machine, so a model has something to learn.
The planted model depends on --world and --max-values alone; --seed draws the rows, so two seeds
give a train and a test file.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

FIELD_SIZES = (
    1460, 583, 1000000, 1000000, 305, 24, 12517, 633, 3, 93145, 5683, 1000000, 3194,
    27, 14992, 1000000, 10, 5652, 2173, 4, 1000000, 18, 15, 286181, 105, 142572,
)  # fmt: skip
COUNTS = 13
COLUMNS = (
    "click",
    *(f"count{i + 1}" for i in range(COUNTS)),
    *(f"category{i + 1}" for i in range(len(FIELD_SIZES))),
)
RANK = 4
CHUNK = 250_000
HEX = np.frombuffer(b"0123456789abcdef", dtype=np.uint8)


def hex_tokens(ids: NDArray[np.intp], field: int, missing: NDArray[np.bool_]) -> pa.Array:
    """Spell each id as eight hex digits; distinct ids of a field stay distinct."""
    scrambled = (ids.astype(np.uint64) * 2654435761 + field * 97531) & 0xFFFFFFFF
    nibbles = (scrambled[:, None] >> np.arange(28, -4, -4, dtype=np.uint64)) & 15
    return pa.array(HEX[nibbles].view("S8").ravel(), mask=missing).cast(pa.string())


def chunks(rows: int, seed: int, world: int, max_values: int) -> Iterator[pa.Table]:
    """Yield the log in pieces, so that memory does not grow with `rows`."""
    sizes = [min(size, max_values) for size in FIELD_SIZES]
    planted = np.random.default_rng([world, 0])
    weights = [planted.normal(0, 0.2, size).astype("f4") for size in sizes]
    factors = [planted.normal(0, 0.13, (size, RANK)).astype("f4") for size in sizes]
    slopes = planted.normal(0, 0.1, COUNTS)
    cdfs = [np.cumsum(np.arange(1, size + 1) ** -1.1) for size in sizes]

    rng = np.random.default_rng([seed, 1])
    for start in range(0, rows, CHUNK):
        n = min(CHUNK, rows - start)
        logit = np.full(n, -1.4)
        columns = []
        for slope in slopes:
            counts = np.floor(rng.lognormal(1.5, 1.5, n)).astype("i8")
            missing = rng.random(n) < 0.2
            logit += slope * (np.log1p(np.where(missing, 0, counts)) - 1.5)
            columns.append(pa.array(counts, mask=missing))
        total = np.zeros((n, RANK))
        for field, cdf in enumerate(cdfs):
            ids = np.searchsorted(cdf, rng.random(n) * cdf[-1])
            missing = rng.random(n) < (0.3 if field % 5 == 3 else 0.0)
            vector = factors[field][ids] * ~missing[:, None]
            logit += weights[field][ids] * ~missing + (total * vector).sum(1)
            total += vector
            columns.append(hex_tokens(ids, field, missing))
        label = pa.array((rng.random(n) < 1 / (1 + np.exp(-logit))).astype("i1"))
        yield pa.table([label, *columns], names=COLUMNS)


def positive_int(text: str) -> int:
    value = int(text)
    if value < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, got {value}")
    return value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--rows", type=positive_int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1, help="draws the rows")
    parser.add_argument("--world", type=int, default=0, help="draws the planted model")
    parser.add_argument(
        "--header", action="store_true", help="write CSV with a header, not TSV without one"
    )
    parser.add_argument(
        "--max-values",
        type=positive_int,
        default=max(FIELD_SIZES),
        metavar="N",
        help="give each category field at most N distinct values",
    )
    args = parser.parse_args()

    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter="," if args.header else "\t", quoting_style="none"
    )
    with args.out.open("wb") as out:
        if args.header:
            out.write(",".join(COLUMNS).encode() + b"\n")
        for table in chunks(args.rows, args.seed, args.world, args.max_values):
            pyarrow.csv.write_csv(table, out, options)


if __name__ == "__main__":
    main()
