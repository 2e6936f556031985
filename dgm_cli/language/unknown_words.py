"""What an unknown word costs in the adjusted perplexity.

A model that was trained with `<unk>` gives it the probability of all unknown words together. That
makes it one of the commonest words, and gibberish the most fluent of texts. But a text has one
particular unknown word, which is owed only its share:

    p(word | h) = p(<unk> | h) p(word | <unk>)

The share is set so that, with no context, the word is as rare as the model's rarest, and at most
one in ten million. A model whose unknown word is its rarest already is left as it is.
"""

import math

from dgm_cli.language.language_model import LOG_MISSING_UNK, LanguageModel
from dgm_cli.solvers.language.backoff import BackoffModel
from dgm_cli.solvers.language.ngrams import UNKNOWN

_RARE = 1e-7
_NEVER = 1e-98  # below this, a probability is ARPA's -99, which stands for 0
_ROUNDING = 1.0001  # of an ARPA file's numbers


def lacks_unk(model: LanguageModel) -> bool:
    """Whether it is from an ARPA file that says nothing of unknown words."""
    estimator = model.estimator
    is_unpriced = isinstance(estimator, BackoffModel) and estimator.log_unseen == LOG_MISSING_UNK
    return is_unpriced and model.unk == UNKNOWN


def surcharge_of(model: LanguageModel) -> float:
    """The bits to add for each unknown word; below 0 if an ARPA file all but rules them out."""
    unigrams = model.estimator.next_probabilities([UNKNOWN] * (model.order - 1), may_end=True)[:-1]
    rarest = unigrams.min(initial=1, where=unigrams > _NEVER)
    if model.unk == UNKNOWN:
        own = 10**LOG_MISSING_UNK if lacks_unk(model) else 0
    else:
        own = unigrams[model.unk]
    if own > rarest * _ROUNDING or 0 < own < _NEVER:
        return math.log2(own / min(rarest, _RARE))
    return 0.0
