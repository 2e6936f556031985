"""The options that say which language model to use."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from dgm_cli.choices import Estimate, Smoothing
from dgm_cli.cli.options import DEFAULT_STORE, Store, in_panel, prior
from dgm_cli.errors import UsageError

if TYPE_CHECKING:
    from dgm_cli.language.build import LanguageOptions
_option = in_panel("Language model")


@dataclass(frozen=True)
class LanguageFlags:
    store: Store = DEFAULT_STORE
    order: Annotated[
        int | None,
        _option(
            min=1, max=5, metavar="N", help="Look back N − 1 words. Default: 3, or the file's."
        ),
    ] = None
    smoothing: Annotated[
        Smoothing | None, _option(help="Default: dirichlet at order 1, else kneser-ney.")
    ] = None
    alpha: Annotated[
        str | None,
        _option(
            metavar="NUMBER|auto|FILE",
            help="The Dirichlet prior; a file has lines like `lamb 2.5`. "
            "Default: 1 at order 1, else auto.",
        ),
    ] = None
    estimate: Annotated[
        Estimate | None, _option(help="The Dirichlet posterior's mean or mode, or no prior.")
    ] = None
    label: Annotated[
        str | None, _option("--label", metavar="LABEL", help="Learn from this label only.")
    ] = None
    save: Annotated[
        Path | None, _option(metavar="FILE", readable=False, help="Keep the model, for --lm.")
    ] = None
    lm: Annotated[
        Path | None,
        _option(metavar="FILE", readable=False, help="Use a saved model instead of the store."),
    ] = None
    model: Annotated[str | None, _option("--model", "-m", hidden=True)] = None

    def options(self) -> "LanguageOptions":
        from dgm_cli.language.build import LanguageOptions

        alpha = prior(self.alpha)
        if self.model is not None:
            raise UsageError("--model names a classifier. Name a saved language model with --lm.")
        return LanguageOptions(
            self.store,
            self.order,
            self.smoothing,
            alpha,
            self.estimate,
            self.label,
            self.save,
            self.lm,
        )
