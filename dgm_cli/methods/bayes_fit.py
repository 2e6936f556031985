"""Fitting naive Bayes: from a dataset's totals by class to the formula of each kind."""

from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.choices import Estimate
from dgm_cli.errors import DataError, UsageError
from dgm_cli.features.block import EncodedDataset, Totals
from dgm_cli.features.joined import JoinedBlock
from dgm_cli.features.table import TableBlock
from dgm_cli.features.text import TextBlock
from dgm_cli.methods.bayes_kinds import KINDS_WITHOUT_PRIOR, MULTINOMIAL_KINDS, Kind, WordAlphas
from dgm_cli.solvers import naive_bayes
from dgm_cli.solvers.dirichlet import fit_alpha, pseudo_counts
from dgm_cli.solvers.fisher import fit_fisher
from dgm_cli.solvers.gaussian import fit_gaussians, fit_label_gaussians, spread
from dgm_cli.solvers.label_bayes import multinomial_odds, odds_of_each
from dgm_cli.solvers.targets import prior_odds
from dgm_cli.solvers.vector_bayes import CountBayes, VectorBayes, split_vectors
from dgm_cli.solvers.weighted_bayes import HEADERS, ROUTE, fit_weighted_bayes

_MOST_DENSE_WEIGHTS = 50_000_000  # 600 MB
_LEAST_PRIOR = 1e-12  # for a feature whose total is 0
_ROWS_FOR_SPREAD = 1_000


def fit_two_classes(dataset: EncodedDataset, kind: Kind, alpha: float, positive: int) -> CountBayes:
    presence, sizes = dataset.presence.by_class.to_dense(), dataset.class_sizes
    if kind is Kind.FISHER:
        return fit_fisher(presence, sizes, positive, alpha)
    of_kinds = dataset.features.of_kinds
    parts_of_mail = HEADERS * of_kinds({"headers"}) + ROUTE * of_kinds({"route"})
    return fit_weighted_bayes(presence, sizes, parts_of_mail, positive, alpha)


def with_gaussians(of_counts: CountBayes, dataset: EncodedDataset) -> VectorBayes:
    """Neither factor's log odds are calibrated, so the block's weight relates their spreads."""
    block = dataset.block(JoinedBlock)
    assert block.vectors
    # With several labels a document, a last column sums all the rows.
    sums = np.zeros((block.dimensions, dataset.classes + dataset.is_multi_label))
    squares = np.zeros((block.dimensions, block.dimensions))
    for chunk in dataset.chunks():
        vectors = block.vector_weight * block.vectors.scaled(chunk.counter, chunk.documents)
        memberships = chunk.label_matrix.to_scipy()
        weights = memberships[:, [-1]].toarray() if dataset.is_multi_label else memberships.sum(1)
        sums += (memberships.T @ vectors).T
        squares += (vectors.T * weights.ravel()) @ vectors
    if dataset.is_multi_label:
        sizes, size = dataset.class_sizes, dataset.size
        gaussians = fit_label_gaussians(sums[:, :-1], sizes, squares, sums[:, -1], size)
    else:
        gaussians = fit_gaussians(sums, dataset.class_sizes, squares)
    counts, vectors = split_vectors(
        dataset.transform(dataset.thinned(_ROWS_FOR_SPREAD)), block.dimensions
    )
    ratio = (spread(of_counts.scores(counts)) or 1.0) / (spread(gaussians.scores(vectors)) or 1.0)
    return VectorBayes(of_counts, gaussians.times(block.vector_weight * ratio))


@dataclass(frozen=True, eq=False)
class DirichletFit:
    """The kinds that estimate each class's distribution under a Dirichlet prior."""

    dataset: EncodedDataset
    kind: Kind
    estimate: Estimate
    max_count: int | None  # as in `NaiveBayes`
    counted: Totals  # the totals of the features, by class and in all
    alpha: float | WordAlphas

    @staticmethod
    def of(
        dataset: EncodedDataset,
        kind: Kind,
        estimate: Estimate,
        largest_count: int,
        alpha: float | WordAlphas | None,
    ) -> "DirichletFit":
        """An `alpha` of None is fitted to the totals."""
        max_count = 1 if kind is Kind.BERNOULLI else None
        if kind is Kind.CATEGORICAL and not dataset.features.is_table:
            max_count = largest_count
        counted = _class_totals(dataset, max_count)
        alpha = fit_alpha(counted.by_class) if alpha is None else alpha
        return DirichletFit(dataset, kind, estimate, max_count, counted, alpha)

    def of_classes(self, prior_alpha: float, is_balanced: bool) -> CountBayes:
        sizes = self.dataset.class_sizes
        prior = sizes + prior_alpha
        if is_balanced or self.kind in KINDS_WITHOUT_PRIOR:
            prior[:] = 1
        formula = self._formula(self.counted.by_feature, sizes)
        return naive_bayes.fit_naive_bayes(formula, prior, self.max_count)

    def of_labels(self, prior_alpha: float) -> CountBayes:
        """Each label against the documents that lack it."""
        totals, everywhere = self.counted.by_class, self.counted.overall
        sizes, size = self.dataset.class_sizes, self.dataset.size
        prior = prior_odds(sizes, size, prior_alpha)
        if self.kind in MULTINOMIAL_KINDS:
            alphas = self._pseudo_counts().clip(_LEAST_PRIOR)
            return multinomial_odds(self.counted.by_feature, everywhere, alphas, prior)
        if (weights := totals.width * len(totals)) > _MOST_DENSE_WEIGHTS:
            raise UsageError(
                f"--kind {self.kind} would have {weights:,} weights for these labels, and the "
                f"limit is {_MOST_DENSE_WEIGHTS:,}. Keep fewer features with --select."
            )

        def formula(label: int) -> naive_bayes.Formula:
            within = totals.slice(label, label + 1).column_sums()
            both = Rows.from_dense(np.column_stack([everywhere - within, within]))
            return self._formula(both, np.array([size - sizes[label], sizes[label]]))

        return odds_of_each(map(formula, range(len(totals))), prior, self.max_count)

    def _formula(self, totals: Rows, sizes: Array) -> naive_bayes.Formula:
        """From the (features, classes) totals, and the classes' numbers of documents."""
        if self.kind in MULTINOMIAL_KINDS:
            return naive_bayes.multinomial(totals, self._pseudo_counts())
        assert isinstance(self.alpha, float)  # `validate` refuses a file
        pseudo_count = pseudo_counts(self.alpha, self.estimate)
        if self.max_count:
            return naive_bayes.categorical_counts(totals, sizes, self.max_count, pseudo_count)
        if self.kind is Kind.CATEGORICAL:
            offsets = cast(TableBlock, self.dataset.features).offsets
            return naive_bayes.categorical_columns(totals, offsets, pseudo_count)
        return naive_bayes.complement(totals, pseudo_count)

    def _pseudo_counts(self) -> Array:
        """A multinomial's, for each feature."""
        alpha = self.alpha
        if isinstance(alpha, WordAlphas):  # which `validate` allows only on text
            text = cast(TextBlock | JoinedBlock, self.dataset.features)
            alphas = text.by_column(alpha.words, alpha.alphas, alpha.others)
        elif self.kind is Kind.BACKGROUND:
            return np.asarray((alpha * self.counted.overall).clip(_LEAST_PRIOR))
        else:
            alphas = np.full(self.counted.by_class.width, alpha)
        return pseudo_counts(alphas, self.estimate)


def _class_totals(dataset: EncodedDataset, max_count: int | None) -> Totals:
    """With `max_count`, of a column for each word and count."""
    if max_count == 1:
        return dataset.presence
    if dataset.form.is_tabular and dataset.rows.data.min(initial=0) < 0:
        raise DataError(
            "this kind of naive Bayes needs counts, and some values are negative. "
            "Use --kind categorical, or train-svm."
        )
    if max_count is None:
        return dataset.totals
    return dataset.totals_of(partial(naive_bayes.count_levels, max_count=max_count))
