"""Options that several commands share. Use them as annotations: `threads: Threads = None`."""

from pathlib import Path
from typing import Annotated

import typer

ModelFile = Annotated[
    Path | None,
    typer.Option(
        "--model",
        metavar="FILE",
        help="A model from train or adapt; or one paper's half: k-tangent or f-dml.",
    ),
]
MinHeight = Annotated[
    float | None,
    typer.Option(
        "--min-height",
        metavar="PX",
        help="The shortest person to look for. Default: 12; in video, a 60th of its height if more.",
    ),
]
MaxHeight = Annotated[
    float | None,
    typer.Option("--max-height", metavar="PX", help="The tallest person to look for. Default: any."),
]
Threshold = Annotated[
    float,
    typer.Option("--threshold", metavar="P", help="The least confidence, 0 to 1. 0 keeps every candidate."),
]
Threads = Annotated[
    int | None, typer.Option("--threads", metavar="N", min=1, help="Threads to use. Default: one a core.")
]
Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", help="Replace files that passerby did not write, or could not make again."),
]
Aspect = Annotated[
    str | None,
    typer.Option("--aspect", metavar="W:H", help="The true proportions of a squeezed picture, such as 16:9."),
]
Rotate = Annotated[
    float, typer.Option("--rotate", metavar="DEGREES", help="Turn the picture clockwise before searching.")
]

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...",
        help="Images, videos, folders, COCO label files, rtsp:// or http:// addresses, webcam numbers.",
    ),
]
Annotate = Annotated[
    Path | None,
    typer.Option(
        "--annotate", metavar="PATH", help="Draw the people: into a picture, an .mp4, or a folder for many."
    ),
]
ZONE_FORMS = (
    "a polygon, 'x,y x,y x,y ...', a rectangle, 'left,top,right,bottom', or the white part of a mask image"
)
OnlyZones = Annotated[
    list[str] | None,
    typer.Option(
        "--zone",
        metavar="[NAME=]ZONE",
        help=f"Only people whose feet are in {ZONE_FORMS}. Repeat it for several.",
    ),
]
SceneFile = Annotated[
    Path | None, typer.Option("--scene", metavar="FILE", help="Lines and zones from passerby draw.")
]
Start = Annotated[
    str | None,
    typer.Option(
        "--start",
        metavar="TIME",
        help="When the recording began: '2030-05-17 08:30', 08:30, or a pattern of the files' names, "
        "such as door_%Y%m%d_%H%M%S. Default: what the file says, if anything.",
    ),
]
MinDuration = Annotated[
    float | None,
    typer.Option(
        "--min-duration",
        metavar="SECONDS",
        min=0,
        help="Drop tracked people who are seen for less. Default: 0.5.",
    ),
]
FixedCamera = Annotated[
    bool, typer.Option("--fixed-camera", help="The camera does not move: faster, with fewer false alarms.")
]
Every = Annotated[int, typer.Option("--every", metavar="N", min=1, help="Take one video frame in N.")]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Share the files out over this Dask cluster."),
]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Search again what an earlier run with the same -o finished.")
]
