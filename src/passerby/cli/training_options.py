"""What the commands that write a model share."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from passerby.errors import PasserbyError

Output = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")]
Effort = Annotated[float, typer.Option("--effort", metavar="X", help="Scales the number of training steps.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The same seed gives the same model.")]


def check_output(output: Path) -> None:
    """Refuse now what would fail, or destroy something, after minutes of training."""
    from passerby.detection.model import Model

    if output.exists():
        try:
            Model.load(output)
        except PasserbyError:
            if output.is_dir() or output.stat().st_size:
                raise PasserbyError(
                    f"{output} exists and is not a passerby model; choose another name"
                ) from None
    output.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(output.parent, os.W_OK):
        raise PasserbyError(f"{output.parent}: cannot write there")


def checkpoint_for(output: Path) -> Path:
    return output.with_name(f".{output.name}.unfinished")


@contextmanager
def reporting() -> Iterator[Callable[[str, float], None]]:
    """A progress callback: one bar with time left on a terminal, and a line for each stage in a log."""
    from passerby.cli.console import announce_compilation, console, progress_bar

    announce_compilation()
    with progress_bar() as bar:
        task = bar.add_task("Reading", total=1)

        def report(stage: str, share: float) -> None:
            if not console.is_terminal and stage != bar.tasks[0].description:
                console.print(f"{share:4.0%} {stage}")
            bar.update(task, description=stage, completed=share)

        yield report
