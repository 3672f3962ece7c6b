"""A limit on processor time that holds on any platform and in any thread."""

from __future__ import annotations

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(BaseException):
    """Not an `Exception`, so that no library catches it on the way out."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` inside the block once it has computed for so long."""
    thread, deadline = ctypes.c_ulong(threading.get_ident()), time.process_time() + seconds
    finished, lock = threading.Event(), threading.Lock()

    def watch() -> None:
        while not finished.wait(max(0.01, deadline - time.process_time())):
            with lock:
                if time.process_time() >= deadline and not finished.is_set():
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(OutOfTime))
                    return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        # One that is still on its way arrives in this call. It must not be withdrawn: that
        # leaves a flag set in CPython 3.11, which then hangs under a profiler or a debugger.
        with lock:
            finished.set()
