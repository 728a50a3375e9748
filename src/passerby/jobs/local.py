"""Running tasks on this machine's cores."""

import logging
import pickle
import signal
import warnings
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from passerby.feeds import Feed
from passerby.jobs.inputs import Kind
from passerby.jobs.work import Event, Job, Task

IMAGES_A_PROCESS = 1000  # even the smallest images then repay the second that a process takes to start
_BATCH = 16  # images
_PULSE = 0.05  # seconds between deliveries
_BACKLOG = 4096  # events
_WIND_DOWN = 5.0  # seconds for workers to finish their frame and close their videos

Events = Generator[Event, None, None]


def run_locally(job: Job, tasks: Sequence[Task], threads: int) -> Generator[list[Event], None, None]:
    """Events as they come, in batches that may be empty.

    Whole files share out better than the parts of one frame, so each worker takes files of its own, and
    only spare threads work within a frame. Each camera has a worker to itself.
    """
    images, videos, cameras = (deque(task for task in tasks if task.input.kind is kind) for kind in Kind)
    file_workers = min(threads, len(images) + len(videos))
    processes = min(threads - 1, len(images) // IMAGES_A_PROCESS)
    pickled = pickle.dumps(job) if processes else b""  # now, before any worker fills the job's caches
    share = max(1, threads // max(1, len(cameras) + file_workers))

    lone_video = videos[0] if len(videos) == 1 and not cameras else None  # it runs on after the images

    def files(delegates: bool) -> Events:
        if delegates:
            yield from _in_another_process(pickled, images, file_workers)
        for waiting in (images, videos):
            for task in _taken(waiting):
                yield from job.events(task, threads if task is lone_video else share)

    sources = [job.events(camera, share) for camera in cameras]
    sources += [files(worker < processes) for worker in range(file_workers)]
    return Feed[Event](_BACKLOG, _WIND_DOWN).batches(sources, _PULSE)


def _taken(waiting: deque[Task]) -> Iterator[Task]:
    """Tasks that no other thread gets."""
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def _in_another_process(job: bytes, images: deque[Task], workers: int) -> Events:
    """On small images, threads would queue for the GIL."""
    from joblib.externals.loky import ProcessPoolExecutor

    with ProcessPoolExecutor(1, timeout=_WIND_DOWN, initializer=_adopt, initargs=(job,)) as process:
        while images:
            size = max(1, min(_BATCH, len(images) // (4 * workers)))  # so that all finish together
            batch = list(islice(_taken(images), size))
            try:
                events = process.submit(_events_of, batch).result()
            except Exception:  # this process then does the work, and meets any real fault itself
                images.extendleft(reversed(batch))
                return
            yield from events


_adopted: list[Job] = []  # in the other process


def _adopt(job: bytes) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process of the terminal
    warnings.simplefilter("ignore")  # what matters of a bad image is in its events
    logging.disable()
    _adopted.append(pickle.loads(job))


def _events_of(tasks: list[Task]) -> list[Event]:
    return [event for task in tasks for event in _adopted[0].events(task, 1)]
