"""The pages of `count`, `find` and `draw`."""

from typing import Any

from passerby.io.pages import templates


def render(template: str, **values: Any) -> bytes:
    return templates(__name__, ".").get_template(template).render(values).encode(errors="replace")
