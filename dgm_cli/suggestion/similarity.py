"""How alike documents are, from 0 to 1."""

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.types import Array
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.features.text import TextBlock
from dgm_cli.features.unlabelled import linking_features, without_labels
from dgm_cli.features.vectors import VectorBlock
from dgm_cli.records import Form

_ROWS_AT_ONCE = 500


def similarities(candidates: Corpus, labelled: Corpus, form: Form) -> tuple[Array, Array]:
    """Float32: between each two candidates, and of each to its nearest labelled document."""
    counter = FeatureCounter(Corpus.join([candidates, labelled] if len(labelled) else [candidates]))
    dataset, count = without_labels(counter, form), len(candidates)
    if form.is_tabular:  # the share of their cells that are equal
        rows = counter.term_counts
        lengths = np.repeat(np.sqrt(rows.lengths), rows.lengths)
        rows = rows.with_data((1 / lengths).astype(np.float32))
    else:
        rows = TextBlock.fit(linking_features(counter, form, FeatureRecipe()), dataset).rows
    matrix, transposed = rows.to_scipy(), rows.transposed().to_scipy()
    starts = range(0, count, _ROWS_AT_ONCE)
    blocks = [(matrix[n : min(n + _ROWS_AT_ONCE, count)] @ transposed).toarray() for n in starts]
    # Texts share few words, so the root lets more than the nearest few count.
    alike = np.sqrt(np.vstack(blocks).clip(0, 1))
    if counter.corpus.dimensions:
        block = VectorBlock.fit(FeatureRecipe(), dataset).block(VectorBlock)
        vectors = block.scaled(counter, dataset.documents)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        alike = (alike + (vectors[:count] @ vectors.T).clip(0, 1)) / 2
    return alike[:, :count], alike[:, count:].max(axis=1, initial=0)
