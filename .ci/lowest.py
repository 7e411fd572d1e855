"""Print the dependencies in pyproject.toml, each pinned to its lower bound, for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in [*project["dependencies"], *project["optional-dependencies"]["dask"]]:
    if ">=" not in requirement:
        raise SystemExit(f"{requirement} has no lower bound.")
    print(requirement.replace(">=", "=="))
