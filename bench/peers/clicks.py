"""Read a click log on all cores, as log1p counts and hashed categories."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from peers.common import BATCH, BUCKET_BITS, CORES, COUNTS, FIELDS, HISTORY

PIECE_BYTES = 2 << 20
PIECE_ROWS = 8192
PIECES_PER_CORE = 16
IDS = FIELDS + HISTORY
NAMES = [str(i) for i in range(1 + COUNTS + IDS)]
TYPES = {name: pa.float32() if i <= COUNTS else pa.binary() for i, name in enumerate(NAMES)}
# A history's items are values of the first field.
FIELD_SALTS = np.pad(np.arange(FIELDS, dtype=np.uint64), (0, HISTORY))[:, None] * np.uint64(
    0x632BE59BD9B4E019
)


class Rows(NamedTuple):
    labels: NDArray[np.float32]  # [rows]
    counts: NDArray[np.float32]  # [rows, COUNTS]
    ids: NDArray[np.int64]  # [rows, IDS], below BUCKETS

    def cut(self, start: int, stop: int) -> "Rows":
        return Rows(self.labels[start:stop], self.counts[start:stop], self.ids[start:stop])

    def followed_by(self, other: "Rows") -> "Rows":
        return Rows(
            np.concatenate([self.labels, other.labels]),
            np.concatenate([self.counts, other.counts]),
            np.concatenate([self.ids, other.ids]),
        )


def _text_pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while piece := file.read(PIECE_BYTES):
            yield piece + file.readline()


def _parse(text: bytes) -> Rows:
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text.replace(b"|", b"\t") if HISTORY else text),
        pyarrow.csv.ReadOptions(column_names=NAMES, use_threads=False, block_size=len(text) + 1),
        pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False),
        pyarrow.csv.ConvertOptions(column_types=TYPES, null_values=[""]),
    )
    (batch,) = table.to_batches()
    return encode(batch)


def encode(batch: pa.RecordBatch) -> Rows:
    columns = [batch[i].to_numpy(zero_copy_only=False) for i in range(1 + COUNTS)]
    numbers = np.stack(columns, 1, dtype=np.float32, casting="unsafe")
    counts = np.log1p(np.fmax(numbers[:, 1:], 0))  # fmax turns a missing count into 0.

    # Tokens are empty or eight bytes, so they can be hashed as integers.
    keys = np.zeros((IDS, len(batch)), np.uint64)
    for field in range(IDS):
        column = batch[1 + COUNTS + field]
        _, offsets, data = column.buffers()
        ends = np.frombuffer(offsets, np.int32, len(batch) + 1, 4 * column.offset)
        present = np.diff(ends) > 0
        keys[field][present] = np.frombuffer(data, np.uint64, np.count_nonzero(present), ends[0])
    keys += FIELD_SALTS
    keys ^= keys >> np.uint64(29)
    keys *= np.uint64(0x9E3779B97F4A7C15)
    keys >>= np.uint64(64 - BUCKET_BITS)
    return Rows(numbers[:, 0].copy(), counts, np.ascontiguousarray(keys.view(np.int64).T))


def pieces(path: Path) -> Iterator[Rows]:
    """Yield the file in order, a few thousand rows at a time.

    Reading and the caller take turns, so each has all the cores and can be timed alone.
    """
    texts = _text_pieces(path)
    with ThreadPoolExecutor(CORES) as pool:
        while encoded := list(pool.map(_parse, islice(texts, CORES * PIECES_PER_CORE))):
            yield from encoded


def pieces_of(table: pa.Table) -> list[Rows]:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(encode, table.to_batches(PIECE_ROWS)))


def batches(path: Path) -> Iterator[Rows]:
    """Yield every row once, in order; only the last batch may be short."""
    rest = None
    for piece in pieces(path):
        rows = piece if rest is None else rest.followed_by(piece)
        whole = len(rows.labels) // BATCH * BATCH
        for start in range(0, whole, BATCH):
            yield rows.cut(start, start + BATCH)
        rest = rows.cut(whole, len(rows.labels))
    if rest is not None and len(rest.labels):
        yield rest
