"""Pages that need no network. Users' text goes in only escaped, or as JSON that scripts set as text."""

import base64
from functools import cache

import jinja2


@cache
def templates(package: str, folder: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "percent": "{:.1%}".format,
        "short": "{:.3g}".format,
        "plain": "{:.10g}".format,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def data_address(picture: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
