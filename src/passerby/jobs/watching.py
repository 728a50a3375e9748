"""What `count` and `find` share: a camera that is taken to be fixed, and the clock of each recording."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from passerby.answers.clocks import start_of
from passerby.answers.watching import watched
from passerby.detection.camera import Camera
from passerby.detections import Frame
from passerby.errors import PasserbyError
from passerby.jobs.inputs import Input, Kind
from passerby.jobs.notes import Caution, Note
from passerby.jobs.work import Frames, Job, Viewing


class Watching(Viewing):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._cautions: list[str] = []

    def frames(self, camera: Camera, decoded: Frames) -> Frames:
        return watched(camera, decoded, self._cautions.append)

    def notes(self, frame: Frame) -> Iterable[Note]:
        yield from super().notes(frame)
        while self._cautions:
            yield Caution(self._cautions.pop())


class Starts:
    """When each recording began. What the user gave is checked at once."""

    def __init__(self, inputs: Sequence[Input], given: str | datetime | None) -> None:
        videos = [item for item in inputs if item.kind is not Kind.IMAGE]
        if given is not None and not videos:
            raise PasserbyError("a start time is for video, and the inputs are all images")
        if given is not None and len(videos) > 1 and "%" not in str(given):
            raise PasserbyError(
                f"one start time cannot be right for {len(videos):,} videos: "
                "give a pattern of their names, such as door_%Y%m%d_%H%M%S"
            )
        self._known = {item.name: start_of(item.source, given) for item in videos if given is not None}

    def of(self, item: Input) -> datetime | None:
        if item.name not in self._known:
            self._known[item.name] = start_of(item.source, None) if item.kind is Kind.VIDEO else None
        return self._known[item.name]
