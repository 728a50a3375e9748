"""Self-contained HTML pages with galleries."""

import base64
import io
from collections.abc import Iterable
from typing import Any

import jinja2
from PIL import Image

from passerby.evaluation.mistakes import THUMBNAIL, Mistake, thumbnails
from passerby.io.files import StrPath, atomic_write
from passerby.labels.labelled import Labels


def write_page(template: str, path: StrPath, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": "{:.1%}".format,
        "count": "{:,}".format,
        "short": "{:.3g}".format,
        "plain": "{:.10g}".format,
    }
    page = environment.get_template(template).render(values, thumbnail=THUMBNAIL, infinity=float("inf"))
    with atomic_write(path) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")


def pictured(labels: Labels, mistakes: Iterable[Mistake]) -> dict[Mistake, str]:
    """Each thumbnail as an address that holds it."""
    return {mistake: _data_address(picture) for mistake, picture in thumbnails(labels, mistakes).items()}


def _data_address(picture: Image.Image) -> str:
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=82)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
