"""The named choices that options offer. They live here so that parsing options loads no numpy."""

from enum import StrEnum

LEAST_COST, MOST_COST = 1e-12, 1e12  # of -C; beyond these, the solvers' sums overflow or vanish


class Chinese(StrEnum):
    WORDS = "words"
    CHARACTERS = "characters"


class Estimate(StrEnum):
    MEAN = "mean"
    MAP = "map"
    MLE = "mle"


class Smoothing(StrEnum):
    DIRICHLET = "dirichlet"
    KNESER_NEY = "kneser-ney"


class Weighting(StrEnum):
    COUNTS = "counts"
    BINARY = "binary"
    LOG = "log"
    TFIDF = "tfidf"
    NB = "nb"


class ClassWeight(StrEnum):
    NONE = "none"
    BALANCED = "balanced"


class BayesKind(StrEnum):
    AUTO = "auto"
    MULTINOMIAL = "multinomial"
    BERNOULLI = "bernoulli"
    CATEGORICAL = "categorical"
    COMPLEMENT = "complement"
    FISHER = "fisher"
    WEIGHTED = "weighted"

    @property
    def is_two_sided(self) -> bool:
        """Whether it weighs two classes against each other, rather than model each."""
        return self in (BayesKind.FISHER, BayesKind.WEIGHTED)


class KernelName(StrEnum):
    LINEAR = "linear"
    RBF = "rbf"
    POLY = "poly"


class Loss(StrEnum):
    HINGE = "hinge"
    SQUARED_HINGE = "squared-hinge"


class Ranking(StrEnum):
    MI = "mi"
    CHI2 = "chi2"


class ExportFormat(StrEnum):
    NPZ = "npz"
    LIBSVM = "libsvm"
    JSONL = "jsonl"
