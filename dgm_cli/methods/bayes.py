"""`train-nb`: its options, and the recipes that it tries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from dgm_cli.choices import Estimate
from dgm_cli.errors import UsageError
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
from dgm_cli.methods.bayes_kinds import (
    KINDS_OF_COUNTS,
    KINDS_OF_PRESENCE,
    KINDS_WITHOUT_PRIOR,
    TWO_CLASS_KINDS,
    Kind,
    WordAlphas,
)
from dgm_cli.options import (
    DIRICHLET_PRIOR,
    NON_NEGATIVE,
    ON_OR_OFF,
    Choice,
    ValueType,
    WholeNumber,
    option,
)
from dgm_cli.records import Analysis, Form

if TYPE_CHECKING:
    from dgm_cli.features.block import EncodedDataset
    from dgm_cli.features.training_set import TrainingSet
    from dgm_cli.solvers.vector_bayes import CountBayes

_TRIED_ALPHAS = (1.0, 0.3, 0.1, 0.03, 0.01, 3.0)
_DOCUMENTS_FOR_MEAN = 500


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
    textbook_em: bool = option(
        False, ON_OR_OFF, "With --use-unlabelled: plain EM, as a named kind has by default."
    )

    command = "train-nb"
    help = """Train naive Bayes. With no options, held-out documents choose kind, α and features.

    Example:

    \b
      dgm train-nb
      dgm train-nb --kind multinomial --alpha 1
    """
    extra_feature_options = ("bins", "edges")
    implies_trust_labels = True
    em_options = ("textbook_em",)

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
        if training.form is Form.VECTOR and kind in (
            *KINDS_OF_COUNTS,
            Kind.BACKGROUND,
            Kind.BERNOULLI,
        ):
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
            textbook = Bayes(kind, textbook_em=given.recipe.wants_unlabelled)
            return [Recipe(replace(textbook, alpha=a), plain, calibrate=False) for a in alphas]

        if is_table:
            return [Recipe(Bayes(Kind.CATEGORICAL, alpha), plain) for alpha in (1.0, 0.1, 0.01)]
        if training.is_multi_label:
            rich = replace(training.rich_features, weighting=Weighting.NB)
            return [Recipe(Bayes(Kind.BACKGROUND, alpha), rich) for alpha in (0.03, 0.1, 0.3)]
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

        if not recipe.wants_unlabelled:
            given.refuse(["textbook_em"], "--use-unlabelled")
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
        if self.kind in KINDS_WITHOUT_PRIOR:
            given.refuse(["prior_alpha"], f"a class prior, which --kind {self.kind} lacks")
        if self.kind in (Kind.WEIGHTED, Kind.BACKGROUND) and not self.alpha:
            raise UsageError(f"--kind {self.kind} needs an --alpha above 0.")
        if self.kind is Kind.BACKGROUND:
            given.refuse(["estimate"], "the textbook kinds, not --kind background")
        if self.kind in TWO_CLASS_KINDS:
            given.refuse(["estimate"], f"the Dirichlet kinds, not --kind {self.kind}")
            if classes != 2:
                raise UsageError(
                    f"--kind {self.kind} needs two labels, not {classes:,}. Use --kind complement."
                )

    def multi_label_obstacle(self) -> str | None:
        if self.kind in KINDS_WITHOUT_PRIOR:
            return f"--kind {self.kind}"
        if self.estimate is not Estimate.MEAN:  # a probability of zero would give infinite odds
            return f"--estimate {self.estimate}"
        return "--alpha 0" if self.alpha == 0 else None

    def unused_options(self, recipe: Recipe, given: GivenOptions) -> Iterator[tuple[str, str]]:
        features = recipe.features
        if self.estimate is Estimate.MLE and self.alpha != 1:
            yield "alpha", "--estimate mle uses no prior"
        if recipe.is_balanced:
            yield "prior_alpha", "--class-weight balanced gives every class the same prior"
        # Class weights also steer tuning, and stop calibration from shifting the classes.
        steers = given.names & {"tune", "tune_time"} or (recipe.calibrate and self.gives_logits)
        if recipe.is_balanced and self.kind in KINDS_WITHOUT_PRIOR and not steers:
            yield "class_weight", f"--kind {self.kind} has no class prior to even out"
        # The weighting also decides how long the runs of characters are.
        is_reweighted = features.weighting is not Weighting.COUNTS and not features.char_ngrams
        if is_reweighted and self.kind in KINDS_OF_PRESENCE:
            yield "weighting", f"--kind {self.kind} asks only whether a feature is present"

    @property
    def two_label_option(self) -> str | None:
        return f"--kind {self.kind}" if self.kind in TWO_CLASS_KINDS else None

    def neighbours(self, recipe: Recipe) -> Iterator[Recipe]:
        if isinstance(self.alpha, float) and self.estimate is Estimate.MEAN:
            for alpha in steps_around(self.alpha):
                yield replace(recipe, method=replace(self, alpha=alpha))
        if recipe.features.intervals:
            for bins in (None, 4, 8, 16, 32):
                yield replace(recipe, features=replace(recipe.features, bins=bins))
        elif self.kind in KINDS_OF_COUNTS:
            for kind in KINDS_OF_COUNTS:
                yield replace(recipe, method=replace(self, kind=kind))

    @property
    def weightings_to_try(self) -> Sequence[Weighting]:
        if self.kind not in KINDS_OF_COUNTS:
            return ()
        return Weighting.COUNTS, Weighting.BINARY, Weighting.LOG, Weighting.TFIDF

    def printed_options(self, form: Form) -> list[str]:
        counts_words = self.kind is Kind.CATEGORICAL and not form.is_tabular
        return ["kind", "alpha"] + ["max_count"] * counts_words

    def fit(self, dataset: EncodedDataset, settings: FitSettings) -> Fit:
        from dgm_cli.features.joined import without_vectors
        from dgm_cli.methods.bayes_fit import with_gaussians

        if dataset.features.dimensions:
            method, of_counts = self._fit_counts(without_vectors(dataset), settings)
            return Fit(method, with_gaussians(of_counts, dataset))
        return Fit(*self._fit_counts(dataset, settings))

    def _fit_counts(
        self, dataset: EncodedDataset, settings: FitSettings
    ) -> tuple[Bayes, CountBayes]:
        from dgm_cli.methods.bayes_fit import DirichletFit, fit_two_classes

        alpha = self.alpha
        if self.kind in TWO_CLASS_KINDS:
            assert isinstance(alpha, float)  # `validate` refuses a file
            classifier = fit_two_classes(dataset, self.kind, alpha, settings.positive)
        else:
            fitted = DirichletFit.of(dataset, self.kind, self.estimate, self.max_count, alpha)
            alpha = fitted.alpha
            if dataset.is_multi_label:
                classifier = fitted.of_labels(self.prior_alpha)
            else:
                classifier = fitted.of_classes(self.prior_alpha, settings.is_balanced)
        settings.advance(1.0)
        return replace(self, alpha=alpha), classifier

    @property
    def has_textbook_em(self) -> bool:
        return self.textbook_em

    @property
    def needs_values_from_data(self) -> bool:
        return self.alpha is None

    @property
    def gives_logits(self) -> bool:
        return self.kind not in TWO_CLASS_KINDS

    def default_sharpness(self, classes: int) -> float:
        """The two-class kinds score the log odds and its negative, which differ by twice that."""
        return 1.0 if self.gives_logits else 0.5

    def allows_shift(self, features: FeatureRecipe) -> bool:
        return self.gives_logits


def _usual_alpha(kind: Kind) -> float:
    from dgm_cli.solvers import fisher, weighted_bayes

    usual = {Kind.FISHER: fisher.STRENGTH, Kind.WEIGHTED: weighted_bayes.ALPHA}
    return (usual | {Kind.BACKGROUND: 0.1}).get(kind, 1.0)


def _text_recipes(
    given: GivenOptions,
    training: TrainingSet,
    features: FeatureRecipe,
    candidates: Sequence[tuple[Kind, float]],
) -> Iterator[Recipe]:
    """Each α is given as a multiple of the features' mean value, which falls as texts lengthen."""
    asked = given.applied_to(Recipe(Bayes(), features))
    words = replace(asked.features, min_documents=1, attribute_weight=None, encoder_weight=None)
    asked = replace(asked, features=words)
    values = asked.fit_features(training.sample.thinned(_DOCUMENTS_FOR_MEAN)).rows.data
    mean = float(abs(values).mean()) if len(values) else 1.0
    for kind, multiple in candidates:
        method = Bayes(kind, alpha=float(f"{multiple * mean:.2g}"))
        yield Recipe(method, features, trust_labels=trusts_labels(given, training))
