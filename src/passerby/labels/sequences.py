"""Reading sequences and frame numbers out of images' names."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date

from passerby.labels.locate import stem_of

# Marks that tools add to an altered copy, which must stay with its original.
COPY = re.compile(
    r"_[a-z]{3,4}\.rf\.[0-9a-z]+$"  # Roboflow
    r"|(?<![a-z])(?:[hv]?flip(?:ped|lr)?|mirror(?:ed)?|aug|copy)(?![a-z])(?:_?\d{1,2}$)?"
    r"|(?<=\d) \([12]\)$"
)
CLOCK = re.compile(r"(.*?)(20\d\d)\D?(0[1-9]|1[0-2])\D?([0-3]\d)\D?([0-2]\d)\D?([0-5]\d)\D?([0-5]\d)")
NUMBER = re.compile(r"([0-9]{1,18})")
SEPARATORS = "_-. ("
FEW = 4  # a number with no more values than this is a camera's or a copy's, rather than a frame's

Place = tuple[str, int | None]


def places_in_sequences(names: Sequence[str]) -> list[Place]:
    """Each name's sequence and frame: `cam/1_60_00009.jpg` is frame 9 of `cam/1_60`.

    Names of one pattern are judged together, since only they show which of their numbers counts frames.
    A name with no number is a sequence by itself.
    """
    places: dict[int, Place] = {}
    patterns: dict[tuple[str, ...], dict[int, list[str]]] = defaultdict(dict)
    for index, name in enumerate(names):
        folder, slash, file = name.replace("\\", "/").rpartition("/")
        stem = COPY.sub("", stem_of(file).lower()).strip(SEPARATORS)
        if match := CLOCK.match(stem):
            places[index] = (
                folder + slash + match[1].rstrip(SEPARATORS),
                _seconds(*map(int, match.groups()[1:])),
            )
        elif pieces := NUMBER.split(stem)[:-1]:  # text, number, text, number, ...
            patterns[folder + slash, *pieces[::2]][index] = pieces
        else:
            places[index] = folder + slash + stem, None
    for (folder, *_), members in patterns.items():
        at = _frame_piece(list(members.values()))
        for index, pieces in members.items():
            places[index] = folder + "".join(pieces[:at]).rstrip(SEPARATORS), int(pieces[at])
    return [places[index] for index in range(len(names))]


def _seconds(year: int, month: int, day: int, hour: int, minute: int, second: int) -> int:
    return (((date(year, month, 1).toordinal() + day) * 24 + hour) * 60 + minute) * 60 + second


def _frame_piece(names: list[list[str]]) -> int:
    """The last number that runs through many values with all before it fixed; else the longest run.

    What follows it is disregarded, so choosing too early a number only keeps more images together.
    """

    def run(at: int) -> float:
        prefixes = Counter(prefix for prefix, _ in {(tuple(pieces[:at]), pieces[at]) for pieces in names})
        # The length of the run that a typical image is in, so that a few stray names change nothing.
        return sum(length**2 for length in prefixes.values()) / prefixes.total()

    numbers = range(len(names[0]) - 1, 0, -2)
    return next((at for at in numbers if run(at) > FEW), None) or max(numbers, key=run)
