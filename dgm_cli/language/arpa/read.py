"""Reading an ARPA file, from dgm or from another program.

    any preamble
    \\data\\
    ngram 1=COUNT                               and so on for each length
    \\1-grams:
    LOG-PROBABILITY WORD... [LOG-BACK-OFF]      COUNT such lines, and so on for each length
    \\end\\
"""

import re
from io import BufferedReader
from itertools import compress
from pathlib import Path

import numpy as np

from dgm_cli.analysis.analyse import analyse_texts
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import Vocabulary
from dgm_cli.choices import Estimate
from dgm_cli.compression import DamagedError
from dgm_cli.errors import DataError
from dgm_cli.kernels.keys import find_keys
from dgm_cli.language.arpa.fields import Fields
from dgm_cli.language.arpa.lines import COPY, MEND, ArpaLines, shown
from dgm_cli.language.arpa.preamble import END, FOREIGN, MARK, START, UNK, UPPER_UNK, Preamble
from dgm_cli.language.arpa.sections import Entries, no_entries, read_section
from dgm_cli.language.language_model import LOG_MISSING_UNK, LanguageModel
from dgm_cli.records import Analysis, Reporter, counted
from dgm_cli.solvers.language.backoff import (
    BackoffModel,
    BackoffTable,
    RepeatedNgramError,
    add_ngrams,
)

_LONGEST_PREAMBLE = 10_000  # lines that are not comments
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_TO_ARPA = "Convert it with `irstlm compile-lm --text=yes FILE NEW.arpa`."
_ORIGINAL = "Give the ARPA file that it was made from."
_RELATIVES = {
    rb"mmap lm http://kheafield": f"KenLM's binary format. {_ORIGINAL}",
    rb"SRILM_BINARY": "SRILM's binary format. Convert it with `ngram -lm FILE -write-lm NEW`.",
    rb"Q?blmtI? +\d": f"IRSTLM's binary format. {_TO_ARPA}",
    rb"iARPA\s*$": f"IRSTLM's iARPA format, whose numbers mean something else. {_TO_ARPA}",
    rb"qARPA\s": f"IRSTLM's quantised qARPA format. {_ORIGINAL}",
}
# What a word of an n-gram is numbered if it is not in the vocabulary.
_UNLISTED, _START, _END = -1, -2, -3


class NotArpaError(Exception):
    """The file has no `\\data\\` line near its start."""


def read_arpa(stream: BufferedReader, path: Path, reporter: Reporter) -> LanguageModel:
    try:
        return _read(ArpaLines(stream, path), reporter)
    except DamagedError as error:
        raise DataError(f"{path}: {error}") from None


def is_arpa(stream: BufferedReader) -> bool:
    try:
        _read_preamble(ArpaLines(stream, Path()))
    except (NotArpaError, DataError):
        return False
    return True


def _read(lines: ArpaLines, reporter: Reporter) -> LanguageModel:
    preamble = _read_preamble(lines)
    counts, heading = _read_counts(lines)
    _expect(lines, heading, "\\1-grams:")
    unigrams = _Unigrams(
        lines, read_section(lines, 1, counts[0], Fields.spellings), preamble, reporter
    )
    tables = [unigrams.table]
    heading = lines.next_line()
    for length, count in enumerate(counts[1:], 2):
        wanted = f"\\{length}-grams:"
        if count or (heading or b"").strip() == wanted.encode():  # an empty one may be left out
            _expect(lines, heading, wanted)
            entries = read_section(lines, length, count, unigrams.number_words)
            heading = lines.next_line()
        else:
            entries = no_entries(length)
        _add_table(lines, tables, entries)
    _expect(lines, heading, "\\end\\")
    while line := lines.next_line():  # this also gets a compressed file's checksum verified
        if not line.startswith(b"#"):
            raise lines.error("there is more after \\end\\. Keep one model in each file.")

    if counts[1:] == [0] and not tables[0].log_weights.any():  # order 1, padded for KenLM
        tables.pop()
    return LanguageModel(
        preamble.analysis,
        preamble.form,
        preamble.layout,
        preamble.label,
        Estimate.MEAN,
        unigrams.vocabulary,
        BackoffModel(tuple(tables), unigrams.log_unseen),
    )


def _read_preamble(lines: ArpaLines) -> Preamble:
    line = lines.next_line()
    for opening, name in _RELATIVES.items():
        if re.match(opening, line or b""):
            raise DataError(f"{lines.path} is not ARPA, but {name}")
    ours: list[bytes] = []
    others = 0
    while line and line.strip() != b"\\data\\":
        if line.startswith(MARK):
            ours.append(line)
        elif line.strip() == b"\\1-grams:":
            raise lines.error(f"the n-grams start, and no line above says \\data\\. {COPY}")
        others += not line.startswith(b"#")
        line = lines.next_line() if others < _LONGEST_PREAMBLE and b"\0" not in line else None
    if not line:
        raise NotArpaError
    try:
        return Preamble.from_lines(ours) if ours else FOREIGN
    except (ValueError, RecursionError):
        raise lines.error(
            "the `# dgm:` lines above are damaged, or from a newer dgm. Upgrade dgm, or save the "
            "model again. If you delete them, text is only split at white space."
        ) from None


def _read_counts(lines: ArpaLines) -> tuple[list[int], bytes | None]:
    """How many n-grams there are of each length, and the line after those that say so."""
    counts: list[int] = []
    while (line := lines.next_line()) and not (counts and line.lstrip().startswith(b"\\")):
        match = re.fullmatch(rb"\s*ngram\s+(\d{1,3})\s*=\s*(\d{1,18})\s*", line)
        if not match or int(match[1]) != len(counts) + 1:
            wanted = f"`ngram {len(counts) + 1}=COUNT`"
            raise lines.error(f"expected {wanted}, and found {shown(line)}. {MEND}")
        counts.append(int(match[2]))
    return counts, line


def _expect(lines: ArpaLines, line: bytes | None, wanted: str) -> None:
    if line is None:
        raise lines.error(f"the file ends before {wanted}, so it is cut short. {COPY}")
    if line.strip() != wanted.encode():
        raise lines.error(
            f"expected {wanted}, and found {shown(line)}. "
            "Check the counts under \\data\\, or write the file again."
        )


class _Unigrams:
    """The first section, which gives the words their numbers."""

    def __init__(
        self, lines: ArpaLines, entries: Entries, preamble: Preamble, reporter: Reporter
    ) -> None:
        self._lines = lines
        rows: dict[bytes, int] = {}
        for row, word in enumerate(entries.words[:, 0]):
            if rows.setdefault(word, row) != row:
                raise _repeated(lines, entries, rows[word], row)
        if UPPER_UNK in rows and UNK not in rows:
            rows[UNK] = rows.pop(UPPER_UNK)
        start, end = rows.pop(START, None), rows.pop(END, None)
        unseen = rows.pop(UNK, None) if preamble.adds_unk else None
        if end is None or not rows:
            raise lines.error(
                f"the 1-grams above have no {'</s>' if end is None else 'word'}. "
                "Build the model from text that has words and sentence ends."
            )
        logs, listed = entries.log_probabilities, np.array(list(rows.values()))
        self.log_unseen = LOG_MISSING_UNK if unseen is None else float(logs[unseen])
        self.vocabulary, numbers = _vocabulary_of(self._spellings(list(rows), reporter))
        known = Fields(b"\n".join([*entries.words[listed, 0], START, END, b""]))
        keys = known.keys(known.firsts)
        order = keys.argsort()
        self._keys = keys[order]
        # A key that is not found has the place -1, so it gets the last of these.
        self._numbers = np.append(np.append(numbers, [_START, _END])[order], _UNLISTED).astype(
            np.int32
        )

        by_number = np.full(len(self.vocabulary) + 1, end)
        by_number[numbers] = listed
        log_weights = entries.log_weights[by_number]
        log_weights[-1] = 0 if start is None else entries.log_weights[start]
        self.table = BackoffTable(
            np.arange(len(by_number), dtype=np.int64), logs[by_number], log_weights
        )

    def number_words(self, fields: Fields, places: Array) -> Array:
        found = find_keys(self._keys, fields.keys(places.ravel()))
        numbers: Array = self._numbers[found].reshape(places.shape)
        if len(wrong := np.argwhere(numbers == _UNLISTED)):
            row, column = wrong[0]
            word = shown(fields[places[row, column]])
            problem = f"the word {word} is not among the 1-grams. {MEND}"
            raise self._lines.error(problem, fields.line_numbers[row])
        return numbers

    def _spellings(self, words: list[bytes], reporter: Reporter) -> list[str]:
        """Models of crawled text often have a few such words, so they do not stop the reading."""
        spellings = [word.decode(errors="surrogateescape") for word in words]
        if broken := sum(1 for word in spellings if _STRAY_BYTE.search(word)):
            reporter.warn(
                f"{self._lines.path} has {counted(broken, 'word')} not in UTF-8, which no text "
                "will match. If the file is in another encoding, convert it with iconv."
            )
        return spellings


def _vocabulary_of(words: list[str]) -> tuple[Vocabulary, Array]:
    """`Vocabulary.of`, but the compiled scanner does the words that it would not cut in two."""
    is_whole = np.array([word.split() == [word] for word in words])
    scanned = analyse_texts([" ".join(compress(words, is_whole))], Analysis(pretokenized=True))
    others, other_numbers = Vocabulary.of(compress(words, ~is_whole))
    vocabulary, (of_scanned, of_others) = Vocabulary.union([scanned.vocabulary, others])
    numbers = np.empty(len(words), np.int32)
    numbers[is_whole], numbers[~is_whole] = of_scanned[scanned.sequence], of_others[other_numbers]
    return vocabulary, numbers


def _add_table(lines: ArpaLines, tables: list[BackoffTable], entries: Entries) -> None:
    # No text reaches an n-gram such as IRSTLM's `<s> <s>`. In the others, both marks are the
    # boundary: first it can only be a start, and last only an end.
    words = entries.words
    is_unreachable = (words[:, 1:] == _START).any(axis=1) | (words[:, :-1] == _END).any(axis=1)
    if is_unreachable.any():
        entries = Entries(*(column[~is_unreachable] for column in entries))
    entries.words[entries.words < 0] = len(tables[0].keys) - 1
    try:
        add_ngrams(tables, entries.words.T, entries.log_probabilities, entries.log_weights)
    except RepeatedNgramError as error:
        raise _repeated(lines, entries, error.first, error.second) from None


def _repeated(lines: ArpaLines, entries: Entries, first: int, second: int) -> DataError:
    problem = f"this n-gram is on line {entries.line_numbers[first]} too. Keep one of them."
    return lines.error(problem, entries.line_numbers[second])
