"""Choices that both an option and its solver know, kept apart so that options load no numpy."""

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


class KernelName(StrEnum):
    LINEAR = "linear"
    RBF = "rbf"
    POLY = "poly"


class Ranking(StrEnum):
    MI = "mi"
    CHI2 = "chi2"


class ExportFormat(StrEnum):
    NPZ = "npz"
    LIBSVM = "libsvm"
    JSONL = "jsonl"
