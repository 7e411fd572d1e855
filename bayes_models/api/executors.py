"""Run many fits, here or on an executor, and show progress on long work."""

import contextlib
import secrets
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from bayes_models.errors import DataError
from bayes_models.inputs.settings import whole

_PATIENCE = 2.0
_BATCHES = 64


def seed_from(seed: Any) -> int:
    """The user's seed, or a fresh one to record."""
    return secrets.randbits(32) if seed is None else whole("seed", seed, 0, 2**128)


@contextlib.contextmanager
def progress_bar(title: str, wanted: bool | None) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done. By default the bar appears after two seconds,
    and only in a terminal or a notebook.
    """
    notebook = "ipykernel" in sys.modules
    if not (wanted or (wanted is None and (notebook or (sys.stderr and sys.stderr.isatty())))):
        yield lambda done: None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=not wanted,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task(f"{title}: preparing", total=None)
    timer = threading.Timer(0 if wanted else _PATIENCE, bar.start)
    timer.start()
    try:
        yield lambda done: bar.update(task, description=title, total=1, completed=done)
        bar.update(task, description=title, total=1, completed=1)
    finally:
        if not wanted:
            timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()


def run_all[T](
    function: Callable[..., T],
    jobs: Sequence[tuple[Any, ...]],
    executor: Any,
    report: Callable[[float], None],
) -> list[T]:
    """``function(*job)`` for each job, in order. Each job carries its own seed."""
    results: list[T] = []
    if executor is None:
        for job in jobs:
            results.append(function(*job))
            report(len(results) / len(jobs))
        return results
    if not hasattr(executor, "submit"):
        raise DataError(
            f"executor must be a concurrent.futures executor; got {type(executor).__name__}."
        )
    size = -(-len(jobs) // _BATCHES)
    futures = [
        executor.submit(_Batch(function, jobs[i : i + size])) for i in range(0, len(jobs), size)
    ]
    try:
        for future in futures:
            results += future.result()
            report(len(results) / len(jobs))
    except BaseException:
        for future in futures:
            future.cancel()
        raise
    return results


class _Batch:
    """Several jobs as one opaque call, which Dask does not take apart."""

    def __init__(self, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> None:
        self.function, self.jobs = function, jobs

    def __call__(self) -> list[Any]:
        return [self.function(*job) for job in self.jobs]
