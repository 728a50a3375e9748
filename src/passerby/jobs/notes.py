"""What a worker has to tell of an input besides its people."""

from msgspec import Struct

from passerby.answers.counts import Backdrop
from passerby.answers.events import Event


class Caution(Struct, frozen=True, tag=True):
    """A warning that belongs on the page as well."""

    text: str


class Movement(Struct, frozen=True, tag=True):
    """Something moved in a video, and nobody had been found until then."""


Note = Backdrop | Event | Caution | Movement
