"""The partitions of a Dask DataFrame, in order, with each task of its graph run once."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import pandas as pd
from dask.base import get_scheduler
from dask.core import get_deps
from dask.dataframe import DataFrame
from dask.delayed import Delayed

from bayes_models import progress
from bayes_models.inputs.wanted import Wanted


def partitions(frame: DataFrame, wanted: Wanted) -> Iterator[pd.DataFrame]:
    """The wanted columns, one partition in memory at a time.

    Computing partitions one by one would repeat any work that they share, such as a shuffle. Such
    a frame is computed as a whole, and its partitions wait on the cluster or in temporary files.
    """
    frame = frame[wanted.to_read(frame.columns)]
    parts = frame.to_delayed()
    if not _share_tasks(parts):
        yield from _one_by_one(parts)
    elif _runs_here():
        with TemporaryDirectory() as folder:
            paths = [Path(folder, str(i)) for i in range(len(parts))]
            dask.compute(*map(dask.delayed(pd.to_pickle), parts, paths, strict=True))
            yield from map(pd.read_pickle, paths)
    else:
        yield from _one_by_one(dask.persist(*parts))


def _one_by_one(parts: Sequence[Delayed]) -> Iterator[pd.DataFrame]:
    for done, part in enumerate(parts):
        progress.report(done / len(parts))
        yield part.compute()


def _share_tasks(parts: Sequence[Delayed]) -> bool:
    """Whether any task feeds more than one other. Each part holds the whole frame's graph."""
    _, dependents = get_deps(dict(parts[0].dask))
    return any(len(users) > 1 for users in dependents.values())


def _runs_here() -> bool:
    """Whether the scheduler is one of Dask's own, which run on this machine, or a cluster's."""
    scheduler = get_scheduler()
    return scheduler is None or scheduler in dask.base.named_schedulers.values()
