"""The errors that are not bugs in dgm. Each message says where, why and what to do."""

from importlib import import_module


class DgmError(Exception):
    """A failure that the user can fix."""


class CheckError(DgmError):
    """A check that the user asked for did not pass."""


class UsageError(DgmError):
    """The options are wrong, or contradict each other or the store."""


class DataError(DgmError):
    """An input, a store or a model cannot be used as it is."""


class MissingError(DgmError):
    """An input, a store or a model is not there."""


class StorageError(DgmError):
    """Reading or writing failed."""


class BusyError(DgmError):
    """Something is locked or unreachable for now; the same command may succeed later."""


def require_extra(module: str, extra: str, need: str) -> None:
    """`need` says what cannot be done without the module, which that extra installs."""
    try:
        import_module(module)
    except ImportError as error:
        raise UsageError(
            f"{need} ({error}). "
            f"In dgm's clone, run `pip install '.[{extra}]'`, or the same with pipx or uv."
        ) from None
