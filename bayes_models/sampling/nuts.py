"""Run nutpie's NUTS on a transport. The only file that uses nutpie's internals.

`nutpie.sample` wants a model compiled in this process, and spends longer on packaging a small
run than on sampling it.
"""

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import ModuleType

import numpy as np
import pyarrow as pa

from bayes_models import progress
from bayes_models.errors import ConvergenceError
from bayes_models.inputs.rows import Array
from bayes_models.sampling.run import Settings
from bayes_models.sampling.transport import Transport
from bayes_models.sampling.transport_code import nutpie_code

#: ArviZ's name for each of nutpie's statistics.
STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "lp": "logp",
    "tree_depth": "depth",
    "reached_max_treedepth": "maxdepth_reached",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "acceptance_rate": "mean_tree_accept",
}
_COLUMNS_MOVED = 512


@dataclass(frozen=True)
class Effort:
    """Tuning steps, nutpie's options, and how many transitions make one draw."""

    description: str
    tune: int
    options: Mapping[str, float | str] = field(default_factory=dict)
    thin: int = 1


def _extension() -> ModuleType:
    """nutpie's compiled part alone. Its package imports ArviZ's plots, which takes a second."""
    name = "nutpie._lib"
    if name not in sys.modules:
        package = importlib.util.find_spec("nutpie")
        folders = package.submodule_search_locations if package else None
        spec = importlib.machinery.PathFinder.find_spec(name, folders)
        if spec is None or spec.loader is None:
            raise ImportError(f"bayes_models needs {name}, which is not installed.")
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


_lib = _extension()


def run_nuts(
    transport: Transport,
    settings: Settings,
    effort: Effort,
    seed: int,
) -> tuple[Array, dict[str, Array]]:
    """The target's outputs as (chain, draw, output), and the sampler's statistics."""
    chains, draws, tune = settings.chains, settings.draws, effort.tune
    options = _lib.PyNutsSettings.Diag(seed)
    options.update(
        {"num_chains": chains, "num_draws": draws * effort.thin, "num_tune": tune, **effort.options}
    )
    density, draw = (code.address for code in nutpie_code())
    record = transport.record(chains * (tune + draws * effort.thin))
    size, data, sizes = transport.dimension, record.data.address, {"one": 1}
    model = _lib.PyMcModel(
        _lib.LogpFunc(density, data, (transport, record)),
        _lib.ExpandFunc(size, 1, draw, data, (transport, record)),
        _lib.PyVariable.new_variables(["row"], ["float64"], [[1]], sizes, {"row": ["one"]}),
        size,
        sizes,
        {},
        transport.start,
        None,
    )
    quiet, storage = _lib.ProgressType.none(), _lib.PyStorage.arrow()
    sampler = _lib.PySampler.from_pymc(
        options, min(os.process_cpu_count() or 1, chains), model, quiet, None, 100, storage
    )
    try:
        while not _finished(sampler.wait):
            progress.report(int(record.drawn[0]) / len(record.rows))
    except RuntimeError as error:
        raise ConvergenceError(
            f"NUTS could not run: {str(error).partition('Stack')[0].strip()}"
        ) from None
    except BaseException:
        sampler.abort()
        raise

    kept = np.empty((chains, draws), np.int64)
    statistics: dict[str, list[Array]] = {name: [] for name in STATISTICS}
    for chain, batches in enumerate(zip(*sampler.take_results().get_arrow_trace(), strict=True)):
        made, noted = (pa.record_batch(batch).slice(tune) for batch in batches)
        kept[chain] = made["row"].flatten().to_numpy()[effort.thin - 1 :: effort.thin]
        for name, theirs in STATISTICS.items():
            each = noted[theirs].to_numpy(zero_copy_only=False).reshape(draws, effort.thin)
            statistics[name].append(each.any(axis=1) if each.dtype == bool else each[:, -1])
    rows = _only(record.rows, kept.ravel()).reshape(chains, draws, -1)
    outputs, found = rows[..., :-1], {name: np.stack(each) for name, each in statistics.items()}
    # nutpie's is the density of z. ArviZ's is the model's: its log prior plus its log likelihood.
    found["lp"] -= rows[..., -1] + transport.target.log_jacobian(outputs)
    if effort.options.get("maxdepth") == 1:
        # One step is then the whole trajectory that was meant, and none is cut short.
        found["reached_max_treedepth"][:] = False
    return outputs, found


def _only(rows: Array, kept: Array) -> Array:
    """``rows[kept]`` in the memory of ``rows``, which nothing else may still view."""
    for start in range(0, rows.shape[1], _COLUMNS_MOVED):
        some = slice(start, start + _COLUMNS_MOVED)
        rows[: len(kept), some] = rows[kept, some]
    rows.resize((len(kept), rows.shape[1]), refcheck=False)
    return rows


def _finished(wait: Callable[[float], None]) -> bool:
    try:
        wait(0.1)
    except TimeoutError:
        return False
    return True
