"""`train-nb`, `train-svm` and `train-nn`. Each gets its help and its options from its method."""

from collections.abc import Callable, Mapping
from typing import Annotated

from dgm_cli.cli.options import ModelLocation
from dgm_cli.cli.tuning import return_large_arrays_when_freed
from dgm_cli.methods.registry import method_class
from dgm_cli.records import Reporter
from dgm_cli.training.request import TrainingRequest, trainer_options


def command_for(name: str) -> Callable[..., None]:
    method = method_class(name)

    def run(
        *,
        options: Annotated[Mapping[str, object], trainer_options(method)],
        location: ModelLocation,
        reporter: Reporter,
    ) -> None:
        from dgm_cli.training.train import train

        return_large_arrays_when_freed()
        train(location.store, location.path, TrainingRequest.of(method, options), reporter)

    run.__doc__ = method.help
    return run
