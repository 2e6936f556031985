"""The public corpora, for tests and benchmarks. docs/development.md says where to get them."""

import os
import tarfile
from pathlib import Path

from tests.driver import ROOT

ABSENT = "the public corpora are absent; see docs/development.md and set DGM_CORPORA"


def corpora_folder():
    return Path(os.environ.get("DGM_CORPORA") or ROOT.parent / "shared" / "corpora").absolute()


def public_mails(corpora):
    """The group, the name (NUMBER.MD5) and the bytes of each SpamAssassin mail."""
    with tarfile.open(corpora / "spamassassin.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            yield *Path(member.name).parts[-2:], archive.extractfile(member).read()


def mail_label(group):
    return "spam" if group.startswith("spam") else "ham"


def lay_out_mail(mails, folder):
    """Deliver each mail twice, into `folder`/{mixed,cross}/{train,test}/{ham,spam}."""
    for group, name, content in mails:
        for split, is_held_out in (("mixed", _by_chance), ("cross", _by_collection)):
            part = "test" if is_held_out(group, name) else "train"
            deliver(folder / split / part / mail_label(group), name, content)


def deliver(maildir, name, content):
    """As a mail that has been read."""
    if not maildir.exists():
        make_maildir(maildir)
    (maildir / "cur" / f"{name}:2,S").write_bytes(content)


def make_maildir(path):
    for name in ("tmp", "new", "cur"):
        (path / name).mkdir(parents=True)


def _by_chance(group, name):
    """Five sixteenths of every group, by the first digit of the checksum."""
    return int(name.partition(".")[2][0], 16) < 5


def _by_collection(group, name):
    """The later collection. There is only one of hard ham, so each side gets half of that."""
    if group.startswith("hard-ham"):
        return int(name.partition(".")[0]) % 2 == 0
    return group.endswith("-2")
