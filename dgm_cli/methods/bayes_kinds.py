"""The kinds of naive Bayes, and their priors."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    AUTO = "auto"
    MULTINOMIAL = "multinomial"
    BERNOULLI = "bernoulli"
    CATEGORICAL = "categorical"
    COMPLEMENT = "complement"
    FISHER = "fisher"
    WEIGHTED = "weighted"
    BACKGROUND = "background"  # multinomial, with a prior of α times each feature's total


# These weigh two classes against each other. The rest model each class on its own.
TWO_CLASS_KINDS = (Kind.FISHER, Kind.WEIGHTED)
KINDS_WITHOUT_PRIOR = (Kind.COMPLEMENT, *TWO_CLASS_KINDS)
MULTINOMIAL_KINDS = (Kind.MULTINOMIAL, Kind.BACKGROUND)
KINDS_OF_COUNTS = (Kind.MULTINOMIAL, Kind.COMPLEMENT)
KINDS_OF_PRESENCE = (Kind.BERNOULLI, *TWO_CLASS_KINDS)


@dataclass(frozen=True)
class WordAlphas:
    """A prior count for each listed word, and `others` for the rest."""

    path: str
    words: tuple[str, ...]  # none until the file has been read
    alphas: tuple[float, ...]
    others: float

    def __str__(self) -> str:
        return self.path
