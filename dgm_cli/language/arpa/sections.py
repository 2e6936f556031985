"""One section of an ARPA file, as arrays of its n-grams' words and numbers."""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.language.arpa.fields import Fields
from dgm_cli.language.arpa.lines import COPY, MEND, ArpaLines, shown
from dgm_cli.records import counted

_ROUNDING = 1e-4  # IRSTLM can write a probability of 1 as a logarithm just above 0
_LARGEST_WEIGHT = 1e30


class Entries(NamedTuple):
    words: Array  # (n-grams, length)
    log_probabilities: Array
    log_weights: Array
    line_numbers: Array


# Gives the spellings or the numbers of the words at these places, which have a row for each line.
_WordReader = Callable[[Fields, Array], Array]


def read_section(lines: ArpaLines, length: int, count: int, read_words: _WordReader) -> Entries:
    heading_number = lines.number
    blocks = (
        _parse(lines, each, length, read_words) for each in chain([Fields(b"")], lines.section())
    )
    entries = Entries(*map(np.concatenate, zip(*blocks, strict=True)))
    if (found := len(entries.words)) != count:
        last_number, listed = lines.number, counted(found, f"{length}-gram")
        if lines.next_line() is None:
            problem = f"the file ends after {listed} of {count:,}, so it is cut short. {COPY}"
            raise lines.error(problem, last_number)
        raise lines.error(
            f"this section has {listed}, and \\data\\ says {count:,}. "
            "Correct that count if you edited the file, or else write it again.",
            heading_number,
        )
    return entries


def no_entries(length: int) -> Entries:
    nothing = np.empty(0, np.float32)
    return Entries(np.empty((0, length), np.int32), nothing, nothing, np.empty(0, np.int64))


def _parse(lines: ArpaLines, fields: Fields, length: int, read_words: _WordReader) -> Entries:
    firsts, counts, line_numbers = fields.firsts, fields.counts, fields.line_numbers
    has_weight = counts == length + 2
    if len(wrong := np.flatnonzero(~has_weight & (counts != length + 1))):
        remedy = MEND if lines.next_line() else f"The file may be cut short. {COPY}"
        raise lines.error(
            f"expected a log probability, {counted(length, 'word')} and perhaps a back-off weight, "
            f"and found {counted(counts[wrong[0]], 'field')}. {remedy}",
            line_numbers[wrong[0]],
        )

    def numbers(rows: Array | slice, column: int, largest: float, name: str) -> Array:
        places = firsts[rows] + column
        parsed = fields.numbers(places)
        if len(wrong := np.flatnonzero(~(parsed <= largest))):
            problem = f"{shown(fields[places[wrong[0]]])} is not {name}. {MEND}"
            raise lines.error(problem, line_numbers[rows][wrong[0]])
        return np.asarray(parsed.clip(min=-_LARGEST_WEIGHT), np.float32)

    logs = numbers(slice(None), 0, _ROUNDING, "a log probability, which is a number up to 0")
    log_weights = np.zeros(len(firsts), np.float32)
    weight = f"a back-off weight, which is all that may follow the words of a {length}-gram"
    log_weights[has_weight] = numbers(has_weight, length + 1, _LARGEST_WEIGHT, weight)
    words = read_words(fields, firsts[:, None] + np.arange(1, length + 1))
    return Entries(words, logs.clip(max=0), log_weights, line_numbers)
