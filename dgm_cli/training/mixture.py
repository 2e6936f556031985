"""Telling a folder's own difficult mail from the mail that belongs in the other folder.

Take the inbox; the junk folder is the mirror image. Its highest held-out scores, those above u, are
a mixture (as in learning from positive and unlabelled data: Elkan and Noto 2008):

    density(x) = (1 − φ) · good(x) + φ · junk(x | x > u)

- Hidden spam scores as the junk folder does, whose density is known.
- Good mail thins out exponentially, and the faster the more spam it would have to outscore:
  good(x) ∝ exp(−(x − u) / σ) · P(junk > x).

The width σ and the share of the folder that is hidden spam, which gives φ, are unknown. Every
answer is averaged over their posterior, so that little evidence gives a cautious one.
"""

from dataclasses import dataclass, replace

import numpy as np

from dgm_cli.arrays.types import Array

LARGEST_SCORE = 1e30  # stands in for the infinite scores of an unsmoothed model

# Scores are rescaled so that the folder's median is 0 and the other folder's is 1, if it is far.
_HIGHEST = 6.0
_LEAST_SEPARATION = 2  # standard deviations
_CELLS = 500
_LEAST_BANDWIDTH = 0.01
_TAIL_PER_ROOT = 1.4  # the tail has this many times √n of the folder's own mails

# The prior on σ counts as two mails of a tail of the usual width.
_WIDTHS = np.geomspace(0.01, 3, 40)
_USUAL_WIDTH, _WIDTH_PRIOR_MAILS = 0.16, 2
# That on the hidden share is exponential. Its steps are finest near 0.
_MOST_HIDDEN, _USUAL_HIDDEN = 0.25, 0.02
_HIDDEN_EDGES = np.linspace(0, _MOST_HIDDEN**0.5, 61) ** 2
_HIDDEN = (_HIDDEN_EDGES[1:] + _HIDDEN_EDGES[:-1]) / 2
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class FolderScores:
    """The mail of one label."""

    scores: Array  # held out, and finite
    weights: Array  # copies share a weight of 1
    confirmed: Array  # whether the label is not to be doubted, as when the user confirmed it

    @property
    def size(self) -> float:
        return float(self.weights.sum())

    def mirrored(self) -> "FolderScores":
        return replace(self, scores=-self.scores)

    def quantile(self, shares: Array | float) -> Array:
        order = np.argsort(self.scores)
        below = np.cumsum(self.weights[order]) - self.weights[order] / 2
        return np.asarray(np.interp(shares, below / self.size, self.scores[order]))


@dataclass(frozen=True, eq=False)
class Tail:
    """The end of a folder that lies towards the other folder."""

    scores: Array  # ascending
    shares_above: Array  # of new mail that truly belongs in the folder, at each of those scores
    doubts: Array  # for each mail of the folder, the chance that it belongs in the other

    def score_at(self, share: float) -> float:
        """The score that only this share of the folder's own kind of mail will reach."""
        return float(np.interp(-np.log(share), -np.log(self.shares_above + _TINY), self.scores))


def fit_tail(own: FolderScores, other: FolderScores, least_share: float = 0.0) -> Tail | None:
    """None unless `other` scores higher. The tail takes in `least_share` of the folder at least."""
    if not own.size or not other.size:
        return None
    origin = float(own.quantile(0.5))
    gap = float(other.quantile(0.5)) - origin
    if gap < _TINY:
        return None
    # The far side of the folder has no hidden mail in it, and shows its own spread.
    unit = max(gap, _LEAST_SEPARATION * (origin - float(own.quantile(0.16))))
    if unit > gap:  # its own mail reaches the other folder's median, so none can be doubted
        own = replace(own, confirmed=np.ones_like(own.confirmed))
    own, other = _rescaled(own, origin, unit), _rescaled(other, origin, unit)
    start = _start_of_tail(own, least_share)
    edges, other_above = _smoothed(other, start)
    in_tail = own.scores > start
    cells = np.minimum(np.searchsorted(edges, own.scores[in_tail]), _CELLS) - 1
    weights, confirmed = own.weights[in_tail], own.confirmed[in_tail]
    tail_size = max(float(weights.sum()), 1.0)

    own_kind = np.exp(-(edges[:-1] - start) / _WIDTHS[:, None]) * other_above[:-1]  # width, cell
    own_kind /= own_kind.sum(axis=1, keepdims=True)
    other_kind = -np.diff(other_above[:-1], append=0) / other_above[0]
    hidden_in_tail = _HIDDEN * own.size * other_above[0] / tail_size  # φ
    own_in_tail = np.maximum(1 - hidden_in_tail, 0)

    # Axes: the width, the hidden share, and the cells that hold any mail.
    occupied, places = np.unique(cells, return_inverse=True)
    rightly_here = own_in_tail[:, None] * own_kind[:, None, occupied] + _TINY
    either = rightly_here + np.minimum(hidden_in_tail, 1)[:, None] * other_kind[occupied]

    log_posterior = np.log(either) @ np.bincount(places, weights * ~confirmed)
    log_posterior += np.log(rightly_here) @ np.bincount(places, weights * confirmed)
    log_posterior += _log_prior()
    log_posterior[:, 1:][:, hidden_in_tail[1:] >= 1] = -np.inf  # more than the tail holds
    posterior = np.exp(log_posterior - log_posterior.max())
    posterior /= posterior.sum()

    doubts = np.zeros(len(own.scores))
    doubts[in_tail] = (1 - np.tensordot(posterior, rightly_here / either))[places] * ~confirmed
    of_widths = posterior @ (own_in_tail / (1 - _HIDDEN))
    shares = (of_widths @ own_kind + _TINY) * tail_size / own.size
    return Tail(origin + unit * edges[:-1], np.cumsum(shares[::-1])[::-1], doubts)


def _rescaled(folder: FolderScores, origin: float, unit: float) -> FolderScores:
    reach = _HIGHEST * unit
    return replace(folder, scores=np.clip(folder.scores - origin, -reach, reach) / unit)


def _start_of_tail(own: FolderScores, least_share: float) -> float:
    """u. Half of the hidden mail lies above the other folder's median, and it all needs room."""
    hidden = 2 * own.weights[(own.scores > 1) & ~own.confirmed].sum() / own.size
    share = max(_TAIL_PER_ROOT / own.size**0.5, least_share) + min(hidden, _MOST_HIDDEN)
    return float(own.quantile(1 - min(share, 0.5)))


def _smoothed(other: FolderScores, start: float) -> tuple[Array, Array]:
    """The edges of the tail's cells, and the share of the other folder above each.

    A logistic kernel smooths the scores, with Silverman's bandwidth.
    """
    points = other.quantile(np.linspace(0, 1, 401)[1::2])
    spread = min(points.std(), np.subtract(*other.quantile(np.array([0.75, 0.25]))) / 1.34)
    bandwidth = max(1.06 * spread * other.size**-0.2, _LEAST_BANDWIDTH)
    edges = np.linspace(start, max(start, points[-1]) + 4 * bandwidth, _CELLS + 1)
    distances = (edges[:, None] - points) / bandwidth * np.pi / 3**0.5
    return edges, np.exp(-np.logaddexp(0, distances)).mean(axis=1)


def _log_prior() -> Array:
    of_width = -_WIDTH_PRIOR_MAILS * (np.log(_WIDTHS) + _USUAL_WIDTH / _WIDTHS)
    of_hidden = np.log(np.diff(_HIDDEN_EDGES)) - _HIDDEN / _USUAL_HIDDEN
    return np.asarray(of_width[:, None] + of_hidden)
