from pathlib import Path

import arviz as az
import numpy as np
import pytest
import xarray as xr
from pytest import approx

import bayes_models as bm
from tests.helpers import run_python

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def fit():
    return bm.fit("poisson", y=[3, 9, 4, 1], exposure=[1, 2, 2, 1], by=list("abab"), seed=1)


def test_a_new_process_does_everything_without_compiling(fit, tmp_path):
    fit.loo()
    fit.save(tmp_path / "fit.nc")
    code = """
import sys, bayes_models as bm
fit = bm.load("fit.nc"); fit.report("page.html")
print(fit, fit.validate(), fit.predict(exposure=3), "log_likelihood" in fit.idata, sep="\\n")
assert "pymc" not in sys.modules
"""
    assert (
        run_python(code, cwd=tmp_path)
        == f"{fit}\n{fit.validate()}\n{fit.predict(exposure=3)}\nTrue"
    )
    assert list(az.summary(az.from_netcdf(tmp_path / "fit.nc")).index) == ["rate[a]", "rate[b]"]


def test_damage_and_newer_formats_are_named(fit, tmp_path):
    path = fit.save(tmp_path / "fit.nc")
    whole, tree = path.read_bytes(), xr.load_datatree(path)
    at = whole.index(fit.chains("rate[a]")[0, 0].tobytes())
    for broken in (whole[: len(whole) // 2], b"", whole[:at] + bytes(8) + whole[at + 8 :]):
        path.write_bytes(broken)
        with pytest.raises(bm.DataError, match="truncated or damaged"):
            bm.load(path)
    tree.attrs["bayes_models_format"] = 2
    tree.to_netcdf(path)
    with pytest.raises(bm.DataError, match="version 2.*Upgrade"):
        bm.load(path)


def test_a_failed_write_leaves_the_old_file(fit, tmp_path, monkeypatch):
    path = fit.save(tmp_path / "fit.nc")
    before = path.read_bytes()

    def fail(tree, target, **_):
        target.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(xr.DataTree, "to_netcdf", fail)
    with pytest.raises(bm.DataError, match="No space"):
        fit.save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [before]


def test_version_1_with_groups():
    fit = bm.load(FIXTURES / "binomial_by_v1.nc")
    assert (fit.seed, fit.priors, fit.dropped) == (7, {"theta": "Beta(2, 10)"}, 1)
    assert list(fit.exact().summary()["mean"]) == approx([122 / 1012, 147 / 1012])
    assert fit.validate()


def test_version_1_regression():
    fit = bm.load(FIXTURES / "regression_v1.nc")
    eta = sum(fit.draws(x) for x in ("Intercept", "kind[T.b]", "Intercept|site[s2]"))
    eta += 2 * fit.draws("I(dose / 10)")
    new = {"dose": [20], "kind": ["b"], "site": ["s2"], "years": [3]}
    assert fit.predict(new)["mean"][0] == approx(3 * np.exp(eta).mean())
    assert fit.validate().density == "pass"
