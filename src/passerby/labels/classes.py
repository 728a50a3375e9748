"""Which class names mean a person, and which a region to ignore."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from itertools import islice

import numpy as np

from passerby.arrays import Floats, Integers

PEOPLE = frozenset(
    {"person", "persons", "people", "pedestrian", "pedestrians", "human", "humans"}
    | {"man", "woman", "child", "boy", "girl"}
)
# Marks for "do not score here", and humans whom the pedestrian benchmarks neither require nor punish.
IGNORED = frozenset(
    {"ignore", "ignored", "ignore region", "ignored region", "ignored regions", "dontcare", "dont care"}
    | {"crowd", "group", "people group", "person group", "person?", "person fa", "other person"}
    | {"cyclist", "rider", "person on vehicle", "person sitting", "sitting person", "static person"}
    | {"distractor", "reflection"}
)


class Role(IntEnum):
    OTHER = 0
    PERSON = 1
    IGNORED = 2


def normalised(name: str) -> str:
    return " ".join(
        unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ").split()
    )


class Classes:
    """The user's choice of classes, by name or number, or else the usual names for people."""

    def __init__(self, chosen: str | int | Iterable[str | int] | None = None) -> None:
        listed = [chosen] if isinstance(chosen, str | int) else chosen or []
        self.chosen = {normalised(str(name)) for name in listed}
        self.seen: dict[str, Role] = {}  # in order of appearance, for messages
        self._matched: set[str] = set()

    def role(self, name: str, number: int | None = None, *, usual: Role | None = None) -> Role:
        """What a class means. `usual` is the format's own meaning, where that differs from the name's."""
        key = normalised(name)
        role = usual
        if role is None:
            role = Role.PERSON if key in PEOPLE else Role.IGNORED if key in IGNORED else Role.OTHER
        if matched := self.chosen & ({key} if number is None else {key, str(number)}):
            self._matched |= matched
            role = Role.PERSON
        elif self.chosen and role is Role.PERSON:  # not chosen, but not to be learned as background either
            role = Role.IGNORED
        self.seen[name] = role
        return role

    def roles(
        self, numbers: Integers | Floats, names: Mapping[int, str], usual: Mapping[int, Role] | None = None
    ) -> Integers:
        """The role of each numbered class. `usual` holds the meanings that no name gives."""
        distinct, which = np.unique(numbers, return_inverse=True)
        roles = [
            self.role(names.get(number, str(number)), number, usual=(usual or {}).get(number))
            for number in map(int, distinct)
        ]
        return np.array(roles, int)[which]

    @property
    def others(self) -> list[str]:
        return [name for name, role in self.seen.items() if role is Role.OTHER]

    @property
    def unknown(self) -> list[str]:
        """The chosen classes that the labels never mention."""
        return sorted(self.chosen - self._matched)


def listing(names: Collection[str], most: int = 20) -> str:
    listed = ", ".join(" ".join(name.split()) or "''" for name in islice(names, most))
    return listed + (f" and {len(names) - most} more" if len(names) > most else "")
