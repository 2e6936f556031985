"""The options that say how `tokenize` changes the store."""

from dataclasses import dataclass

from dgm_cli.options import DURATION, FLAG, option


@dataclass(frozen=True)
class UpdateOptions:
    append: bool = option(False, FLAG, "Count rows even if they are known: for streams.")
    sync: bool = option(False, FLAG, "Forget what has left these sources.")
    force: bool = option(False, FLAG, "Let --sync forget over a fifth of a label.")
    clear_labels: bool = option(False, FLAG, "Let a blank cell drop a known row's label.")
    min_age: float | None = option(None, DURATION, "Skip what is younger, such as 2d.")
