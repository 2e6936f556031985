"""Where links lead. A wrapped link is known by its form, so no gateway or tracker is listed."""

import re
from typing import NamedTuple

from dgm_cli.kernels.characters import CharacterClass
from dgm_cli.mime.transfer import decode_base64

_USER = CharacterClass(r"""[^\s/?#@<>"']""")
_LABEL = CharacterClass(r"[\w%-]")  # of a host
_URL = CharacterClass(r"""[^\s<>"']""")
_LONGEST_USER = 200
# What stands before the host. Proofpoint's third form may drop a slash, and a `url=` may lack
# the scheme.
_INNER_URL = r"(?i)[=/_*?](?:https?:/{1,2}+|(?<==)//|(?<=[?&]url=)(?=[\w-]++\.[\w-]++\.))"
_BASE64_URL = r"aHR0c[\w+/-]++"  # `http`
_MOST_WRAPPINGS = 5
_LONGEST_URL = 4_000  # characters searched for another URL


class Link(NamedTuple):
    host: str
    wrapped: tuple[str, ...] = ()  # the hosts of the URLs inside it, the outermost first

    @property
    def target(self) -> str:
        return self.wrapped[-1] if self.wrapped else self.host


def links_in(text: str) -> list[Link]:
    """Each once, in order."""
    links: dict[tuple[str, tuple[str, ...]], None] = {}
    slashes = _double_slash(text, 1)
    while slashes >= 0:
        start = _host_start(text, slashes + 2)
        host_end = _host_end(text, start) if text[slashes - 1] in ":\"'=" else start
        if host_end == start:
            slashes = _double_slash(text, slashes + 1)
            continue
        end = _URL.run_end(text, host_end)
        host, rest = text[start:host_end], text[host_end:end]
        if _may_hold_url(rest):
            wrapped = _wrapped_hosts(rest[:_LONGEST_URL])
            links[host, wrapped] = None
            # URLs may also follow one another with only a comma or a bracket between them.
            for following in _hosts_after("://", rest):
                if following not in wrapped:
                    links[following, ()] = None
        else:
            links[host, ()] = None
        slashes = _double_slash(text, end)
    return [Link(host, wrapped) for host, wrapped in links]


def _double_slash(text: str, at: int) -> int:
    """As `text.find("//", at)`, but a search for one character is several times as fast."""
    at = text.find("/", at)
    while 0 <= at < len(text) - 1:
        if text[at + 1] == "/":
            return at
        at = text.find("/", at + 1)
    return -1


def _host_start(text: str, at: int) -> int:
    """Past a misleading `user@`."""
    sign = _USER.run_end(text, at, at + _LONGEST_USER)
    is_user = sign < len(text) and text[sign] == "@" and _host_end(text, sign + 1) > sign + 1
    return sign + 1 if is_user else at


def _host_end(text: str, start: int) -> int:
    end = _LABEL.run_end(text, start)
    while start < end < len(text) and text[end] == ".":
        label_end = _LABEL.run_end(text, end + 1)
        if label_end == end + 1:
            break
        end = label_end
    return end


def _may_hold_url(path: str) -> bool:
    return len(path) > 1 and (
        "//" in path or "http" in path or "HTTP" in path or "aHR0c" in path or "url=" in path
    )


def _hosts_after(opening: str, path: str) -> list[str]:
    """The host after each match of this pattern."""
    hosts, at, search = [], 0, re.compile(opening).search
    while found := search(path, at):
        start = _host_start(path, found.end())
        end = _host_end(path, start)
        if end > start:
            hosts.append(path[start:end])
        at = end if end > start else found.start() + 1
    return hosts


def _wrapped_hosts(path: str) -> tuple[str, ...]:
    for _ in range(_MOST_WRAPPINGS):
        unescaped = _unescaped(path)
        if unescaped == path:
            break
        path = unescaped
    return tuple(dict.fromkeys([host.rstrip("_") for host in _hosts_after(_INNER_URL, path)]))


def _unescaped(path: str) -> str:
    """With one layer of escapes undone."""
    from urllib.parse import unquote

    # Proofpoint's second form has `-` for `%` and `_` for `/`, and its third has `*` for `%`.
    if inner := re.search(r"https?-3A__", path):
        path = path[: inner.start()] + path[inner.start() :].replace("-", "%").replace("_", "/")
    if re.search(r"https?\*(?:25)*+3A", path):
        path = re.sub(r"\*(?=[0-9A-F]{2})", "%", path)
    return re.sub(_BASE64_URL, _from_base64, unquote(path))


def _from_base64(found: re.Match[str]) -> str:
    written = found[0].replace("-", "+").replace("_", "/")
    return "=" + decode_base64(written.encode()).decode(errors="replace")
