"""The folders of a mail in a Gmail export (Takeout), which its `X-Gmail-Labels` header lists."""

import csv
import re
from functools import lru_cache

from dgm_cli.maildir.roles import name_key
from dgm_cli.mime.headers import header_block, with_line_feeds
from dgm_cli.mime.values import decode_header
from dgm_cli.records import HeaderValues

_LONGEST_FIELD = 10_000
# Labels that tell a mail's state or Gmail's own category. They are written in the user's language.
_STATES = """
    opened, unread, archived, snoozed, muted, geöffnet, ungelesen, archiviert, ouvert, ouverts,
    non lu, non lus, archivé, archivés, abierto, abiertos, no leído, no leídos, archivado,
    archivados, aperto, aperti, da leggere, archiviato, archiviati, aberto, aberta, não lida,
    não lidas, arquivado, arquivada, geopend, ongelezen, gearchiveerd, открытые, непрочитанные,
    в архиве, 已打开, 未读, 已归档, 已開啟, 未讀取, 已封存, 開封済み, 未読, アーカイブ済み"""
_STATE_KEYS = frozenset(map(name_key, _STATES.split(",")))
_CATEGORY = re.compile(r"(?i)imap_|(?:[ck]at[eé]gor\w+|категория|类别|類別|カテゴリ)[ _:：]")


def has_gmail_labels(mail: bytes) -> bool:
    mail = with_line_feeds(mail)
    return b"\nx-gmail-labels:" in mail[: header_block(mail).end].lower()


def gmail_folders(headers: HeaderValues) -> tuple[str, ...]:
    """From the first such header: Gmail's comes before any that the sender wrote."""
    values = headers.get("x-gmail-labels")
    return _folders_in(values[0][:_LONGEST_FIELD]) if values else ()


@lru_cache(maxsize=1024)
def _folders_in(value: str) -> tuple[str, ...]:
    line = " ".join(decode_header(value).split())
    labels = map(str.strip, next(csv.reader([line], skipinitialspace=True)))
    return tuple(
        label
        for label in labels
        if label and name_key(label) not in _STATE_KEYS and not _CATEGORY.match(label)
    )
