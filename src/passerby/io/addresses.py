"""Telling streams and webcams from files, and naming them without their secrets."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from passerby.io.files import StrPath

Source = StrPath | int  # a file, a stream's address, or a webcam's number

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+]+://")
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
    query = _PARAMETER.search(rest, max(rest.find("/"), 0))
    credentials = rest[: query.start() if query and "/" in rest else None].rpartition("@")[0]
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
        # Path("rtsp://user:password@host") is still a secret, though no longer an address.
        return re.sub(r"^(\w\w+:/)[^/].*", r"\1...", os.fspath(source))
    scheme, _, rest = _split(str(source))
    # Some cameras take parameters in the path: /user=admin_password=secret_channel=1
    place = re.split(r"[?#&;]|[^/?#&;]*=", rest, maxsplit=1)[0]
    choices = "&".join(_CAMERA_CHOICE.findall(rest))
    return f"{scheme}://{place}{'?' * bool(choices)}{choices}"
