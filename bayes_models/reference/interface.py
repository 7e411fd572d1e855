"""What a model's reference provides: one required function, and optional ones.

Functions that take ``rows`` get ``values`` shaped to broadcast against (point, row):

- a single number is (point, 1);
- a vector or matrix with ``per:`` is (point, row): each row's own element;
- an ``ordered`` vector is whole, as (point, element);
- a regression's ``eta``, and any parameter that has a formula, is (point, row);
- with a predictor for each category but the first, ``eta`` is (point, row, predictor).

Functions that take a ``summary`` get each parameter as (point,) or (point, element).
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayes_models.errors import RegistryError
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Guess, Summary
from bayes_models.reference.distributions.base import Closed, Distribution, Frozen
from bayes_models.reference.solution import Solution
from bayes_models.reference.tails import Given, Moments
from bayes_models.registry import ModelSpec
from bayes_models.registry.hooks import read_hooks


class RowDistribution(Protocol):
    def __call__(self, rows: Rows, values: Values, /) -> Distribution | Frozen:
        """A SciPy distribution whose arguments broadcast to (point, row)."""


class RowFunction(Protocol):
    def __call__(self, rows: Rows, values: Values, /) -> Array:
        """A number for each point and row."""


class Simulate(Protocol):
    def __call__(self, rows: Rows, values: Values, rng: np.random.Generator, /) -> Values:
        """Each input that is random (the outcome, and any censoring), as (point, row)."""


class Scores(Protocol):
    def __call__(self, rows: Rows, values: Values, /) -> Values | None:
        """The derivatives of the weighted log likelihood, where only ``eta`` has a formula.

        That by ``eta`` is for each row, and those by the family's parameters are of the total, as
        (point, element). With None, differences of ``pointwise`` are taken instead.
        """


class Summarise(Protocol):
    def __call__(self, rows: Rows, /) -> Summary:
        """All that the likelihood needs of the rows. Empty if these rows cannot be reduced."""


class Merge(Protocol):
    def __call__(self, a: Summary, b: Summary, /) -> Summary:
        """The summary of two batches together."""


class LogLikelihood(Protocol):
    def __call__(self, summary: Summary, values: Values, /) -> Array:
        """At each point, up to a constant, with any recovered parameter summed out."""


class ClosedForm(Protocol):
    def __call__(
        self, summary: Summary | Rows, priors: Mapping[str, Prior], /
    ) -> Solution | Mapping[str, Frozen] | None:
        """The posterior, or its independent marginals by name. None if these priors have none.

        A reference without ``summarise`` is given the rows.
        """


class LikelihoodTails(Protocol):
    def __call__(
        self, summary: Summary, priors: Mapping[str, Prior], /
    ) -> Mapping[str, tuple[Array | float, Array | float]]:
        """For a positive parameter x, the powers of x in the likelihood near zero and far out."""


class TailIndexes(Protocol):
    def __call__(self, given: Given, /) -> Moments:
        """The tails of the outcome, and of the parameters that ``tails`` does not cover."""


class Starts(Protocol):
    def __call__(self, summary: Summary | None, /) -> Sequence[Guess]:
        """Values of some or all of the parameters, one set near each possible mode."""


class Conditional(Protocol):
    def __call__(
        self, summary: Summary, values: Values, level: slice | list[int], /
    ) -> Closed | Frozen | tuple[Array, Array]:
        """The recovered parameter's posterior given the others, which are (point, 1).

        For a vector, the distribution of the elements ``level``. For an integer, its possible
        values and their probabilities, as (point, value).
        """


class Constant(Protocol):
    def __call__(self, rows: Rows, /) -> float:
        """What ``log_likelihood`` leaves out, which the evidence needs."""


class Limits(Protocol):
    def __call__(self, rows: Rows, /) -> Array:
        """For each row, the way that ``eta`` can run off without lowering the row's likelihood.

        1 for up, -1 for down, 0 for neither, and NaN if the row says nothing about ``eta``.
        With a predictor for each category but the first, that is as (category, row), and for the
        first category it is the way that all the predictors can run off together.
        """


@dataclass(frozen=True)
class Reference:
    """A model's reference. A function that it does not have is None."""

    #: The distribution of each row's outcome. This alone gives the density check, quadrature,
    #: simulation, prediction and LOO.
    outcome: RowDistribution

    # Where ``outcome`` is not the whole story, as with censoring, or is slow.
    #: The log likelihood of each row, with all its constants.
    pointwise: RowFunction | None = None
    #: The mean of each row's outcome.
    expected: RowFunction | None = None
    simulate: Simulate | None = None
    #: Where the outcome is a category, the chance of each, as (point, row, category).
    probabilities: RowFunction | None = None
    scores: Scores | None = None

    # The likelihood at a cost that does not grow with the rows.
    summarise: Summarise | None = None
    log_likelihood: LogLikelihood | None = None
    #: With it, every function of the summary must take one value for each group of ``by=``.
    merge: Merge | None = None
    constant: Constant | None = None

    # What is known of the posterior in advance.
    posterior: ClosedForm | None = None
    starts: Starts | None = None
    tails: LikelihoodTails | None = None
    limits: Limits | None = None
    #: For a regression with a parameter of spread, the ``eta`` that fits each row without any.
    exact_fit: Callable[[Rows], Array] | None = None
    #: Which posterior and predictive moments exist.
    tail_indexes: TailIndexes | None = None

    # For a parameter that is summed out for NUTS, and recovered afterwards.
    #: Its prior given the other parameters.
    population: RowDistribution | None = None
    conditional: Conditional | None = None


#: Functions that would never be called without another.
_NEEDS = {"summarise": "log_likelihood", "merge": "summarise", "tails": "summarise"}
_by_token: dict[str, Reference] = {}


def reference_of(spec: ModelSpec) -> Reference:
    """The reference of a model, loaded and checked on first use.

    Raises
    ------
    NoReferenceError
        If the model was registered without one.
    RegistryError
        If a function is missing, or its name looks misspelt.
    """
    if spec.token not in _by_token:
        what = f"the reference of {spec.name!r}"
        reference = read_hooks(Reference, spec.reference, what, spec.family)
        for name, needed in _NEEDS.items():
            if getattr(reference, name) and not getattr(reference, needed):
                raise RegistryError(
                    f"The reference of {spec.name!r} has {name!r}, so it needs {needed!r} too."
                )
        _by_token[spec.token] = reference
    return _by_token[spec.token]
