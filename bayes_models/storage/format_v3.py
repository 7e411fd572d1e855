"""Turn the record of a fit saved in format 3 into one of format 4.

Format 3 had no surveys and kept nothing of the rows' index. It read all dates as UTC, and its one
kind of weight could be a fraction.
"""

import xarray as xr

from bayes_models.inputs.rows import FREQUENCY, WEIGHTS
from bayes_models.storage import schema


def migrated(record: schema.Record, tree: xr.DataTree) -> schema.Record:
    """Whole weights become frequencies. Fractional ones still multiply their rows' likelihood."""
    data, design = record["data"], record["design"]
    inputs: list[schema.InputRecord] = []
    for each in data["inputs"]:
        is_given = design is not None and each["name"] == WEIGHTS and not each["defaulted"]
        if is_given and each["variable"] and not (tree[each["variable"]].to_numpy() % 1).any():
            inputs += [{**each, "column": None}, {**each, "name": FREQUENCY}]
        else:
            inputs.append(each)
    return {
        **record,
        "data": {**data, "inputs": inputs, "index_digest": ""},
        "design": design and {**design, "dates": dict.fromkeys(design["dates"], "UTC")},
        "runs": [{**run, "sampled": {}} for run in record["runs"]],
    }
