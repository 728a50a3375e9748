"""`passerby evaluate`."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from passerby.cli import label_options
from passerby.cli.options import FixedCamera, Overwrite, Threads
from passerby.errors import PasserbyError

if TYPE_CHECKING:
    from passerby.detection.detector import Detector
    from passerby.detections import Detections
    from passerby.evaluation import Evaluation
    from passerby.labels import Labels
    from passerby.labels.labelled import ImageId

BUNDLED = "bundled"


def evaluate(
    labels: label_options.LabelsPath,
    results: Annotated[
        list[Path] | None,
        typer.Option(
            "--results", metavar="FILE", help="A detector's results: .json, .txt, .csv, .jsonl. Repeatable."
        ),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model", metavar="FILE", help=f"A model to run, or '{BUNDLED}' (the default). Repeatable."
        ),
    ] = None,
    iou: Annotated[
        float, typer.Option("--iou", metavar="X", help="The overlap that counts as finding a person.")
    ] = 0.5,
    min_height: Annotated[
        float | None, typer.Option("--min-height", metavar="PX", help="Ignore people shorter than this.")
    ] = None,
    max_height: Annotated[
        float | None, typer.Option("--max-height", metavar="PX", help="Ignore people taller than this.")
    ] = None,
    fixed_camera: FixedCamera = False,
    frames: label_options.Frames = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the figures as JSON, with rates as fractions.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option("--report", metavar="FILE", help="Write an HTML page of curves and mistakes."),
    ] = None,
    category: Annotated[
        int | None,
        typer.Option("--category", metavar="ID", help="The category_id of people in COCO results."),
    ] = None,
    classes: label_options.Classes = None,
    images: label_options.Images = None,
    split: label_options.Split = None,
    format: label_options.Format = None,
    min_confidence: label_options.MinConfidence = 0.5,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Score models, or any detector's results, against labels."""
    from passerby import evaluation
    from passerby.cli.console import console, print_warning
    from passerby.evaluation.caveats import caveats
    from passerby.evaluation.scoring import scorable_truth
    from passerby.io.outputs import claimed
    from passerby.labels import read_labels
    from passerby.labels.parts import FOR_SCORING

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise PasserbyError(f"{report}: the report is a web page, so give a file name that ends in .html")
    if fixed_camera and results and not models:
        raise PasserbyError("--fixed-camera is for models, and not for results that were made already")
    span = label_options.frame_range(frames)
    read = read_labels(
        labels,
        classes=classes,
        images=images,
        split=split or FOR_SCORING,
        format=format,
        min_confidence=min_confidence,
        verbatim=True,
    )
    truth = read.within_frames(*span) if span else read
    low, high = min_height or 0, math.inf if max_height is None else max_height
    scorable_truth(truth, iou, low, high)

    def score(found: Path | dict[ImageId, Detections], on: Labels) -> Evaluation:
        return evaluation.evaluate(
            on, found, iou=iou, min_height=low, max_height=high, category=category, frames=span
        )

    # Every quick refusal comes before the first model runs.
    scored = {str(path): score(path, read) for path in results or []}
    searched = set(truth.images).intersection(*(one.labels.images for one in scored.values()))
    scored = {
        name: one.on(searched) for name, one in scored.items()
    }  # figures compare on the same images only
    shared = truth.subset(image for image in truth.images if image in searched)
    # Whole images keep threads busier than parts of one do, but a fixed camera's depend on one another.
    detectors = {
        name: _detector(name, min_height, max_height, threads if fixed_camera else 1)
        for name in models or ([] if results else [BUNDLED])
    }
    sources: list[Path | str] = [labels, *(results or []), *(name for name in detectors if name != BUNDLED)]
    with claimed(report, sources=sources, overwrite=overwrite) if report else nullcontext() as output:
        for name, detector in detectors.items():
            fresh = score(_run(name, detector, shared, threads, fixed_camera), shared)
            scored[name] = replace(fresh, unsearched=len(truth.images) - len(searched))
        scored = dict(zip(_short_names(list(scored)), scored.values(), strict=True))

        for caveat in caveats(scored):
            print_warning(caveat)
        (_print_json if as_json else _print_table)(scored)
        if output:
            with output.writing():
                evaluation.write_report(scored, output.path)
            console.print(f"Wrote {report}")


def _detector(name: str, min_height: float | None, max_height: float | None, threads: int | None) -> Detector:
    from passerby.detection.detector import Detector

    model = None if name == BUNDLED else name
    return Detector(model, min_height=min_height or None, max_height=max_height, threshold=0, threads=threads)


def _run(
    name: str, detector: Detector, labels: Labels, threads: int | None, fixed_camera: bool
) -> dict[ImageId, Detections]:
    from passerby.cli.console import announce_compilation, progress_bar
    from passerby.evaluation.running import detected
    from passerby.workers import available_cores

    running = detected(labels, detector, workers=threads or available_cores(), fixed_camera=fixed_camera)
    announce_compilation()
    with progress_bar() as progress:
        return dict(progress.track(running, len(labels.images), description=Path(name).name))


def _short_names(paths: list[str]) -> list[str]:
    """The shortest tails of the paths that tell them apart."""
    parts = [Path(path).parts for path in paths]
    tails = (
        [str(Path(*steps[-length:])) for steps in parts] for length in range(1, max(map(len, parts)) + 1)
    )
    return next((names for names in tails if len(set(names)) == len(names)), paths)


def _print_json(scored: dict[str, Evaluation]) -> None:
    figures = [{"name": name} | one.figures() for name, one in scored.items()]
    print(json.dumps(figures[0] if len(figures) == 1 else figures, indent=2))


def _print_table(scored: dict[str, Evaluation]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from passerby.cli.console import counted
    from passerby.evaluation.verdict import verdicts

    first = next(iter(scored.values()))
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in scored:
        table.add_column("".join(filter(str.isprintable, name)), justify="right", overflow="fold")

    def row(title: str, cell: Callable[[Evaluation], str], style: str = "") -> None:
        table.add_row(title, *map(cell, scored.values()), style=style)

    row("Log-average miss rate", lambda one: f"{one.lamr:.2%}", "bold")
    for index, band in enumerate(first.by_height):
        cells = (f"{one.by_height[index].lamr:.2%}" for one in scored.values())
        table.add_row(f"  {band.title} ({counted(band.people, 'person', 'people')})", *cells)
    row("Missed at 0.1 false alarms an image", lambda one: f"{one.curve.at_rate(0.1).miss_rate:.2%}")
    row("Missed at 1 false alarm an image", lambda one: f"{one.curve.at_rate(1).miss_rate:.2%}")
    row(f"Average precision at overlap {first.iou:g}", lambda one: f"{one.average_precision:.3f}")
    row("Average precision at 0.5 to 0.95", lambda one: f"{one.coco_average_precision:.3f}")
    row("Suggested threshold", lambda one: f"{one.suggested.threshold:.10g}".replace("inf", "none"), "bold")
    row("  people found", lambda one: f"{1 - one.suggested.miss_rate:.1%}")
    row("  false alarms an image", lambda one: f"{one.suggested.false_alarms_per_image:.3f}")

    output = Console(markup=False, emoji=False, highlight=False)
    sizes = counted(first.people, "person", "people"), counted(first.truth.images, "image")
    output.print(
        *("".join(filter(str.isprintable, line)) for line in verdicts(scored)), "", sep="\n", soft_wrap=True
    )
    output.print(f"{first.labels.format}: {sizes[0]} in {sizes[1]}", table)
