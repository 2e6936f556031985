"""Mail on a terminal: a line each, with some short columns and then the sender and the subject."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dgm_cli.cli.escaping import printable
from dgm_cli.cli.messages import ConsoleReporter
from dgm_cli.cli.standard_streams import until_reader_leaves
from dgm_cli.cli.terminal import BOLD, align_left, display_width, styled, truncate
from dgm_cli.unicode import visible

_GAP = "  "
_LEAD_WIDTH, _SENDER_WIDTH = 20, 48  # at most
_SHORTEST_NAME = 6  # columns; less of a display name says nothing
_CHARACTERS_PER_COLUMN = 4  # at most, since accents take no column and can be piled up


class MailLine(NamedTuple):
    leads: Sequence[str]  # such as a date, a verdict or a folder
    sender: str  # as `sender_with_address` gives it, with the real address last
    subject: str


def print_mail_lines(headings: Sequence[str], batches: Iterable[Sequence[MailLine]]) -> None:
    """`headings` name the leading columns. Without any mail, nothing is printed."""
    table = MailTable(headings)
    with until_reader_leaves():
        for mails in batches:
            ConsoleReporter.stop_progress()
            sys.stdout.writelines(line + "\n" for line in table.lines(mails))
            sys.stdout.flush()


class MailTable:
    """No line is wider than the terminal. Later mails may widen a column, so that it can stream."""

    def __init__(self, headings: Sequence[str]) -> None:
        self._header: MailLine | None = MailLine(headings, "from", "subject")
        self._columns = shutil.get_terminal_size().columns
        self._lead_widths = [0] * len(headings)
        self._sender_width = 0

    def lines(self, mails: Sequence[MailLine]) -> Iterator[str]:
        """The header comes with the first mail."""
        if mails and self._header:
            header, self._header = self._header, None
            self._make_room([header, *mails])
            yield styled(self._line(header), BOLD)
        else:
            self._make_room(mails)
        yield from map(self._line, mails)

    def _make_room(self, mails: Sequence[MailLine]) -> None:
        for mail in mails:
            widths = (display_width(_fitted(lead, _LEAD_WIDTH)) for lead in mail.leads)
            self._lead_widths = list(map(max, self._lead_widths, widths))
            sender = _fitted_sender(mail.sender, _SENDER_WIDTH)
            self._sender_width = max(self._sender_width, display_width(sender))

    def _line(self, mail: MailLine) -> str:
        leads = "".join(
            align_left(_fitted(lead, _LEAD_WIDTH), width) + _GAP
            for lead, width in zip(mail.leads, self._lead_widths, strict=True)
        )
        room = self._columns - display_width(leads) - len(_GAP)
        width = max(min(self._sender_width, room // 2), 1)
        sender = align_left(_fitted_sender(mail.sender, width), width)
        subject = _fitted(mail.subject, max(room - width, 1)) or "(no subject)"
        return truncate(leads + sender + _GAP + subject, self._columns)


def mail_heading(sender: str, subject: str) -> str:
    """The line of one mail that stands alone."""
    _, line = MailTable(()).lines([MailLine((), sender, subject)])
    return line


def likeliest_label(label: str, probability: float) -> str:
    """A leading column in which a long label leaves room for its probability."""
    figure = f" {probability:.4f}"
    return _fitted(label, _LEAD_WIDTH - len(figure)) + figure


def _fitted_sender(sender: str, width: int) -> str:
    """Anybody can write any name, so it gives way to the address, whose end is the last to go."""
    name, _, address = sender.removesuffix(">").rpartition("<")
    if not address:
        return truncate("(no address)", width)
    address = address[-width - 1 :]
    if visible(address) != address:  # it would pass for the address without those characters
        address = address.encode("ascii", "backslashreplace").decode()
    address = printable(address)
    if display_width(address) > width:
        while display_width(address) >= width:
            address = address[1:]
        return "…" + address
    room = width - display_width(f" <{address}>")
    name = _fitted(name.strip(), _SENDER_WIDTH)
    if not name or "@" in name or room < min(display_width(name), _SHORTEST_NAME):
        return address
    return f"{truncate(name, room)} <{address}>"


def _fitted(text: str, width: int) -> str:
    """Without joiners and the like, on whose width terminals disagree."""
    return truncate(visible(text)[: _CHARACTERS_PER_COLUMN * width], width)
