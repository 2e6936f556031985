"""Maildirs, mail to put in them, and the recipes of the guide."""

import itertools
import json
import os
import random
import re
import zlib
from pathlib import Path

from tests.driver import EXECUTABLE, ROOT

DAY = 86_400
WORDS = {
    "ham": "agenda minutes review lunch patch draft meeting thanks garden sister train ticket",
    "spam": "winner prize pills casino bonus jackpot cheap claim urgent loan bitcoin offer",
    "work": "invoice budget deadline quarter client contract report audit payroll meeting",
    "family": "grandma birthday picnic cousin holiday dinner baby wedding garden photos",
    "体育": "goal match league striker referee stadium coach season penalty keeper",
}
_serial = itertools.count()


def seed_mail(test_name):
    """So that a test's mail does not depend on which tests ran before it."""
    global _serial
    _serial = itertools.count(1 + zlib.crc32(test_name.encode()) % 900_000)


def mail(kind, words=None, number=None):
    """A message unlike any other, that a model trained on its kind is sure about."""
    number = number or next(_serial)
    chosen = random.Random(number).choices((words or WORDS[kind]).split(), k=40)
    return (
        f"From: {chosen[0]}@{chosen[1]}.example\nTo: you@example.org\n"
        f"Subject: {' '.join(chosen[2:5])}\nMessage-ID: <{number}@example.org>\n"
        f"\n{' '.join(chosen[5:])}\n"
    ).encode()


def mail_from(sender, kind, headers=""):
    return f"{headers}From: {sender}\n".encode() + mail(kind).partition(b"\n")[2]


class Maildir:
    def __init__(self, path):
        self.path = Path(path)

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def __truediv__(self, name):
        return Maildir(self.path / name)

    def create(self):
        for part in ("tmp", "new", "cur"):
            (self.path / part).mkdir(parents=True, exist_ok=True)
        return self

    def deliver(self, content, flags=None, fields="", date=None):
        """Into new/, or with `flags` into cur/."""
        name = f"1700000000.M{next(_serial):06}P1.test{fields}"
        path = self.path / (f"new/{name}" if flags is None else f"cur/{name}:2,{flags}")
        path.write_bytes(content)
        if date:
            os.utime(path, (date, date))
        return path

    def files(self):
        return sorted([*self.path.glob("new/*"), *self.path.glob("cur/*")])

    def contents(self):
        return sorted(path.read_bytes() for path in self.files())

    def find(self, content):
        (path,) = (path for path in self.files() if path.read_bytes() == content)
        return path

    def move(self, content, target, flags=""):
        """As a mail client does: under a new name, and with the date kept."""
        name = f"1800000000.M{next(_serial):06}P2.client:2,{flags}"
        return self.find(content).rename(target.create().path / "cur" / name)

    def mark(self, content, flags):
        path = self.find(content)
        return path.rename(self.path / "cur" / f"{path.name.partition(':')[0]}:2,{flags}")


def let_days_pass(inbox, days):
    """Make all that the journal says that much older."""
    journal = inbox.path / "dgm-journal"
    header, *rows = map(json.loads, journal.read_text().splitlines())
    header["tidied"] -= days * DAY
    for row in rows:
        row[5] -= days * DAY
    journal.write_text("".join(f"{json.dumps(line)}\n" for line in (header, *rows)))


def labels(dgm, *options):
    """How many documents a store has under each label."""
    (facts,) = dgm.json("store", "info", *options)
    return {label: count for label, count in facts["labels"].items() if count}


def tree(folder):
    """Every path below `folder`, with each file's content."""
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def recipe(title, home, names=("mail.md", "mail-recipes.md")):
    """The guide's code block that has the comment `title`, for a user who lives in `home`."""
    pages = [(ROOT / "docs" / name).read_text("utf-8") for name in names]
    blocks = re.findall(r"(?ms)^```\w*\n(.*?)^```", "\n".join(pages))
    (block,) = (block for block in blocks if f"# {title}" in block)
    block = block.replace("/home/you/.local/bin", str(EXECUTABLE.parent))
    return block.replace("/home/you", str(home))
