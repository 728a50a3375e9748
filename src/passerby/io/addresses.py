"""Telling streams and webcams from files, and naming them without their secrets."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from passerby.io.files import StrPath

Source = StrPath | int  # a file, a stream's address, or a webcam's number

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+]+://")
_HOST = re.compile(r"(?:^|@)(?:[\w.-]+|\[[\w:.%]+\])(?::\d+)?(?=[/?#]|$)")
_PARAMETER = re.compile(r"[?&;][\w.-]+=")
# Query parameters that pick one camera of a recorder. Any other may be a token, whatever it is called.
_CAMERA_CHOICE = re.compile(r"(?<=[?&;_/])(?:channel|chn|camera|subtype|stream)=\d{1,3}(?![^&;_.])", re.I)


def as_source(source: Source) -> Source:
    """A number, as typed, means a webcam unless there is a file of that name."""
    if isinstance(source, str) and source.isdecimal() and not Path(source).exists():
        return int(source)
    return source


def is_stream(source: Source) -> bool:
    return isinstance(source, str) and _SCHEME.match(source) is not None


def is_webcam(source: Source) -> bool:
    return isinstance(source, int) or re.fullmatch(r"/dev/(video\d+|v4l/.+)", os.fspath(source)) is not None


def _split(address: str) -> tuple[str, str, str]:
    """The scheme, the credentials and the rest. A password, as typed, may hold any of / ? # @."""
    scheme, _, rest = address.partition("://")
    host = _HOST.search(rest)
    query = host and _PARAMETER.search(rest, host.end())
    credentials = rest[: query.start() if query else None].rpartition("@")[0]
    if "/" in credentials.partition(":")[0]:  # the @ is part of the path
        credentials = ""
    return scheme.lower(), credentials, rest[len(credentials) + bool(credentials) :]


def escaped(address: str) -> str:
    """The address in the form that FFmpeg parses."""
    scheme, credentials, rest = _split(address)
    if re.fullmatch(r"[^:]+:\d+/.*", credentials):  # a host, a port, and a path with an @ in it
        return address
    return f"{scheme}://{quote(credentials, safe=':%')}{'@' * bool(credentials)}{rest}"


def public_name(source: Source) -> str:
    """What to call a source in messages and results: no user, password or token."""
    if isinstance(source, int):
        return f"webcam {source}"
    if not is_stream(source):
        # An address that is mistyped, or has been through Path, still holds its secrets.
        name = os.fspath(source)
        if not os.path.exists(name):  # noqa: PTH110 (Path's own raises on a long name)
            name = re.sub(r"^(?![A-Za-z]:[/\\]).*:.*@", "...@", re.sub(r"\?[\w.-]+=.*", "?...", name))
        return name
    scheme, _, rest = _split(str(source))
    # Some cameras take parameters in the path: /user=admin_password=secret_channel=1
    place = re.split(r"[?#&;]|[^/?#&;]*=", rest, maxsplit=1)[0]
    choices = "&".join(_CAMERA_CHOICE.findall(rest))
    return f"{scheme}://{place}{'?' * bool(choices)}{choices}"
