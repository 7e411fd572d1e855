"""Work that is shared among threads."""

import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from bayes_models.threads import for_each


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("os.process_cpu_count", lambda: 2)


def test_each_piece_is_done_once_under_the_callers_error_state_and_the_first_alone():
    done = []
    with np.errstate(over="raise"):
        for_each(lambda i: done.append((i, threading.get_ident(), np.geterr()["over"])), range(21))
    pieces, threads, states = zip(*done, strict=True)
    assert sorted(pieces) == list(range(21))
    assert (pieces[0], threads[0]) == (0, threading.get_ident())
    assert threading.get_ident() not in threads[1:]
    assert set(states) == {"raise"}


def test_an_error_reaches_the_caller_and_leaves_blas_as_it_was():
    before = threadpool_info()
    with pytest.raises(ZeroDivisionError):
        for_each(lambda i: for_each(lambda j: 1 / (i - 5), range(9)), range(9))
    assert threadpool_info() == before
