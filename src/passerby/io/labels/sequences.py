"""Reading a sequence and a frame number out of an image's name."""

import re
from datetime import date

from passerby.io.labels.locate import stem_of

# Marks that tools add to an altered copy, which must stay with its original.
COPY = re.compile(
    r"_[a-z]{3,4}\.rf\.[0-9a-z]+$"  # Roboflow
    r"|(?<![a-z])(?:[hv]?flip(?:ped|lr)?|mirror(?:ed)?|aug|copy)(?![a-z])(?:_?\d{1,2}$)?"
    r"|(?<=\d) \(\d+\)$"
)
VISDRONE = re.compile(r"(.*\d{7})_(\d{5})_d_\d{7}$")
CLOCK = re.compile(r"(.*?)(20\d\d)\D?(0[1-9]|1[0-2])\D?([0-3]\d)\D?([0-2]\d)\D?([0-5]\d)\D?([0-5]\d)")
# The last number, unless it opens a word such as "8bit".
NUMBERED = re.compile(r"(.*\D|)(\d+)(?!\d|[a-z]{2})")
SEPARATORS = "_-. "


def place_in_sequence(name: str) -> tuple[str, int | None]:
    """`cam/1_60_30_00009.jpg` is frame 9 of `cam/1_60_30`. A name with no number is a sequence by itself."""
    folder, slash, file = name.replace("\\", "/").rpartition("/")
    stem = COPY.sub("", stem_of(file).lower()).strip(SEPARATORS)
    if match := CLOCK.match(stem):
        year, month, day, hour, minute, second = map(int, match.groups()[1:])
        hours = (date(year, month, 1).toordinal() + day) * 24 + hour
        return folder + slash + match[1].rstrip(SEPARATORS), (hours * 60 + minute) * 60 + second
    if match := VISDRONE.match(stem) or NUMBERED.match(stem):
        return folder + slash + match[1].rstrip(SEPARATORS), int(match[2])
    return folder + slash + stem, None
