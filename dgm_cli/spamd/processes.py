"""Forked processes, which start in milliseconds and share the models that their parent has."""

import asyncio
import multiprocessing
import signal
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from dgm_cli.spamd.protocol import RequestError, Status


def fork(work: Callable[[], object]) -> BaseProcess:
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


async def run_in_child(work: Callable[[], object]) -> None:
    """If this is cancelled, the child is killed."""
    child = fork(work)
    try:
        await readable(child.sentinel)
    except asyncio.CancelledError:
        child.kill()
        raise
    finally:
        child.join()
    if child.exitcode:
        raise RequestError(
            Status.EX_TEMPFAIL,
            f"the process for this mail {ending_of(child)}. Send it again later.",
        )


async def readable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


def ending_of(process: BaseProcess) -> str:
    code = process.exitcode or 0
    if code == -signal.SIGKILL:
        return "was killed, perhaps for want of memory"
    return f"died of signal {-code}" if code < 0 else f"exited with code {code}"
