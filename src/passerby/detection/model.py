"""A trained detector, and the one safetensors file that holds it."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from passerby.arrays import Floats
from passerby.covariance import Cascade
from passerby.detection.fusion import TERMS
from passerby.errors import PasserbyError
from passerby.fdml.network import Network
from passerby.io.files import atomic_write

FORMAT = 1
BUNDLED = Path(__file__).with_name("people.safetensors")
_PARTS: dict[str, Any] = {"proposer": Network, "rescorer": Network, "cascade": Cascade}


def _checksum(header: dict[str, Any], arrays: dict[str, Any]) -> str:
    """Catches a flipped byte, which would otherwise load as a slightly different model."""
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for key in sorted(arrays):
        digest.update(key.encode() + arrays[key].tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Perspective:
    """How tall people are in one camera's frames. Heights and rows are shares of the frame's height."""

    slope: float
    intercept: float  # height = intercept + slope * the row of the person's centre
    tolerance: float  # people are between this factor shorter and taller
    frame_aspect: float  # frames of another shape are from another camera, and are searched whole


@dataclass(frozen=True)
class Settings:
    aspect: float = 0.41  # a typical person's width : height
    min_height: float | None = None  # the default range of heights, where the model has its own
    max_height: float | None = None
    gate: float = 0.0  # the proposer's first rejection, for the smallest people
    least_odds: float = -7.0  # candidates whose log-odds are below this after a first look are dropped,
    least_verified_odds: float = -4.0  # and below this they are not worth the cascade's time
    verified_from: float = 32.0  # pixels; shorter people have too few for covariances
    perspective: Perspective | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """Without a proposer, the cascade scans the image alone."""

    proposer: Network | None
    rescorer: Network | None
    cascade: Cascade | None
    fusion: Floats = field(repr=False)
    settings: Settings
    provenance: dict[str, Any] = field(default_factory=dict)  # the training data, recipe and held-out results

    def __post_init__(self) -> None:
        if self.fusion.shape != (2, TERMS) or not np.isfinite(self.fusion).all():
            raise ValueError("the fusion weights are not sound")
        if self.proposer is None and self.cascade is None:
            raise ValueError("a model needs a proposer or a cascade")

    def __reduce__(self) -> tuple[Any, ...]:
        """The fields alone: another thread may be filling a cached property."""
        return Model, tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        parts = ", ".join(name for name in _PARTS if getattr(self, name) is not None)
        return f"<Model {self.fingerprint}: {parts}>"

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal models."""
        return hashlib.sha256(self._serialised()).hexdigest()[:16]

    def _serialised(self) -> bytes:
        arrays = {"fusion": self.fusion}
        for name in _PARTS:
            if (part := getattr(self, name)) is not None:
                arrays |= {f"{name}.{key}": value for key, value in part.arrays().items()}
        # safetensors scrambles arrays that are not C-contiguous, and writes metadata keys in any order.
        arrays = {key: np.array(value, order="C") for key, value in arrays.items()}
        header = {"format": FORMAT, "settings": asdict(self.settings), "provenance": self.provenance}
        header["checksum"] = _checksum(header, arrays)
        return safetensors.numpy.save(arrays, {"passerby": json.dumps(header, sort_keys=True)})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model whole, or not at all."""
        with atomic_write(Path(path)) as temporary:
            temporary.write_bytes(self._serialised())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        if not Path(path).is_file():
            raise PasserbyError(f"{path}: no such model file")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["passerby"])
                arrays = file.get_tensors()
            if header["format"] <= FORMAT:
                return cls._assembled(header, arrays)
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
            raise PasserbyError(f"{path} is damaged, or is not a passerby model") from error
        raise PasserbyError(
            f"{path} has model format {header['format']}; this release reads up to {FORMAT}: upgrade passerby"
        )

    @classmethod
    def _assembled(cls, header: dict[str, Any], arrays: dict[str, Any]) -> Model:
        if header.pop("checksum") != _checksum(header, arrays):
            raise ValueError("the checksum does not match")
        parts = {}
        for name, kind in _PARTS.items():
            own = {
                key.removeprefix(f"{name}."): value for key, value in arrays.items() if key.startswith(name)
            }
            parts[name] = kind.from_arrays(own) if own else None
        perspective = header["settings"].pop("perspective")
        settings = Settings(**header["settings"], perspective=perspective and Perspective(**perspective))
        return cls(**parts, fusion=arrays["fusion"], settings=settings, provenance=header["provenance"])

    @staticmethod
    @cache
    def bundled() -> Model:
        """The model that ships with passerby."""
        return Model.load(BUNDLED)
