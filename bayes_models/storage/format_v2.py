"""Turn the record of a fit saved in format 2 into one of format 3.

Format 2 had no choice of link and no dates, and its regressions lacked inputs such as ``weights``.
"""

from bayes_models.storage import schema
from bayes_models.storage.restoring import registered


def migrated(record: schema.Record) -> schema.Record:
    """With the default link, and the inputs that it lacks at their defaults."""
    data = record["data"]
    saved = {each["name"] for each in data["inputs"]}
    gained: list[schema.InputRecord] = [
        {
            "name": name,
            "variable": None,
            "column": None,
            "constant": float(each.default),
            "defaulted": True,
            "levels": None,
        }
        for name, each in registered(record["model"]).inputs.items()
        if record["design"] and name not in saved and each.default is not None
    ]
    inputs, design = [*data["inputs"], *gained], record["design"]
    return {
        **record,
        "link": None,
        "data": {**data, "inputs": inputs},
        "design": None if design is None else {**design, "dates": {}},
    }
