import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import bayes_models as bm
from bayes_models.sampling.run import Probes
from bayes_models.storage import netcdf, seal
from tests.helpers import run_python
from tests.helpers_draws import with_draws

FIXTURES = Path(__file__).parent / "fixtures"
#: By file, what the code that wrote it gave.
RECORDED = {
    f"{name}_v{version}": answers
    for version in (1, 2, 3, 4)
    for name, answers in json.loads((FIXTURES / f"expected_v{version}.json").read_text()).items()
}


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
    tree.attrs["bayes_models_format"] = 5
    content = tree.to_netcdf(engine="h5netcdf")
    path.write_bytes(bytes(content) + seal.of(content))
    with pytest.raises(bm.DataError, match="version 5.*Upgrade"):
        bm.load(path)


def test_a_full_disk_loses_neither_the_old_file_nor_the_fit(fit, tmp_path):
    before = fit.save(tmp_path / "fit.nc").read_bytes()
    code = """
import gc, resource, signal, bayes_models as bm
fit = bm.load("fit.nc")
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
for size in (100, 5_000, 100_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        fit.save("fit.nc")
    except bm.DataError as error:
        print("too large" in str(error))
    gc.collect()
resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
print(str(bm.load(fit.save("other.nc"))) == str(fit))
"""
    assert run_python(code, cwd=tmp_path).split() == ["True"] * 4
    assert sorted(each.name for each in tmp_path.iterdir()) == ["fit.nc", "other.nc"]
    assert (tmp_path / "fit.nc").read_bytes() == before


def test_no_damaged_file_reaches_hdf5(tmp_path, monkeypatch):
    fit = bm.fit("poisson", y=[3, 9, 4, 1], seed=1, draws=100)
    fit.complete()
    path, rng = fit.save(tmp_path / "fit.nc"), np.random.default_rng(0)
    whole = path.read_bytes()
    monkeypatch.setattr(xr, "load_datatree", None)
    for trial in range(1000):
        # A third in the header, a third in the seal, and the rest anywhere.
        low, high = [(0, 3000), (len(whole) - 120, len(whole)), (0, len(whole))][trial % 3]
        broken, at = bytearray(whole), rng.integers(low, high)
        match trial % 4:
            case 0:
                broken[at] ^= 1 << rng.integers(8)
            case 1:
                broken[at : at + 512] = rng.bytes(512)
            case 2:
                broken[at:at] = b"\r"
            case 3:
                del broken[max(at, 3000) :]
        path.write_bytes(broken)
        with pytest.raises(bm.DataError, match="checksum does not match"):
            bm.load(path)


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


@pytest.mark.usefixtures("reports_without_pictures")
@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.nc")), ids=lambda path: path.stem)
def test_every_format_opens_whole_and_saves_again(path, tmp_path):
    old = bm.load(path)
    fit = bm.load(old.save(tmp_path / "again.nc"))
    assert xr.load_datatree(tmp_path / "again.nc").attrs["bayes_models_format"] == 4
    assert str(fit) == str(old)
    assert fit.idata.identical(old.idata)
    if recorded := RECORDED.get(path.stem):
        assert fit.priors == recorded["priors"]
        assert dict(fit.summary()["mean"]) == approx(recorded["means"])
        made = fit.predict(recorded["new_rows"], kind="mean", **recorded["inputs"])
        assert list(made["mean"]) == approx(recorded["predicted"])
    # The density check holds only under the priors of the fit.
    if path.stem.endswith("_v1"):
        assert "Density check: pass" in fit.report(tmp_path / "page.html").read_text()
    else:
        assert fit.validate().density == "pass"


def test_a_streamed_fit_of_version_1_takes_more_rows():
    post = bm.load(FIXTURES / "streamed_v1.nc").exact()
    group = post.problem.rows.groups[0]
    seen, mean = post[f"mu[{group}]"].args[0] + 1, post[f"mu[{group}]"].mean()
    later = post.update(y=[100.0], by=[group])
    assert later[f"mu[{group}]"].mean() == approx((seen * mean + 100) / (seen + 1))


def saved_and_loaded(fit, folder):
    probes = Probes({}, np.zeros(0), np.zeros(0))
    runs = [replace(run, unconstrained={}, probes=probes) for run in fit.runs]
    return bm.load(bm.Fit(fit.problem, runs, fit.seed).save(folder / "fit.nc"))


def test_several_predictors_keep_where_their_priors_apply(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"year": np.tile(np.arange(2010, 2020), 4), "g": np.repeat([*"abcd"], 10)})
    data = data.assign(y=rng.normal(size=40), id=2**60 + np.arange(40) % 2, w=np.arange(40) % 4)
    formula = ["y ~ year + C(id) + (1 + year | g)", "sigma ~ w + (1 | g)"]
    before = with_draws("linear", formula=formula, data=data)
    fit = saved_and_loaded(before, tmp_path)
    main, sigma = fit.problem.design.predictors
    assert list(main.prior_at) == [0, 2014.5, 0.5]
    assert list(main.terms[0].prior_at) == [0, 2014.5]
    assert (sigma.parameter, list(sigma.prior_at)) == ("sigma", [0, 1.5])
    assert fit.problem.priors == before.problem.priors
    assert fit.predict(data, kind="outcome").equals(before.predict(data, kind="outcome"))


def test_a_matrix_has_two_dimensions_and_no_name_collides(tmp_path):
    entry = {
        "description": "Cell means.",
        "inputs": {"y": {"kind": "real"}, "row": {"kind": "label"}, "draw": {"kind": "label"}},
        "parameters": {
            "cell": {"support": "real", "per": ["row", "draw"], "prior": "Normal(0, 2)"},
            "cut": {"support": "ordered", "between": "draw", "prior": "Normal(0, 1)"},
        },
        "builder": SimpleNamespace(build=lambda model, data: None),
        "reference": SimpleNamespace(outcome=lambda rows, values: stats.norm(values["cell"])),
    }
    bm.register({"cell_means": entry})
    before = with_draws("cell_means", y=np.arange(6), row=[*"pppqqq"], draw=[*"uvwuvw"])
    fit = saved_and_loaded(before, tmp_path)
    cell = fit.idata["posterior"]["cell"]
    assert cell.dims == ("chain", "draw", "row", "draw_")
    assert np.array_equal(cell.sel(row="q", draw_="u"), before.runs[0].draws["cell"][..., 3])
    assert fit.summary().equals(before.summary())
    assert fit.labels[3] == "cell[q, u]"
    assert list(fit.problem.rows["row"]) == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("field", ["formula", "prior", "dtype"])
def test_loading_runs_no_code(field, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "__import__('pathlib').Path('ran').touch()"
    fit = with_draws("linear", formula="y ~ x", data={"x": [1, 2, 4], "y": [1, 3, 2]})
    record_of = netcdf.record_of

    def altered(*arguments):
        record = record_of(*arguments)
        if field == "formula":
            record["design"]["formula"] = f"y ~ I({code})"
        elif field == "prior":
            record["priors"]["used"]["x"] = f"Normal({code}, 1)"
        else:
            record["design"]["table"][0]["values"]["dtype"] = "object"
        return record

    monkeypatch.setattr(netcdf, "record_of", altered)
    with pytest.raises(bm.BayesModelsError):
        saved_and_loaded(fit, tmp_path)
    assert not (tmp_path / "ran").exists()
