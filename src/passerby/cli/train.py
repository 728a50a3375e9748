"""`passerby train`."""

from typing import Annotated

import typer

from passerby.cli import label_options
from passerby.cli.options import Overwrite, Threads
from passerby.cli.training_options import Earlier, Effort, Output, Seed, checkpoint_for, conclude, reporting
from passerby.errors import PasserbyError


def train(
    labels: label_options.LabelsPath,
    output: Output,
    model: Earlier = None,
    frames: label_options.Frames = None,
    both_polarities: Annotated[
        bool, typer.Option("--both-polarities", help="Learn white-hot and black-hot from thermal images.")
    ] = False,
    effort: Effort = 1.0,
    seed: Seed = 0,
    threads: Threads = None,
    classes: label_options.Classes = None,
    images: label_options.Images = None,
    split: label_options.Split = None,
    format: label_options.Format = None,
    min_confidence: label_options.MinConfidence = 0.5,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on your own labelled frames. Run it again to resume."""
    from passerby.cli.console import console
    from passerby.io.outputs import claimed
    from passerby.labels.recognise import FOR_TRAINING, read_labels
    from passerby.training import from_labels

    span = label_options.frame_range(frames)
    read = read_labels(
        labels,
        classes=classes,
        images=images,
        split=split or FOR_TRAINING,
        format=format,
        min_confidence=min_confidence,
    )
    read = read.within_frames(*span) if span else read
    console.print(read.summary())
    sources, checkpoint = [labels, *filter(None, [images, model])], checkpoint_for(output)
    with claimed(output, sources=sources, overwrite=overwrite) as claim:
        with reporting() as report:
            trained = from_labels.train(
                read,
                model=model,
                both_polarities=both_polarities,
                effort=effort,
                seed=seed,
                threads=threads,
                checkpoint=checkpoint,
                progress=report,
            )
        try:
            conclude(trained, model, claim, "They were held out of training.")
        except PasserbyError:  # a verdict, unlike a failure to write, leaves nothing to resume
            checkpoint.unlink(missing_ok=True)
            raise
    checkpoint.unlink(missing_ok=True)
    low, high = trained.settings.min_height, trained.settings.max_height
    console.print(f"Wrote {output}{f' for people of {low:g} to {high:g} px' if high else ''}.")
