"""From blocks of bytes to pieces of text whose lines end in a line feed."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from dgm_cli.encoding_guess import UTF_16, WESTERN, Guess, guess_encoding, is_mostly_utf8
from dgm_cli.sources.binary_formats import describe_binary
from dgm_cli.sources.limits import RECORD_LIMIT, FileFault, NotTextFault, oversized
from dgm_cli.sources.names import valid_text
from dgm_cli.sources.streams import BLOCK, ByteStream

_BINARY_MARKS = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\x03\x04")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_PDF = re.compile(rb"(?s)%PDF-[0-9].{1,1024}?\s[0-9]+ 0 obj")  # which may be all ASCII
_CONTROLS = bytes([*range(7), *range(14, 26), *range(28, 32)])
_SAMPLE_LINES = 50  # lines that are not ASCII, to guess an encoding from
_LOOKAHEAD_BLOCKS = 16  # how far a file is searched for those lines
_TOO_MANY_FOR_CHANCE = 5  # fewer characters of a double-byte encoding can happen to be valid UTF-8
# chardet names one member of each family. Files are usually saved in these.
_FILE_CODECS = {"big5hkscs": "cp950", "euc_jis_2004": "euc_jp"}

Note = Callable[[str], None]


def refuse_binary(head: bytes) -> None:
    if _is_binary(head):
        reason = describe_binary(head) or "is a binary file of no known format. Convert it to text."
        raise NotTextFault(reason)
    refuse_known_binary(head)


def refuse_known_binary(head: bytes) -> None:
    """For bytes that are to be read as text, however odd, unless they are surely something else."""
    sample = head[:8192]
    has_controls = len(sample.translate(None, _CONTROLS)) < len(sample)
    is_suspect = (has_controls and not head.startswith(_BYTE_ORDER_MARKS)) or _PDF.match(head)
    if is_suspect and (reason := describe_binary(head)):
        raise NotTextFault(reason)


def decode(
    stream: ByteStream, encoding: str | None, note: Note, prefer_feeds: bool = False
) -> Iterator[str]:
    """The stream's text, in pieces of about a block. `note` is told of guesses and of damage."""
    if stream.head.startswith(codecs.BOM_UTF8):
        encoding = None
    elif encoding is None and (wide := _wide_encoding(stream.head)):
        encoding = wide
        if wide in UTF_16:
            note(f"read as {wide}, a guess. If that is wrong, name its --encoding.")
    if encoding:
        pieces = _decode_known(stream.blocks(), encoding, note)
    else:
        lookahead = 0 if stream.pipe else _LOOKAHEAD_BLOCKS
        pieces = _decode_unknown(_cut_between_characters(stream.blocks()), lookahead, note)
    return _with_line_feeds(pieces, prefer_feeds)


def _wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32. They are looked for first, as their bytes are often valid UTF-8 too."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    start = head[:4096]
    encoding = guess_encoding(start).encoding if b"\0" in start else None
    return encoding if encoding in UTF_16 else None


def _is_binary(head: bytes) -> bool:
    """Text may hold a stray control character, or zeros that pad a field, but not many."""
    if head.startswith(_BINARY_MARKS):
        return True
    sample = head[:8192]
    if len(sample.translate(None, _CONTROLS)) == len(sample) or _wide_encoding(head):
        return False
    unpadded = re.sub(rb'(?<=[ -\xff])\0+(?=[\r\n\t,;|"])', b"", sample)
    controls = len(unpadded) - len(unpadded.translate(None, _CONTROLS))
    if not is_mostly_utf8(sample):
        return controls * 100 > len(unpadded)
    return controls > 1 and controls * 10 > len(unpadded)


def _with_line_feeds(pieces: Iterable[str], prefer_feeds: bool) -> Iterator[str]:
    """Turn CRLF into LF, and a lone CR too if that is how most of the file's lines end.

    With `prefer_feeds`, a lone CR ends a line only if the file has no LF at all.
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


def _decode_unknown(blocks: Iterator[bytes], lookahead: int, note: Note) -> Iterator[str]:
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

    held, lines = [block], _non_ascii_lines(block)
    while len(lines) < _SAMPLE_LINES and len(held) <= lookahead and (more := next(blocks, b"")):
        held.append(more)
        lines += _non_ascii_lines(more)
    legacy = [line for line in lines if not is_mostly_utf8(line)]
    guess = guess_encoding(b"\n".join(legacy).replace(b"\0", b""))
    encoding = _FILE_CODECS.get(guess.encoding, guess.encoding)
    least = 1 if encoding == WESTERN else _TOO_MANY_FOR_CHANCE
    # Files that were joined together can have lines in UTF-8 and lines in another encoding.
    is_mixed = seen_utf8 or sum(is_mostly_utf8(line, least) for line in lines) * 5 > len(lines)
    if legacy:
        note(_describe(Guess(encoding, guess.is_sure), is_mixed))
    else:
        note("some bytes are not UTF-8 and were replaced. Check the file, or name its --encoding.")
    for block in chain(held, blocks):
        if is_mixed:
            yield "".join(
                line.decode("utf-8" if is_mostly_utf8(line) else encoding, "replace")
                for line in block.splitlines(keepends=True)
            )
        else:
            yield block.decode("utf-8" if is_mostly_utf8(block, least) else encoding, "replace")


def _describe(guess: Guess, is_mixed: bool) -> str:
    how = f"read as {guess.encoding}, a guess" + ("" if guess.is_sure else " that is unsure")
    if is_mixed:
        return f"lines that are not UTF-8 were {how}. Save it all as UTF-8, or name its --encoding."
    return f"is not UTF-8; {how}. If that is wrong, name its --encoding."


def _non_ascii_lines(block: bytes) -> list[bytes]:
    return [line for line in block.splitlines() if not line.isascii()]


def _cut_between_characters(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Recut blocks at a line end, space, quote or comma, which is never inside a character."""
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
