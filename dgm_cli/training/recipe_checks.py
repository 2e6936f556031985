"""Refusing options that contradict each other or the data, before any work is done."""

from collections.abc import Iterable

from dgm_cli.choices import BayesKind, ClassWeight, KernelName, Weighting
from dgm_cli.errors import UsageError
from dgm_cli.model.command_line import FLAGS
from dgm_cli.model.recipe import BayesMethod, Recipe, SvmMethod, WordAlphas
from dgm_cli.solvers.dirichlet import pseudo_counts
from dgm_cli.training.defaults import Options
from dgm_cli.training.examples import TrainingSet


def check_recipe(recipe: Recipe, options: Options, training: TrainingSet) -> None:
    is_text = not training.form.is_tabular
    if not is_text:
        _refuse(
            options, ["ngrams", "char_ngrams", "punctuation"], "text, and the store has a table"
        )
    if is_text or recipe.features.sparse_vectors:
        _refuse(options, ["bins", "edges", "categorical"], "the columns of a table")
    else:
        _refuse(options, ["weighting", "max_count"], "word counts, and the store has a table")
    if recipe.positive is None:
        spam_model = "a spam model: two labels, one `spam` or --positive"
        _refuse(options, ["max_fp_rate"], spam_model)
        if "trust_labels" in options:
            flag = "--trust-labels" if options["trust_labels"] else "--no-trust-labels"
            raise UsageError(f"{flag} is for {spam_model}. Leave it out.")
    if isinstance(recipe.method, BayesMethod):
        _check_bayes(recipe, recipe.method, options, training)
    elif isinstance(recipe.method, SvmMethod):
        _check_svm(recipe, recipe.method, options)


def _check_bayes(
    recipe: Recipe, method: BayesMethod, options: Options, training: TrainingSet
) -> None:
    if isinstance(method.alpha, float):
        pseudo_counts(method.alpha, method.estimate)
    elif isinstance(method.alpha, WordAlphas) and (
        method.kind is not BayesKind.MULTINOMIAL or recipe.features.intervals
    ):
        raise UsageError("--alpha FILE is for --kind multinomial on text. Give a number, or auto.")
    if method.kind is not BayesKind.CATEGORICAL:
        _refuse(options, ["max_count"], "--kind categorical")
    elif recipe.features.weighting is not Weighting.COUNTS:
        raise UsageError("--kind categorical models counts. Leave out --weighting.")
    if method.kind is BayesKind.COMPLEMENT or method.kind.is_two_sided:
        _refuse(options, ["prior_alpha"], f"a class prior, which --kind {method.kind} lacks")
    if method.kind is BayesKind.WEIGHTED and not method.alpha:
        raise UsageError("--kind weighted needs an --alpha above 0.")
    if method.kind.is_two_sided:
        _refuse(options, ["estimate"], f"the Dirichlet kinds, not --kind {method.kind}")
        if len(training.labels) != 2:
            raise UsageError(
                f"--kind {method.kind} needs two labels, not {len(training.labels):,}. "
                "Use --kind complement."
            )


def _check_svm(recipe: Recipe, method: SvmMethod, options: Options) -> None:
    if method.kernel is KernelName.LINEAR:
        _refuse(options, ["gamma"], "--kernel rbf and poly")
    if method.kernel is not KernelName.POLY:
        _refuse(options, ["degree"], "--kernel poly")
    if method.hard_margin:
        if options.get("trust_labels") is False:
            raise UsageError("--hard-margin allows no wrong label. Leave out --no-trust-labels.")
        names = ["cost", "loss"] + ["class_weight"] * (recipe.class_weight is ClassWeight.BALANCED)
        _refuse(options, names, "the soft margin, not --hard-margin")


def _refuse(options: Options, names: Iterable[str], meant_for: str) -> None:
    for name in names:
        if name in options and options[name] is not False:
            raise UsageError(f"{FLAGS[name]} is for {meant_for}. Leave it out.")
