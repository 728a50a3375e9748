"""Self-contained HTML pages with galleries."""

import io
from collections.abc import Iterable
from typing import Any

from PIL import Image

from passerby.evaluation.mistakes import THUMBNAIL, Mistake, thumbnails
from passerby.io.files import StrPath, atomic_write
from passerby.io.pages import data_address, templates
from passerby.labels.labelled import Labels


def write_page(template: str, path: StrPath, **values: Any) -> None:
    environment = templates(__package__, "templates")
    page = environment.get_template(template).render(values, thumbnail=THUMBNAIL, infinity=float("inf"))
    with atomic_write(path) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")


def pictured(labels: Labels, mistakes: Iterable[Mistake]) -> dict[Mistake, str]:
    """Each thumbnail as an address that holds it."""
    return {mistake: _embedded(picture) for mistake, picture in thumbnails(labels, mistakes).items()}


def _embedded(picture: Image.Image) -> str:
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=82)
    return data_address(encoded.getvalue())
