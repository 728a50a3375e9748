"""Rerun the papers' comparisons. Each writes a plot and a table."""

import argparse
import importlib
import os
import pkgutil
from collections.abc import Callable
from pathlib import Path

import experiments
from experiments.context import Context
from passerby.errors import PasserbyError

REPOSITORY = Path(__file__).parent.parent


def discover() -> dict[str, Callable[[Context], None]]:
    """The `EXPERIMENTS` of every module here, by name."""
    found: dict[str, Callable[[Context], None]] = {}
    for module in pkgutil.iter_modules(experiments.__path__):
        if not module.name.startswith("_"):
            found |= getattr(importlib.import_module(f"experiments.{module.name}"), "EXPERIMENTS", {})
    return found


def main() -> None:
    known = discover()
    parser = argparse.ArgumentParser("python -m experiments", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(known)}")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("PASSERBY_DATA"),
        help="the folder that holds the data sets (default: $PASSERBY_DATA)",
    )
    parser.add_argument("--out", type=Path, default=REPOSITORY / "docs/results", help="for plots and tables")
    parser.add_argument(
        "--cache",
        type=Path,
        default=REPOSITORY / "build/experiments",
        help="finished runs are kept here; empty it after changing the code",
    )
    parser.add_argument("--seeds", type=int, default=3, help="runs of each configuration (default: 3)")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no experiment is named {unknown[0]}: choose from {', '.join(known)}")
    if options.data is None:
        parser.error("say where the data sets are, with --data or PASSERBY_DATA")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")

    context = Context(options.data, options.out, options.cache, range(options.seeds))
    context.out.mkdir(parents=True, exist_ok=True)
    for name in options.names or known:
        print(name, flush=True)
        try:
            known[name](context)
        except PasserbyError as error:
            parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
