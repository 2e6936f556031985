"""Large inputs made from the public ones.

Plain repetition would flatter any cache and stop the vocabulary from growing. So each copy has a
mark of its own, which it appends to every word that only one of the originals has.
"""

import re
from collections import Counter
from functools import cache, partial
from itertools import count, islice
from string import ascii_lowercase

from tests.corpora import deliver, mail_label, public_mails

_QUICK_STRIDE = 30


def copies(texts):
    """Without end: the number of a text, its copy's mark, and the copy. First, the originals."""
    for number, text in enumerate(texts):
        yield number, b"", text
    split = [text.split(b" ") for text in texts]
    spread = Counter(word for words in split for word in set(words) if word.isalpha())
    pieces = [_cut_after_rare_words(words, spread) for words in split]
    for copy in count(1):
        mark = b"q" + "".join(ascii_lowercase[int(digit)] for digit in str(copy)).encode()
        for number, parts in enumerate(pieces):
            yield number, mark, mark.join(parts)


def copied_rows(path, total, longest=None):
    """`total` lines like those of a LABEL<TAB>TEXT file."""
    rows = [line.split(b"\t", 1) for line in path.read_bytes().removesuffix(b"\n").split(b"\n")]
    texts = [text[:longest].decode(errors="ignore").encode() for _, text in rows]
    for number, mark, text in islice(copies(texts), total):
        yield b"%s\t%s %s\n" % (rows[number][0], text, mark)


def tenfold(bench, name):
    def fill(folder):
        for path in bench.corpus(name).iterdir():
            with (folder / path.name).open("wb") as file:
                file.writelines(copied_rows(path, 10 * path.read_bytes().count(b"\n")))

    return bench.generated(f"{name.replace('/', '-')}-tenfold", fill)


@cache
def original_mails(bench):
    """By checksum, so that any run of them mixes ham and spam."""
    mails = sorted(public_mails(bench.corpora), key=lambda mail: mail[1].partition(".")[2])
    return mails[:: _QUICK_STRIDE if bench.quick else 1]


def many_mails(bench, total):
    """A folder with the Maildirs ham and spam, in which no two mails are the same."""
    return bench.generated(f"mails-{total}", partial(_deliver_copies, bench, total))


def _deliver_copies(bench, total, folder):
    groups, _, contents = zip(*original_mails(bench), strict=True)
    for serial, (number, _, content) in enumerate(islice(copies(contents), total)):
        distinct = re.sub(rb"\n(?=\r?\n)", b"\nX-Serial: %d\n" % serial, content, count=1)
        deliver(folder / mail_label(groups[number]), f"{serial:07}.copy", distinct)


def _cut_after_rare_words(words, spread):
    parts, start = [], 0
    for end, word in enumerate(words, 1):
        if spread.get(word) == 1:
            parts.append(b" ".join(words[start:end]))
            words[end - 1], start = b"", end - 1  # so the next part opens with the space
    return [*parts, b" ".join(words[start:])]
