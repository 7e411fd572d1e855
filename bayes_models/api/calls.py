"""What every public call does around its work."""

import inspect
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps

from bayes_models import progress
from bayes_models.errors import DataError, listing
from bayes_models.threads import Shared


def public[**P, R](title: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Show a call's progress under this title, refuse unknown arguments, and tidy up after it.

    ``{model}`` in the title stands for the call's argument of that name.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        parameters = inspect.signature(function).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            if not takes_any and (strange := kwargs.keys() - parameters.keys()):
                known = listing((name for name in parameters if name != "self"), 20)
                choices = f"Its arguments are {known}." if known else "It takes no arguments."
                raise DataError(f"{function.__name__}() has no {min(strange)}=. {choices}")
            given = dict(zip(parameters, args, strict=False)) | kwargs
            wanted = given.get("progress")
            heading = title.format(model=given.get("model"))
            with (
                _tidily(),
                progress.showing(heading, None if wanted is None else bool(wanted)),
            ):
                return function(*args, **kwargs)

        return call

    return decorate


@Shared
@contextmanager
def _tidily() -> Iterator[None]:
    """`warnings.catch_warnings`, which ArviZ, pandas and SciPy use too, swaps the list of filters
    and swaps it back. Where two threads overlap in that, one's temporary list would stay for good.
    """
    filters, pytensor = warnings.filters, logging.getLogger("pytensor.configdefaults")
    pytensor.addFilter(_is_not_about_a_compiler)
    try:
        yield
    finally:
        warnings.filters = filters
        pytensor.removeFilter(_is_not_about_a_compiler)


def _is_not_about_a_compiler(record: logging.LogRecord) -> bool:
    """On import PyTensor advises a C++ compiler, and our graphs are compiled by numba."""
    return "g++" not in record.getMessage()
