"""Find the compiled code of a graph without building the graph, where that is safe."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from bayes_models.compile.machine_code import Code, compiled, lock

if TYPE_CHECKING:
    from bayes_models.compile.graphs import Graph

_of_users: dict[tuple[Callable[..., object], str, str], Code] = {}


def compiled_piece(
    source: Callable[..., object],
    variant: str,
    make: Callable[[], "Graph"],
    notes: Callable[[], str] = str,
    registration: str = "",
) -> Code:
    """The code for ``make()``, a graph that depends only on a function and on ``variant``.

    A function of this package is known by its name, since the cache's key covers its source. So a
    cached built-in model needs no PyMC. Anyone else's may reach into closures or other files, and
    is known by the graph that it builds, once for each ``registration``.
    """

    def compile_now(graph: "Graph") -> Code:
        from bayes_models.compile.graphs import compile_graph

        return replace(compile_graph(graph), notes=notes())

    if isinstance(source, partial):
        variant += f" {source.args} {source.keywords}"
        source = source.func
    if _is_built_in(source):
        name = f"{source.__module__}.{source.__qualname__} {variant}"
        return compiled(name, lambda: compile_now(make()))
    with lock:
        if (source, variant, registration) not in _of_users:
            graph = make()
            name = f"{graph.fingerprint()} {variant} {notes()}"
            _of_users[source, variant, registration] = compiled(name, lambda: compile_now(graph))
        return _of_users[source, variant, registration]


def _is_built_in(function: Callable[..., object]) -> bool:
    """The name alone does not tell, since `functools.wraps` copies it to another function."""
    named = getattr(sys.modules.get(function.__module__), function.__qualname__, None)
    return function.__module__.startswith("bayes_models.") and named is function
