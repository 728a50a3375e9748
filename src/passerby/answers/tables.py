"""Counts and events as CSV."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from passerby.answers.clocks import clock_text
from passerby.io.writers import csv_cell


def header(columns: Sequence[str]) -> str:
    return ",".join(columns) + "\n"


def lines(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(",".join(_cell(row[column]) for column in columns) + "\n" for row in rows)


def _cell(value: Any) -> str:
    return clock_text(value) if isinstance(value, datetime) else csv_cell(value)
