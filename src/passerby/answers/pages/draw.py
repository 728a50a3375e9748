"""The page on which a scene is drawn."""

from passerby.answers import pictures
from passerby.answers.pages import render
from passerby.answers.scene import Scene
from passerby.arrays import Pixels
from passerby.io.drawing import COLOURS
from passerby.io.pages import data_address


def drawing_page(pixels: Pixels, scene: Scene, source: str, output: str) -> bytes:
    """`scene` is what there is so far, with the size that `Scene.on` gave it."""
    parts = scene.as_dict()
    return render(
        "draw.html",
        picture=data_address(pictures.preview(pixels)),
        size=scene.size,
        shapes=[
            {"kind": kind, "name": name, "points": points}
            for kind in ("line", "zone")
            for name, points in parts[f"{kind}s"].items()
        ],
        colours=COLOURS,
        source=source,
        output=output,
    )
