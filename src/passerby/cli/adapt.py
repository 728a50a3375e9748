"""`passerby adapt`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from passerby.cli.options import Aspect, Overwrite, Rotate, Threads
from passerby.cli.training_options import Earlier, Effort, Output, Seed, conclude, reporting
from passerby.errors import PasserbyError


def adapt(
    video: Annotated[
        str, typer.Argument(metavar="VIDEO", help="A fixed camera's file, stream or webcam number.")
    ],
    output: Output,
    model: Earlier = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The page of where the old and new models differ. Default: MODEL.html."
        ),
    ] = None,
    frames: Annotated[
        int | None,
        typer.Option("--frames", metavar="N", help="Watch only the first N. Default: all; 3,000 if live."),
    ] = None,
    aspect: Aspect = None,
    rotate: Rotate = 0,
    effort: Effort = 1.0,
    seed: Seed = 0,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Adapt a model to a fixed camera, from footage without labels."""
    from passerby.cli.console import console
    from passerby.io.addresses import as_source
    from passerby.io.outputs import claimed
    from passerby.io.view import View
    from passerby.training import adaptation

    source, view = as_source(video), View(aspect=aspect, rotate=rotate)
    page, sources = report or output.with_name(f"{output.name}.html"), [source, *filter(None, [model])]
    if page.suffix.lower() not in (".html", ".htm") or page.resolve() == output.resolve():
        raise PasserbyError(
            f"{page}: the report is a web page, so give it a name of its own that ends in .html"
        )
    claim = partial(claimed, sources=sources, overwrite=overwrite)
    with claim(output) as model_claim, claim(page) as page_claim:
        with reporting() as progress, page_claim.writing():
            adapted = adaptation.adapt(
                source,
                model=model,
                frames=frames,
                view=view,
                report=page,
                effort=effort,
                seed=seed,
                threads=threads,
                progress=progress,
            )
        console.print(f"See where the two models differ in {page}.")
        conclude(adapted, model, model_claim, "They were held out of training, and labelled by the teacher.")
    console.print(f"Learned from {adapted.provenance['data']}.")
    if perspective := adapted.settings.perspective:
        top, bottom = (max(perspective.intercept + perspective.slope * row, 0) for row in (0, 1))
        console.print(f"People are {top:.0%} of the frame tall at its top, and {bottom:.0%} at its bottom.")
    else:
        console.print("People's heights do not follow the image rows here, so all heights will be searched.")
    console.print(f"Wrote {output}.")
