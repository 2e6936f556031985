"""From a trainer's options, typed or passed in Python, to checked recipes.

The command line imports this to list the options, so nothing here loads numpy before it runs.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dgm_cli.errors import UsageError
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.labels import SPAM, find_label, listed, match_label
from dgm_cli.methods.base import GivenOptions, Method, Recipe
from dgm_cli.options import CLUSTER, DURATION, FLAG, JOBS, PATH, SHARE, Option, option, options_of
from dgm_cli.records import Form, Reporter

if TYPE_CHECKING:
    from dgm_cli.features.training_set import TrainingSet

_TUNING_SECONDS = 60.0
_ONE_LABEL = "one label a document, and the store is multi-label"


@dataclass(frozen=True)
class RunOptions:
    """How to go about training. These are no part of the recipe."""

    help_panel = Recipe.help_panel

    base: Path | None = option(
        None, PATH, "Learn from that store too, which is only read. Your labels win.", "STORE"
    )
    tune: bool | None = option(None, FLAG, "Search for better options, and print the winning ones.")
    tune_time: float | None = option(
        None, DURATION, "How long to search; it implies --tune. Default: 60s.", "TIME"
    )
    min_accuracy: float | None = option(
        None, SHARE, "Below it, held out, exit 1 and keep the old model."
    )
    guard: bool = option(False, FLAG, "If the new model looks ruined, exit 1 and keep the old one.")
    jobs: int | None = JOBS
    cluster: str | None = CLUSTER

    def warn_if_unused(self, reporter: Reporter) -> None:
        if self.tune is False and self.tune_time is not None:
            reporter.warn("tune_time has no effect, since tune is False. Leave out one of them.")

    @property
    def tuning_seconds(self) -> float | None:
        """None if there is to be no tuning."""
        if self.tune_time is None:
            return _TUNING_SECONDS if self.tune else None
        return None if self.tune is False else self.tune_time


@dataclass(frozen=True)
class TrainingRequest:
    given: GivenOptions
    run: RunOptions

    @staticmethod
    def of(method: type[Method], keywords: Mapping[str, object]) -> TrainingRequest:
        """Check each value against its declaration. None stands for an option left out."""
        if unknown := keywords.keys() - trainer_options(method).keys():
            raise TypeError(f"unknown options: {', '.join(sorted(unknown))}")
        names: set[str] = set()

        def checked(owner: type) -> dict[str, Any]:
            values = {
                name: declared.values.check(declared.keyword, keywords[declared.keyword])
                for name, declared in options_of(owner).items()
                if keywords.get(declared.keyword) is not None
            }
            names.update(name for name, value in values.items() if value not in (None, ()))
            return values

        features = FeatureRecipe(**checked(FeatureRecipe))
        recipe = Recipe(method(**checked(method)), features, **checked(Recipe))
        run = RunOptions(**checked(RunOptions))
        return TrainingRequest(GivenOptions(recipe, frozenset(names)), run)


def trainer_options(method: type[Method]) -> dict[str, Option]:
    """All that a method's trainer takes, by Python keyword."""
    not_taken = set(FeatureRecipe.FOR_SOME_METHODS) - set(method.extra_feature_options)
    return {
        declared.keyword: declared
        for owner in (method, FeatureRecipe, Recipe, RunOptions)
        for name, declared in options_of(owner).items()
        if name not in not_taken
    }


def resolve_against_store(given: GivenOptions, training: TrainingSet) -> GivenOptions:
    """Read the files that options name, so that the model needs none, and find the spam label."""
    from dgm_cli.features.feature_list import read_feature_list

    analysis, features = training.snapshot.analysis, given.recipe.features
    if features.only:
        features = replace(features, only=read_feature_list(Path(features.only.path), analysis))
    given = given.recipe.method.resolve_against_store(given, analysis)
    positive = None
    if training.is_multi_label:
        given.refuse(["positive"], _ONE_LABEL)
    else:
        positive = _spam_label(given.recipe.positive, training.labels)
    recipe = replace(given.recipe, features=features, positive=positive)
    return GivenOptions(recipe, given.names | {"positive"})


def candidate_recipes(
    given: GivenOptions, training: TrainingSet, reporter: Reporter
) -> list[Recipe]:
    """The method's defaults under the given options. Refuses wrong ones; warns of unused ones."""
    defaults = given.recipe.method.default_recipes(given, training)
    recipes = list(dict.fromkeys(map(given.applied_to, defaults)))
    if not training.has_vectors:
        given.refuse(["encoder_weight"], "a store that was tokenized with --embed")
    if not training.has_attributes:
        given.refuse(["attribute_weight"], "a store that was tokenized with --attribute-column")
    for recipe in recipes:
        _validate(recipe, given, training)
        if training.is_multi_label and (option := multi_label_obstacle(recipe)):
            raise UsageError(f"{option} is for {_ONE_LABEL}. Leave it out.")
        recipe.method.validate(recipe, given, len(training.labels))
    for name, reason in _unused_options(recipes[0], given, training.form):
        if name in given:
            reporter.warn(f"{given.recipe.typed(name)[0]} has no effect: {reason}. Leave it out.")
    return recipes


def multi_label_obstacle(recipe: Recipe) -> str | None:
    return "--class-weight balanced" if recipe.is_balanced else recipe.method.multi_label_obstacle()


def _spam_label(named: str | None, labels: tuple[str, ...]) -> str | None:
    if named is None:
        return match_label(SPAM, labels) if len(labels) == 2 else None
    if len(labels) != 2:
        raise UsageError(f"--positive needs two labels, and the store has {listed(labels)}.")
    return find_label(named, labels, "the store")


def _validate(recipe: Recipe, given: GivenOptions, training: TrainingSet) -> None:
    """The rules that hold for every method."""
    form = training.form
    if form.is_tabular:
        given.refuse(["ngrams", "char_ngrams", "punctuation"], "text, and the store has a table")
    if recipe.features.is_for_table(form):
        given.refuse(["weighting"], "word counts, and the store has a table")
    elif not training.has_attributes:
        given.refuse(["bins", "edges", "categorical"], "the columns of a table")
    if recipe.positive is None:
        spam_model = "a spam model: two labels, one `spam` or --positive"
        given.refuse(["max_fp_rate"], spam_model)
        if "trust_labels" in given:
            raise UsageError(
                f"{recipe.typed('trust_labels')[0]} is for {spam_model}. Leave it out."
            )


def _unused_options(recipe: Recipe, given: GivenOptions, form: Form) -> Iterator[tuple[str, str]]:
    if form.is_tabular:
        for name in ("char_ngrams", "punctuation"):
            yield name, "it is for text, and the store has a table"
    if not recipe.features.is_for_table(form):
        held = "sparse vectors" if form.is_tabular else "text"
        yield "scale", f"it is for the numeric columns of a table, and the store has {held}"
    yield from recipe.method.unused_options(recipe, given)
