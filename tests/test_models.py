"""The suite that every registry entry inherits."""

from functools import cache

import pytest

import bayes_models as bm
from bayes_models.testing import CHECKS, example_call


@cache
def fitted(model):
    return bm.fit(model, seed=1, **example_call(model))


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("model", bm.models())
def test_entry(model, check):
    CHECKS[check](fitted(model), example_call(model))
