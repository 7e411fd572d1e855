"""Compiled graphs against NumPy and SciPy, and the cache."""

import os

import numpy as np
import pytensor.tensor as pt
import pytest
from pytest import approx
from scipy import special

import bayes_models as bm
from bayes_models.compile import cache, general, loops
from bayes_models.compile.graphs import Graph, compile_graph
from bayes_models.compile.machine_code import compiled
from bayes_models.compile.routine import Routine

WIDE = [*np.linspace(-708, 709, 20_001), 1e-20, -np.inf, 800, np.nan]
POSITIVE = np.geomspace(1e-300, 1e300, 20_001)


def run(make, x, width, **data):
    code = compiled(os.urandom(8).hex(), make)
    return Routine.of_graph(code, [len(x)], data, width)(np.array([x]))[0]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYES_MODELS_CACHE", str(tmp_path))


@pytest.mark.parametrize(
    ("ours", "theirs", "x", "absolute"),
    [
        (pt.exp, np.exp, WIDE, 0),
        (pt.log1p, np.log1p, [*POSITIVE, 0, np.inf, np.nan], 0),
        (pt.log1p, np.log1p, [*np.linspace(-1, 3, 20_001), -2], 0),
        (pt.log, np.log, [*POSITIVE, *np.linspace(0, 3, 20_001), -1, np.inf, np.nan], 0),
        (pt.expm1, np.expm1, [*WIDE, *np.linspace(-1, 1, 20_001)], 0),
        (pt.log1mexp, lambda x: np.log(-np.expm1(x)), -POSITIVE[POSITIVE < 1], 0),
        (pt.log1mexp, lambda x: np.log1p(-np.exp(x)), np.linspace(-700, -1, 20_001), 0),
        (pt.erfcx, special.erfcx, [*POSITIVE, *np.linspace(-1, 9, 20_001), np.inf], 1e-14),
        (pt.softplus, lambda x: np.logaddexp(0, x), WIDE, 0),
        (pt.sigmoid, special.expit, WIDE, 0),
        (pt.psi, special.psi, POSITIVE, 1e-14),
        (pt.gammaln, special.gammaln, POSITIVE, 1e-15),
        (lambda x: x**-0.5 + x**3 + x**0.3, lambda x: x**-0.5 + x**3 + x**0.3, [0.1, 7], 0),
        (lambda x: pt.switch((x > 0) & ~(x > 2), x, -1), lambda x: [-1, 1, -1], [-3, 1, 3], 0),
    ],
)
def test_functions_in_loops(ours, theirs, x, absolute):
    free = pt.dvector()
    found = run(lambda: loops.compile_loops([free], [], [ours(free)]), x, len(x))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found, theirs(np.array(x)), rtol=1e-15, atol=absolute)


def test_sums_that_depend_on_sums_and_their_gradient(monkeypatch):
    monkeypatch.setattr(general, "compile_general", lambda *_: pytest.fail("not plain loops"))
    x, weights, apart = pt.dvectors(3)
    total = pt.logsumexp(x * weights) + (x - x.sum()).max() + apart.sum()
    graph = Graph([x], {"weights": weights, "apart": apart}, [total], differentiate=True)
    at, w = np.array([900.0, 451, -3]), np.array([1.0, 2, 3])
    value, *gradient = run(lambda: compile_graph(graph), at, 4, weights=w, apart=np.ones(7))
    assert value == approx(special.logsumexp(at * w) + 900 - at.sum() + 7)
    assert gradient == approx(w * special.softmax(at * w) + [0, -1, -1])
    with pytest.raises(bm.RegistryError, match="raised"):
        run(lambda: compile_graph(graph), at, 4, weights=w[:2], apart=np.ones(7))


def test_any_other_graph_compiles_too_and_can_be_cached():
    x, matrix, index = pt.dvector(), pt.dmatrix(), pt.lvector()
    total = (pt.gammaln(x[index]) * matrix.sum(axis=0)).sum()
    graph = Graph([x], {"matrix": matrix, "index": index}, [total], differentiate=True)
    data = {"matrix": [[1.0, 2, 3], [0, 0, 1]], "index": [1, 0, 1]}
    code = compiled("a graph with an index", lambda: compile_graph(graph))
    value, *gradient = Routine.of_graph(code, [2], data, 3)(np.array([[3.0, 4.5]]))[0]
    assert value == approx(special.gammaln([3, 4.5]) @ [2, 5])
    assert gradient == approx(special.psi([3, 4.5]) * [2, 5])
    assert cache.read(cache.key("a graph with an index"))


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 3500)
    (tmp_path / "notes.txt").write_bytes(bytes(9000))
    names = [cache.key(str(i)) for i in range(4)]
    for age, name in enumerate(names[:3]):
        cache.write(name, bytes(1000))
        os.utime(tmp_path / name, (age, age))
    cache.read(names[0])
    cache.write(names[3], bytes(1000))
    assert {path.name for path in tmp_path.iterdir()} == {names[0], *names[2:], "notes.txt"}
