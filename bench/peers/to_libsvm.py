"""Convert a training and a test click log to libsvm text, in the form that suits xLearn best.

Features are numbered without gaps, which keeps its model small. Counts of zero are left out, and
so are test values that training never saw.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from peers import clicks
from peers.common import BUCKETS, COUNTS


def number_features(train: Path) -> NDArray[np.int64]:
    """Return each bucket's feature number, or -1 if `train` has nothing in it."""
    seen = np.zeros(BUCKETS, np.bool_)
    for rows in clicks.pieces(train):
        seen[rows.ids] = True
    return np.where(seen, np.cumsum(seen) - 1 + COUNTS, -1)


def convert(source: Path, target: Path, features: NDArray[np.int64]) -> None:
    join = pc.binary_join_element_wise
    with target.open("w") as out:
        for rows in clicks.pieces(source):
            cells = [pa.array(rows.labels).cast(pa.string())]
            for i, counts in enumerate(rows.counts.T.round(3)):
                cells.append(join(str(i), pa.array(counts, mask=counts == 0).cast("string"), ":"))
            cells.extend(
                join(pa.array(numbers, mask=numbers < 0).cast("string"), "1", ":")
                for numbers in features[rows.ids.T]
            )
            out.write("\n".join(join(*cells, " ", null_handling="skip").to_pylist()) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "test", "train_out", "test_out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    features = number_features(args.train)
    convert(args.train, args.train_out, features)
    convert(args.test, args.test_out, features)


if __name__ == "__main__":
    main()
