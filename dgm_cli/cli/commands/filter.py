import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, BinaryIO

import typer

from dgm_cli.cli.options import MinProbability, ModelLocation
from dgm_cli.cli.standard_streams import reader_required
from dgm_cli.errors import StorageError
from dgm_cli.records import VERDICT_HEADER, Reporter

_TRY_AGAIN = 75
_VERDICT_CODES = {"spam": 0, "unsure": 2}  # with the next two, as bogofilter has them
_GOOD_MAIL, _ERROR = 1, 3
_BLOCK = 1 << 20


def run(
    *,
    location: ModelLocation,
    reporter: Reporter,
    header_name: Annotated[
        str, typer.Option(metavar="NAME", help="The header that carries the verdict.")
    ] = VERDICT_HEADER,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit 0 for spam, 1 ham, 2 unsure and 3 an error.")
    ] = False,
    min_probability: MinProbability = None,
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
        verdict = filter_mail(source, sink, location.path, header_name, min_probability, reporter)
    if exit_code:
        raise typer.Exit(_VERDICT_CODES.get(verdict, _GOOD_MAIL))


def on_failure(arguments: list[str]) -> int:
    """Pass on the input that is still unread; `filter_mail` has written whatever it took."""
    if not os.isatty(0):
        with suppress(OSError, StorageError), _standard_streams() as (source, sink):
            while block := source.read(_BLOCK):
                sink.write(block)
    return (
        _ERROR if any(word.partition("=")[0] == "--exit-code" for word in arguments) else _TRY_AGAIN
    )


@contextmanager
def _standard_streams() -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Blocking, or a slow pipe would cut the mail short; and with no input left in a buffer."""
    os.set_blocking(0, True)
    with open(0, "rb", buffering=0, closefd=False) as source, reader_required():
        yield source, sys.stdout.buffer
