"""From a fit to the record that is saved. `storage.restoring` is the way back."""

import math

import pandas as pd

from bayes_models.formula.design import Design
from bayes_models.inputs.columns import index_digest
from bayes_models.parameters import Parameter
from bayes_models.problem import Problem
from bayes_models.results import trees
from bayes_models.results.sampled import SampledPosterior
from bayes_models.sampling.run import Run
from bayes_models.storage import schema
from bayes_models.storage.pools import PoolWriter


def record_of(fit: SampledPosterior, pools: PoolWriter) -> schema.Record:
    """All of a fit that is not in ArviZ's groups. Its arrays go into ``pools``."""
    problem = fit.problem
    variables = trees.variable_names(problem)
    return {
        "model": fit.model,
        "link": problem.spec.family.link if problem.spec.family and problem.spec.links else None,
        "seed": int(fit.seed),
        "versions": dict(fit.versions),
        "data": _data(problem, pools),
        "parameters": [_parameter(p, variables[name]) for name, p in problem.parameters.items()],
        "priors": {
            "used": {name: str(prior) for name, prior in problem.priors.items()},
            "given": {name: str(prior) for name, prior in problem.given.items()},
            "shown": dict(problem.stated),
        },
        "design": None if problem.design is None else design_record(problem.design, pools),
        "notes": list(problem.notes),
        "runs": [_run(run, pools) for run in fit.runs],
    }


def _data(problem: Problem, pools: PoolWriter) -> schema.DataRecord:
    rows, paths = problem.rows, trees.input_paths(problem)
    names = [*rows.values, *rows.columns, *rows.levels, *rows.constants, *rows.defaulted]
    totals = problem.reduced if problem.streamed else {}
    if problem.stand_ins:
        totals = {schema.STAND_INS: problem.stand_ins}
    return {
        "rows": int(rows.count),
        "dropped": int(rows.dropped),
        "index_digest": _index_digest(problem),
        "inputs": [
            {
                "name": name,
                "variable": paths.get(name),
                "column": rows.columns.get(name),
                "constant": float(rows.constants[name]) if name in rows.constants else None,
                "defaulted": name in rows.defaulted,
                "levels": list(rows.levels[name]) if name in rows.levels else None,
            }
            for name in dict.fromkeys(names)
        ],
        "success": rows.success,
        "outcome_labels": list(rows.outcomes),
        "totals": {side: pools.add_each(each) for side, each in totals.items()},
    }


def _index_digest(problem: Problem) -> str:
    if problem.index_digest is not None:
        return problem.index_digest
    return "" if problem.design is None else index_digest(problem.design.frame.index)


def _parameter(parameter: Parameter, variable: str) -> schema.ParameterRecord:
    source = parameter.source
    return {
        "name": parameter.name,
        "variable": variable,
        "support": parameter.support,
        "role": parameter.role,
        "axes": [{"name": axis.name, "levels": list(axis.levels)} for axis in parameter.axes],
        "power": None if source is None else {"of": source, "exponent": parameter.power},
    }


def design_record(design: Design, pools: PoolWriter) -> schema.DesignRecord:
    """The formulas and their table, from which the matrices are made again."""
    return {
        "formula": design.formula.text,
        "table": [_column(str(name), column, pools) for name, column in design.frame.items()],
        "dates": dict(design.dates),
        "matrices": [
            {
                "columns": list(each.columns),
                "prior_at": None if each.prior_at is None else pools.add(each.prior_at),
            }
            for each in design.layout
        ],
    }


def _column(name: str, column: pd.Series, pools: PoolWriter) -> schema.ColumnRecord:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, levels = pools.add(column.cat.codes.to_numpy()), column.cat.categories.tolist()
        return {"name": name, "values": codes, "levels": levels, "ordered": column.cat.ordered}
    return {"name": name, "values": pools.add(column.to_numpy()), "levels": None, "ordered": False}


def _run(run: Run, pools: PoolWriter) -> schema.RunRecord:
    found = run.diagnostics
    return {
        "sampled": pools.add_each(run.sampled),
        "unconstrained": pools.add_each(run.unconstrained),
        "mixing": pools.add_each(run.mixing),
        "diagnostics": {
            "problems": list(found.problems),
            "trustworthy": bool(found.trustworthy),
            "max_r_hat": float(found.max_r_hat) if math.isfinite(found.max_r_hat) else None,
            "min_ess": float(found.min_ess),
            "divergences": int(found.divergences),
            "attempts": int(found.attempts),
        },
        "probes": {
            "points": pools.add_each(run.probes.values),
            "log_density": pools.add(run.probes.log_density),
            "rounding_error": pools.add(run.probes.error),
        },
    }
