"""Validation rejects a planted fault in each further family, link, input and term."""

import numpy as np
import pandas as pd
import pytest

import bayes_models as bm
from bayes_models.registry import catalogue
from benchmarks.simulated import FAMILIES, FURTHER_FAMILIES
from benchmarks.validation_study import wrong_builder
from benchmarks.wrong_draws import chains_of, feature_faults
from benchmarks.wrong_models import FAMILY_MISTAKES


def test_the_study_covers_every_family():
    built_in = [name for name, spec in catalogue.built_in().items() if spec.family]
    assert set(FAMILIES) == set(built_in)
    assert {model for model, *_ in FAMILY_MISTAKES.values()} == set(FURTHER_FAMILIES)


@pytest.mark.parametrize("mistake", FAMILY_MISTAKES)
def test_a_wrong_family_is_rejected(mistake):
    _, whole, from_draws = wrong_builder(mistake)
    assert (whole.density, from_draws.verdict) == ("fail", "fail")


def test_a_wrong_link_input_or_term_is_rejected():
    verdicts = {name: (right.verdict, wrong.verdict) for name, right, wrong in feature_faults()}
    assert verdicts == dict.fromkeys(verdicts, ("pass", "fail"))


def test_an_sd_that_is_out_of_step_with_its_effects():
    rng, g = np.random.default_rng(0), np.repeat(np.arange(200), 3)
    data = pd.DataFrame({"g": g, "y": rng.exponential(np.exp(rng.normal(0, 0.5, 200)[g]))})
    call = {"formula": "y ~ 1 + (1 | g)", "data": data}
    draws = chains_of(bm.fit("exponential_regression", seed=1, **call))
    logs = np.log(draws["sd(Intercept|g)"])
    draws["sd(Intercept|g)"] = np.exp(logs.mean() + 1.08 * (logs - logs.mean()))
    found = bm.validate(draws, "exponential_regression", **call)
    assert found.verdict == "fail"
    assert any(reason.startswith("The effects: joint") for reason in found.reasons)
