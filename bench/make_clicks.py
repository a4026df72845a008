"""Write a synthetic click log in the Criteo layout: label, 13 counts, 26 hex categories.

Category frequencies are Zipfian over the field sizes of the Criteo Kaggle set (capped at a
million). The label comes from a planted factorization machine, so a model has something to learn.
The planted model depends on --world and --max-values alone; --seed draws the rows, so two seeds
give a train and a test file.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

FIELD_SIZES = (
    1460, 583, 1000000, 1000000, 305, 24, 12517, 633, 3, 93145, 5683, 1000000, 3194,
    27, 14992, 1000000, 10, 5652, 2173, 4, 1000000, 18, 15, 286181, 105, 142572,
)  # fmt: skip
COUNTS = 13
RANK = 4
CHUNK = 250_000
HEX = np.frombuffer(b"0123456789abcdef", dtype=np.uint8)


@dataclass(frozen=True)
class Layout:
    max_values: int = max(FIELD_SIZES)
    fields: int = len(FIELD_SIZES)
    keys: str = "zipf"
    history: int = 0

    def columns(self) -> list[str]:
        counts = [f"count{i + 1}" for i in range(COUNTS)]
        categories = [f"category{i + 1}" for i in range(self.fields)]
        return ["click", *counts, *categories, *["history"] * (self.history > 0)]


def hex_tokens(ids: NDArray[np.intp], field: int, missing: NDArray[np.bool_]) -> pa.Array:
    """Spell each id as eight hex digits; distinct ids of a field stay distinct."""
    scrambled = (ids.astype(np.uint64) * 2654435761 + field * 97531) & 0xFFFFFFFF
    nibbles = (scrambled[:, None] >> np.arange(28, -4, -4, dtype=np.uint64)) & 15
    return pa.array(HEX[nibbles].view("S8").ravel(), mask=missing).cast(pa.string())


def chunks(rows: int, seed: int, world: int, layout: Layout) -> Iterator[pa.Table]:
    """Yield the log in pieces, so that memory does not grow with `rows`."""
    sizes = [min(size, layout.max_values) for size in islice(cycle(FIELD_SIZES), layout.fields)]
    planted = np.random.default_rng([world, 0])
    weights = [planted.normal(0, 0.2, size).astype("f4") for size in sizes]
    factors = [planted.normal(0, 0.13, (size, RANK)).astype("f4") for size in sizes]
    slopes = planted.normal(0, 0.1, COUNTS)
    skew = 1.1 if layout.keys == "zipf" else 0.0
    cdfs = [np.cumsum(np.arange(1, size + 1) ** -skew) for size in sizes]
    rng = np.random.default_rng([seed, 1])

    def draw(field: int, count: int) -> NDArray[np.intp]:
        return np.asarray(np.searchsorted(cdfs[field], rng.random(count) * cdfs[field][-1]))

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
        for field in range(layout.fields):
            ids = draw(field, n)
            missing = rng.random(n) < (0.3 if field % 5 == 3 else 0.0)
            vector = factors[field][ids] * ~missing[:, None]
            logit += weights[field][ids] * ~missing + (total * vector).sum(1)
            total += vector
            if layout.keys == "unique":
                ids, missing = np.arange(start, start + n), np.zeros(n, bool)
            columns.append(hex_tokens(ids, field, missing))
        if layout.history:
            items = [hex_tokens(draw(0, n), 0, np.zeros(n, bool)) for _ in range(layout.history)]
            columns.append(pc.binary_join_element_wise(*items, "|"))
        label = pa.array((rng.random(n) < 1 / (1 + np.exp(-logit))).astype("i1"))
        yield pa.table([label, *columns], names=layout.columns())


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
    parser.add_argument("--fields", type=positive_int, default=len(FIELD_SIZES))
    parser.add_argument(
        "--keys",
        choices=["zipf", "uniform", "unique"],
        default="zipf",
        help="how often a field's values come; unique ones teach nothing",
    )
    parser.add_argument(
        "--history", type=int, default=0, metavar="N", help="add a list of N values of category1"
    )
    args = parser.parse_args()
    layout = Layout(args.max_values, args.fields, args.keys, args.history)

    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter="," if args.header else "\t", quoting_style="none"
    )
    with args.out.open("wb") as out:
        if args.header:
            out.write(",".join(layout.columns()).encode() + b"\n")
        for table in chunks(args.rows, args.seed, args.world, layout):
            pyarrow.csv.write_csv(table, out, options)


if __name__ == "__main__":
    main()
