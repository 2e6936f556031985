"""A worker process: one event loop that accepts clients, until it is told to stop."""

import asyncio
import socket
from collections.abc import Sequence

from dgm_cli.records import Reporter
from dgm_cli.spamd.handler import Handler
from dgm_cli.spamd.processes import readable

# Each may need two descriptors, of the usual 1,024. Further clients wait in the system's queue.
_MOST_CLIENTS = 300
_PAUSE_SECONDS = 1


class Worker:
    def __init__(
        self, listeners: Sequence[socket.socket], handler: Handler, reporter: Reporter
    ) -> None:
        self._listeners, self._handler, self._reporter = listeners, handler, reporter
        self._clients: set[asyncio.Task[None]] = set()
        self._is_accepting = self._is_stopping = False

    async def run(self, lifeline: int) -> None:
        """Until that pipe is closed. Then answer the clients that have connected already."""
        self._resume()
        await readable(lifeline)
        self._is_stopping = True
        self._pause()
        for listener in self._listeners:
            while len(self._clients) < _MOST_CLIENTS and self._accept(listener):
                pass
            listener.close()
        if self._clients:
            await asyncio.wait(self._clients)

    def _accept(self, listener: socket.socket) -> bool:
        """One client at a time, so that an idle worker gets the next. False if none waits."""
        loop = asyncio.get_running_loop()
        try:
            client, _ = listener.accept()
        except (BlockingIOError, ConnectionError):  # another worker was quicker, or it has left
            return False
        except OSError as error:
            self._reporter.warn(f"cannot accept a client: {error.strerror}. Raise `ulimit -n`.")
            self._pause()
            loop.call_later(_PAUSE_SECONDS, self._resume)
            return False
        client.setblocking(False)
        task = loop.create_task(self._handler.serve(client))
        self._clients.add(task)
        task.add_done_callback(self._forget)
        if len(self._clients) >= _MOST_CLIENTS:
            self._pause()
        return True

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._clients.remove(task)
        self._resume()

    def _resume(self) -> None:
        if not (self._is_accepting or self._is_stopping):
            self._is_accepting = True
            for listener in self._listeners:
                asyncio.get_running_loop().add_reader(listener, self._accept, listener)

    def _pause(self) -> None:
        self._is_accepting = False
        for listener in self._listeners:
            asyncio.get_running_loop().remove_reader(listener)
