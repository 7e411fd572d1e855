"""Turn the record of a fit saved in format 1 into one of format 2.

Format 1 has the same groups of draws and data. Its record was a dump of the classes of its day,
with one pool of float64 numbers, in which an array is ``{"$array": [start, shape, dtype]}``.
"""

import json
import math
from typing import Any

import pandas as pd
import xarray as xr

from bayes_models.inputs.rows import Array
from bayes_models.parameters import variable_name
from bayes_models.storage import schema
from bayes_models.storage.pools import PoolReader, PoolWriter
from bayes_models.storage.recording import design_record
from bayes_models.storage.restoring import registered

#: A part of the old record, with its arrays filled in.
type Old = dict[str, Any]


def migrated(text: bytes, numbers: Array, tree: xr.DataTree) -> tuple[schema.Record, PoolReader]:
    """The record and its arrays, as format 2 would hold them."""
    old_pool, pools = PoolReader({"floats": numbers}), PoolWriter()

    def with_arrays(entry: Old) -> Old | Array:
        if entry.keys() != {"$array"}:
            return entry
        start, shape, dtype = entry["$array"]
        return old_pool.get({"pool": "floats", "start": start, "shape": shape, "dtype": dtype})

    old = json.loads(text, object_hook=with_arrays)
    record: schema.Record = {
        "model": old["model"],
        "link": None,
        "seed": int(old["seed"]),
        "versions": old["versions"],
        "data": _data(old["rows"], old["reduced"], tree, pools),
        "parameters": [_parameter(each) for each in old["parameters"]],
        "priors": {"used": old["priors"], "given": old["given"], "shown": old["stated"]},
        "design": None if old["design"] is None else _design(old, pools),
        # Which moments exist is now worked out when a fit is shown.
        "notes": [x for x in old["notes"] if not x.endswith(": go by medians and intervals.")],
        "runs": [_run(each, pools) for each in old["runs"]],
    }
    return record, PoolReader(pools.pools())


def _data(rows: Old, reduced: Old, tree: xr.DataTree, pools: PoolWriter) -> schema.DataRecord:
    groups = [group for group in ("observed_data", "constant_data") if group in tree.children]
    paths = {str(name): f"{group}/{name}" for group in groups for name in tree[group].variables}
    names = [*paths, *rows["columns"], *rows["levels"], *rows["constants"], *rows["defaulted"]]
    return {
        "rows": int(rows["count"]),
        "dropped": int(rows["dropped"]),
        "inputs": [
            {
                "name": name,
                "variable": paths.get(name),
                "column": rows["columns"].get(name),
                "constant": rows["constants"].get(name),
                "defaulted": name in rows["defaulted"],
                "levels": rows["levels"].get(name),
            }
            for name in dict.fromkeys(names)
        ],
        "success": rows["success"],
        "index_digest": "",
        "outcome_labels": rows["outcomes"],
        "totals": {side: pools.add_each(each) for side, each in reduced.items()},
    }


def _parameter(old: Old) -> schema.ParameterRecord:
    return {
        "name": old["name"],
        "variable": variable_name(old["name"]),
        "support": old["support"],
        "role": old["role"],
        "axes": [{"name": old["dim"], "levels": old["levels"]}] if old["dim"] else [],
        "power": {"of": old["source"], "exponent": old["power"]} if old["source"] else None,
    }


def _design(old: Old, pools: PoolWriter) -> schema.DesignRecord:
    from bayes_models.storage.formulas_v1 import design_v1

    saved = old["design"]
    columns = {
        name: pd.Categorical.from_codes(x["values"], x["levels"]) if "levels" in x else x["values"]
        for name, x in saved["frame"].items()
    }
    design = design_v1(
        registered(old["model"]),
        saved["formula"],
        pd.DataFrame(columns, pd.RangeIndex(old["rows"]["count"])),
        saved["columns"],
        saved["prior_at"],
        [each["name"] for each in old["parameters"]],
    )
    return design_record(design, pools)


def _run(old: Old, pools: PoolWriter) -> schema.RunRecord:
    found, probes = old["diagnostics"], old["probes"]
    return {
        "sampled": {},
        "unconstrained": pools.add_each(old["unconstrained"]),
        "mixing": pools.add_each(old["mixing"]),
        "diagnostics": {
            "problems": found["problems"],
            "trustworthy": bool(found["trustworthy"]),
            "max_r_hat": found["max_r_hat"] if math.isfinite(found["max_r_hat"]) else None,
            "min_ess": found["min_ess"],
            "divergences": int(found["divergences"]),
            "attempts": int(found["attempts"]),
        },
        "probes": {
            "points": pools.add_each(probes["values"]),
            "log_density": pools.add(probes["log_density"]),
            "rounding_error": pools.add(probes["error"]),
        },
    }
