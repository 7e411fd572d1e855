"""Independent pieces of array arithmetic on all the cores. NumPy lets other threads run."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

#: Beyond this many, threads mostly wait for the interpreter.
_MOST_THREADS = 4
_BLOCK_BYTES = 24_000_000


def for_each[T](work: Callable[[T], None], pieces: Sequence[T]) -> None:
    """Each piece must write to a place of its own, so that no result depends on the cores."""
    # Once glibc has freed a block this large, it keeps smaller ones for the next piece. Otherwise
    # it hands their pages back each time, which costs more than the arithmetic (see mallopt(3)).
    np.empty(_BLOCK_BYTES, np.uint8)
    threads = min(os.cpu_count() or 1, _MOST_THREADS, len(pieces) // 4)
    if threads < 2:
        for piece in pieces:
            work(piece)
        return

    # The first piece goes alone, since it may load a lazy module, which two threads cannot do at
    # once. ArviZ makes JAX one, and SciPy's logsumexp looks into it.
    work(pieces[0])

    def share(first: int) -> None:
        for piece in pieces[1 + first :: threads]:
            work(piece)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(share, range(threads)))
