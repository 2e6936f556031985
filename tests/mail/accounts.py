"""One mail account, as each of five programs keeps it on disk."""

import plistlib

from tests.mail.maildirs import Maildir, mail

SEPARATOR = b"From - Tue Mar 03 10:00:00 2026\n"


def letter(kind, sender=None, to=None, headers=""):
    """A `mail` with other addresses, or with more headers on top."""
    first, second, rest = mail(kind).split(b"\n", 2)
    first = f"From: {sender}".encode() if sender else first
    second = f"To: {to}".encode() if to else second
    return headers.encode() + b"\n".join([first, second, rest])


def folders(each=3):
    """The mail of each folder: `2 * each + 2` are good, and `each` are spam."""
    return {
        "INBOX": [mail("ham") for _ in range(2 * each)],
        "Lists": [mail("ham")],
        "Lists/Python": [mail("ham")],
        "Junk": [mail("spam") for _ in range(each)],
        "Sent": [letter("ham", "You <you@example.org>", "Ann <ann@friends.example>")],
        "Trash": [mail("spam")],
        "Drafts": [letter("ham", "you@example.org", "never@sent.example")],
    }


def mbox(mails):
    return b"".join(SEPARATOR + content + b"\n" for content in mails)


def maildir(path, mails):
    folder = Maildir(path).create()
    for content in mails:
        folder.deliver(content, "S")
    return folder


def maildir_plus_plus(root, folders):
    for name, mails in folders.items():
        maildir(root if name == "INBOX" else root / f".{name.replace('/', '.')}", mails)
    (root / "dovecot-uidlist").write_text("3 V1 N1\n")
    return root


def sibling_maildirs(root, folders):
    for name, mails in folders.items():
        maildir(root / name, mails)
    return root


def thunderbird(root, folders):
    for name, mails in folders.items():
        path = root / name.replace("/", ".sbd/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(mbox(b"X-Mozilla-Status: 0001\n" + content for content in mails))
        path.with_name(path.name + ".msf").write_text('// <!-- <mdb:mork:z v="1.4"/> -->\n')
    (root / "msgFilterRules.dat").write_text('version="9"\nlogging="no"\n')
    (root / "filterlog.html").write_text("<p>Applied a filter</p>\n")
    return root


def takeout(root, folders):
    names = {"INBOX": "Inbox", "Junk": "Spam"}
    path = root / "Takeout" / "Mail" / "All mail Including Spam and Trash.mbox"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        mbox(
            f"X-GM-THRID: 1\nX-Gmail-Labels: Opened,{names.get(name, name)}\n".encode() + content
            for name, mails in folders.items()
            for content in mails
        )
    )
    return path


def emlx(content, flags=1):
    return b"%-10d\n%b%b" % (len(content), content, plistlib.dumps({"flags": flags}))


def apple_mail(root, folders):
    number = 0
    for name, mails in folders.items():
        mailbox = root / f"{name.replace('/', '.mbox/')}.mbox"
        data = mailbox / "0B1C2D3E" / "Data" / "1"
        (data / "Messages").mkdir(parents=True, exist_ok=True)
        (data / "Attachments" / "1" / "2").mkdir(parents=True, exist_ok=True)
        (data / "Attachments" / "1" / "2" / "notes.txt").write_text("an attachment")
        (mailbox / "Info.plist").write_bytes(plistlib.dumps({"MailboxName": name}))
        for content in mails:
            number += 1
            (data / "Messages" / f"{number}.emlx").write_bytes(emlx(content))
    return root


def apple_export(root, folders):
    for name, mails in folders.items():
        mailbox = root / f"{name}.mbox"
        mailbox.mkdir(parents=True, exist_ok=True)
        (mailbox / "mbox").write_bytes(mbox(mails))
        (mailbox / "table_of_contents").write_bytes(b"\0\r\xbb\xa0" + bytes(60))
    return root


MAILDIR_LAYOUTS = [maildir_plus_plus, sibling_maildirs]
OTHER_LAYOUTS = [thunderbird, takeout, apple_mail, apple_export]
LAYOUTS = MAILDIR_LAYOUTS + OTHER_LAYOUTS
