"""Tracked people without a detector."""

import numpy as np

from passerby import Detections, Frame
from passerby.answers.counts import Counts
from passerby.answers.scene import scene_of
from passerby.answers.tally import countable

SIZE, HEIGHT = (400, 300), 50
IMAGE = np.random.default_rng(0).integers(0, 256, (SIZE[1], SIZE[0], 3), np.uint8)


def walk(*stops):
    """Feet that go straight between (time, x, y) stops, and are unseen before and after."""
    times, across, down = np.transpose(stops)
    return lambda time: (
        (np.interp(time, times, across), np.interp(time, times, down))
        if times[0] - 1e-6 <= time < times[-1] - 1e-6
        else None
    )


def hidden(person, start, end):
    return lambda time: None if start <= time < end else person(time)


def frames(*people, seconds, step=0.1):
    for index in range(round(seconds / step)):
        time = round(index * step, 6)
        seen = {number: feet for number, person in enumerate(people, 1) if (feet := person(time))}
        boxes = np.array([(x - 10, y - HEIGHT, x + 10, y) for x, y in seen.values()]).reshape(-1, 4)
        yield Frame(
            index + 1, time, IMAGE, Detections(boxes, np.full(len(seen), 0.9), np.array(list(seen), int))
        )


def counted(video, *, interval=60, start=None, source="door.mp4", into=None, **shapes):
    counts = into or Counts(countable(scene_of(None, **shapes), interval), interval)
    tally = counts.tally(source, SIZE, start)
    for frame in video:
        counts.take(tally.add(frame.time, frame.image.shape[1::-1], frame.detections, frame.clock))
    counts.take(tally.finish())
    return counts
