from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayes_models as bm
from bayes_models.builders import pm
from bayes_models.registry import catalogue
from tests.helpers import assert_mean, assert_sound

ROOT = Path(__file__).parent.parent


def counts_entry(build, **more):
    return {
        "name": "my_counts",
        "description": "Counts",
        "inputs": {"y": {"kind": "count"}},
        "parameters": {"rate": {"support": "positive", "prior": "Gamma(2, 1)"}},
        "builder": build,
        **more,
    }


def test_a_checkout_reads_the_top_level_file():
    assert not (ROOT / "bayes_models" / catalogue.FILE_NAME).exists()
    assert bm.describe("binomial").description in (ROOT / catalogue.FILE_NAME).read_text()


def test_a_model_from_outside_gets_everything():
    assert bm.register(ROOT / "docs/example/models.yaml") == ["rayleigh", "amounts"]
    assert "calibrates" in bm.check_model("rayleigh")
    y = np.array([3.0, 4, 8])
    scale = bm.exact("rayleigh", y=y)["scale"]
    assert scale.cdf(4) == approx(stats.invgamma.cdf(16, 3, scale=y @ y / 2))


def test_plain_pymc_builders_with_other_closures_share_no_code():
    reference = SimpleNamespace(outcome=lambda rows, values: stats.poisson(values["rate"]))
    for factor in (1.0, 3.0):

        def build(model, data, factor=factor):
            pm.Poisson("y", factor * model.parameter("rate"), observed=data["y"])

        bm.register(counts_entry(build, reference=reference))
        fit = bm.fit("my_counts", y=[5e9, 5e9], seed=1)
        assert_mean(fit, "rate", (1e10 + 2) / (1 + 2 * factor))
        if factor == 1:
            assert_sound(fit)
    with pytest.raises(AssertionError, match="validates"):
        bm.check_model("my_counts", y=[4, 2])


def test_without_a_reference_nothing_passes():
    bm.register(
        counts_entry(
            lambda model, data: pm.Poisson("y", model.parameter("rate"), observed=data["y"])
        )
    )
    found = bm.fit("my_counts", y=[1, 2], seed=1).validate()
    assert (found.verdict, found.reference) == ("inconclusive", "none")
    with pytest.raises(bm.NoReferenceError):
        bm.exact("my_counts", y=[1, 2])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": "poisson"}, "built-in"),
        ({"descripton": "x"}, "Did you mean 'description'"),
        ({"inputs": {"y": {"kind": "cuont"}}}, "Did you mean 'count'"),
        ({"inputs": {"seed": {"kind": "count"}}}, "cannot be called"),
        ({"parameters": {"rate": {"support": "positive"}}}, "exactly one of"),
        ({"parameters": {"rate": {"support": "positive", "prior": "Gamma(0, 1)"}}}, "positive"),
        ({"builder": "nowhere.py"}, "no file"),
        ({"builder": None}, "'builder'.* missing"),
    ],
)
def test_entries_are_checked_on_load(change, words):
    with pytest.raises(bm.RegistryError, match=words):
        bm.register({**counts_entry(print), **change})
