"""Saving and loading either kind of model, with errors that say what to do."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from dgm_cli.arrays.file import FileFormat, ForeignFileError, NewerFileError
from dgm_cli.errors import DataError, MissingError
from dgm_cli.files import refuse_foreign

Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class Origin:
    """Which file a model came from, as against a later one at the same path."""

    path: Path
    inode: int
    modified: int


# Makes a model of a file's content, or raises `ValueError` if that is not a whole one.
Builder = Callable[[dict[str, Any], Origin], Loaded]


@dataclass(frozen=True)
class ModelFile:
    format: FileFormat
    noun: str
    remedy: str

    def refuse_foreign(self, path: Path) -> None:
        refuse_foreign(path, f"a dgm {self.noun}", self.format.recognises)

    def save(self, path: Path, content: dict[str, Any], build: Builder[object]) -> None:
        """Replace `path` only with a file that has been loaded once."""

        def check(draft: BinaryIO) -> None:
            try:
                self._read(draft, path, build)
            except ValueError as error:
                raise DataError(
                    f"the new {self.noun} could not be loaded ({error}), so {path} was not "
                    "written. Try less extreme options, and please report this."
                ) from error

        self.format.write(path, content, check)

    def load(self, path: Path, build: Builder[Loaded], *, copy: bool = False) -> Loaded:
        """For `copy`, see `FileFormat.read`."""
        try:
            with path.open("rb") as stream:
                return self._read(stream, path, build, copy)
        except (FileNotFoundError, NotADirectoryError):
            raise MissingError(f"there is no {self.noun} at {path}. {self.remedy}") from None
        except (ForeignFileError, IsADirectoryError):
            raise DataError(f"{path} is not a dgm {self.noun}. {self.remedy}") from None
        except NewerFileError as error:
            raise DataError(f"{path} was written by a newer dgm ({error}). Upgrade dgm.") from None
        except ValueError as error:
            raise DataError(f"the {self.noun} {path} is damaged: {error}. {self.remedy}") from None

    def _read(
        self, stream: BinaryIO, path: Path, build: Builder[Loaded], copy: bool = False
    ) -> Loaded:
        status = os.fstat(stream.fileno())
        origin = Origin(path.absolute(), status.st_ino, status.st_mtime_ns)
        return build(self.format.read(stream, copy=copy), origin)
