"""From each released model format to the next. These work on the file's own header and arrays alone."""

from typing import Any

import numpy as np

Stored = tuple[dict[str, Any], dict[str, Any]]  # the header, and the arrays


def _chain(name: str, old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Format 1's networks are chains of unpadded layers, whose last is the only head."""
    pools, layers = old[f"{name}.pools"].tolist(), []
    for index, pool in enumerate(pools):
        values, scale, bias = (old[f"{name}.{index}.{key}"] for key in ("weights", "scale", "bias"))
        parts = {"values": values, "scale": scale, "bias": bias, "carry": np.zeros_like(scale)}
        new |= {f"{name}.layer_{index}.{key}": value for key, value in parts.items()}
        layers.append(
            {
                "name": f"layer_{index}",
                "source": f"layer_{index - 1}" if index else "pixels",
                "channels": len(scale),
                "kernel": values.shape[:2],
                "stride": 1,
                "padding": 0,
                "pool": pool,
                "is_output": index == len(pools) - 1,
            }
        )
    head = layers[-1]["name"]
    new[f"{name}.{head}.exemplars"] = old[f"{name}.exemplars"]
    return {"layers": layers, "people": {head: old[f"{name}.people"].item()}}


def _from_1(header: dict[str, Any], old: dict[str, Any]) -> Stored:
    settings, proposer, rescorer = header["settings"], None, None
    arrays = {key: value for key, value in old.items() if key.startswith("cascade.")}
    if "proposer.window" in old:
        person, step, proposer = (
            old["proposer.window"][2].item(),
            2 ** (1 / 3),
            _chain("proposer", old, arrays),
        )
        least, most = person / step**0.5, person * step**0.5
        proposer |= {
            "bands": [
                {"output": proposer["layers"][-1]["name"], "person": person, "least": 0, "most": 2 * person}
            ],
            "ladder": {"entry": [least, least], "step": step, "top": most, "overshoot": 10},
            "aspect": settings["aspect"],
            "gate": settings["gate"],
            "easing": 0.9,
        }
    if "rescorer.window" in old:
        rows, columns, person = old["rescorer.window"].tolist()
        rescorer = _chain("rescorer", old, arrays) | {
            "window": [int(rows), int(columns), person],
            "aspect": settings["aspect"],
            "normalises": bool(old["rescorer.normalises"].item()),
            "looks": 2,
            "trust": 1.0,
        }
    # There were weights without the cascade's score and with it. Scanning alone, its score came first.
    plain, verified = old["fusion"]
    scanned = plain[[3, 1, 2, 0, 4, 5, 6]]
    arrays["fusion"] = np.pad([plain, plain, verified, scanned], [(0, 0), (0, 9)])
    kept = "min_height", "max_height", "perspective", "least_odds", "verified_from"
    settings = {key: settings[key] for key in kept} | {
        "rescored_odds": [-1e9, 1e9],
        "verified_odds": [settings["least_verified_odds"], 1e9],
        "most_open": [1e9, 0],
        "upright": 1e9,
        "same_proposal": 0.65,
        "blends": False,
        "same_person": 0.55,
        "doubt": 8.0,
        "compared_aspect": settings["aspect"],
    }
    return header | {"format": 2, "settings": settings, "proposer": proposer, "rescorer": rescorer}, arrays


MIGRATIONS = {1: _from_1}
