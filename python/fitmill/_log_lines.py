"""A job's log, as text."""

import codecs
from collections.abc import Callable


class LogLines:
    """Takes a log in pieces of any length, and gives `emit` each line, the last on leaving."""

    def __init__(self, emit: Callable[[str], object]) -> None:
        self._emit = emit
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._rest = ""

    def __enter__(self) -> Callable[[bytes], None]:
        return self._write

    def __exit__(self, *_: object) -> None:
        if self._rest:
            self._emit(self._rest)

    def _write(self, piece: bytes) -> None:
        *lines, self._rest = (self._rest + self._decoder.decode(piece)).split("\n")
        for line in lines:
            self._emit(line)
