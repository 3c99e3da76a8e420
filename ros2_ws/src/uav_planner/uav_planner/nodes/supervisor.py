"""Starts the graph's processes, and leaves none behind."""

import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from functools import partial

GRACE_S = 5.0
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


class Supervisor:
    def __init__(self, commands: Mapping[str, Sequence[str]]) -> None:
        self.names = tuple(commands)
        self._commands, self._environment = commands, dict(os.environ)
        self._killed: list[subprocess.Popen[bytes]] = []
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> "Supervisor":
        for name in self._commands:
            self.restore(name)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._running.values():
            process.terminate()
            process.send_signal(signal.SIGCONT)
        deadline_s = time.monotonic() + GRACE_S
        for name, process in list(self._running.items()):
            try:
                process.wait(deadline_s - time.monotonic())
            except subprocess.TimeoutExpired:
                self.kill(name)
        for process in self._killed:
            process.wait()

    def restore(self, name: str) -> None:
        """Start it, or thaw it."""
        if process := self._running.get(name):
            process.send_signal(signal.SIGCONT)
        else:
            # In a session of its own, a node does not hear the terminal's Ctrl-C while it is still importing.
            self._running[name] = subprocess.Popen(
                self._commands[name],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                start_new_session=True,
                preexec_fn=partial(_die_with, os.getpid()),
            )

    def kill(self, name: str) -> None:
        if process := self._running.pop(name, None):
            process.kill()
            self._killed.append(process)  # Waiting here would stall the simulator.

    def freeze(self, name: str) -> None:
        if process := self._running.get(name):
            process.send_signal(signal.SIGSTOP)

    def dead(self) -> list[str]:
        """Those that have ended unasked."""
        return [name for name, process in self._running.items() if process.poll() is not None]


def _die_with(parent: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # It died before the line above.
        os._exit(1)
