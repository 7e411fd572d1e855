"""A fit as one netCDF file: ArviZ's groups, and one more with a JSON record and its arrays.

`storage.schema` defines the record, and docs/saved-fits.md describes the file.
"""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import xarray as xr

from bayes_models.errors import BayesModelsError, DataError
from bayes_models.results import trees
from bayes_models.results.sampled import SampledPosterior
from bayes_models.storage import format_v1, format_v2, format_v3, restoring, seal
from bayes_models.storage.pools import PoolReader, PoolWriter
from bayes_models.storage.recording import record_of
from bayes_models.storage.schema import FORMAT, Record
from bayes_models.storage.writing import replacing

GROUP = "bayes_models"
_VERSION, _CHECKSUM = "bayes_models_format", "bayes_models_sha256"


def save(fit: SampledPosterior, path: str | os.PathLike[str]) -> None:
    """See `Fit.save`. Groups that were added to ``fit.idata`` are saved too."""
    pools = PoolWriter()
    text = json.dumps(record_of(fit, pools), allow_nan=False).encode()
    # Made afresh, since the user may have changed the draws in fit.idata.
    tree = trees.as_tree(fit.problem, fit.runs, fit.versions)
    _copy_added_groups(fit.idata, tree)
    arrays = {"record": np.frombuffer(text, np.uint8), **pools.pools()}
    tree[GROUP] = xr.Dataset({name: (f"{name}_index", each) for name, each in arrays.items()})
    tree.attrs = {_VERSION: FORMAT, seal.ATTRIBUTE: seal.MARK}
    # Made in memory, since HDF5 crashes the process some time after a write has failed.
    content = bytes(tree.to_netcdf(engine="h5netcdf"))
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines([content, seal.of(content)])


def read[Kind: SampledPosterior](path: str | os.PathLike[str], kind: type[Kind]) -> Kind:
    """See `bm.load`. The fit is returned as a ``kind``."""
    name, file = repr(str(path)), Path(path).expanduser()
    if not file.is_file():
        raise DataError(f"There is no file {name}.")
    damaged = f"{name} is not a saved fit, or is truncated or damaged"
    try:
        if seal.is_broken(file):
            raise DataError(f"{damaged}: its checksum does not match.")
        tree = xr.load_datatree(file, engine="h5netcdf")
        if (version := int(tree.attrs[_VERSION])) > FORMAT:
            raise DataError(
                f"{name} has format version {version}, which is newer than this release reads "
                f"({FORMAT}). Upgrade bayes_models."
            )
        if version <= 3 and tree.attrs[_CHECKSUM] != _checksum(tree):
            raise DataError(f"{damaged}: its checksum does not match.")
        record, pools = _record(tree, version)
        problem = restoring.problem_from(record, pools, tree)
        runs = restoring.runs_from(record, pools, tree, by=problem.rows.groups is not None)
        fit = kind(problem, runs, record["seed"], record["versions"])
        _copy_added_groups(tree, fit.idata)
    except BayesModelsError:
        raise
    except Exception as error:
        # HDF5, xarray and JSON each have errors of their own for a damaged file.
        raise DataError(f"{damaged} ({type(error).__name__}: {error}).") from error
    return fit


def _record(tree: xr.DataTree, version: int) -> tuple[Record, PoolReader]:
    arrays = {str(name): each.to_numpy() for name, each in tree[GROUP].data_vars.items()}
    text = arrays.pop("record").tobytes()
    if version == 1:
        record, pools = format_v1.migrated(text, arrays["numbers"], tree)
    else:
        record, pools = json.loads(text), PoolReader(arrays)
    if version <= 2:
        record = format_v2.migrated(record)
    return (format_v3.migrated(record, tree) if version <= 3 else record), pools


def _copy_added_groups(source: xr.DataTree, target: xr.DataTree) -> None:
    for name, group in source.children.items():
        if name != GROUP and name not in target.children:
            target[name] = group.copy()


def _checksum(tree: xr.DataTree) -> str:
    """What formats 1 to 3 have in place of a seal: of the draws, the data and the record."""
    digest = hashlib.sha256()
    for group in ("posterior", "observed_data", "constant_data", GROUP):
        for name in sorted(map(str, tree[group].data_vars)) if group in tree.children else ():
            digest.update(np.ascontiguousarray(tree[group][name].to_numpy(), "<f8").data)
    return digest.hexdigest()
