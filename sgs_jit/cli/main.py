"""The `sgs-jit` program: its commands, and how errors become messages and exit codes."""

import atexit
import functools
import gc
import io
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from sgs_jit import __version__
from sgs_jit.model.errors import ImpossibleEvidenceError, InputError
from sgs_jit.report.text import printable

# Each is a function of that name in the module of that name.
COMMANDS = (
    *("sample", "analyze", "hitting_time", "sweep", "merge", "compare", "tune"),
    *("solve", "boa", "generate", "convert", "info"),
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # importing rich would double the time of --help
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _fail(message: str, code: int) -> NoReturn:
    print(f"error: {printable(message)}", file=sys.stderr)
    raise SystemExit(code)


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except InputError as error:
            _fail(str(error), 2)
        except ImpossibleEvidenceError as error:
            _fail(str(error), 1)
        except MemoryError:
            _fail("out of memory. Use a smaller network, fewer threads or less --exact-memory.", 2)
        except KeyboardInterrupt:
            print("Interrupted before there was anything to report.", file=sys.stderr, flush=True)
            os._exit(130)  # a compiler thread may be at work, and would hold up or crash the exit

    return run


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sgs-jit {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Stochastic Greedy Search for the most probable explanation of a Bayesian network."""


for _name in COMMANDS:
    app.command()(_guarded(getattr(import_module(f"sgs_jit.cli.{_name}"), _name)))


def main() -> None:
    # Importing Numba makes many objects and no garbage. Searching them, on the way in and again on
    # the way out, took a fifth of a small job.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names need not fit the locale
    app(prog_name="sgs-jit")
