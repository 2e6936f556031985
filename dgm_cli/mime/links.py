"""Where links lead. A wrapped link is known by its form, so no gateway or tracker is listed."""

import re
from typing import NamedTuple

from dgm_cli.mime.transfer import decode_base64

_HOST = r"(?:[^\s/?#@<>\"']{0,200}+@)?([\w%-]++(?:\.[\w%-]++)*+)"  # past a misleading `user@`
_URL = re.compile(rf"""//(?<=[:"'=]//){_HOST}([^\s<>"']*+)""")
_MAY_HOLD_URL = re.compile(r"//|http|HTTP|aHR0c|url=")
# Proofpoint's third form may drop a slash, and a `url=` may lack the scheme.
_INNER_URL = rf"(?i)[=/_*?](?:https?:/{{1,2}}+|(?<==)//|(?<=[?&]url=)(?=[\w-]++\.[\w-]++\.)){_HOST}"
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
    if "//" not in text:
        return []
    links: dict[tuple[str, tuple[str, ...]], None] = {}
    for host, rest in _URL.findall(text):
        if not _MAY_HOLD_URL.search(rest):
            links[host, ()] = None
            continue
        wrapped = _wrapped_hosts(rest[:_LONGEST_URL])
        links[host, wrapped] = None
        # URLs may also follow one another with only a comma or a bracket between them.
        for following in re.findall(f"://{_HOST}", rest):
            if following not in wrapped:
                links[following, ()] = None
    return [Link(*link) for link in links]


def _wrapped_hosts(path: str) -> tuple[str, ...]:
    for _ in range(_MOST_WRAPPINGS):
        if path == (path := _unescaped(path)):
            break
    return tuple(dict.fromkeys(host.rstrip("_") for host in re.findall(_INNER_URL, path)))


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
