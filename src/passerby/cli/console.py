"""What the commands say to the user. All of it goes to standard error, so that results can be piped."""

from typing import Any

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from passerby.redaction import scrubbed


class _DiscreetConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(scrubbed(text), **options)


# File names are text, never markup, and a message stays on one line.
console = _DiscreetConsole(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def progress_bar(patience: float = 30) -> Progress:
    """A Rich progress display, with the time left at the pace of the last `patience` seconds.

    It is silent unless standard error is a terminal.
    """
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=patience,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )


def _labelled(label: str, style: str, message: str) -> None:
    # A file's name may hold line breaks or escape codes.
    printable = "".join(letter if letter.isprintable() else " " for letter in scrubbed(message))
    console.print(Text.assemble((f"{label}: ", style), printable))


def print_error(message: str) -> None:
    _labelled("error", "bold red", message)


def print_warning(message: str) -> None:
    _labelled("warning", "yellow", message)


def announce_compilation() -> None:
    """Call before the first detection, which is slow once after installing."""
    from passerby.detection.warmup import is_compiled
    from passerby.simd.jit import can_cache

    if not is_compiled():
        when = "on the first run only" if can_cache() else "on every run until NUMBA_CACHE_DIR names a folder"
        console.print(f"Compiling for this processor. This takes about 10 s, {when}.")


def counted(count: int, one: str, many: str | None = None) -> str:
    """'1 image', '1,200 images'."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"
