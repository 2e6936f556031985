import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import typer

from dgm_cli.cli.options import ModelLocation
from dgm_cli.cli.standard_streams import reader_required
from dgm_cli.errors import StorageError
from dgm_cli.options import FLAG, MIN_PROBABILITY, TEXT, option
from dgm_cli.records import VERDICT_HEADER, Reporter

_TRY_AGAIN = 75  # EX_TEMPFAIL
_VERDICT_CODES = {"spam": 0, "unsure": 2}  # these and the next two are bogofilter's codes
_GOOD_MAIL, _ERROR = 1, 3


def run(
    *,
    location: ModelLocation,
    reporter: Reporter,
    header_name: str = option(VERDICT_HEADER, TEXT, "The header that carries the verdict.", "NAME"),
    exit_code: bool = option(False, FLAG, "Exit 0 for spam, 1 ham, 2 unsure and 3 an error."),
    min_probability: float | None = MIN_PROBABILITY,
) -> None:
    """Copy one mail from stdin to stdout, adding a verdict header.

    If anything fails, the mail goes out unchanged and the exit code is 75, so that the delivery
    agent tries again.

    Example:

    \b
      dgm filter --store ~/.dgm < message.eml
    """
    from dgm_cli.mail.filter import filter_mail

    with _standard_streams() as (source, sink):
        verdict = filter_mail(
            source,
            sink,
            location.path,
            location.senders_store,
            header_name,
            min_probability,
            reporter,
        )
    if exit_code:
        raise typer.Exit(_VERDICT_CODES.get(verdict, _GOOD_MAIL))


def on_failure(arguments: list[str]) -> int:
    """Pass on the input that is still unread; `filter_mail` has written whatever it took."""
    if not os.isatty(0):
        with suppress(OSError, StorageError), _standard_streams() as (source, sink):
            shutil.copyfileobj(source, sink)
    has_exit_code = any(word.partition("=")[0] == "--exit-code" for word in arguments)
    return _ERROR if has_exit_code else _TRY_AGAIN


@contextmanager
def _standard_streams() -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Stdin must block, or a slow pipe cuts the mail short. `on_failure` needs it unbuffered."""
    os.set_blocking(0, True)
    with open(0, "rb", buffering=0, closefd=False) as source, reader_required():
        yield source, sys.stdout.buffer
