"""The options that say which language model to use, and what `lm-next` asks of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dgm_cli.choices import Estimate, Smoothing
from dgm_cli.errors import UsageError
from dgm_cli.options import (
    COUNT,
    COUNT_OR_ZERO,
    DIRICHLET_PRIOR,
    FLAG,
    PATH,
    SEED,
    STORE,
    TEXT,
    Choice,
    WholeNumber,
    option,
)


@dataclass(frozen=True)
class LanguageOptions:
    help_panel = "Language model"

    store: Path = STORE
    order: int | None = option(
        None, WholeNumber(1, 5), "Look back N − 1 words. Default: 3, or the file's."
    )
    smoothing: Smoothing | None = option(
        None, Choice(Smoothing), "Default: dirichlet at order 1, else kneser-ney."
    )
    alpha: float | Path | Literal["auto"] | None = option(
        None,
        DIRICHLET_PRIOR,
        "The Dirichlet prior; a file has lines like `lamb 2.5`. Default: 1 at order 1, else auto.",
    )
    estimate: Estimate | None = option(
        None, Choice(Estimate), "The Dirichlet posterior's mean or mode, or no prior."
    )
    label: str | None = option(None, TEXT, "Learn from this label only.", "LABEL")
    save: Path | None = option(None, PATH, "Keep the model, for --lm. FILE.arpa[.gz] is ARPA.")
    lm: Path | None = option(None, PATH, "Use a saved model or an ARPA file, not the store.")
    model: str | None = option(None, TEXT, "", short_flag="-m")  # taken only to be refused

    def __post_init__(self) -> None:
        if self.model is not None:
            raise UsageError("--model names a classifier. Name a saved language model with --lm.")
        for name in ("smoothing", "alpha", "estimate", "label"):
            if self.lm and getattr(self, name) is not None:
                raise UsageError(
                    f"--{name} is for building a model, and --lm reads a finished one. "
                    "Leave one of them out."
                )
        if self.smoothing == Smoothing.KNESER_NEY and self.implies_dirichlet:
            raise UsageError(
                "--alpha and --estimate belong to Dirichlet smoothing, not to Kneser-Ney. "
                "Leave them out, or leave out --smoothing."
            )
        if self.alpha == "auto" and self.estimate not in (None, Estimate.MEAN):
            raise UsageError(
                f"--alpha auto fits the posterior mean, not --estimate {self.estimate}. "
                "Give --alpha a number, or leave out --estimate."
            )

    @property
    def implies_dirichlet(self) -> bool:
        return self.alpha is not None or self.estimate is not None


@dataclass(frozen=True)
class Query:
    top: int | None = option(None, COUNT_OR_ZERO, "How many words; 0 for all. Default: 10.", "K")
    interval: bool = option(False, FLAG, "Add 95% credible intervals, at order 1.")
    generate: int | None = option(None, COUNT, "Draw words until the text ends, at most N.")
    prefix: str = option("", TEXT, "Complete a word that starts like this.", "TEXT")
    seed: int = SEED

    def __post_init__(self) -> None:
        if any(map(str.isspace, self.prefix)):
            raise UsageError(
                "--prefix is the start of one word. Give the words before it as arguments."
            )

    @property
    def columns(self) -> tuple[str, ...]:
        if self.generate:
            return ("text",)
        return ("word", "probability", *(("low", "high") if self.interval else ()))
