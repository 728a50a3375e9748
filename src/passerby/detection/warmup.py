"""Whether the first detection will have to compile."""

from pathlib import Path

from passerby.fdml.scan import scan


def is_compiled() -> bool:
    """False when the main kernel is neither loaded nor in Numba's cache."""
    folder = scan.stats.cache_path
    return bool(scan.signatures) or (folder is not None and any(Path(folder).glob("scan.scan-*.nbi")))
