"""The features of a mail other than its words: its sender, mailer, route, links and structure.

Nothing here knows any sender, host or phrase. What each feature means is learned from the user's
own mail. Only the headers named here are read, so no verdict or mail-store header is a feature.
"""

from string import ascii_letters, digits

from dgm_cli.kernels.characters import CharacterClass
from dgm_cli.mime.authentication import check_results
from dgm_cli.mime.disguises import undisguised
from dgm_cli.mime.headers import Headers
from dgm_cli.mime.message import Message
from dgm_cli.mime.tricks import Trick
from dgm_cli.sources.mail_agreement import agreement
from dgm_cli.sources.mail_route import MARKS, domains, origin, route

_LONGEST_VALUE = 400  # characters read of one header
_MOST_ITEMS = 40  # links, tags or parts read, so that padding cannot drown the rest

# Having one of these is a feature. Others come in groups: a mailing list would count many times.
_NOTED_HEADERS = ("in-reply-to", "references", "reply-to", "list-unsubscribe")

_MAILBOX = CharacterClass(r"[\w.+=-]")
_DOMAIN = CharacterClass(r"[\w.-]")
_SENDER_CHECKS = ("spf", "dkim", "dmarc")
_MARKS_TO_SPACES = bytes.maketrans(MARKS.encode(), b" " * len(MARKS))
_TO_PATTERN = bytes.maketrans(
    f"{ascii_letters}{digits} ".encode(), b"a" * len(ascii_letters) + b"9" * len(digits) + b"_"
)
_ALPHANUMERIC = CharacterClass("[A-Za-z0-9]")
_NO_ADDRESS_MARK = CharacterClass('[^"<>()@]')


def mail_fields(message: Message) -> list[tuple[str, str]]:
    """Pairs of a name and a value; each word of the value becomes the term `name:word`."""
    headers = message.headers
    parts = message.parts[:_MOST_ITEMS]
    relays = headers.values.get("received", [])  # the latest first
    files = [part.filename[-_LONGEST_VALUE:] for part in parts if part.filename]
    sender = message.sender[:_LONGEST_VALUE]
    fields = [
        ("from", _sender(sender, message.tricks)),
        ("to", _parted_addresses(_value(headers, "to"))[0]),
        ("list", _list_name(_value(headers, "list-id"))),
        ("mailer", _value(headers, "x-mailer") or _value(headers, "user-agent")),
        ("origin", origin(relays)),
        ("received", route(relays)),
        ("auth", _authentication(headers)),
        ("header", " ".join([name for name in _NOTED_HEADERS if name in headers.values])),
        ("form", _header_shapes(headers)),
        ("link", " ".join([domains(host) for host in _first_distinct(_linked_hosts(message))])),
        ("html", " ".join(_first_distinct(message.tags))),
        ("type", " ".join(_first_distinct([part.media_type for part in parts]))),
        ("charset", " ".join(_first_distinct([part.charset[:40] for part in parts]))),
        ("encoding", " ".join(_first_distinct([part.transfer_encoding[:40] for part in parts]))),
        ("file", " ".join([f"{name} .{name.rpartition('.')[2]}" for name in files])),
        ("agree", agreement(message, sender)),
        ("trick", _tricks(message)),
    ]
    return [field for field in fields if field[1]]


def _value(headers: Headers, name: str) -> str:
    return headers.first(name)[:_LONGEST_VALUE]


def _first_distinct(items: list[str]) -> list[str]:
    return list(dict.fromkeys(items))[:_MOST_ITEMS] if len(items) > 1 else items


def _linked_hosts(message: Message) -> list[str]:
    hosts = []
    for link in message.links:
        hosts.append(link.host)
        hosts.extend(link.wrapped)
    return hosts


def _sender(text: str, tricks: set[Trick]) -> str:
    addresses, name = _parted_addresses(text)
    name = name.encode().translate(_MARKS_TO_SPACES).decode()
    return f"{addresses} {undisguised(name, tricks)}".strip()


def _parted_addresses(text: str) -> tuple[str, str]:
    """Each address with its domains, and the text with a space in place of each."""
    addresses, rest, last_end = [], [], 0
    start = _MAILBOX.run_start(text, 0)
    while start < len(text):
        sign = _MAILBOX.run_end(text, start)
        end = _DOMAIN.run_end(text, sign + 1) if sign < len(text) and text[sign] == "@" else sign
        if end > sign + 1:
            addresses.append(f"{text[start:end]} {domains(text[sign + 1 : end])}")
            rest.append(text[last_end:start])
            last_end = end
        # An address does not start in the middle of a word, as after `ann@example.org+`.
        start = _MAILBOX.run_start(text, _MAILBOX.run_end(text, max(sign, last_end)))
    rest.append(text[last_end:])
    return " ".join(addresses), " ".join(rest)


def _list_name(value: str) -> str:
    start = value.rfind("<") + 1
    end = value.find(">", start)
    return value[start:end] if end >= 0 else value[start:]


def _authentication(headers: Headers) -> str:
    if "authentication-results" not in headers.values:
        return ""
    results = [each for each in check_results(headers.values) if each.method in _SENDER_CHECKS]
    return " ".join(_first_distinct([f"{each.method}={each.result}" for each in results]))


def _tricks(message: Message) -> str:
    tricks = set(message.tricks)
    for link in message.links:
        if link.wrapped:
            tricks.add(Trick.WRAPPED_LINK)
    return " ".join(sorted(tricks)) if tricks else ""


def _header_shapes(headers: Headers) -> str:
    """How the standard fields are written, which shows what program wrote them."""
    date = _value(headers, "date").encode("latin-1")
    pattern = date[:45].translate(_TO_PATTERN).decode("latin-1")
    zone = b"".join(date.split()[5:6]).decode("latin-1")
    identifier = _without(_ALPHANUMERIC, _value(headers, "message-id")).partition("@")[0][:10]
    sender = _without(_NO_ADDRESS_MARK, _value(headers, "from"))[:6]
    recipient = _without(_NO_ADDRESS_MARK, _value(headers, "to"))[:6]
    recipients = headers.first("to").count("@") + headers.first("cc").count("@")
    return (
        f"date={pattern} zone={zone} id={identifier} from={sender} to={recipient} "
        f"recipients={_power_of_two_below(recipients)}"
    )


def _power_of_two_below(count: int) -> int:
    return 1 << count.bit_length() >> 1


def _without(characters: CharacterClass, text: str) -> str:
    kept = []
    at = characters.run_end(text, 0)
    while at < len(text):
        kept.append(text[at])
        at = characters.run_end(text, at + 1)
    return "".join(kept)
