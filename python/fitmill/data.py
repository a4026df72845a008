"""Turns what a caller holds into inputs of the engine."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

from fitmill._engine import MemoryFile
from fitmill.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Table(Protocol):
    """A table of pandas, Polars, pyarrow, DuckDB or any library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...  # noqa: ANN401


type Path = str | os.PathLike[str]
type Part = Path | Table | NDArray[Any]
type Data = Part | Sequence[Part] | Mapping[str, Any]

_ARRAYS = ("numpy", "ndarray"), ("pandas", "Series"), ("polars", "Series")


def _is_a(data: object, package: str, kind: str) -> bool:
    """Tell without importing the package, which a caller who gives paths should not wait for."""
    return package in sys.modules and isinstance(data, getattr(sys.modules[package], kind))


def _as_arrow(columns: object) -> Table:
    import pyarrow as pa  # noqa: PLC0415

    try:
        # An index would be taken for a feature.
        table: Table = (
            pa.Table.from_pandas(columns, preserve_index=False)
            if _is_a(columns, "pandas", "DataFrame")
            else pa.table(columns)
        )
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"cannot read the table: {'; '.join(map(str, error.args))}") from error
    return table


def _file_of_array(values: object) -> MemoryFile:
    import numpy as np  # noqa: PLC0415

    array = np.ascontiguousarray(values)
    if array.dtype.names is not None:
        return _file_of_table("array", {name: array[name] for name in array.dtype.names})
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    return MemoryFile.of_array(header.getvalue(), array)


def _file_of_table(kind: str, data: object) -> MemoryFile:
    for name, column in data.items() if isinstance(data, Mapping) else ():
        # Arrow would take text for a column of letters.
        if isinstance(column, str | bytes) or not isinstance(column, Sized):
            raise InputError(
                f"a dict holds whole columns, and {name!r} is a single value\n"
                "  hint: to predict for one row, put its dict in a list"
            )
    if isinstance(data, Mapping) or _is_a(data, "pandas", "DataFrame"):
        data = _as_arrow(data)
    if not hasattr(data, "__arrow_c_stream__"):
        raise InputError(f"expected a path, a table, an array or a dict of columns, got a {kind}")
    return MemoryFile.of_table(kind, data.__arrow_c_stream__())


def _file_of(data: object) -> MemoryFile:
    if any(_is_a(data, *kind) for kind in _ARRAYS):
        return _file_of_array(data)
    return _file_of_table(type(data).__name__, data)


@contextmanager
def paths_of(data: Data | None) -> Iterator[list[str]]:
    """Yield a path for each part. Those of data in memory last as long as the context."""
    parts = () if data is None else data if isinstance(data, list | tuple) else [data]
    if data is not None and not parts:
        raise InputError("no data was given")
    files = [part if isinstance(part, str | os.PathLike) else _file_of(part) for part in parts]
    yield [file.path if isinstance(file, MemoryFile) else os.fspath(file) for file in files]
