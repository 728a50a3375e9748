"""`passerby demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write.")] = Path(
        "passerby-demo"
    ),
) -> None:
    """Find people in the bundled picture and clip, and write both with the people marked."""
    from passerby import boxes, sample
    from passerby.cli.console import announce_compilation, console, counted, progress_bar
    from passerby.detection.detector import Detector
    from passerby.io.drawing import annotated, save_picture
    from passerby.io.encoding import VideoWriter
    from passerby.io.images import as_rgb
    from passerby.io.video import count_frames

    announce_compilation()
    detector, pixels, picture, clip = (
        Detector(),
        as_rgb(sample.PICTURE),
        output / "campus.jpg",
        output / "campus.mp4",
    )
    found = detector.detect(pixels)
    save_picture(annotated(pixels, found), picture)
    heights = boxes.heights(found.xyxy)
    print(f"{picture}: {len(found)} people, {heights.min():.0f} to {heights.max():.0f} px tall")

    counts = []
    with VideoWriter(clip) as video, progress_bar() as bar:
        frames = detector.detect_video(sample.CLIP, fixed_camera=True)
        for frame in bar.track(frames, count_frames(sample.CLIP), description=clip.name):
            video.write(annotated(frame.image, frame.detections), frame.time)
            counts.append(len(frame.detections))
    print(f"{clip}: {counted(len(counts), 'frame')}, with {min(counts)} to {max(counts)} people in each")
    console.print(
        "Footage: PETS 2009, University of Reading. Now try: passerby detect YOUR_PHOTO --annotate out.jpg"
    )
