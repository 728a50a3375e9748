"""What the commands that write a model share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

import typer

from passerby.errors import PasserbyError

if TYPE_CHECKING:
    from passerby.detection.model import Model
    from passerby.io import outputs

Output = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")]
Earlier = Annotated[
    Path | None,
    typer.Option("--model", metavar="FILE", help="A model to continue from. Default: the bundled one."),
]
Effort = Annotated[float, typer.Option("--effort", metavar="X", help="Scales the number of training steps.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The same seed gives the same model.")]

_FIRST_LINE, _LINES_APART = 3.0, 15.0  # seconds, in a log. Later they are a tenth of the time so far apart


def checkpoint_for(output: Path) -> Path:
    return output.with_name(f".{output.name}.unfinished")


@contextmanager
def reporting() -> Iterator[Callable[[str, float], None]]:
    """A progress callback: a bar on a terminal, and a line now and then in a log. Both give the time left."""
    from passerby.cli.console import announce_compilation, console, progress_bar

    announce_compilation()
    started, due, resumed, last = monotonic(), _FIRST_LINE, 0.0, 0.0
    with progress_bar(patience=600) as bar:
        task = bar.add_task("", total=1)

        def report(stage: str, share: float) -> None:
            nonlocal due, resumed, last
            spent, is_new = monotonic() - started, stage != bar.tasks[0].description
            resumed, last = (
                resumed + (share - last) * is_new,
                share,
            )  # work that is skipped says nothing of the pace
            if not console.is_terminal and (is_new or spent >= due):
                known = share > resumed and spent >= _FIRST_LINE
                left = f", about {_roughly(spent * (1 - share) / (share - resumed))} left" if known else ""
                console.print(f"{share:4.0%} {stage}{left}")
                due = spent + max(_LINES_APART, spent / 10) if known else max(due, spent + 1)
            bar.update(task, description=stage, completed=share)

        yield report


def _roughly(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds > 100 else f"{max(round(seconds, -1), 5):.0f} s"


def conclude(model: Model, earlier: Path | None, claim: outputs.Output, against: str) -> None:
    """Write the model unless it is worse, and say the verdict."""
    from passerby.evaluation.verdict import WORSE, Verdict

    verdict = Verdict(**model.provenance["verdict"])
    if verdict.word != WORSE:
        with claim.writing():
            model.save(claim.path)
    print(verdict.told("The new model", str(earlier or "the bundled one")), against)
    if verdict.word == WORSE:
        raise PasserbyError(f"{claim.name} was not written, since the model that you have is better")
