"""The `passerby` command. Each subcommand is a function in the module of its name, and imports lazily."""

import importlib
import logging
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from passerby.errors import PasserbyError

COMMANDS = ("demo", "detect", "train", "adapt", "evaluate")
INTERRUPTED, PIPE_CLOSED = 130, 141  # as shells report SIGINT and SIGPIPE


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"passerby {version('passerby')}")
        raise typer.Exit


def _passerby(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find people from 10 pixels tall to full frame, in images and video, on a plain CPU."""


def _application() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_passerby)
    for name in COMMANDS:
        app.command()(getattr(importlib.import_module(f"{__name__}.{name}"), name))
    return app


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from passerby.cli.console import print_warning

        print_warning(record.getMessage())


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status. Bad input is one line on standard error."""
    try:
        return _application()(list(arguments) or ["--help"], "passerby", standalone_mode=False) or 0
    except typer.TyperException as error:
        status, message = error.exit_code, error.format_message()
    except PasserbyError as error:
        status, message = 1, str(error)
    except OSError as error:
        status, message = 1, f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        status, message = 1, "out of memory"
    from passerby.cli.console import print_error

    print_error(message)
    return status


def main() -> None:
    # Service managers stop a camera's process with SIGTERM: finish the output files as for Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    warnings.filterwarnings("ignore", module="PIL")  # what matters of a bad image is in its error line
    for library in ("tifffile", "distributed.client", "distributed.batched"):
        logging.getLogger(library).disabled = True  # each would log a traceback beside our error line
    logging.getLogger("passerby").addHandler(_Warnings(logging.WARNING))
    try:
        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
