"""What an mbox says in its messages, where a Maildir has file names and dates."""

import re
from contextlib import suppress
from typing import NamedTuple

from dgm_cli.mime.headers import header_block
from dgm_cli.mime.identity import mail_digest
from dgm_cli.records import SourceFile
from dgm_cli.sources.mbox import opens_with_separator, separator_date, split_mbox

_HEAD = 2048
# Thunderbird keeps "read" in the lowest bit of a hexadecimal number.
_READ = rb"(?im)^(?:status:[ O]*R|x-mozilla-status: *[0-9a-f]{3}[13579bdf])"


class Standing(NamedTuple):
    seen: bool
    arrived: float


def mbox_standings(file: SourceFile) -> dict[int, Standing]:
    """By digest. Empty unless the file is a live mbox: uncompressed, and more than one mail."""
    found = []
    with suppress(OSError), open(file.path, "rb") as stream:  # the reader names a failure
        if opens_with_separator(stream.read(_HEAD)):
            stream.seek(0)
            for _, raw in split_mbox(stream):
                if raw is not None:
                    seen = re.search(_READ, raw[: header_block(raw).end]) is not None
                    arrived = separator_date(raw) or file.modified
                    found.append((mail_digest(raw), Standing(seen, arrived)))
    return dict(found) if len(found) > 1 else {}
