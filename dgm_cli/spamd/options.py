"""The options of `serve`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dgm_cli.errors import UsageError
from dgm_cli.options import COUNT, DURATION, FLAG, MIN_PROBABILITY, PATH, TEXT, option
from dgm_cli.records import VERDICT_HEADER

_SPAMD_ADDRESS = "localhost:783"
_HOST_AND_PORT = r"(?a)(?:\[([\w:.%]+)\]|([\w.-]+)):(\d{1,5})"
_LAST_PORT = 65_535
_SOCKET_MODE = "660"
_USER_CACHE_MB = 256
_TIMEOUT_SECONDS = 30
MOST_DEFAULT_JOBS = 4  # each answers hundreds of mails a second, and holds its own models


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class ServeOptions:
    socket: Path | None = option(None, PATH, "Listen on this Unix socket.", "PATH")
    socket_mode: str | None = option(
        None, TEXT, f"The socket's permissions. Default: {_SOCKET_MODE}.", "MODE"
    )
    listen: str | None = option(
        None, TEXT, f"Listen on TCP. Default, without --socket: {_SPAMD_ADDRESS}.", "HOST:PORT"
    )
    users: Path | None = option(None, PATH, "Holds a store for each user, by name.", "DIR")
    user_cache: int | None = option(
        None, COUNT, f"Memory for users' models, in each job. Default: {_USER_CACHE_MB}.", "MB"
    )
    allow_tell: bool = option(False, FLAG, "Let clients add mail to the store, as with `spamc -L`.")
    timeout: float | None = option(
        None,
        DURATION,
        f"For a request to arrive, and again for its answer. Default: {_TIMEOUT_SECONDS}s.",
        "TIME",
    )
    header_name: str = option(VERDICT_HEADER, TEXT, "The header that carries the verdict.", "NAME")
    min_probability: float | None = MIN_PROBABILITY
    jobs: int | None = option(
        None,
        COUNT,
        f"Workers. Default: one for each core, up to {MOST_DEFAULT_JOBS}.",
        short_flag="-j",
    )

    def __post_init__(self) -> None:
        if self.socket_mode is not None and not self.socket:
            raise UsageError("--socket-mode describes a Unix socket. Add --socket PATH.")
        if self.socket_mode is not None and not re.fullmatch("0?[0-7]{3}", self.socket_mode):
            raise UsageError(f"--socket-mode cannot be {self.socket_mode!r}. Write it like 660.")
        if self.user_cache and not self.users:
            raise UsageError("--user-cache holds the users' own models. Add --users DIR.")
        if self.timeout == 0:
            raise UsageError("--timeout 0 would refuse every mail. Give a time such as 30s.")
        if self.header_name.lower().startswith("x-spam-"):
            raise UsageError("the X-Spam headers have another form. Try --header-name X-Verdict.")

    @property
    def address(self) -> Address | None:
        """Where to listen on TCP, if at all."""
        if self.socket and self.listen is None:
            return None
        found = re.fullmatch(_HOST_AND_PORT, _SPAMD_ADDRESS if self.listen is None else self.listen)
        if not found or int(found[3]) > _LAST_PORT:
            raise UsageError(
                f"--listen cannot be {self.listen!r}. Write it like 127.0.0.1:783 or [::1]:783."
            )
        return Address(found[1] or found[2], int(found[3]))

    @property
    def socket_permissions(self) -> int:
        return int(self.socket_mode or _SOCKET_MODE, 8)

    @property
    def user_cache_bytes(self) -> int:
        return (self.user_cache or _USER_CACHE_MB) * 1_000_000

    @property
    def timeout_seconds(self) -> float:
        return self.timeout or _TIMEOUT_SECONDS
