"""The counting report."""

import io
from datetime import datetime
from pathlib import PurePath

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from passerby.answers import overlay
from passerby.answers.clocks import has_date, moment
from passerby.answers.counts import Counts
from passerby.answers.pages import charts, render
from passerby.arrays import Floats
from passerby.io.addresses import is_stream
from passerby.io.pages import data_address

_HEAT = np.array(
    [(60, 40, 190, 0), (150, 40, 170, 150), (240, 80, 60, 200), (255, 170, 30, 225), (255, 250, 170, 240)]
)
_BLUR = 2.2  # cells


def report(counts: Counts) -> bytes:
    scene, periods = counts.shown, counts.periods
    assert scene and counts.backdrop
    size = Image.open(io.BytesIO(counts.backdrop.jpeg)).size
    width, height = (round(side * 1000 / max(size)) for side in size)
    return render(
        "report.html",
        counts=counts,
        scene=scene,
        title=_short_name(periods[0].source),
        when=_when(counts),
        watched=sum(period.end - period.start for period in periods),
        timeline=charts.timeline(periods, counts.interval),
        width=width,
        height=height,
        backdrop=data_address(counts.backdrop.jpeg),
        shapes=_png(overlay.shapes(scene, (width, height))),
        heat=_png(_heat_map(counts.traces.seconds)),
        heat_scale=", ".join(f"rgb({red} {green} {blue})" for red, green, blue, _ in _HEAT),
        colours=overlay.colours_of(scene),
        places=overlay.name_places(scene),
        duration=charts.duration,
    )


def _short_name(source: str) -> str:
    return source if is_stream(source) else PurePath(source).name


def _when(counts: Counts) -> str:
    ends = [moment(period.origin, time) for period in counts.periods for time in (period.start, period.end)]
    clocks = [end.replace(tzinfo=None) for end in ends if isinstance(end, datetime)]
    if len(clocks) < len(ends):
        return ""
    first, last = min(clocks), max(clocks)
    days = [f"{clock:%A} {clock.day} {clock:%B %Y}, " * has_date(clock) for clock in (first, last)]
    return f"{days[0]}{first:%H:%M:%S} to {days[1] * (days[1] != days[0])}{last:%H:%M:%S}"


def _heat_map(seconds: Floats) -> Image.Image:
    blurred = gaussian_filter(seconds, _BLUR)
    # By the root, or one person who stands still would put every walkway in the shade.
    levels = np.sqrt(blurred / max(blurred.max(), 1e-9)) * (len(_HEAT) - 1)
    channels = [np.interp(levels, range(len(_HEAT)), channel) for channel in _HEAT.T]
    return Image.fromarray(np.dstack(channels).astype(np.uint8))


def _png(picture: Image.Image) -> str:
    encoded = io.BytesIO()
    picture.save(encoded, "PNG")
    return data_address(encoded.getvalue(), "png")
