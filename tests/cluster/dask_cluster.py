"""A real Dask scheduler and its workers, on loopback, in a directory of their own."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
from distributed import Client

from tests.driver import clean_environment, wait_until

_LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


class DaskCluster:
    def __init__(self, folder):
        self._folder = folder
        self._processes = []
        self.client = None
        self.workers = {}  # processes, by address

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        if self.client:
            self.client.close(1)
        for process in self._processes:
            process.kill()
            process.wait()

    def start_scheduler(self):
        card = self._folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        self.address = json.loads(card.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def add_worker(self, threads=1):
        """Its address. With no nanny, so a worker that is killed stays dead."""
        before = self._running_workers()
        options = ("--no-nanny", "--nthreads", threads, "--local-directory", self._folder)
        process = self._start("worker", self.address, *options)
        [address] = wait_until(lambda: self._running_workers() - before)
        self.workers[address] = process
        return address

    def listening_hosts(self):
        running = [psutil.Process(p.pid) for p in self._processes if p.poll() is None]
        sockets = [socket for process in running for socket in process.net_connections()]
        return {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}

    def tasks_done(self):
        """By the names of their functions."""
        return self.client.run_on_scheduler(
            lambda dask_scheduler: {
                name: prefix.state_counts.get("memory", 0)
                for name, prefix in dask_scheduler.task_prefixes.items()
            }
        )

    def _running_workers(self):
        """The scheduler lists a worker a moment before it would give it a task."""
        return self.client.run_on_scheduler(
            lambda dask_scheduler: {worker.address for worker in dask_scheduler.running}
        )

    def _start(self, *arguments):
        command = [Path(sys.executable).with_name("dask"), *map(str, arguments), *_LOOPBACK]
        environment = clean_environment() | {"OPENBLAS_NUM_THREADS": "1"}
        with (self._folder / "log").open("ab") as log:
            process = subprocess.Popen(
                command,
                cwd=self._folder,
                env=environment,
                stdout=log,
                stderr=log,
                # Else a frozen worker gets SIGHUP if the shell that started pytest ends.
                start_new_session=True,
            )
        self._processes.append(process)
        return process
