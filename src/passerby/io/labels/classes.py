"""Which class names mean a person, and which a region to ignore."""

from collections.abc import Iterable, Mapping
from enum import IntEnum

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
    return " ".join(name.casefold().replace("_", " ").replace("-", " ").split())


class Classes:
    """The user's choice of classes, by name or number, or else the usual names for people."""

    def __init__(self, chosen: str | int | Iterable[str | int] | None = None) -> None:
        listed = [chosen] if isinstance(chosen, str | int) else chosen or []
        self.chosen = {normalised(str(name)) for name in listed}
        self.seen: dict[str, None] = {}  # in order of appearance, for messages
        self.has_people = False
        self._matched: set[str] = set()

    def role(self, name: str, number: int | None = None, *, usual: Role | None = None) -> Role:
        """What a class means. `usual` is the format's own meaning, where that differs from the name's."""
        self.seen[name] = None
        key = normalised(name)
        if usual is None:
            usual = Role.PERSON if key in PEOPLE else Role.IGNORED if key in IGNORED else Role.OTHER
        if not self.chosen:
            self.has_people |= usual is Role.PERSON
            return usual
        if matched := self.chosen & ({key} if number is None else {key, str(number)}):
            self._matched |= matched
            self.has_people = True
            return Role.PERSON
        # People of a class that was not chosen must not be learned as background.
        return Role.OTHER if usual is Role.OTHER else Role.IGNORED

    def roles(
        self, numbers: Integers | Floats, names: Mapping[int, str], unnamed_person: int | None = None
    ) -> Integers:
        """The role of each numbered class. Of those without a name, `unnamed_person` means people."""
        distinct, which = np.unique(numbers, return_inverse=True)
        roles = [
            self.role(names[number], number)
            if number in names
            else self.role(str(number), usual=Role.PERSON if number == unnamed_person else Role.OTHER)
            for number in map(int, distinct)
        ]
        return np.array(roles, int)[which]

    @property
    def unknown(self) -> list[str]:
        """The chosen classes that the labels never mention."""
        return sorted(self.chosen - self._matched)

    def listing(self) -> str:
        names = list(self.seen)
        return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")
