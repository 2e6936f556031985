"""`train-nb`: the kinds of naive Bayes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, cast

from dgm_cli.choices import Estimate
from dgm_cli.errors import DataError, UsageError
from dgm_cli.features.recipe import FeatureRecipe, Weighting
from dgm_cli.methods.base import (
    Fit,
    FitSettings,
    GivenOptions,
    Method,
    Recipe,
    steps_around,
    trusts_labels,
)
from dgm_cli.options import DIRICHLET_PRIOR, NON_NEGATIVE, Choice, ValueType, WholeNumber, option
from dgm_cli.records import Analysis, Form

if TYPE_CHECKING:
    from dgm_cli.arrays.rows import Rows
    from dgm_cli.features.block import EncodedDataset
    from dgm_cli.features.table import TableBlock
    from dgm_cli.features.text import TextBlock
    from dgm_cli.features.training_set import TrainingSet
    from dgm_cli.solvers.classifier import Classifier

_TRIED_ALPHAS = (1.0, 0.3, 0.1, 0.03, 0.01, 3.0)
_DOCUMENTS_FOR_MEAN = 500


class Kind(StrEnum):
    AUTO = "auto"
    MULTINOMIAL = "multinomial"
    BERNOULLI = "bernoulli"
    CATEGORICAL = "categorical"
    COMPLEMENT = "complement"
    FISHER = "fisher"
    WEIGHTED = "weighted"


# These weigh two classes against each other. The rest model each class on its own.
_TWO_CLASS_KINDS = (Kind.FISHER, Kind.WEIGHTED)
_KINDS_WITHOUT_PRIOR = (Kind.COMPLEMENT, *_TWO_CLASS_KINDS)
_KINDS_OF_COUNTS = (Kind.MULTINOMIAL, Kind.COMPLEMENT)
_KINDS_OF_PRESENCE = (Kind.BERNOULLI, *_TWO_CLASS_KINDS)


@dataclass(frozen=True)
class WordAlphas:
    """A prior count for each listed word, and `others` for the rest."""

    path: str
    words: tuple[str, ...]  # none until the file has been read
    alphas: tuple[float, ...]
    others: float

    def __str__(self) -> str:
        return self.path


class _Alpha(ValueType[float | WordAlphas | None]):
    def parse(self, typed: str) -> object:
        return DIRICHLET_PRIOR.parse(typed)

    def check(self, name: str, value: object) -> float | WordAlphas | None:
        prior = DIRICHLET_PRIOR.check(name, value)
        if isinstance(prior, Path):
            return WordAlphas(str(prior), words=(), alphas=(), others=1.0)
        return None if prior == "auto" else prior


@dataclass(frozen=True)
class Bayes(Method):
    kind: Kind = option(
        Kind.AUTO, Choice(Kind), "A named kind is the textbook's, on plain counts. Default: auto."
    )
    alpha: float | WordAlphas | None = option(  # None is `auto`, until it has been fitted
        1.0, _Alpha(), "The Dirichlet prior. Default for a named kind: 1.", DIRICHLET_PRIOR.metavar
    )
    estimate: Estimate = option(
        Estimate.MEAN, Choice(Estimate), "Posterior mean (the default), mode, or no prior."
    )
    prior_alpha: float = option(0.0, NON_NEGATIVE, "Smooths the class prior.")
    max_count: int = option(2, WholeNumber(1, 100), "Categorical, on text: the largest count.", "K")

    command = "train-nb"
    help = """Train naive Bayes. With no options, held-out documents choose kind, α and features.

    Example:

    \b
      dgm train-nb
      dgm train-nb --kind multinomial --alpha 1
    """
    extra_feature_options = ("bins", "edges")
    implies_trust_labels = True

    def resolve_against_store(self, given: GivenOptions, analysis: Analysis) -> GivenOptions:
        from dgm_cli.analysis.word_lists import read_word_alphas

        if self.kind is Kind.AUTO:
            given = replace(given, names=given.names - {"kind"})
        if not isinstance(self.alpha, WordAlphas):
            return given
        by_word = read_word_alphas(Path(self.alpha.path), analysis)
        alpha = replace(self.alpha, words=tuple(by_word), alphas=tuple(by_word.values()))
        return replace(given, recipe=replace(given.recipe, method=replace(self, alpha=alpha)))

    def default_recipes(self, given: GivenOptions, training: TrainingSet) -> list[Recipe]:
        """No options gives the best we know; a named kind gives the textbook."""
        plain, kind = training.plain_features, self.kind
        if training.form is Form.VECTOR and kind in (*_KINDS_OF_COUNTS, Kind.BERNOULLI):
            plain = replace(plain, sparse_vectors=True)
        is_table = plain.is_for_table(training.form)
        plain = replace(plain, intervals=is_table)

        # An option that only a textbook kind has is as good as naming that kind.
        if kind is Kind.AUTO and "max_count" in given:
            kind = Kind.CATEGORICAL
        if kind is Kind.AUTO and (
            given.names & {"estimate", "prior_alpha"} or not isinstance(self.alpha, float)
        ):
            kind = Kind.CATEGORICAL if is_table else Kind.MULTINOMIAL
        if kind is not Kind.AUTO:
            alphas = self._textbook_alphas(kind, is_table)
            return [Recipe(Bayes(kind, alpha), plain, calibrate=False) for alpha in alphas]

        if is_table:
            return [Recipe(Bayes(Kind.CATEGORICAL, alpha), plain) for alpha in (1.0, 0.1, 0.01)]
        if training.form is Form.MAIL and given.recipe.positive:
            least = 2 if training.dataset.is_streamed else 1
            features = replace(training.rich_features, char_ngrams=False, min_documents=least)
            method = Bayes(Kind.WEIGHTED, _usual_alpha(Kind.WEIGHTED))
            return [Recipe(method, features, trust_labels=False)]
        rich = replace(training.rich_features, weighting=Weighting.LOG)
        complements = [(Kind.COMPLEMENT, 0.3), (Kind.COMPLEMENT, 1.0)]
        return [
            *_text_recipes(given, training, rich, [*complements, (Kind.MULTINOMIAL, 0.1)]),
            *_text_recipes(given, training, replace(rich, char_ngrams=False), complements),
        ]

    def _textbook_alphas(self, kind: Kind, is_table: bool) -> Sequence[float | None]:
        """`--alpha auto` maximises the evidence of a multinomial, and otherwise tries several."""
        if self.alpha is not None:
            return [_usual_alpha(kind)]
        if self.estimate is Estimate.MAP:
            return [1 + alpha for alpha in _TRIED_ALPHAS]
        return [None] if kind is Kind.MULTINOMIAL and not is_table else _TRIED_ALPHAS

    def validate(self, recipe: Recipe, given: GivenOptions, classes: int) -> None:
        from dgm_cli.solvers.dirichlet import pseudo_counts

        if recipe.features.intervals:
            given.refuse(["max_count"], "word counts, and the store has a table")
        if isinstance(self.alpha, float):
            pseudo_counts(self.alpha, self.estimate)  # which refuses a bad pair
        elif self.alpha and (self.kind is not Kind.MULTINOMIAL or recipe.features.intervals):
            raise UsageError(
                "--alpha FILE is for --kind multinomial on text. Give a number, or auto."
            )
        if self.kind is not Kind.CATEGORICAL:
            given.refuse(["max_count"], "--kind categorical")
        elif recipe.features.weighting is not Weighting.COUNTS:
            raise UsageError("--kind categorical models counts. Leave out --weighting.")
        if self.kind in _KINDS_WITHOUT_PRIOR:
            given.refuse(["prior_alpha"], f"a class prior, which --kind {self.kind} lacks")
        if self.kind is Kind.WEIGHTED and not self.alpha:
            raise UsageError("--kind weighted needs an --alpha above 0.")
        if self.kind in _TWO_CLASS_KINDS:
            given.refuse(["estimate"], f"the Dirichlet kinds, not --kind {self.kind}")
            if classes != 2:
                raise UsageError(
                    f"--kind {self.kind} needs two labels, not {classes:,}. Use --kind complement."
                )

    def unused_options(self, recipe: Recipe, given: GivenOptions) -> Iterator[tuple[str, str]]:
        features = recipe.features
        if self.estimate is Estimate.MLE and self.alpha != 1:
            yield "alpha", "--estimate mle uses no prior"
        if recipe.is_balanced:
            yield "prior_alpha", "--class-weight balanced gives every class the same prior"
        # Class weights also steer tuning, and stop calibration from shifting the classes.
        steers = given.names & {"tune", "tune_time"} or (recipe.calibrate and self.gives_logits)
        if recipe.is_balanced and self.kind in _KINDS_WITHOUT_PRIOR and not steers:
            yield "class_weight", f"--kind {self.kind} has no class prior to even out"
        # The weighting also decides how long the runs of characters are.
        is_reweighted = features.weighting is not Weighting.COUNTS and not features.char_ngrams
        if is_reweighted and self.kind in _KINDS_OF_PRESENCE:
            yield "weighting", f"--kind {self.kind} asks only whether a feature is present"

    @property
    def two_label_option(self) -> str | None:
        return f"--kind {self.kind}" if self.kind in _TWO_CLASS_KINDS else None

    def neighbours(self, recipe: Recipe) -> Iterator[Recipe]:
        if isinstance(self.alpha, float) and self.estimate is Estimate.MEAN:
            for alpha in steps_around(self.alpha):
                yield replace(recipe, method=replace(self, alpha=alpha))
        if recipe.features.intervals:
            for bins in (None, 4, 8, 16, 32):
                yield replace(recipe, features=replace(recipe.features, bins=bins))
        elif self.kind in _KINDS_OF_COUNTS:
            for kind in _KINDS_OF_COUNTS:
                yield replace(recipe, method=replace(self, kind=kind))

    @property
    def weightings_to_try(self) -> Sequence[Weighting]:
        if self.kind not in _KINDS_OF_COUNTS:
            return ()
        return Weighting.COUNTS, Weighting.BINARY, Weighting.LOG, Weighting.TFIDF

    def printed_options(self, form: Form) -> list[str]:
        counts_words = self.kind is Kind.CATEGORICAL and not form.is_tabular
        return ["kind", "alpha"] + ["max_count"] * counts_words

    def fit(self, dataset: EncodedDataset, settings: FitSettings) -> Fit:
        if self.kind in _TWO_CLASS_KINDS:
            fit = Fit(self, self._fit_two_classes(dataset, settings.positive))
        else:
            fit = self._fit_each_class(dataset, settings.is_balanced)
        settings.advance(1.0)
        return fit

    def _fit_two_classes(self, dataset: EncodedDataset, positive: int) -> Classifier:
        from dgm_cli.solvers.fisher import fit_fisher
        from dgm_cli.solvers.weighted_bayes import HEADERS, ROUTE, fit_weighted_bayes

        assert isinstance(self.alpha, float)  # `validate` refuses a file
        presence, sizes = dataset.presence.to_dense(), dataset.class_sizes
        if self.kind is Kind.FISHER:
            return fit_fisher(presence, sizes, positive, self.alpha)
        of_kinds = dataset.features.of_kinds
        parts_of_mail = HEADERS * of_kinds({"headers"}) + ROUTE * of_kinds({"route"})
        return fit_weighted_bayes(presence, sizes, parts_of_mail, positive, self.alpha)

    def _fit_each_class(self, dataset: EncodedDataset, is_balanced: bool) -> Fit:
        from dgm_cli.solvers import naive_bayes
        from dgm_cli.solvers.dirichlet import fit_alpha, pseudo_counts

        is_table, sizes = dataset.features.is_table, dataset.class_sizes
        max_count = None
        if self.kind is Kind.BERNOULLI:
            max_count = 1
        elif self.kind is Kind.CATEGORICAL and not is_table:
            max_count = self.max_count
        totals = _class_totals(dataset, max_count)
        alpha = fit_alpha(totals) if self.alpha is None else self.alpha
        totals = totals.transposed()

        if isinstance(alpha, WordAlphas):  # which `validate` allows only on text
            text = cast("TextBlock", dataset.features)
            alphas = text.by_column(alpha.words, alpha.alphas, alpha.others)
            formula = naive_bayes.multinomial(totals, pseudo_counts(alphas, self.estimate))
        else:
            pseudo_count = pseudo_counts(alpha, self.estimate)
            if max_count:
                formula = naive_bayes.categorical_counts(totals, sizes, max_count, pseudo_count)
            elif self.kind is Kind.CATEGORICAL:
                offsets = cast("TableBlock", dataset.features).offsets
                formula = naive_bayes.categorical_columns(totals, offsets, pseudo_count)
            elif self.kind is Kind.COMPLEMENT:
                formula = naive_bayes.complement(totals, pseudo_count)
            else:
                formula = naive_bayes.multinomial(totals, pseudo_count)

        prior = sizes + self.prior_alpha
        if is_balanced or self.kind in _KINDS_WITHOUT_PRIOR:
            prior[:] = 1
        return Fit(
            replace(self, alpha=alpha), naive_bayes.fit_naive_bayes(formula, prior, max_count)
        )

    @property
    def needs_values_from_data(self) -> bool:
        return self.alpha is None

    @property
    def gives_logits(self) -> bool:
        return self.kind not in _TWO_CLASS_KINDS

    def default_sharpness(self, classes: int) -> float:
        """The two-class kinds score the log odds and its negative, which differ by twice that."""
        return 1.0 if self.gives_logits else 0.5

    def allows_shift(self, features: FeatureRecipe) -> bool:
        return self.gives_logits


def _usual_alpha(kind: Kind) -> float:
    from dgm_cli.solvers import fisher, weighted_bayes

    return {Kind.FISHER: fisher.STRENGTH, Kind.WEIGHTED: weighted_bayes.ALPHA}.get(kind, 1.0)


def _text_recipes(
    given: GivenOptions,
    training: TrainingSet,
    features: FeatureRecipe,
    candidates: Sequence[tuple[Kind, float]],
) -> Iterator[Recipe]:
    """Each α is given as a multiple of the features' mean value, which falls as texts lengthen."""
    asked = given.applied_to(Recipe(Bayes(), features))
    asked = replace(asked, features=replace(asked.features, min_documents=1))
    values = asked.fit_features(training.sample.thinned(_DOCUMENTS_FOR_MEAN)).rows.data
    mean = float(abs(values).mean()) if len(values) else 1.0
    for kind, multiple in candidates:
        method = Bayes(kind, alpha=float(f"{multiple * mean:.2g}"))
        yield Recipe(method, features, trust_labels=trusts_labels(given, training))


def _class_totals(dataset: EncodedDataset, max_count: int | None) -> Rows:
    """Yᵀ X, a batch at a time. With `max_count`, X has a column for each word and count."""
    from dgm_cli.solvers.naive_bayes import count_levels

    if max_count == 1:
        return dataset.presence
    totals: list[Rows] = []
    for chunk, rows in dataset.batches():
        if rows.data.min(initial=0) < 0:
            raise DataError(
                "this kind of naive Bayes needs counts, and some values are negative. "
                "Use --kind categorical, or train-svm."
            )
        totals.append(chunk.class_totals(count_levels(rows, max_count)))
        # Adding parts of like size keeps the work near linear.
        while len(totals) > 1 and len(totals[-2].data) < 2 * len(totals[-1].data):
            totals[-2:] = [totals[-2].plus(totals[-1])]
    return reduce(lambda total, part: total.plus(part), reversed(totals))
