"""Running a job from a command, and summing it up."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from time import monotonic

from passerby.cli import INTERRUPTED, PIPE_CLOSED
from passerby.cli.console import (
    announce_compilation,
    console,
    counted,
    print_error,
)
from passerby.cli.progress import displayed
from passerby.errors import PasserbyError
from passerby.jobs.cluster import run_on_cluster
from passerby.jobs.inputs import Kind
from passerby.jobs.local import run_locally
from passerby.jobs.run import Run
from passerby.workers import available_cores

_MOST_LINES = 20  # of the summary of people seen
_HEIGHT_MARGIN = 0.8  # a person is found best by a search that starts a little below their height
_MUCH_HIGHER = 2  # times the least height, which is a quarter of the pixels
_WHAT_TO_TRY = """Something moved, but nobody was found. If there were people, try:
  --annotate out.mp4 --threshold 0.1, to see what it nearly found
  --min-height 8, if they are tiny; --rotate or --aspect, if they lie on their side or look squeezed
  passerby adapt VIDEO -o camera.safetensors, and then --model camera.safetensors, to learn this camera"""


def launch(
    run: Run,
    *,
    scheduler: str | None,
    threads: int | None,
    fresh: bool,
    answer: Callable[[], Iterable[str]] | None = None,
) -> int:
    """Drive a run to its end, and return the exit status. `answer` gives the summary's main lines."""
    if scheduler and any(task.input.kind is Kind.STREAM for task in run.tasks):
        raise PasserbyError("--scheduler is for files: run streams and webcams without it")
    started, status = monotonic(), 0
    if scheduler:
        workers = partial(run_on_cluster, address=scheduler, threads=threads or 1)
    else:
        workers = partial(run_locally, threads=threads or available_cores())
        announce_compilation()
    try:
        with displayed(run.tasks, uses_stdout=run.sink.uses_stdout) as display:
            run.execute(workers, display, fresh=fresh)
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain at exit of the unflushed stream.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (OSError, PasserbyError) as error:
        reason = f"{error.filename or 'output'}: {error.strerror}" if isinstance(error, OSError) else error
        print_error(f"{reason}{_where_results_are(run, '. Results up to there are in ')}")
        return 1
    if run.summary.images or run.summary.frames or status:
        _print_summary(
            run, monotonic() - started, answer() if answer else _people_seen(run), interrupted=bool(status)
        )
    return status or int(run.summary.failed > 0)


def _print_summary(run: Run, seconds: float, answer: Iterable[str], *, interrupted: bool) -> None:
    summary = run.summary
    searched = [counted(summary.images, "image")] * bool(summary.images)
    searched += [f"{counted(summary.frames, 'frame')} of {counted(len(summary.videos), 'video')}"] * bool(
        summary.frames
    )
    if interrupted:
        console.print("Stopped.")
    if not searched:
        return
    found = (
        counted(summary.detections, "detection")
        if summary.frames
        else counted(summary.detections, "person", "people")
    )
    console.print(f"{found} in {' and '.join(searched)}, in {seconds:.1f} s.")

    ranges = [run.job.detector.height_range(height, video=video) for height, video in summary.heights]
    lows, highs = zip(*ranges, strict=True)
    varying = (
        f" (from {max(lows):.0f} px in the largest video)" if round(max(lows)) > round(min(lows)) else ""
    )
    console.print(f"Searched for people {min(lows):.0f} to {max(highs):.0f} px tall{varying}.")
    if summary.detections and (enough := int(_HEIGHT_MARGIN * summary.shortest)) >= _MUCH_HIGHER * min(lows):
        console.print(
            f"Nobody was under {int(summary.shortest)} px: --min-height {enough} would find them much faster."
        )
    if summary.moved and not summary.detections:
        console.print(_WHAT_TO_TRY)
    for line in answer:
        console.print(line)
    if summary.reused:
        console.print(
            f"Reused the results for {counted(summary.reused, 'file')} that an earlier run finished."
        )
    if summary.failed:
        console.print(f"{counted(summary.failed, 'input')} could not be read in full.")
    if run.written:
        console.print(_where_results_are(run, "Results: "))
    if run.annotate:
        console.print(f"Annotated: {run.annotate}")


def _people_seen(run: Run) -> Iterable[str]:
    by_video = run.summary.visitors
    for source, visitors in list(by_video.items())[:_MOST_LINES]:
        line = f"{source}: {counted(visitors.seen, 'person', 'people')} seen"
        if visitors.seen:
            stay = visitors.seconds_in_view / visitors.seen
            line += f", at most {visitors.most_at_once} at once, in view for {stay:.1f} s on average"
        yield f"{line}."
    if len(by_video) > _MOST_LINES:
        total = counted(sum(visitors.seen for visitors in by_video.values()), "person", "people")
        yield f"... {total} seen in all {len(by_video):,} videos."


def _where_results_are(run: Run, lead: str) -> str:
    more = f" and {len(run.written) - 3:,} more" if len(run.written) > 3 else ""
    return f"{lead}{', '.join(map(str, run.written[:3]))}{more}" if run.written else ""
