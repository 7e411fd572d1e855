"""Show the progress of long work: as a bar, or where there is no screen as lines in a log."""

import contextlib
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator

#: Seconds before a bar appears, and between lines in a log.
_PATIENCE, _LOG_INTERVAL = 2.0, 30.0


@contextlib.contextmanager
def progress_bar(title: str, wanted: bool | None) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done. By default the bar appears after two seconds,
    in a terminal or a notebook.
    """
    notebook = "ipykernel" in sys.modules
    if wanted is False:
        yield lambda done: None
        return
    if not (wanted or notebook or (sys.stderr and sys.stderr.isatty())):
        yield _logging(title)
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


def _logging(title: str) -> Callable[[float], None]:
    """Warnings, since those reach standard error in a program that has not set up its logs."""
    started = last = time.monotonic()

    def report(done: float) -> None:
        nonlocal last
        if (now := time.monotonic()) - last > _LOG_INTERVAL:
            last, logger = now, logging.getLogger("bayes_models")
            logger.warning("%s: %.0f%% after %.0f s.", title, 100 * done, now - started)

    return report
