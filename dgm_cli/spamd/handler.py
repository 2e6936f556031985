"""One request, from its first byte to its reply or its error code.

An ordinary mail is judged in the event loop, since handing it to another process would add much to
the millisecond that it takes. A large mail or a TELL goes to a child process, which holds up
nobody, can be killed when its time is up, and gives all of its memory back.
"""

import asyncio
import os
import socket
import traceback
from collections.abc import Callable, Iterable
from functools import partial

from dgm_cli.errors import BusyError, DataError, DgmError, StorageError
from dgm_cli.records import Reporter
from dgm_cli.spamd.answers import answer
from dgm_cli.spamd.connection import Connection
from dgm_cli.spamd.learning import tell
from dgm_cli.spamd.options import ServeOptions
from dgm_cli.spamd.processes import run_in_child
from dgm_cli.spamd.protocol import PONG, Command, Request, RequestError, Status, error_reply
from dgm_cli.spamd.spool import Spool
from dgm_cli.spamd.users import Users

_MOST_CHILDREN = 2  # of each kind
_STATUSES = {
    DataError: Status.EX_DATAERR,
    StorageError: Status.EX_IOERR,
    BusyError: Status.EX_TEMPFAIL,
}


class Handler:
    def __init__(self, users: Users, options: ServeOptions, reporter: Reporter) -> None:
        self._users, self._options, self._reporter = users, options, reporter
        self._timeout = options.timeout_seconds
        self._judging = asyncio.Semaphore(_MOST_CHILDREN)
        self._learning = asyncio.Semaphore(_MOST_CHILDREN)

    async def serve(self, client: socket.socket) -> None:
        """Whatever goes wrong is logged, and concerns this client alone."""
        connection = Connection(client)
        with client:
            try:
                with Spool() as spool:
                    reply = await self._reply_or_refusal(connection, spool)
                    async with asyncio.timeout(self._timeout):
                        await connection.send(reply)
            except OSError as error:
                reason = error.strerror or f"it took over {self._timeout:g} s"
                self._reporter.warn(f"a client did not take its reply: {reason}. Check its log.")
            await connection.finish()

    async def _reply_or_refusal(self, connection: Connection, spool: Spool) -> Iterable[bytes]:
        request, delay = None, "the request did not arrive whole"
        try:
            async with asyncio.timeout(self._timeout):
                request = await connection.read_request()
                if request is None or request.command is Command.SKIP:
                    return []
                if request.command is Command.PING:
                    return [PONG]
                await connection.read_mail(request, spool)
            delay = "the answer was not ready"
            return await self._reply(request, spool)
        except TimeoutError:
            reason = f"{delay} within {self._timeout:g} s. If that is too short, raise --timeout."
            return [self._refusal(request, RequestError(Status.EX_TIMEOUT, reason))]
        except ConnectionError:
            raise
        except Exception as error:  # noqa: BLE001
            return [self._refusal(request, error)]

    async def _reply(self, request: Request, spool: Spool) -> Iterable[bytes]:
        if request.command is Command.TELL:
            store, model = self._users.pupil(request.user)
            lesson = partial(tell, request, spool, store, model, self._reporter)
            return await self._from_child(lesson, request, spool, self._learning)
        judge = self._users.filter_of(request.user)

        def verdict() -> bytes:
            return answer(request, spool.read(), judge, self._options)

        if spool.is_large:
            return await self._from_child(verdict, request, spool, self._judging)
        return [verdict()]

    async def _from_child(
        self, work: Callable[[], bytes], request: Request, spool: Spool, turn: asyncio.Semaphore
    ) -> Iterable[bytes]:
        """The child leaves its reply in the spool's file, so we never hold a large mail whole."""

        def leave_reply() -> None:
            try:
                spool.overwrite(work())
            except Exception as error:  # noqa: BLE001
                spool.overwrite(self._refusal(request, error))

        spool.move_to_file()
        async with asyncio.timeout(self._timeout), turn:
            await run_in_child(leave_reply)
        return spool.blocks()

    def _refusal(self, request: Request | None, error: Exception) -> bytes:
        """The reason goes only to the log, since it may name other users' files."""
        status, reason = _explain(error)
        if os.environ.get("DGM_DEBUG") == "1":
            traceback.print_exception(error)
        self._reporter.warn(f"refused {request or 'a request'} with {status.name}: {reason}")
        return error_reply(status)


def _explain(error: Exception) -> tuple[Status, str]:
    if isinstance(error, RequestError):
        return error.status, str(error)
    if isinstance(error, DgmError):
        return _STATUSES.get(type(error), Status.EX_UNAVAILABLE), str(error)
    if isinstance(error, OSError):
        return Status.EX_IOERR, f"{error}. Check the permissions, the free space and the limits."
    if isinstance(error, MemoryError):
        return Status.EX_TEMPFAIL, "out of memory. Use fewer --jobs, or a smaller --user-cache."
    advice = "Please report it, with the log of the same mail under DGM_DEBUG=1."
    return Status.EX_SOFTWARE, f"this is a bug in dgm ({type(error).__name__}: {error}). {advice}"
