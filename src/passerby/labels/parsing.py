"""Text, tables, JSON and XML, with each failure turned into a line that names the file."""

import codecs
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import msgspec
import numpy as np

from passerby.arrays import Floats
from passerby.errors import PasserbyError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PasserbyError(f"cannot read {path}: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise PasserbyError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except RecursionError:
        raise PasserbyError(f"{path} is nested hundreds of levels deep, which no label file is") from None
    except (msgspec.DecodeError, ElementTree.ParseError) as error:
        raise PasserbyError(f"{path}: {error}") from error


def text_of(path: Path) -> str:
    with reading(path):
        return path.read_text(encoding="utf-8-sig")


def json_bytes(path: Path) -> bytes:
    with reading(path):
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if b"\0" in content[:4]:
        raise PasserbyError(f"{path} is not UTF-8 text; save it as UTF-8")
    return content


def json_of(path: Path, shape: Any, *, lines: bool = False) -> Any:
    """A JSON or JSON Lines file, checked against the type `shape`. Numbers may be quoted."""
    content, decoder = json_bytes(path), msgspec.json.Decoder(shape, strict=False)
    with reading(path):
        try:
            return decoder.decode_lines(content) if lines else decoder.decode(content)
        except msgspec.DecodeError as error:
            if "malformed" in str(error) and (b"NaN" in content or b"Infinity" in content):
                raise PasserbyError(f"{path} holds a number that is NaN or infinite") from error
            raise


def xml_of(path: Path) -> ElementTree.Element:
    with reading(path):
        content = path.read_bytes().lstrip()
        try:
            return ElementTree.fromstring(content)
        except (LookupError, ValueError) as error:  # an encoding that the parser lacks
            raise PasserbyError(f"{path}: {error}; save it as UTF-8") from error


def is_blank(path: Path) -> bool:
    with reading(path):
        return path.stat().st_size < 64 and not path.read_bytes().removeprefix(codecs.BOM_UTF8).strip()


def fields_of(line: str) -> list[str]:
    """The fields of a line. Where something else parts them, a comma is a decimal point."""
    words = line.split()
    if ";" not in line and len(words) >= 5 and not any(word.endswith(",") for word in words):
        return [word.replace(",", ".") for word in words]
    parts = (
        line.replace(",", ".").rstrip("; \t").split(";") if ";" in line else line.rstrip(", \t").split(",")
    )
    return words if len(parts) == 1 and len(words) > 1 else [part.strip(' \t"') for part in parts]


def rows_in(text: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and fields of each line that is not blank, a comment or a spreadsheet's header."""
    for number, line in enumerate(text.splitlines(), 1):
        fields = fields_of(line)
        # A row whose first cell is a spreadsheet's #DIV/0! is no comment.
        remark = line.lstrip(' \t"').lower().startswith(("#", "%", "frame", "sep=")) and not is_number(
            fields[-1]
        )
        if any(fields) and not remark:
            yield number, fields


def is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def rows_of(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Where each row is, for messages, and its fields."""
    return ((f"{path}, line {number}", fields) for number, fields in rows_in(text_of(path)))


def table_of(path: Path, least: int) -> Floats:
    """Rows of numbers, all as long as the first, which must have `least` or more."""
    text = text_of(path)
    first = next(rows_in(text), None)
    if first is None:
        return np.empty((0, least))
    columns = max(least, len(first[1]))
    # NumPy reads a plain table ten times faster. Row by row reads the others, and names the line at fault.
    with suppress(ValueError):
        table = np.loadtxt(text.splitlines(), delimiter=",", comments=None, ndmin=2)
        if table.shape[1] == columns and np.isfinite(table).all():
            return table
    return np.array([numbers(fields, columns, where) for where, fields in rows_of(path)])


def numbers(fields: Sequence[Any], count: int, where: object) -> list[float]:
    """The first `count` fields as finite numbers."""
    if len(fields) < count:
        raise PasserbyError(f"{where}: expected {count} numbers, found {len(fields)}")
    values = []
    for text in fields[:count]:
        try:
            values.append(float(text))
        except (TypeError, ValueError):
            values.append(math.nan)
        if not math.isfinite(values[-1]):
            raise PasserbyError(
                f"{where}: expected a number, found {'nothing' if text is None else repr(text)}"
            )
    return values


def is_true(text: str | None) -> bool:
    return text is not None and text.strip().lower() in ("1", "true", "yes")
