"""The server's first process: it opens the sockets, keeps the workers running, and stops them."""

import asyncio
import os
import signal
import socket
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path

from dgm_cli.errors import MissingError, UsageError
from dgm_cli.mail.marking import check_header_name
from dgm_cli.model.decisions import check_min_probability
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Reporter, counted
from dgm_cli.spamd.handler import Handler
from dgm_cli.spamd.listening import listening, name_of
from dgm_cli.spamd.options import MOST_DEFAULT_JOBS, ServeOptions
from dgm_cli.spamd.processes import ending_of, fork
from dgm_cli.spamd.users import Users
from dgm_cli.spamd.worker import Worker
from dgm_cli.store.manifest import read_manifest

# Every other process inherits these blocked. So a signal to the whole group, as from systemd or
# Ctrl-C, ends no request half way.
_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}
_RESTART_SECONDS = 0.2  # or a worker that cannot start would take a whole core


def serve(model_path: Path, store: Path, options: ServeOptions, reporter: Reporter) -> None:
    """Until SIGTERM or Ctrl-C, and then until the requests in hand are answered."""
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    signal.signal(signal.SIGCHLD, lambda *_: None)  # some systems drop a signal without a handler
    users = Users(model_path, store, options, reporter)
    _check_setup(users, store, options, reporter)
    jobs = options.jobs or min(Workers().cores, MOST_DEFAULT_JOBS)
    # The workers stop when this pipe is closed, which also happens if we are killed.
    lifeline, our_end = os.pipe()

    def work(listeners: list[socket.socket]) -> None:
        os.close(our_end)
        worker = Worker(listeners, Handler(users, options, reporter), reporter)
        asyncio.run(worker.run(lifeline))

    workers: list[BaseProcess] = []
    try:
        with listening(options) as listeners:
            places = " and ".join(map(name_of, listeners))
            reporter.note(f"Listening on {places}, with {counted(jobs, 'worker')}.")
            start_worker = partial(fork, partial(work, listeners))
            workers += (start_worker() for _ in range(jobs))
            received = _supervise(workers, start_worker, reporter)
    finally:
        os.close(our_end)
        for worker in workers:
            worker.join()
    reporter.note("Stopped.")
    if received == signal.SIGINT:
        raise KeyboardInterrupt


def _check_setup(users: Users, store: Path, options: ServeOptions, reporter: Reporter) -> None:
    """Fail now, while somebody is looking. The workers also inherit the model that this loads."""
    check_header_name(options.header_name)
    if options.users and not options.users.is_dir():
        raise MissingError(f"there is no folder {options.users} for the users' stores. Make it.")
    try:
        check_min_probability(users.shared_filter().model, options.min_probability, reporter)
    except MissingError as error:
        if not options.users:
            raise
        reporter.warn(f"{error} Until then, only users with a model of their own are answered.")
    if options.allow_tell and not options.users:
        try:
            read_manifest(store)
        except MissingError:
            raise UsageError(
                f"--allow-tell adds mail to a store, and {store} is none. Name it with --store."
            ) from None


def _supervise(
    workers: list[BaseProcess], start_worker: Callable[[], BaseProcess], reporter: Reporter
) -> int:
    """Replace each worker that dies, and return the signal to stop.

    SIGHUP, with which spamd is told to reload, has nothing to do here.
    """
    while (received := signal.sigwait(_SIGNALS)) not in (signal.SIGTERM, signal.SIGINT):
        for number, worker in enumerate(workers):
            if not worker.is_alive():
                reporter.warn(f"a worker {ending_of(worker)}, and its clients got no answer.")
                time.sleep(_RESTART_SECONDS)
                workers[number] = start_worker()
    return received
