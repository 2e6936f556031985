"""One section of an ARPA file, as arrays of its n-grams' words and numbers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.language.arpa.lines import COPY, MEND, ArpaLines, Fields, shown
from dgm_cli.records import counted

_ROUNDING = 1e-4  # IRSTLM can write a probability of 1 as a logarithm just above 0
_LARGEST_WEIGHT = 1e30


class Entries(NamedTuple):
    words: Array  # (n-grams, length)
    log_probabilities: Array
    log_weights: Array
    line_numbers: Array


def read_section(
    lines: ArpaLines,
    length: int,
    count: int,
    number_words: Callable[[Array, Array], Array] | None = None,
) -> Entries:
    """Words are numbered a block at a time, as their spellings would take ten times the memory."""

    def blocks() -> Iterator[Entries]:
        yield no_entries(length, np.int32 if number_words else object)
        for fields in lines.section():
            entries = _parse(lines, fields, length)
            if number_words:
                entries = entries._replace(words=number_words(entries.words, fields.line_numbers))
            yield entries

    heading_number = lines.number
    entries = Entries(*map(np.concatenate, zip(*blocks(), strict=True)))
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


def no_entries(length: int, word_type: type) -> Entries:
    nothing = np.empty(0, np.float32)
    return Entries(np.empty((0, length), word_type), nothing, nothing, np.empty(0, np.int64))


def _parse(lines: ArpaLines, fields: Fields, length: int) -> Entries:
    values, firsts, counts, line_numbers = fields
    has_weight = counts == length + 2
    if len(wrong := np.flatnonzero(~has_weight & (counts != length + 1))):
        remedy = MEND if lines.next_line() else f"The file may be cut short. {COPY}"
        raise lines.error(
            f"expected a log probability, {counted(length, 'word')} and perhaps a back-off weight, "
            f"and found {counted(counts[wrong[0]], 'field')}. {remedy}",
            line_numbers[wrong[0]],
        )

    def numbers(rows: Array | slice, column: int, largest: float, name: str) -> Array:
        texts = values[firsts[rows] + column]
        try:
            parsed = texts.astype(float)
        except ValueError:
            parsed = np.array([_float_or_nan(text) for text in texts])
        if len(wrong := np.flatnonzero(~(parsed <= largest))):
            problem = f"{shown(texts[wrong[0]])} is not {name}. {MEND}"
            raise lines.error(problem, line_numbers[rows][wrong[0]])
        return np.asarray(parsed.clip(min=-_LARGEST_WEIGHT), np.float32)

    logs = numbers(slice(None), 0, _ROUNDING, "a log probability, which is a number up to 0")
    log_weights = np.zeros(len(firsts), np.float32)
    weight = f"a back-off weight, which is all that may follow the words of a {length}-gram"
    log_weights[has_weight] = numbers(has_weight, length + 1, _LARGEST_WEIGHT, weight)
    words = values[firsts[:, None] + np.arange(1, length + 1)]
    return Entries(words, logs.clip(max=0), log_weights, line_numbers)


def _float_or_nan(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
