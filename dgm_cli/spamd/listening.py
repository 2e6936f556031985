"""Opening the sockets that clients connect to, and clearing them away."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dgm_cli.errors import BusyError, DgmError, StorageError, UsageError
from dgm_cli.spamd.options import Address, ServeOptions

_NOT_ON_THIS_MACHINE = (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT)


@contextmanager
def listening(options: ServeOptions) -> Iterator[list[socket.socket]]:
    address = options.address
    with ExitStack() as opened:
        listeners = []
        if options.socket:
            listeners.append(
                opened.enter_context(_unix(options.socket, options.socket_permissions))
            )
        if address:
            listeners += map(opened.enter_context, _tcp(address))
        for listener in listeners:
            listener.setblocking(False)
        yield listeners


def name_of(listener: socket.socket) -> str:
    name = listener.getsockname()
    return name if isinstance(name, str) else str(Address(*name[:2]))


def _tcp(address: Address) -> Iterator[socket.socket]:
    """A socket for each of the host's addresses. `localhost` has ::1 even where IPv6 is off."""
    try:
        found = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        raise UsageError(f"the host of --listen {address} is unknown. Give its address.") from None
    port, is_listening = address.port, False
    for family, host in dict.fromkeys((each[0], each[4][0]) for each in found):
        try:
            listener = socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
        except OSError as error:
            if error.errno in _NOT_ON_THIS_MACHINE:
                continue
            advice = "A port below 1024 needs root or CAP_NET_BIND_SERVICE; else use --socket PATH."
            raise _failure(address, error, advice) from error
        port, is_listening = listener.getsockname()[1], True  # for port 0, the system chose one
        yield listener
    if not is_listening:
        raise UsageError(f"--listen {address} is not an address of this machine. Give one that is.")


@contextmanager
def _unix(path: Path, mode: int) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            _remove_if_stale(path)
            listener.bind(os.fspath(path))
            path.chmod(mode)  # nobody can connect before `listen`
            listener.listen(socket.SOMAXCONN)
        except OSError as error:
            advice = "Check that its folder exists and may be written, and that the path is short."
            raise _failure(path, error, advice) from error
        ours = path.stat()
        try:
            yield listener
        finally:
            with suppress(OSError):
                if os.path.samestat(ours, path.stat()):
                    path.unlink()


def _remove_if_stale(path: Path) -> None:
    """A server that was killed leaves its socket behind."""
    if not os.path.lexists(path):
        return
    if not path.is_socket():
        raise UsageError(f"{path} exists and is not a socket. Name another path, or delete it.")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(os.fspath(path)) == errno.ECONNREFUSED:
            path.unlink()


def _failure(place: Address | Path, error: OSError, advice: str) -> DgmError:
    if error.errno == errno.EADDRINUSE:
        return BusyError(f"another server is listening on {place}. Stop it, or listen elsewhere.")
    reason = os.strerror(error.errno) if error.errno else error
    return StorageError(f"cannot listen on {place}: {reason}. {advice}")
