"""`train-nn`: a small feed-forward network."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from dgm_cli.errors import UsageError
from dgm_cli.features.recipe import Weighting
from dgm_cli.methods.base import Fit, FitSettings, GivenOptions, Method, Recipe, trusts_labels
from dgm_cli.options import COUNT, ValueType, bad_argument, option
from dgm_cli.records import Form

if TYPE_CHECKING:
    from dgm_cli.features.block import EncodedDataset
    from dgm_cli.features.training_set import TrainingSet

_MANY_DOCUMENTS = 1_000  # from here on, a word that only one of them has is dropped


class _Layers(ValueType[tuple[int, ...]]):
    command_line_type, metavar = list[str], "N[,N...]"

    def parse(self, typed: list[str]) -> list[int]:
        words = ",".join(typed).replace(",", " ").split()
        if not words or not all(word.isdecimal() and COUNT.allows(int(word)) for word in words):
            raise UsageError("--hidden takes whole numbers from 1 up. Write it like 256,128.")
        return list(map(int, words))

    def check(self, name: str, value: object) -> tuple[int, ...]:
        if not (layers := tuple(COUNT.check_each(name, value))):
            raise bad_argument(name, value, "the units of at least one layer, such as [256, 128]")
        return layers


@dataclass(frozen=True)
class NeuralNetwork(Method):
    hidden: tuple[int, ...] | None = option(
        None, _Layers(), "Units in each hidden layer. Default: by the data."
    )
    epochs: int | None = option(None, COUNT, "At most; it stops when it stalls.")

    command = "train-nn"
    help = """Train a feed-forward neural network.

    Example:

    \b
      dgm train-nn --store topics
      dgm train-nn --store topics --hidden 64,32 --epochs 20
    """
    convergence_advice = "Raise --epochs."

    def default_recipes(self, given: GivenOptions, training: TrainingSet) -> list[Recipe]:
        features = training.plain_features
        if not training.form.is_tabular:
            least = 2 if len(training) >= _MANY_DOCUMENTS else None
            features = replace(features, weighting=Weighting.TFIDF, min_documents=least)
        return [Recipe(NeuralNetwork(), features, trust_labels=trusts_labels(given, training))]

    def neighbours(self, recipe: Recipe) -> Iterator[Recipe]:
        if self.hidden:
            wider = tuple(2 * units for units in self.hidden)
            narrower = tuple(max(units // 2, 4) for units in self.hidden)
            other_depth = self.hidden[:-1] or self.hidden * 2
            for hidden in (wider, narrower, other_depth):
                yield replace(recipe, method=replace(self, hidden=hidden))

    def printed_options(self, form: Form) -> list[str]:
        return ["hidden", "epochs"]

    def fit(self, dataset: EncodedDataset, settings: FitSettings) -> Fit:
        from dgm_cli.solvers.network_fit import default_epochs, default_hidden, fit_network

        has_vectors = dataset.features.dimensions > 0
        hidden = self.hidden or default_hidden(dataset.rows, has_vectors)
        epochs = self.epochs or default_epochs(dataset.rows)
        fit = fit_network(
            dataset.rows,
            dataset.targets,
            dataset.classes,
            groups=dataset.groups,
            hidden=hidden,
            epochs=epochs,
            seed=settings.seed,
            row_weights=settings.row_weights(dataset),
            has_vectors=has_vectors,
            advance=settings.advance,
        )
        held_out = (fit.held_out, fit.held_out_scores) if len(fit.held_out) else None
        settled = replace(self, hidden=hidden, epochs=epochs)
        return Fit(settled, fit.classifier, fit.converged, epochs=fit.best_epoch, held_out=held_out)

    @property
    def needs_values_from_data(self) -> bool:
        return self.hidden is None or self.epochs is None

    @property
    def gives_logits(self) -> bool:
        return True
