"""What every experiment is given."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Context:
    data: Path
    out: Path
    cache: Path
    seeds: range

    def cached(self, key: str, run: Callable[[], Mapping[str, Any]]) -> dict[str, Any]:
        """The arrays that `run` returns, and its `cpu_seconds`. A finished run is not repeated."""
        path = self.cache / f"{key}.npz"
        if not path.exists():
            start = time.process_time()
            arrays = {**run(), "cpu_seconds": time.process_time() - start}
            self.cache.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial.npz")
            np.savez_compressed(partial, **arrays)
            partial.replace(path)
            print(f"  {key}: {arrays['cpu_seconds']:.0f} s", flush=True)
        with np.load(path) as stored:
            return dict(stored)
