"""The loops that step through a mail's text, held to regular expressions that say the same."""

import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from dgm_cli.mime.headers import FIELD_NAME, FIELD_VALUE, read_headers
from dgm_cli.mime.limits import Usage
from dgm_cli.mime.links import links_in
from dgm_cli.mime.message import read_message
from dgm_cli.sources.mail_fields import mail_fields
from dgm_cli.sources.mail_route import domains, route

URL = r"""//(?<=[:"'=]//)(?:[^\s/?#@<>"']{0,200}@)?([\w%-]+(?:\.[\w%-]+)*)([^\s<>"']*)"""
ADDRESS = r"(?<![\w.+=-])[\w.+=-]+@([\w.-]+)"


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=16).map("".join)


@settings(max_examples=400)
@given(made_of(*"To!~: \t\x7fÉ", "\r", "\nCc:", "\n ", "\nx"))
def test_fields(rest):
    block = f"A: b{rest}\nZ: z\n"
    wanted = {}
    for name, value in re.findall(rf"(?m)^({FIELD_NAME})[ \t]*:[ \t]*({FIELD_VALUE})", block):
        wanted.setdefault(name.lower(), []).append(value.rstrip(" \t\r"))
    raw = block.encode("latin-1")
    assert read_headers(raw, 0, len(raw), Usage(len(raw))).values == wanted


@settings(max_examples=400)
@given(made_of(*"a.-%@/ <'?é中", "://", "=//", "://b.c"))
@example(f"://{'u' * 200}@host ://{'u' * 201}@other")
def test_links(text):
    found = re.findall(URL, text)
    hosts = [link.host for link in links_in(text)]
    if any("//" in rest for _, rest in found):  # which may hold more
        assert {host for host, _ in found} <= set(hosts)
    else:
        assert hosts == list(dict.fromkeys(host for host, _ in found))


@settings(max_examples=400)
@given(made_of(*"ab1.+=-@@ <,é"))
def test_addresses(value):
    fields = dict(mail_fields(read_message(f"To: {value}\n\n".encode("latin-1"))))
    wanted = [f"{found[0]} {domains(found[1])}" for found in re.finditer(ADDRESS, value)]
    assert fields.get("to", "") == " ".join(wanted)


@settings(max_examples=400)
@given(st.lists(made_of(*"aB1..- \n(;@\\é"), max_size=3))
def test_route(relays):
    text = " ".join(relay.rsplit(";", 1)[0] for relay in relays).replace("é", "")
    words = dict.fromkeys(re.findall(r"[^\s(;@\\]+", text))
    hosts = [domains(word) for word in words if "." in word]
    assert route(relays) == " ".join([*hosts, *filter(str.isalpha, words)])
