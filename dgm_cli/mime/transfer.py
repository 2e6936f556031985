"""Base64, quoted-printable and flowed text, each read as far as it can be."""

import binascii
import io
import re

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(byte for byte in range(256) if byte not in _ALPHABET + b"=")
_PLAIN_FOOTER = re.compile(rb"\n(?:--|__|[^\s]++[ \t]++[^\s]++[ \t]++[^\s])")
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t\r]++\n")
_LOOSE_SIGN = re.compile(rb"=[= \t\r]")
_UNPADDED = re.compile(rb"[^=]++")


def decode_transfer(data: bytes, encoding: str) -> bytes:
    """Undo the lower-cased Content-Transfer-Encoding. An unknown one changes nothing."""
    if "base64" in encoding:
        return _decode_base64_body(data)
    if "quoted" in encoding:
        return binascii.a2b_qp(_mended_signs(data) if _LOOSE_SIGN.search(data) else data)
    return data


def decode_base64(data: bytes) -> bytes:
    """Skip stray characters, supply missing padding, and carry on after padding."""
    decoded = io.BytesIO()  # a list of tiny blocks would take many times their size
    for found in _UNPADDED.finditer(data.translate(None, _NOT_BASE64)):
        block = found[0]
        decoded.write(binascii.a2b_base64((block[:-1] if len(block) % 4 == 1 else block) + b"=="))
    return decoded.getvalue()


def unflow(text: str, delete_space: bool) -> str:
    """Join the lines that format=flowed (RFC 3676) broke, within one depth of quoting."""
    pieces = []
    open_depth = None
    for line in text.split("\n"):
        content = line.lstrip(">")
        depth = len(line) - len(content)
        content = content.removeprefix(" ")
        if depth != open_depth or content == "-- ":
            pieces.append("\n" + ">" * depth + " " * bool(depth))
        flows = content.endswith(" ") and content != "-- "
        pieces.append(content[:-1] if flows and delete_space else content)
        open_depth = depth if flows else None
    return "".join(pieces)[1:]


def _mended_signs(data: bytes) -> bytes:
    """binascii would swallow one sign of `==`, and the rest of the line after `=` and CR."""
    data = _PADDED_SOFT_BREAK.sub(b"=\n", data)
    data = data.replace(b"==", b"=3D=").replace(b"==", b"=3D=")  # twice, as pairs overlap
    return data.replace(b"=\r", b"=3D\r")


def _decode_base64_body(data: bytes) -> bytes:
    """Plain lines stay plain: lists append footers, and gateways decode without relabelling."""
    data = b"\n" + data
    footer = _PLAIN_FOOTER.search(data)
    cut = footer.start() if footer else len(data)
    return decode_base64(data[:cut]) + data[cut:]
