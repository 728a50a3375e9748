"""CSV: one row a box, as written here or as a spreadsheet saves it again."""

import csv
import io
import re
from itertools import islice
from pathlib import Path

import numpy as np

from passerby.errors import PasserbyError
from passerby.io.writers import Layout, cell_text, csv_cell
from passerby.labels.labelled import ImageId, exact_xywh
from passerby.labels.parsing import numbers, text_of
from passerby.labels.plausibility import whole_number
from passerby.labels.results.records import Format, Result, Results, Subject

NAMES, NUMBERS = ("source", "image_id"), ("left", "top", "right", "bottom", "confidence")
MOMENT = "frame", "time", "clock"


def _text(result: Result) -> str:
    moment = result.moment()
    times = (str(moment.get(name, "")) for name in MOMENT)
    shared = ",".join([csv_cell(result.source), csv_cell(result.image_id), *times])
    return "".join(
        f"{shared},{'' if track is None else track},{left:.2f},{top:.2f},{right:.2f},{bottom:.2f},"
        f"{confidence!r}\n"
        for left, top, right, bottom, confidence, track in result.people()
    )


def _read(path: Path) -> Results:
    text = text_of(path)
    heading = re.search(r"(?im)^.*image[_ ]id", text)  # a spreadsheet may put a title or "sep=;" above it
    above = text[: heading.start() if heading else 0].count("\n")
    delimiter = max(",;\t", key=text.split("\n", above + 1)[above].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        header = [name.strip().lower().replace(" ", "_") for name in next(islice(reader, above, None), [])]
        if missing := [name for name in (*NAMES, *NUMBERS) if name not in header]:
            raise PasserbyError(f"{path} has no '{missing[0]}' column")
        source, image_id, *columns = map(header.index, (*NAMES, *NUMBERS))
        keys, values = [], []
        for row in filter(any, reader):
            if len(row) != len(header):
                raise PasserbyError(
                    f"{path}, line {reader.line_num}: expected {len(header)} cells, found {len(row)}"
                )
            if not row[image_id].strip():
                raise PasserbyError(f"{path}, line {reader.line_num}: no image_id; is it a row of totals?")
            keys.append((row[image_id], row[source]))
            try:
                values += [float(row[column]) for column in columns]
            except ValueError:  # a spreadsheet's decimal commas, or a fault to name
                cells = [row[column].replace(",", ".") for column in columns]
                values += numbers(cells, len(cells), f"{path}, line {reader.line_num}")
    except csv.Error as error:
        raise PasserbyError(f"{path}, line {reader.line_num}: {error}") from error
    table = np.array(values).reshape(-1, 5)
    results = Results.of(keys, exact_xywh(table[:, :4]), table[:, 4])
    results.subjects[:] = [Subject(_cell_id(key), cell_text(name)) for key, name in results.subjects]
    return results


def _cell_id(cell: ImageId) -> ImageId:
    text = cell_text(str(cell))
    number = whole_number(text.removesuffix(".0"))
    return text if number is None else number


FORMAT = Format("csv", ".csv", Layout(_text, ",".join([*NAMES, *MOMENT, "track_id", *NUMBERS]) + "\n"), _read)
