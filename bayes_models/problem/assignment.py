"""Give each parameter its prior: the user's where there is one, else the default."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bayes_models.errors import PriorError, unknown
from bayes_models.formatting import number
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import SUPPORTS, Axis, Parameter
from bayes_models.priors import Prior, as_prior, make_prior
from bayes_models.priors.families import NOT_SCALAR
from bayes_models.problem.count_priors import count_priors
from bayes_models.problem.problem import Problem
from bayes_models.registry import ModelSpec

JOINT = "joint"
#: A prior may put this much mass where the parameter cannot be; it is then truncated, with a note.
NEGLIGIBLE_MASS = 1e-3
KEPT_PRIORS = "The default priors are those of the saved fit, which differ from today's."


def read_priors(given: object) -> dict[str, Prior]:
    """Parse the ``priors=`` argument."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise PriorError('priors must map parameters to priors, as {"theta": "Beta(2, 10)"}.')
    priors = {}
    for name, prior in given.items():
        try:
            priors[name] = as_prior(prior)
        except PriorError as error:
            raise PriorError(f"Prior for {name!r}: {error}") from None
    return priors


def assign(
    spec: ModelSpec,
    rows: Rows,
    given: Mapping[str, Prior],
    extra: Mapping[str, Parameter] | None = None,
    defaults: Mapping[str, Prior] | None = None,
    modelled: Collection[str] = (),
) -> Problem:
    """The problem for these rows and priors.

    A regression passes the parameters of its formula as ``extra``, and as ``defaults`` their
    priors and any of the registry's that it has scaled. The parameters ``modelled`` have a formula
    of their own, and so are parameters no longer.
    """
    declared = {
        name: parameter
        for name, parameter in _declared(spec, rows).items()
        if name not in modelled and parameter.source not in modelled
    }
    # Single numbers come first in a summary.
    parameters = dict(sorted({**(extra or {}), **declared}.items(), key=lambda p: bool(p[1].axes)))
    in_registry = {name: prior for name in declared if (prior := spec.parameters[name].prior)}
    priors = {**in_registry, **(count_priors(spec, rows) if defaults is None else defaults)}
    from_data = {name for name in priors if priors[name] != in_registry.get(name)} - given.keys()

    each_given, stated, in_joint = given, {}, set()
    if spec.joint and JOINT in given:
        parts = _split_joint(spec.joint, given, parameters)
        stated[JOINT], in_joint = str(given[JOINT]), set(parts)
        each_given = parts | {name: prior for name, prior in given.items() if name != JOINT}
    _refuse_misplaced(spec, each_given, parameters, priors)
    for name in [name for name, p in parameters.items() if p.role == "derived"]:
        if name in each_given:
            _make_free(name, parameters, priors, each_given)
    priors |= each_given

    notes = []
    for name in dict.fromkeys([*parameters, *priors]):
        if name not in priors or name in in_joint:
            continue
        prior = (
            _within_support(parameters[name], priors[name]) if name in parameters else priors[name]
        )
        if prior.family == "Truncated" and prior != priors[name]:
            notes.append(f"The prior for {name} was cut to its possible values: {prior}.")
        priors[name], stated[name] = prior, _rounded(prior) if name in from_data else str(prior)
    if rows.dropped:
        notes.append(f"Dropped {rows.dropped:,} row{'s' * (rows.dropped > 1)} with missing values.")
    return Problem(spec, rows, parameters, priors, given, stated, tuple(notes))


def reassign(problem: Problem, rows: Rows) -> Problem:
    """The same model and priors on more rows. For a regression, see `extended_regression`."""
    spec, given = problem.spec, problem.given
    if has_todays_defaults(problem, assign(spec, problem.rows, given)):
        return assign(spec, rows, given)
    kept = {}
    for name, prior in problem.priors.items():
        if name not in given and JOINT not in given:
            # A default Dirichlet is symmetric, and there may be more categories now.
            is_shares = prior.family == "Dirichlet"
            kept[name] = make_prior("Dirichlet", prior["a"][0]) if is_shares else prior
    extended = assign(spec, rows, given, defaults=kept)
    return replace(extended, notes=(*extended.notes, KEPT_PRIORS))


def has_todays_defaults(problem: Problem, today: Problem) -> bool:
    """Whether a problem has the priors of ``today``, which is the same call made now.

    It may not, if it was saved by an earlier release.
    """

    def is_same(then: Prior | None, now: Prior) -> bool:
        if then is None or then == now or then.family != now.family:
            return then == now
        # Scaled defaults may differ in their last digits from one machine to another.
        before, after = np.array(then.values, float), np.array(now.values, float)
        return bool(np.abs(before - after).max() <= 1e-6 * np.abs(after).max())

    return all(is_same(problem.priors.get(name), now) for name, now in today.priors.items())


def _rounded(prior: Prior) -> str:
    if prior.family == "Normal":
        return f"Normal({number(prior['mu'], prior['sigma'])}, {prior['sigma']:.4g})"
    if prior.family == "Dirichlet":
        return f"Dirichlet({prior['a'][0]:.4g})"
    return f"{prior.family}({', '.join(f'{value:.4g}' for value in prior.values)})"


def _declared(spec: ModelSpec, rows: Rows) -> dict[str, Parameter]:
    parameters = {}
    for name, declared in spec.parameters.items():
        axes = [Axis(label, rows.levels[label]) for label in declared.per]
        if declared.between:
            pairs = pairwise(rows.levels[declared.between])
            axes.append(Axis(f"between_{declared.between}", tuple(map("|".join, pairs))))
        parameter = Parameter(name, declared.support, axes=tuple(axes))
        if declared.recovered:
            parameter = replace(parameter, role="recovered")
        if source := declared.square_root_of or declared.square_of:
            power = 0.5 if declared.square_root_of else 2.0
            parameter = replace(parameter, role="derived", source=source, power=power)
        parameters[name] = parameter
    return parameters


def _refuse_misplaced(
    spec: ModelSpec,
    given: Mapping[str, Prior],
    parameters: Mapping[str, Parameter],
    defaults: Mapping[str, Prior],
) -> None:
    """A prior goes where there is a default, or on a twin such as ``sigma2`` for ``sigma``."""
    keys = dict.fromkeys([*defaults, *(name for name, p in parameters.items() if p.source)])
    for name in given:
        if name in parameters and name not in keys:
            raise PriorError(f"{name!r} takes no prior of its own: the model supplies it.")
        if name not in keys:
            choices = [*keys, *([JOINT] if spec.joint else [])]
            raise PriorError(f"In priors: {unknown('parameter', name, choices)}")


def _make_free(
    name: str,
    parameters: dict[str, Parameter],
    priors: dict[str, Prior],
    given: Mapping[str, Prior],
) -> None:
    """Make a derived parameter the free one, since the prior was put on it."""
    twin = parameters[name]
    source = str(twin.source)
    if source in given:
        raise PriorError(f"{name} and {source} are one parameter: give a prior for only one.")
    del priors[source]
    parameters[name] = Parameter(name, twin.support, axes=twin.axes)
    parameters[source] = replace(twin, name=source, source=name, power=1 / twin.power)


def _split_joint(
    variance: str, given: Mapping[str, Prior], parameters: Mapping[str, Parameter]
) -> dict[str, Prior]:
    """InverseGamma for the variance and, given it, a Normal for every real parameter."""
    joint = given[JOINT]
    if joint.family != "NormalInverseGamma":
        raise PriorError(f"The joint prior is NormalInverseGamma(mu, kappa, alpha, beta): {joint}.")
    location = make_prior("NormalGivenVariance", joint["mu"], joint["kappa"])
    parts = {n: location for n, p in parameters.items() if (p.support, p.role) == ("real", "free")}
    parts[variance] = make_prior("InverseGamma", joint["alpha"], joint["beta"])
    for name in given:
        if name in parts:
            raise PriorError(f"The joint prior already covers {name}: give one or the other.")
    return parts


def _within_support(parameter: Parameter, prior: Prior) -> Prior:
    """The prior as it applies to this parameter, whose possible values it must respect."""
    name = parameter.name
    lower, upper = SUPPORTS[parameter.support]
    if parameter.support == "simplex":
        size = len(parameter.levels or ())
        if prior.family != "Dirichlet" or len(prior["a"]) not in (1, size):
            raise PriorError(
                f"The prior for {name} is Dirichlet(a), with one number or a list of {size}, "
                f"one for each category; got {prior}."
            )
        return make_prior("Dirichlet", prior["a"] * (size // len(prior["a"])))
    if prior.family == "InducedDirichlet" and parameter.support == "ordered":
        return prior
    if prior.family in NOT_SCALAR:
        raise PriorError(f"{prior} cannot be the prior for {name}, which is a single number.")
    if parameter.support == "ordered" and prior.support != (lower, upper):
        raise PriorError(
            f"{name} is an ordered vector, whose prior must cover the whole real line, as a Normal "
            f"or a StudentT does; got {prior}."
        )
    if lower <= prior.support[0] and prior.support[1] <= upper:
        return prior
    if prior.family in ("Flat", "HalfFlat"):
        if parameter.support == "positive":
            return make_prior("HalfFlat")
        return make_prior("Uniform", max(lower, prior.support[0]), upper)
    where = f"{name} lies between {lower:g} and {upper:g}"
    if not prior.proper or prior.support[0] >= upper or prior.support[1] <= lower:
        raise PriorError(f"{where}, but {prior} is outside that support. Choose another prior.")

    from bayes_models.priors.distributions import distribution

    frozen = distribution(prior)
    outside = float(frozen.cdf(lower) + frozen.sf(upper))
    truncated = make_prior("Truncated", prior, lower, upper)
    if outside > NEGLIGIBLE_MASS:
        raise PriorError(
            f"{where}, but {prior} puts {outside:.1%} of its mass outside that support. "
            f'Choose another prior, or truncate it: "{truncated}".'
        )
    return truncated
