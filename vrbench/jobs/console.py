"""What the jobs show in a terminal."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from vrbench.errors import InputError


def progress_bar(*, hidden: bool = False) -> Progress:
    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), disable=hidden)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def say(text: str) -> None:
    """Print `text` as it is: no markup, and no line break that would split a path."""
    Console().print(text.encode(errors="backslashreplace").decode(), markup=False, highlight=False, soft_wrap=True)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """End the program with one line where the cause is the user's input or machine, and not a bug."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may hold what the terminal can't show.
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(f"vrbench: {error}")
    except RuntimeError as error:
        # Numba has no error class for this. It has tried the package's folder and the user's cache folder.
        if "no locator available" not in str(error):
            raise
        sys.exit("vrbench: compiled kernels can't be cached; set NUMBA_CACHE_DIR to a folder that can be written")
    except KeyboardInterrupt:
        print("vrbench: interrupted", file=sys.stderr)
        sys.exit(130)
