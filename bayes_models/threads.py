"""Independent pieces of array arithmetic on all the cores. NumPy lets other threads run."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import copy_context
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from bayes_models import progress

#: Beyond this many, threads mostly wait for the interpreter.
_MOST_THREADS = 4
_BLOCK_BYTES = 24_000_000
#: Held while the cores are shared out. Other work meanwhile stays in its own thread.
_cores = threading.Lock()
_thread_pools = cache(ThreadpoolController)


class Shared:
    """A setting of the whole process, held from the first thread's entry to the last one's exit."""

    def __init__(self, setting: Callable[[], AbstractContextManager[object]]) -> None:
        self._setting, self._held = setting, ExitStack()
        self._lock, self._users = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._held.enter_context(self._setting())
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._held.close()


#: For many small products. BLAS's threads spin as they wait for one another, so on a busy machine
#: those can take a hundred times as long as in one thread.
one_blas_thread = Shared(lambda: _thread_pools().limit(limits=1, user_api="blas"))


def for_each[T](work: Callable[[T], None], pieces: Sequence[T]) -> None:
    """Each piece must write to a place of its own, so that no result depends on the cores."""
    # Once glibc has freed a block this large, it keeps smaller ones for the next piece. Otherwise
    # it hands their pages back each time, which costs more than the arithmetic (see mallopt(3)).
    np.empty(_BLOCK_BYTES, np.uint8)
    threads = min(os.process_cpu_count() or 1, _MOST_THREADS, len(pieces) // 4)
    if threads < 2 or not _cores.acquire(blocking=False):
        for piece in progress.steps(pieces):
            work(piece)
        return
    try:
        # BLAS's own threads would compete with these.
        with one_blas_thread():
            _share_out(work, pieces, threads)
    finally:
        _cores.release()


def _share_out[T](work: Callable[[T], None], pieces: Sequence[T], threads: int) -> None:
    """After an error or Ctrl-C, no further piece is begun."""
    left = list(reversed(pieces))

    def take_turns() -> None:
        progress.silence()
        try:
            while True:
                try:
                    piece = left.pop()
                except IndexError:
                    return
                work(piece)
        finally:
            left.clear()

    # The first piece goes alone, since it may load a lazy module, which two threads cannot do at
    # once. ArviZ makes JAX one, and several of SciPy's functions look into it.
    work(left.pop())
    with ThreadPoolExecutor(threads) as pool:
        try:
            # The context holds the caller's np.errstate.
            running = [pool.submit(copy_context().run, take_turns) for _ in range(threads)]
            while wait(running, timeout=0.1).not_done:
                progress.report(1 - len(left) / len(pieces))
        finally:
            left.clear()
    for each in running:
        each.result()
