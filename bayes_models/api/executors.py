"""Seeds, and many fits run here or on an executor."""

import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Protocol, runtime_checkable

from bayes_models import progress
from bayes_models.errors import DataError
from bayes_models.inputs.settings import whole

_BATCHES = 64


@runtime_checkable
class Executor(Protocol):
    """What is needed of a `concurrent.futures` executor, or of Dask's."""

    def submit[T](self, task: Callable[[], T], /) -> Future[T]:
        """Start a task."""


def seed_from(seed: object) -> int:
    """The user's seed, or a fresh one to record."""
    return secrets.randbits(32) if seed is None else whole("seed", seed, 0, 2**128)


def run_all[T](
    function: Callable[..., T],
    jobs: Sequence[tuple[object, ...]],
    executor: Executor | None,
) -> list[T]:
    """``function(*job)`` for each job, in order. Each job carries its own seed."""
    if executor is None:
        return [function(*job) for job in progress.steps(jobs)]
    if not isinstance(executor, Executor):
        raise DataError(
            f"executor must be a concurrent.futures executor; got {type(executor).__name__}."
        )
    size = -(-len(jobs) // _BATCHES)
    futures = [
        executor.submit(_Batch(function, jobs[i : i + size])) for i in range(0, len(jobs), size)
    ]
    try:
        return [result for future in progress.steps(futures) for result in future.result()]
    except BaseException:
        for future in futures:
            future.cancel()
        raise


class _Batch[T]:
    """Several jobs as one opaque call, which Dask does not take apart."""

    def __init__(self, function: Callable[..., T], jobs: Sequence[tuple[object, ...]]) -> None:
        self.function, self.jobs = function, jobs

    def __call__(self) -> list[T]:
        return [self.function(*job) for job in self.jobs]
