"""From blocks of bytes to pieces of text whose lines end in a line feed."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from dgm_cli.sources.encodings import guess_legacy, is_mostly_utf8, wide_encoding
from dgm_cli.sources.limits import RECORD_LIMIT, FileFault, NotTextFault, oversized
from dgm_cli.sources.names import valid_text
from dgm_cli.sources.streams import BLOCK, ByteStream

_BINARY_MARKS = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\x03\x04")
_CONTROLS = bytes([*range(7), *range(14, 26), *range(28, 32)])
_ENOUGH_EVIDENCE = 50  # lines
_BEYOND_CHANCE = 5  # characters
_LOOKAHEAD = 16  # blocks

Note = Callable[[str], None]


def _is_binary(head: bytes) -> bool:
    """Text may hold a stray control character, or zeros that pad a field, but not many."""
    if head.startswith(_BINARY_MARKS):
        return True
    sample = head[:8192]
    if len(sample.translate(None, _CONTROLS)) == len(sample) or wide_encoding(head):
        return False
    squeezed = re.sub(rb'(?<=[ -\xff])\0+(?=[\r\n\t,;|"])', b"", sample)
    controls = len(squeezed) - len(squeezed.translate(None, _CONTROLS))
    if not is_mostly_utf8(sample):
        return controls * 100 > len(squeezed)
    return controls > 1 and controls * 10 > len(squeezed)


def refuse_binary(head: bytes) -> None:
    if _is_binary(head):
        raise NotTextFault("is a binary file. Convert it to text, or name its --encoding.")


def decode(
    stream: ByteStream, encoding: str | None, note: Note, prefer_feeds: bool = False
) -> Iterator[str]:
    """The stream's text, in pieces of about a block. `note` hears of guesses and of damage."""
    if stream.head.startswith(codecs.BOM_UTF8):
        encoding = None
    wide = encoding or wide_encoding(stream.head)
    if wide:
        if not encoding and wide.endswith("e"):
            note(f"read as {wide}, a guess. If that is wrong, name its --encoding.")
        pieces = _decode_known(stream.blocks(), wide, note)
    else:
        pieces = _decode_unknown(
            _cut_between_characters(stream.blocks()), stream.pipe is not None, note
        )
    return _with_line_feeds(pieces, prefer_feeds)


def _with_line_feeds(pieces: Iterable[str], prefer_feeds: bool) -> Iterator[str]:
    """A lone carriage return ends a line only in a file that mostly ends its lines so.

    With `prefer_feeds`, only in one that has no line feed.
    """
    returns_end_lines: bool | None = None
    held = ""
    for piece in pieces:
        # Files that were joined with `cat` have a byte-order mark on later lines too.
        text = held + piece.removeprefix("\ufeff").replace("\n\ufeff", "\n")
        held = ""
        if "\r" in text:
            if text.endswith("\r"):
                text, held = text[:-1], "\r"
            text = text.replace("\r\n", "\n")
        if returns_end_lines is None and ("\n" in text or "\r" in text):
            returns_end_lines = "\n" not in text or (
                not prefer_feeds and "\r" in text and text.count("\r") > text.count("\n")
            )
        if text:
            yield text.replace("\r", "\n") if returns_end_lines else text
    if held:
        yield "\n"


def whole_lines(pieces: Iterable[str]) -> Iterator[list[str]]:
    """The lines that each piece completes, without their ends."""
    unfinished: list[str] = []
    size = count = 0
    for piece in pieces:
        lines = piece.split("\n")
        size += len(lines[0])
        if size > RECORD_LIMIT:
            raise oversized("the line", count + 1)
        unfinished.append(lines[0])
        if len(lines) > 1:
            lines[0] = "".join(unfinished)
            unfinished = [lines.pop()]
            size = len(unfinished[0])
            count += len(lines)
            yield lines
    if size:
        yield ["".join(unfinished)]


def _decode_known(blocks: Iterable[bytes], encoding: str, note: Note) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)()
    for block in chain(blocks, [b""]):
        state = decoder.getstate()
        try:
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeDecodeError:
                note(f"some bytes are not {encoding} and were replaced. Check its --encoding.")
                decoder.setstate(state)
                decoder.errors = "replace"
                text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            raise FileFault(f"is not {encoding} ({error}). Name another --encoding.") from error
        yield valid_text(text)


def _decode_unknown(blocks: Iterator[bytes], live: bool, note: Note) -> Iterator[str]:
    """UTF-8 for as long as that holds, since the first other byte may come late."""
    seen_utf8 = False
    for block in blocks:
        try:
            text = block.decode()
        except UnicodeDecodeError:
            break
        seen_utf8 = seen_utf8 or not text.isascii()
        yield text
    else:
        return

    held, evidence = [block], _foreign_lines(block)
    for block in islice(blocks, 0 if live else _LOOKAHEAD):
        held.append(block)
        evidence += _foreign_lines(block)
        if len(evidence) >= _ENOUGH_EVIDENCE:
            break
    legacy = [line for line in evidence if not is_mostly_utf8(line)]
    encoding = guess_legacy(legacy[: 10 * _ENOUGH_EVIDENCE]) if legacy else "cp1252"
    # A few characters of a double-byte encoding can be UTF-8 by chance.
    least = 1 if encoding == "cp1252" else _BEYOND_CHANCE
    mixed = seen_utf8 or sum(is_mostly_utf8(line, least) for line in evidence) * 5 > len(evidence)
    if not legacy:
        note("some bytes are not UTF-8 and were replaced. Check the file, or name its --encoding.")
    elif mixed:
        note(f"lines that are not UTF-8 were read as {encoding}, a guess. Save it all as UTF-8.")
    else:
        note(f"is not UTF-8; read as {encoding}, a guess. If that is wrong, name its --encoding.")
    for block in chain(held, blocks):
        if mixed:
            yield "".join(
                line.decode("utf-8" if is_mostly_utf8(line) else encoding, "replace")
                for line in block.splitlines(keepends=True)
            )
        else:
            yield block.decode("utf-8" if is_mostly_utf8(block, least) else encoding, "replace")


def _foreign_lines(block: bytes) -> list[bytes]:
    return [line for line in block.splitlines() if not line.isascii()]


def _cut_between_characters(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """No encoding that extends ASCII uses a line end, space, quote or comma within a character."""
    held = bytearray()
    for block in blocks:
        cut = block.rfind(b"\n") + 1
        if not cut and len(held) + len(block) >= BLOCK:
            cut = max(map(block.rfind, b'\r ",')) + 1
        if cut:
            yield bytes(held) + block[:cut]
            held.clear()
        held += block[cut:]
        if len(held) > RECORD_LIMIT:
            raise oversized("a line")
    if held:
        yield bytes(held)
