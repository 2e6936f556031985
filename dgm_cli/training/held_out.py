"""Documents that a model never saw, and the scores that it gave them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.features.dataset import Dataset
from dgm_cli.model.decisions import spam_scores
from dgm_cli.solvers.calibration import Calibration
from dgm_cli.solvers.score_sample import MOST_UNSAMPLED, ScoreSample
from dgm_cli.training.mixture import LARGEST_SCORE, FolderScores


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Held-out documents and their scores. Every field has an entry for each document."""

    rows: Array  # their positions in the dataset
    labels: Array  # class numbers; with several labels a document, a mask like `scores`
    scores: Array  # (documents, classes), or else these three are a `ScoreSample`
    classes: Array
    counts: Array
    groups: Array  # copies share a number
    confirmed: Array  # whether the user confirmed the label
    set_aside: Array  # whether it looks mislabelled, so that no fold learned from it

    @staticmethod
    def of(dataset: Dataset, rows: Array, scores: Array) -> "HeldOut":
        labels, groups, confirmed = (
            dataset.labels[rows],
            dataset.groups[rows],
            dataset.confirmed[rows],
        )
        if dataset.is_multi_label:
            labels = dataset.label_matrix.take(rows).to_dense() > 0
        set_aside = np.zeros(len(rows), bool)
        return HeldOut(rows, labels, *ScoreSample.whole(scores), groups, confirmed, set_aside)

    @staticmethod
    def join(parts: Sequence["HeldOut"]) -> "HeldOut":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return HeldOut(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def sample(self) -> ScoreSample:
        return ScoreSample(self.scores, self.classes, self.counts)

    @property
    def is_sampled(self) -> bool:
        return bool(self.counts[0].max() > 1)

    def sampled(self) -> "HeldOut":
        """With only a sample of each document's scores, if many classes compete."""
        if self.scores.shape[1] <= MOST_UNSAMPLED or self.labels.ndim > 1:
            return self
        sample = ScoreSample.drawn(self.scores, self.labels, np.random.default_rng(self.rows[0]))
        return replace(self, **sample._asdict())

    @property
    def weights(self) -> Array:
        """Copies share a weight of 1, since together they are one piece of evidence."""
        return np.asarray(1 / np.bincount(self.groups)[self.groups])

    def accuracy(self, *, balanced: bool = False) -> float:
        """If `balanced`, every class counts the same."""
        weights = 1 / np.bincount(self.labels)[self.labels] if balanced else None
        return float(np.average(self.sample.best_classes == self.labels, weights=weights))

    def take(self, chosen: Array) -> "HeldOut":
        return HeldOut(*(column[chosen] for column in vars(self).values()))

    def kept(self) -> "HeldOut":
        """Without the documents that were set aside."""
        return self.take(~self.set_aside) if self.set_aside.any() else self

    def shifted(self, calibration: Calibration) -> "HeldOut":
        if not calibration.shifts:
            return self
        return replace(self, scores=self.scores + np.array(calibration.shifts)[self.classes])

    def sum_over_copies(self, values: Array) -> Array:
        """For each document, the sum over itself and those of its copies that have its label."""
        group_and_label = self.groups * self.sample.width + self.labels
        return np.asarray(np.bincount(group_and_label, values)[group_and_label])

    def ham_and_spam(self, positive: int) -> tuple[FolderScores, FolderScores]:
        """How spammy the documents of each of two classes look."""
        scores = spam_scores(self.scores.clip(-LARGEST_SCORE / 2, LARGEST_SCORE / 2), positive)
        weights, confirmed = self.weights, self.sum_over_copies(self.confirmed) > 0
        ham, spam = (
            FolderScores(scores[chosen], weights[chosen], confirmed[chosen])
            for chosen in (self.labels != positive, self.labels == positive)
        )
        return ham, spam
