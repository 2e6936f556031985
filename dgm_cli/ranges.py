"""The numbers that options accept, for the command line and the Python API alike."""

import math
from typing import NamedTuple

from dgm_cli.choices import LEAST_COST, MOST_COST


class WholeRange(NamedTuple):
    least: int
    most: int | None = None

    def allows(self, number: int) -> bool:
        return self.least <= number and (self.most is None or number <= self.most)

    @property
    def wording(self) -> str:
        end = "up" if self.most is None else f"to {self.most}"
        return f"a whole number from {self.least} {end}"


class Range(NamedTuple):
    """From `least` to `most`, less the ends in `without`."""

    wording: str
    least: float
    most: float
    without: tuple[float, ...] = ()

    def allows(self, number: float) -> bool:
        return self.least <= number <= self.most and number not in self.without


COUNT = WholeRange(1)
SEED = WholeRange(0)
NGRAMS = WholeRange(1, 5)
MAX_COUNT = WholeRange(1, 100)
DEGREE = WholeRange(1, 20)

POSITIVE = Range("a finite number above 0", 0, math.inf, without=(0, math.inf))
NON_NEGATIVE = Range("a finite number, 0 or more", 0, math.inf, without=(math.inf,))
SECONDS = Range("a number of seconds, 0 or more", 0, math.inf)
COST = Range(f"a number from {LEAST_COST:g} to {MOST_COST:g}", LEAST_COST, MOST_COST)
SHARE = Range("a share from 0 to 1, such as 0.95", 0, 1)
PRECISION = Range("a share above 0 and at most 1, such as 0.95", 0, 1, without=(0,))
FP_RATE = Range("a share above 0 and below 1, such as 0.001", 0, 1, without=(0, 1))
