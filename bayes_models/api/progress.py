"""Show the progress of long work: as a bar, or where there is no screen as lines in a log."""

import contextlib
import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

#: Seconds before a bar appears, and between lines in a log.
_PATIENCE, _LOG_INTERVAL = 2.0, 30.0


@contextlib.contextmanager
def progress_bar(title: str, wanted: bool | None) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done. By default the bar appears after two seconds,
    in a terminal or a notebook.
    """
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
