"""From a saved record back to a problem and its runs. Nothing in the record is run as code."""

import math
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from bayes_models.errors import DataError
from bayes_models.formula.dates import with_dates
from bayes_models.formula.design import Design, RegressionRows, SavedColumns
from bayes_models.inputs.rows import WEIGHTS, Array, Rows
from bayes_models.parameters import Axis, Parameter
from bayes_models.priors import as_prior
from bayes_models.problem import Problem
from bayes_models.problem.stand_ins import standing_in
from bayes_models.registry import ModelSpec, lookup, models
from bayes_models.results import trees
from bayes_models.sampling.run import Diagnostics, Probes, Run
from bayes_models.storage import schema
from bayes_models.storage.pools import PoolReader


def registered(model: str) -> ModelSpec:
    """The model that a file names."""
    if model not in models():
        raise DataError(
            f"This fit is of the model {model!r}, which is not registered. Call "
            "bm.register first, or pass --registry on the command line."
        )
    return lookup(model)


def problem_from(record: schema.Record, pools: PoolReader, tree: xr.DataTree) -> Problem:
    """With the priors that were saved, whatever the defaults are today."""
    spec = registered(record["model"]).with_link(record["link"])
    data, priors = record["data"], record["priors"]
    design = record["design"] and _design(spec, record["design"], pools, data)
    rows = _rows(spec, data, design or None, tree)
    totals = {side: pools.get_each(each) for side, each in data["totals"].items()}
    if stand_ins := totals.pop(schema.STAND_INS, None):
        assert isinstance(rows, RegressionRows)
        rows = standing_in(rows, spec.outcome, stand_ins)
    return Problem(
        spec=spec,
        rows=rows,
        parameters={each["name"]: _parameter(each) for each in record["parameters"]},
        priors={name: as_prior(text) for name, text in priors["used"].items()},
        given={name: as_prior(text) for name, text in priors["given"].items()},
        stated=priors["shown"],
        notes=tuple(record["notes"]),
        reduced={**totals},
        stand_ins=stand_ins,
        index_digest=data["index_digest"] if design else None,
    )


def _parameter(record: schema.ParameterRecord) -> Parameter:
    power = record["power"]
    return Parameter(
        record["name"],
        record["support"],
        record["role"],
        axes=tuple(Axis(axis["name"], tuple(axis["levels"])) for axis in record["axes"]),
        source=power["of"] if power else None,
        power=power["exponent"] if power else 1.0,
    )


def _rows(
    spec: ModelSpec, data: schema.DataRecord, design: Design | None, tree: xr.DataTree
) -> Rows:
    inputs, values = data["inputs"], {}
    for each in inputs:
        if each["variable"] is not None:
            column = tree[each["variable"]].to_numpy()
            kind = np.float64 if each["levels"] is None else np.int64
            values[each["name"]] = np.broadcast_to(column.astype(kind), data["rows"])
        elif design is not None and each["constant"] is not None:
            values[each["name"]] = np.broadcast_to(each["constant"], data["rows"])
    given = {each["name"] for each in inputs if not each["defaulted"]}
    make = Rows if design is None else partial(RegressionRows, design=design)
    return make(
        values=values,
        count=data["rows"],
        levels={x["name"]: tuple(x["levels"]) for x in inputs if x["levels"] is not None},
        columns={x["name"]: x["column"] for x in inputs if x["column"] is not None},
        constants={x["name"]: x["constant"] for x in inputs if x["constant"] is not None},
        defaulted=tuple(x["name"] for x in inputs if x["defaulted"]),
        dropped=data["dropped"],
        success=data["success"],
        outcomes=tuple(data["outcome_labels"]),
        weighted=any(each.kind == WEIGHTS and name in given for name, each in spec.inputs.items()),
    )


def _design(
    spec: ModelSpec, record: schema.DesignRecord, pools: PoolReader, data: schema.DataRecord
) -> Design:
    from bayes_models.formula.building import restore_design

    layout = [
        SavedColumns(
            tuple(each["columns"]), pools.get(each["prior_at"]) if each["prior_at"] else None
        )
        for each in record["matrices"]
    ]
    table = with_dates(table_from(record["table"], pools, data["rows"]), record["dates"])
    categories = next(each["levels"] for each in data["inputs"] if each["name"] == spec.outcome)
    return restore_design(spec, record["formula"], table, layout, categories or ())


def table_from(columns: list[schema.ColumnRecord], pools: PoolReader, rows: int) -> pd.DataFrame:
    """The table that the formulas read, numbered from 0."""
    table: dict[str, Array | pd.Categorical] = {}
    for each in columns:
        values, levels = pools.get(each["values"]), each["levels"]
        table[each["name"]] = (
            values if levels is None else pd.Categorical.from_codes(values, levels, each["ordered"])
        )
    return pd.DataFrame(table, pd.RangeIndex(rows))


def runs_from(record: schema.Record, pools: PoolReader, tree: xr.DataTree, by: bool) -> list[Run]:
    """With ``by=``, the third dimension of each variable is the group."""
    draws = {}
    for each in record["parameters"]:
        values = tree["posterior"][each["variable"]].to_numpy()
        # A run holds a matrix flat, row by row.
        draws[each["name"]] = (
            values.reshape(*values.shape[: 2 + by], -1) if each["axes"] else values
        )
    stats = {str(name): each.to_numpy() for name, each in tree["sample_stats"].data_vars.items()}
    for name in [name for name in stats if name.endswith(trees.IN_GROUP)]:
        stats[name.removesuffix(trees.IN_GROUP)] = stats.pop(name)

    runs = []
    for i, run in enumerate(record["runs"]):
        own = (slice(None), slice(None), i) if by else ()
        probes = run["probes"]
        runs.append(
            Run(
                draws={name: each[own] for name, each in draws.items()},
                unconstrained=pools.get_each(run["unconstrained"]),
                stats={name: each[own] for name, each in stats.items()},
                mixing=pools.get_each(run["mixing"]),
                diagnostics=_diagnostics(run["diagnostics"]),
                probes=Probes(
                    values=pools.get_each(probes["points"]),
                    log_density=pools.get(probes["log_density"]),
                    error=pools.get(probes["rounding_error"]),
                ),
                sampled=pools.get_each(run["sampled"]),
            )
        )
    return runs


def _diagnostics(record: schema.DiagnosticsRecord) -> Diagnostics:
    return Diagnostics(
        problems=record["problems"],
        trustworthy=record["trustworthy"],
        max_r_hat=math.inf if record["max_r_hat"] is None else record["max_r_hat"],
        min_ess=record["min_ess"],
        divergences=record["divergences"],
        attempts=record["attempts"],
    )
