"""Show the progress of long work: as a bar, or where there is no screen as lines in a log.

A call opens `showing`. Code at any depth below it then loops over `steps`, each of which takes an
equal part of what the enclosing step was given.
"""

import contextlib
import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass

#: Seconds before a bar appears, and between lines in a log.
_PATIENCE, _LOG_INTERVAL = 2.0, 30.0


@dataclass
class _Work:
    show: Callable[[float], None]
    #: The part of the whole that the present step covers.
    start: float = 0.0
    length: float = 1.0
    done: float = 0.0


_work: ContextVar[_Work | None] = ContextVar("work", default=None)


@contextlib.contextmanager
def showing(title: str, wanted: bool | None = None) -> Iterator[None]:
    """By default a bar appears after two seconds, in a terminal or a notebook. Within other work
    that is shown, this is a part of that.
    """
    if _work.get() is not None:
        yield
        return
    with _display(title, wanted) as show:
        token = _work.set(_Work(show))
        try:
            yield
        finally:
            _work.reset(token)


def report(share: float) -> None:
    """Say that this share of the present step is done."""
    if work := _work.get():
        # A part may hold several loops, of which only the first then shows. A fit that is tried
        # again does start again.
        done = work.start + share * work.length
        work.done = max(work.done, done) if work.length < 1 else done
        work.show(work.done)


@contextlib.contextmanager
def part(start: float, end: float) -> Iterator[None]:
    """Work that takes the present step from one share to another."""
    work = _work.get() or _Work(lambda done: None)
    whole = work.start, work.length
    work.start, work.length = whole[0] + start * whole[1], (end - start) * whole[1]
    try:
        yield
        report(1.0)
    finally:
        work.start, work.length = whole


def steps[T](items: Sequence[T]) -> Iterator[T]:
    """The items, each as an equal `part`."""
    for done, item in enumerate(items):
        with part(done / len(items), (done + 1) / len(items)):
            yield item


def silence() -> None:
    """In a worker thread's copy of the context: leave the reporting to the thread that waits."""
    _work.set(_Work(lambda done: None))


@contextlib.contextmanager
def _display(title: str, wanted: bool | None) -> Iterator[Callable[[float], None]]:
    if wanted is False:
        yield lambda done: None
        return
    if not (wanted or _in_notebook() or (sys.stderr and sys.stderr.isatty())):
        with _logging(title) as report:
            yield report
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


def _in_notebook() -> bool:
    """A script can import ipykernel too, but without it there is no need to import rich."""
    if "ipykernel" not in sys.modules:
        return False
    from rich.console import Console

    return Console().is_jupyter


@contextlib.contextmanager
def _logging(title: str) -> Iterator[Callable[[float], None]]:
    """Warnings, since those reach standard error in a program that has not set up its logs.

    A thread writes them, so they also come during work that reports nothing.
    """
    started, finished, shares = time.monotonic(), threading.Event(), deque([0.0], maxlen=1)

    def write() -> None:
        while not finished.wait(_LOG_INTERVAL):
            logger, seconds = logging.getLogger("bayes_models"), time.monotonic() - started
            logger.warning("%s: %.0f%% after %.0f s.", title, 100 * shares[0], seconds)

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    try:
        yield shares.append
    finally:
        finished.set()
        writer.join()
