"""What can go wrong that is not our bug. Each message says where, why and what to do."""


class DgmError(Exception):
    """A failure that the user can mend."""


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
    """Something is taken or out of reach for now; the same command may succeed later."""
