"""A small, seeded version of the coverage study. ``make coverage`` runs all of it."""

import pkgutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy import stats

from bayes_models.reference import terms
from benchmarks.coverage import DESIGNS, LARGE, one_run
from benchmarks.populations import FAMILIES

#: Those whose fits take about a second each are left to the whole study.
QUICK = [each for each in DESIGNS if each.categories < 20]


def test_every_family_and_term_has_a_design():
    built_in = yaml.safe_load((Path(__file__).parents[1] / "models_registry.yaml").read_text())
    assert {name for name, entry in built_in.items() if "link" in entry} == set(FAMILIES)
    formulas = " ".join(each.draw(np.random.default_rng(0))[1]["formula"] for each in DESIGNS)
    written = {"group": "| g)", "spline": " s(x)", "gp": " gp(x)"}
    for kind in {module.name for module in pkgutil.iter_modules(terms.__path__)} - {"base"}:
        assert written[kind] in formulas


@pytest.mark.parametrize("half", [0, 1])
def test_intervals_hold_the_truth_and_are_no_wider_than_the_peers(half):
    held = []
    for design in QUICK[half::2]:
        for run in range(3):
            found, width = one_run(design, run)
            held.append(np.mean(list(found.values())))
            assert not width > 1.3, design
            assert np.isfinite(width) == (
                design.rows >= LARGE and not (design.groups and design.model != "linear")
            )
    # A run's intervals miss together, so each run counts once.
    assert sum(held) >= stats.binom.ppf(0.001, len(held), 0.95)
