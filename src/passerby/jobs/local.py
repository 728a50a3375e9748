"""Running tasks on this machine's cores."""

import pickle
import queue
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from time import monotonic

from passerby.jobs.assistant import Assistant
from passerby.jobs.inputs import Kind
from passerby.jobs.work import Event, Job, Task

IMAGES_A_PROCESS = 1000  # even the smallest images then repay the second that a process takes to start
_BATCH = 16  # images
_PULSE = 0.05  # seconds between deliveries. Waking for every event would fight the workers for the GIL.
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
    assistants = min(threads - 1, len(images) // IMAGES_A_PROCESS)
    pickled = pickle.dumps(job) if assistants else b""  # now, before any worker fills the job's caches
    share = max(1, threads // max(1, len(cameras) + file_workers))

    lone_video = videos[0] if len(videos) == 1 and not cameras else None  # it runs on after the images

    def files(assisted: bool) -> Events:
        if assisted:
            yield from _delegated(pickled, images, file_workers)
        for waiting in (images, videos):
            for task in _taken(waiting):
                yield from job.events(task, threads if task is lone_video else share)

    sources = [job.events(camera, share) for camera in cameras]
    return _merged(sources + [files(worker < assistants) for worker in range(file_workers)])


def _taken(waiting: deque[Task]) -> Iterator[Task]:
    """Tasks that no other thread gets."""
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def _delegated(job: bytes, images: deque[Task], workers: int) -> Events:
    with closing(Assistant(job)) as assistant:
        while images:
            size = max(1, min(_BATCH, len(images) // (4 * workers)))  # so that all finish together
            batch = [task for _, task in zip(range(size), _taken(images), strict=False)]
            events = assistant.events(batch)
            if events is None:
                images.extendleft(reversed(batch))
                return
            yield from events


def _merged(sources: list[Events]) -> Generator[list[Event], None, None]:
    """Run each source in a thread of its own."""
    events: queue.Queue[Event | BaseException] = queue.Queue(_BACKLOG)
    stop = threading.Event()

    def work(source: Events, ended: threading.Event) -> None:
        try:
            with closing(source):
                for event in source:
                    events.put(event)
                    if stop.is_set():
                        return
        except BaseException as error:
            events.put(error)
        finally:
            ended.set()

    # Not Thread.join and is_alive: interrupted by Ctrl-C, they can take a running thread for ended.
    running: list[threading.Event] = []
    try:
        for source in sources:
            ended = threading.Event()
            # A daemon, because a worker waiting on a lost camera must not keep the process alive.
            threading.Thread(target=work, args=(source, ended), daemon=True).start()
            running.append(ended)
        while running:
            running[0].wait(_PULSE)
            running = [ended for ended in running if not ended.is_set()]
            arrived = [events.get() for _ in range(events.qsize())]
            yield [event for event in arrived if not isinstance(event, BaseException)]
            if failure := next((event for event in arrived if isinstance(event, BaseException)), None):
                raise failure
    finally:
        stop.set()
        for _ in range(events.qsize()):
            events.get()
        deadline = monotonic() + _WIND_DOWN
        for ended in running:
            ended.wait(max(0, deadline - monotonic()))
