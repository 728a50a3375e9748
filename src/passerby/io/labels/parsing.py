"""Text, tables, JSON and XML, with each failure turned into a line that names the file."""

import codecs
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import msgspec

from passerby.errors import PasserbyError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PasserbyError(f"cannot read {path}: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise PasserbyError(f"{path} is not UTF-8 text; save it as UTF-8") from error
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
        return ElementTree.fromstring(path.read_bytes().lstrip())


def rows_of(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The line number and fields of each line that is not blank or a comment."""
    for number, line in enumerate(text_of(path).splitlines(), 1):
        if (fields := line.replace(",", " ").split()) and fields[0][0] not in "#%":
            yield number, fields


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
