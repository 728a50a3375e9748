"""Data sets that come as train, val and test. Only one part is read, lest a model learn its own test."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from passerby.errors import PasserbyError

PART = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")
FOR_TRAINING, FOR_SCORING = ("train", "val", "test"), ("val", "test", "train")


def part_named(name: str) -> str | None:
    """Which of train, val and test a name such as "Validation" means."""
    match = PART.fullmatch(name.lower())
    return match[1] if match else None


def one_part(
    source: Path, files: list[Path], wanted: Sequence[str], *, by_file_name: bool
) -> tuple[str, list[Path]]:
    """The first of the `wanted` parts that there is, and its files. An undivided set has the name ""."""
    parts = defaultdict(list)
    for file in files:
        named = PART.findall(str((file if by_file_name else file.parent).relative_to(source)).lower())
        parts[named[-1] if named else ""].append(file)
    unnamed = parts.pop("", [])
    if not parts or (len(parts) + bool(unnamed) == 1 and len(wanted) > 1):
        return "", files
    if unnamed and not (by_file_name and "train" in parts):
        parts["train"] += unnamed
    part = next((part for part in wanted if part in parts), None)
    if part is None:
        raise PasserbyError(f"{source} has no '{wanted[0]}' part, only {', '.join(parts)}")
    return part, parts[part]
