"""Lists of results, in files that are whole after every entry."""

import errno
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

_FORMULA = "=", "+", "-", "@"


def csv_cell(value: Any) -> str:
    """Text stays text in a spreadsheet, even if it looks like a formula."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    guard = "'" * value.lstrip().startswith(_FORMULA)
    # Always quoted: where spreadsheets split at semicolons, "a;=1+1.jpg" would otherwise start a formula.
    return '"' + guard + value.replace('"', '""') + '"'


def cell_text(cell: str) -> str:
    """Undo `csv_cell`'s apostrophe."""
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip().startswith(_FORMULA) else cell.strip()


@dataclass(frozen=True)
class Layout:
    text: Callable[[Any], str]
    """Of one entry."""
    header: str = ""
    separator: str = ""
    footer: str = ""


class StreamWriter:
    """Results to a pipe or a terminal, flushed after each image."""

    def __init__(self, stream: BinaryIO, layout: Layout) -> None:
        self._stream, self._layout = stream, layout
        self._started = self._listing = False

    def write(self, result: Any) -> None:
        text = self._layout.text(result)
        lead = self._layout.header if not self._started else self._layout.separator * self._listing
        if text or not self._started:
            self._append((lead + text).encode(errors="surrogateescape"))
            self._started, self._listing = True, self._listing or bool(text)

    def _append(self, data: bytes) -> None:
        try:
            self._stream.write(data)
            self._stream.flush()
        except OSError as error:
            if error.errno == errno.EINVAL:  # Windows' word for a closed pipe
                raise BrokenPipeError(errno.EPIPE, error.strerror) from error
            raise

    def close(self) -> None:
        if self._started:
            self._append(self._layout.footer.encode())


class FileWriter(StreamWriter):
    """Results to a file that is valid at all times: each image goes in before a footer that is rewritten."""

    def __init__(self, path: Path, layout: Layout) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(path.open("wb", buffering=0), layout)
        self._path, self._footer, self._end = path, layout.footer.encode(), 0

    def _append(self, data: bytes) -> None:
        try:
            self._write_at_end(data + self._footer)
        except BaseException as error:
            # The footer goes back where it was before, so it fits even on a full disk.
            with suppress(OSError):
                self._write_at_end(self._footer if self._end else b"")
                self._stream.truncate()
            if isinstance(error, OSError):
                error.filename = str(self._path)
            raise
        self._end += len(data)

    def _write_at_end(self, data: bytes) -> None:
        self._stream.seek(self._end)
        while data:
            data = data[self._stream.write(data) :]

    def close(self) -> None:
        self._stream.close()
