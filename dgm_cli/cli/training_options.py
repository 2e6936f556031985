"""The options that the three trainers share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from dgm_cli import ranges
from dgm_cli.choices import ClassWeight, Weighting
from dgm_cli.cli.options import (
    ModelLocation,
    ParallelOptions,
    Seed,
    bounds,
    duration,
    fraction,
    in_panel,
    share_in,
)
from dgm_cli.cli.tuning import return_large_arrays_when_freed
from dgm_cli.records import Reporter

_feature = in_panel("Features")
_training = in_panel("Training")


Categorical = Annotated[
    list[str] | None,
    _feature(metavar="COLUMN", help="A table column whose values are categories, even numbers."),
]
Bins = Annotated[
    list[str] | None,
    _feature(
        metavar="N|COLUMN=A,B",
        help="Cut numeric columns into N intervals, or one of them at these edges.",
    ),
]


@dataclass(frozen=True)
class RecipeOptions:
    select: Annotated[
        int | None,
        _feature(
            **bounds(ranges.COUNT),
            metavar="K",
            help="Keep the K features of highest mutual information.",
        ),
    ] = None
    features: Annotated[
        Path | None, _feature(metavar="FILE", help="Keep those that `rank-features` wrote here.")
    ] = None
    min_documents: Annotated[
        int | None,
        _feature(**bounds(ranges.COUNT), metavar="N", help="Keep those that N documents have."),
    ] = None
    ngrams: Annotated[
        int | None, _feature(**bounds(ranges.NGRAMS), metavar="N", help="Runs of up to N words.")
    ] = None
    char_ngrams: Annotated[
        bool | None, _feature("--char-ngrams/--no-char-ngrams", help="Runs of characters.")
    ] = None
    punctuation: Annotated[
        bool | None,
        _feature("--punctuation/--no-punctuation", help="Marks, and how a text opens and ends."),
    ] = None
    weighting: Annotated[Weighting | None, _feature(help="What a feature's count becomes.")] = None
    categorical: Categorical = None
    class_weight: Annotated[
        ClassWeight | None,
        _training(help="With `balanced`, a small class counts like a large one."),
    ] = None
    calibrate: Annotated[
        bool | None,
        _training("--calibrate/--no-calibrate", help="Fit probabilities to held-out scores."),
    ] = None
    positive: Annotated[
        str | None, _training(metavar="LABEL", help="Which of two labels is spam. Default: spam.")
    ] = None
    max_fp_rate: Annotated[
        float | None,
        _training(
            parser=share_in(ranges.FP_RATE),
            metavar="RATE",
            help="Of ham called spam. Default: 0.001.",
        ),
    ] = None
    trust_labels: Annotated[
        bool | None,
        _training(
            "--trust-labels/--no-trust-labels",
            help="Set no mail aside as mislabelled. A named method implies it.",
        ),
    ] = None
    min_precision: Annotated[
        float | None,
        _training(
            parser=share_in(ranges.PRECISION),
            metavar="SHARE",
            help="Say `unsure` as often as it takes for other verdicts to be this right.",
        ),
    ] = None
    seed: Seed = 0


@dataclass(frozen=True)
class Training:
    location: ModelLocation
    recipe: RecipeOptions
    spreading: ParallelOptions
    reporter: Reporter
    tune: Annotated[
        bool, _training("--tune", help="Search for better options, and print the winning ones.")
    ] = False
    tune_time: Annotated[
        float | None,
        _training(parser=duration, metavar="TIME", help="How long to search. Default: 60s."),
    ] = None
    min_accuracy: Annotated[
        float | None,
        _training(
            parser=fraction,
            metavar="SHARE",
            help="Below it, held out, exit 1 and keep the old model.",
        ),
    ] = None
    guard: Annotated[
        bool,
        _training("--guard", help="If the new model looks ruined, exit 1 and keep the old one."),
    ] = False

    def run(self, trainer: Callable[..., object], **method_options: Any) -> None:
        """Pass on only what was given, since the defaults depend on the data."""
        return_large_arrays_when_freed()
        given = vars(self.recipe) | vars(self.spreading) | method_options
        given |= {"min_accuracy": self.min_accuracy, "guard": self.guard}
        given |= {"tune": self.tune or self.tune_time is not None, "tune_time": self.tune_time}
        trainer(
            self.location.store,
            self.location.path,
            reporter=self.reporter,
            **{name: value for name, value in given.items() if value is not None},
        )
