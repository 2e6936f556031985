"""Reading compressed bytes: gzip, bzip2, xz, zstd, and the LZ4 files that Dovecot writes.

Each is known by its first bytes, since the name of a Maildir file does not tell.
"""

import io
import re
import sys
from collections.abc import Iterator
from functools import partial

from dgm_cli.errors import DataError

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")

_BLOCK = 1 << 20
_SIGNATURE = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)"
    rb"|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
    rb"|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"  # pzstd opens with a frame to skip
    rb"|(?P<lz4>Dovecot-LZ4\x0d\x2a\x9b\xc5)"
)
_LONGEST_SIGNATURE = 15  # that of LZ4
_LARGEST_LZ4_CHUNK = 1 << 20  # Dovecot reads no larger one either


class DamagedError(DataError):
    """Compressed data cannot be unpacked. The caller adds the file's name."""

    def __init__(self) -> None:
        super().__init__("its compressed data is damaged or cut short. Copy or compress it again.")


def is_compressed(head: bytes) -> bool:
    return _SIGNATURE.match(head) is not None


def read_plain(path: str, most: int) -> bytes:
    """The first `most` bytes that a file holds, unpacked if it is compressed.

    It unpacks little more than that, however much there is. Raises OSError or DamagedError.
    """
    content = io.BytesIO()
    with open(path, "rb") as file:
        for block in plain_blocks(file, file.peek(_LONGEST_SIGNATURE), min(most, _BLOCK)):
            content.write(block[: most - content.tell()])
            if content.tell() == most:
                break
    return content.getvalue()


def plain_blocks(source: io.BufferedIOBase, head: bytes, size: int) -> Iterator[bytes]:
    """What `source`, which opens with `head`, holds, in blocks of about `size` bytes."""
    signature = _SIGNATURE.match(head)
    if signature is None:
        yield from iter(partial(source.read, size), b"")
    elif signature.lastgroup == "lz4":
        yield from _joined(_lz4_chunks(source), size)
    else:
        reader, library_error = _library_reader(source, signature.lastgroup)
        try:
            yield from iter(partial(reader.read, size), b"")
        except (EOFError, OSError, library_error) as error:
            if getattr(error, "errno", None):  # the disk failed, not the data
                raise
            raise DamagedError from error


def _library_reader(
    source: io.BufferedIOBase, kind: str | None
) -> tuple[io.BufferedIOBase, type[Exception]]:
    """A reader, and the error that it raises on damaged data."""
    if kind == "gzip":
        import gzip
        import zlib

        return gzip.GzipFile(fileobj=source), zlib.error
    if kind == "bzip2":
        import bz2

        return bz2.BZ2File(source), OSError
    if kind == "xz":
        import lzma

        return lzma.LZMAFile(source), lzma.LZMAError  # type: ignore[arg-type]
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # Corpora are often packed with `zstd --long=31`, which the library refuses by default.
    window = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdFile(source, options={window: window.bounds()[1]}), zstd.ZstdError


def _lz4_chunks(source: io.BufferedIOBase) -> Iterator[bytes]:
    """After its signature, Dovecot writes the most that a chunk unpacks to, then the chunks.

    Each is an LZ4 block that follows its length. All numbers are four bytes, big-endian.
    """
    import lz4.block

    source.read(_LONGEST_SIGNATURE)
    largest = _lz4_size(source.read(4))
    while prefix := source.read(4):
        length = _lz4_size(prefix)
        chunk = source.read(length)
        if len(chunk) < length:
            raise DamagedError
        try:
            yield lz4.block.decompress(chunk, uncompressed_size=largest)
        except lz4.block.LZ4BlockError as error:
            raise DamagedError from error


def _lz4_size(field: bytes) -> int:
    size = int.from_bytes(field)
    if len(field) < 4 or not 0 < size <= _LARGEST_LZ4_CHUNK:
        raise DamagedError
    return size


def _joined(chunks: Iterator[bytes], size: int) -> Iterator[bytes]:
    block = bytearray()
    for chunk in chunks:
        block += chunk
        if len(block) >= size:
            yield bytes(block)
            block.clear()
    if block:
        yield bytes(block)
