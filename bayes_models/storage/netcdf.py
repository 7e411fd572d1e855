"""A fit as one netCDF file: ArviZ's groups, and one more with a JSON record and plain arrays.

docs/saved-fits.md describes the format. A change to it needs a new `FORMAT` and a migration.
"""

import hashlib
import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_models.errors import BayesModelsError, DataError
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Axis, Parameter, variable_name
from bayes_models.priors import as_prior
from bayes_models.problem import Problem
from bayes_models.registry import lookup, models
from bayes_models.results import trees
from bayes_models.results.sampled import SampledPosterior
from bayes_models.sampling.run import Diagnostics, Probes, Run
from bayes_models.storage.writing import replacing

FORMAT = 1
GROUP = "bayes_models"
_PARAMETER_FIELDS = ("name", "support", "role", "dim", "levels", "source", "power")
_ROW_FIELDS = (
    "count",
    "levels",
    "columns",
    "constants",
    "defaulted",
    "dropped",
    "success",
    "outcomes",
)


def save(fit: SampledPosterior, path: str | os.PathLike[str]) -> None:
    """See `Fit.save`. Groups that were added to ``fit.idata`` are saved too."""
    problem, rows = fit.problem, fit.problem.rows
    numbers: list[Array] = []
    filled = 0

    def stored(value: Any) -> Any:
        """Arrays go end to end into one variable, and the record says where."""
        nonlocal filled
        numbers.append(np.ravel(value).astype(np.float64))
        filled += np.size(value)
        return {
            "$array": [filled - int(np.size(value)), np.shape(value), np.asarray(value).dtype.str]
        }

    record = {
        "model": fit.model,
        "seed": fit.seed,
        "versions": fit.versions,
        "rows": {name: getattr(rows, name) for name in _ROW_FIELDS},
        "parameters": [
            {k: getattr(p, k) for k in _PARAMETER_FIELDS} for p in problem.parameters.values()
        ],
        "priors": {name: str(prior) for name, prior in problem.priors.items()},
        "given": {name: str(prior) for name, prior in problem.given.items()},
        "stated": problem.stated,
        "notes": problem.notes,
        "reduced": problem.reduced if problem.streamed else {},
        "design": _design_record(getattr(rows, "design", None)),
        "runs": [
            {
                "unconstrained": run.unconstrained,
                "mixing": run.mixing,
                "diagnostics": asdict(run.diagnostics),
                "probes": vars(run.probes),
            }
            for run in fit.runs
        ],
    }
    text = np.frombuffer(json.dumps(record, default=stored).encode(), np.uint8)
    tree = trees.as_tree(problem, fit.runs, fit.versions)
    for name, group in vars(fit).get("idata", tree).children.items():
        if name not in tree.children:
            tree[name] = group.copy()
    tree[GROUP] = xr.Dataset(
        {"record": ("byte", text), "numbers": ("number", np.concatenate(numbers))}
    )
    tree.attrs = {"bayes_models_format": FORMAT, "bayes_models_sha256": _digest(tree)}
    with replacing(path) as temporary:
        tree.to_netcdf(temporary, engine="h5netcdf")


def read[T: SampledPosterior](path: str | os.PathLike[str], kind: type[T]) -> T:
    """Open a saved fit. No code from the file is run, so register a model of your own first."""
    name = repr(str(path))
    if not Path(path).expanduser().is_file():
        raise DataError(f"There is no file {name}.")
    damaged = f"{name} is not a saved fit, or is truncated or damaged"
    try:
        tree = xr.load_datatree(Path(path).expanduser(), engine="h5netcdf")
        version = int(tree.attrs["bayes_models_format"])
        if version > FORMAT:
            raise DataError(
                f"{name} has format version {version}, which is newer than this release reads "
                f"({FORMAT}). Upgrade bayes_models."
            )
        if tree.attrs["bayes_models_sha256"] != _digest(tree):
            raise DataError(f"{damaged}: its checksum does not match.")
        return _fit_from(tree, kind)
    except BayesModelsError:
        raise
    except Exception as error:
        raise DataError(f"{damaged} ({type(error).__name__}: {error}).") from None


def _parameter(dim: str | None, levels: tuple[str, ...], **fields: Any) -> Parameter:
    return Parameter(**fields, axes=(Axis(dim, levels),) if dim else ())


def _digest(tree: xr.DataTree) -> str:
    digest = hashlib.sha256()
    for group in ("posterior", "observed_data", "constant_data", GROUP):
        for name in sorted(map(str, tree[group].data_vars)) if group in tree.children else ():
            digest.update(np.ascontiguousarray(tree[group][name].to_numpy(), "<f8").data)
    return digest.hexdigest()


def _design_record(design: Any) -> dict[str, Any] | None:
    if design is None:
        return None
    frame = {
        name: {"levels": list(column.cat.categories), "values": column.cat.codes.to_numpy()}
        if isinstance(column.dtype, pd.CategoricalDtype)
        else {"values": column.to_numpy()}
        for name, column in design.frame.items()
    }
    return {
        "formula": design.formula.text,
        "frame": frame,
        "prior_at": design.main.prior_at,
        "columns": design.main.fixed.columns,
    }


def _fit_from[T: SampledPosterior](tree: xr.DataTree, kind: type[T]) -> T:
    numbers = tree[GROUP]["numbers"].to_numpy()

    def restored(entry: dict[str, Any]) -> Any:
        if entry.keys() != {"$array"}:
            return {key: tuple(x) if isinstance(x, list) else x for key, x in entry.items()}
        start, shape, kind = entry["$array"]
        return numbers[start : start + int(np.prod(shape))].reshape(shape).astype(kind)

    record = json.loads(tree[GROUP]["record"].to_numpy().tobytes(), object_hook=restored)
    if record["model"] not in models():
        raise DataError(
            f"This fit is of the model {record['model']!r}, which is not registered. Call "
            "bm.register first, or pass --registry on the command line."
        )
    problem = Problem(
        lookup(record["model"]),
        _rows_from(tree, record),
        {each["name"]: _parameter(**each) for each in record["parameters"]},
        {name: as_prior(text) for name, text in record["priors"].items()},
        {name: as_prior(text) for name, text in record["given"].items()},
        record["stated"],
        record["notes"],
        record["reduced"],
    )
    draws = {name: tree["posterior"][variable_name(name)].to_numpy() for name in problem.parameters}
    stats = {str(name): each.to_numpy() for name, each in tree["sample_stats"].data_vars.items()}
    stats["diverging"] = stats.pop("diverging_in_group", stats["diverging"])
    runs = []
    for i, run in enumerate(record["runs"]):
        at = np.s_[:, :, i] if problem.rows.groups else np.s_[...]
        own = [{name: each[at] for name, each in values.items()} for values in (draws, stats)]
        found = run["diagnostics"]
        diagnostics = Diagnostics(**{**found, "problems": list(found["problems"])})
        probes = Probes(**run["probes"])
        runs.append(Run(own[0], run["unconstrained"], own[1], run["mixing"], diagnostics, probes))
    fit = kind(problem, runs, record["seed"], record["versions"])
    for name, group in tree.children.items():
        if name != GROUP and name not in fit.idata.children:
            fit.idata[name] = group.copy()
    return fit


def _rows_from(tree: xr.DataTree, record: dict[str, Any]) -> Rows:
    rows = Rows({}, **record["rows"])
    if "observed_data" in tree.children:
        variables = {**tree["observed_data"].data_vars, **tree["constant_data"].data_vars}
        values = {
            str(name): np.broadcast_to(
                x.to_numpy().astype(int if name in rows.levels else float), rows.count
            )
            for name, x in variables.items()
        }
        rows = replace(rows, values=values)
    if (saved := record["design"]) is None:
        return rows

    from bayes_models.formula.design import RegressionRows
    from bayes_models.storage.formulas_v1 import design_v1

    columns = {
        name: pd.Categorical.from_codes(x["values"], list(x["levels"]))
        if "levels" in x
        else x["values"]
        for name, x in saved["frame"].items()
    }
    frame = pd.DataFrame(columns, pd.RangeIndex(rows.count))
    names = [each["name"] for each in record["parameters"]]
    spec = lookup(record["model"])
    design = design_v1(spec, saved["formula"], frame, saved["columns"], saved["prior_at"], names)
    return RegressionRows(**vars(rows), design=design)
