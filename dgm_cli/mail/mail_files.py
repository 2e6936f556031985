"""Reading one file of a Maildir again, for what the journal does not hold."""

from dgm_cli.maildir.history import read_stored_mail
from dgm_cli.maildir.journal import Entry
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES
from dgm_cli.mime.sender import sender_with_address
from dgm_cli.records import Document, SourceFile
from dgm_cli.sources.mail import read_mail

_HEAD = 1 << 16  # bytes


def read_document(path: str, most: int = MAX_MESSAGE_BYTES) -> Document | None:
    """None if the file has gone, or cannot be read as a mail."""
    content = read_stored_mail(path, most)
    mail = content and read_mail(content, path, SourceFile.standard_input(), None)
    return mail if isinstance(mail, Document) else None


def described(entry: Entry, path: str | None) -> Entry:
    """With the sender and the subject from the file, if the entry is too old to have them."""
    if entry.sender or entry.subject or not path:
        return entry
    mail = read_document(path, _HEAD)
    return entry.describing(sender_with_address(mail), mail.subject) if mail else entry
