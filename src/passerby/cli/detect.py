"""passerby detect"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from passerby.cli.options import (
    Annotate,
    Aspect,
    Every,
    FixedCamera,
    Fresh,
    Inputs,
    MaxHeight,
    MinDuration,
    MinHeight,
    ModelFile,
    OnlyZones,
    Overwrite,
    Rotate,
    SceneFile,
    Scheduler,
    Threads,
    Threshold,
)
from passerby.errors import PasserbyError


class FormatName(StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    coco = "coco"
    mot = "mot"


def detect(
    inputs: Inputs,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            readable=False,
            help="Results: .json (COCO), .txt (MOT), .csv or .jsonl. Default: standard output.",
        ),
    ] = None,
    format: Annotated[
        FormatName | None, typer.Option(help="The format on standard output. Default: jsonl.")
    ] = None,
    annotate: Annotate = None,
    model: ModelFile = None,
    min_height: MinHeight = None,
    max_height: MaxHeight = None,
    threshold: Threshold = 0.5,
    threads: Threads = None,
    aspect: Aspect = None,
    rotate: Rotate = 0,
    zone: OnlyZones = None,
    scene: SceneFile = None,
    fixed_camera: FixedCamera = False,
    track: Annotated[bool, typer.Option("--track", help="Give each person in a video a lasting id.")] = False,
    min_duration: MinDuration = None,
    every: Every = 1,
    scheduler: Scheduler = None,
    fresh: Fresh = False,
    overwrite: Overwrite = False,
) -> None:
    """Find people in images, videos and live cameras."""
    from passerby.io.view import View
    from passerby.jobs.inputs import Kind, list_inputs
    from passerby.labels.results import FORMATS, format_of

    output = None if output in (None, Path("-")) else output
    chosen = format_of(output) if output else FORMATS[format or "jsonl"]
    if format and format != chosen.name:
        raise PasserbyError(f"--format {format} contradicts -o {output}, which is {chosen.name}")
    if min_duration is not None and not track:
        raise PasserbyError("--min-duration needs --track")
    view = View(aspect=aspect, rotate=rotate)
    listed = list_inputs(inputs)
    kinds = {item.kind for item in listed}
    for option, given in (("--fixed-camera", fixed_camera), ("--track", track), ("--every", every > 1)):
        if given and kinds == {Kind.IMAGE}:
            raise PasserbyError(
                f"{option} is for video, and the inputs are all images "
                "(to read numbered images as a video, give a pattern such as frames/%06d.jpg)"
            )

    from passerby.cli.reporting import launch
    from passerby.cli.shapes import scene_from, shape_files
    from passerby.detection.camera import MIN_DURATION
    from passerby.detection.detector import Detector
    from passerby.jobs.run import Run
    from passerby.jobs.sinks import ResultSink
    from passerby.jobs.work import Job

    detector = Detector(model, min_height=min_height, max_height=max_height, threshold=threshold)
    zones = scene_from(scene, zones=zone).all_zones()
    min_duration = MIN_DURATION if min_duration is None else min_duration
    job = Job(detector, zones, fixed_camera, track, min_duration, every, view)
    sink = ResultSink(listed, output, chosen, overwrite=overwrite)
    protected = [*inputs, *shape_files(scene, zone), *filter(None, [model])]
    run = Run(job, listed, sink, annotate=annotate, protected=protected, overwrite=overwrite)
    raise typer.Exit(launch(run, scheduler=scheduler, threads=threads, fresh=fresh))
