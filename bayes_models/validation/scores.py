"""Test the draws of a regression with terms by score identities, with no reference posterior.

``identities`` gives functions whose posterior mean is zero. To test the mean of a parameter, it is
regressed on them. The fitted value then follows the parameter from draw to draw, and has a known
mean, zero, where the parameter's own is unknown. The regression's R squared is the share of the
draws' information that the test keeps, so the verdict knows what it could have missed. The spread
is tested in the same way, through the parameter's square.

Everything that is tuned or fitted uses one half of the draws, and is applied to the other.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr

from bayes_models.errors import NoReferenceError
from bayes_models.inputs.rows import Array
from bayes_models.parameters import SUPPORTS
from bayes_models.priors import Prior
from bayes_models.reference.density import marginal_prior
from bayes_models.reference.integration.coordinates import Range
from bayes_models.reference.integration.modes import components
from bayes_models.reference.multilevel.modes import other_modes
from bayes_models.reference.multilevel.posterior import MultilevelPosterior
from bayes_models.validation.draws import Draws
from bayes_models.validation.evidence import (
    Check,
    Estimates,
    Evidence,
    shift_in_words,
    stretch_in_words,
    z_of_mean,
)
from bayes_models.validation.identities import Fields

_FEWEST_DRAWS, _PILOT, _BATCHES = 200, 60, 100
#: Leaving out this share of the draws moves a mean by well under its Monte Carlo error.
_MOST_UNUSABLE = 0.005
#: Draws times latents that are worked on at one time.
_CELLS = 1_000_000
#: For z standard normal and t = tanh(s z / 2), the derivatives in log s at s = 1 of
#: E[2 t s z - (1 - t**2)], which is `Identities.spread`, and of E[t**2].
_SPREAD_SLOPE, _SQUARE_SLOPE = 1.65, 0.25


def check_by_scores(draws: Draws, found: Evidence) -> None:
    """Add the checks of every coefficient, hyperparameter and effect."""
    problem = draws.problem
    for name, prior in problem.priors.items():
        if _jumps(prior):
            raise NoReferenceError(
                f"The prior of {name} jumps inside its range, and score identities, by which group "
                "effects and smooths are checked, need a continuous density."
            )
    if np.prod(draws.shape) < _FEWEST_DRAWS:
        raise NoReferenceError(f"Score identities need at least {_FEWEST_DRAWS} draws.")
    posterior = MultilevelPosterior(problem)
    found.faults += _outside_priors(posterior, draws)
    try:
        usable = _usable(posterior, draws)
        found.faults += _far_too_improbable(posterior, usable)
        series = _Series.of(posterior, usable)
    except np.linalg.LinAlgError:
        raise NoReferenceError("The reference could not be evaluated at the draws.") from None
    _check_other_modes(posterior, usable, series.h, found)
    found.checks += _parameter_checks(posterior, usable, series)
    found.checks += _effect_checks(posterior, draws, series)
    for name in draws.values:
        found.exact |= dict.fromkeys(problem.parameters[name].labels(draws.group), Estimates())


def _jumps(prior: Prior) -> bool:
    """Whether a component of a mixture starts or ends inside the prior's range."""
    lower, upper = prior.support
    parts = prior["comp_dists"] if prior.family == "Mixture" else ()
    ends = [end for part in (*parts, *components(prior)) for end in part.support]
    return any(lower < end < upper for end in ends)


def _outside_priors(posterior: MultilevelPosterior, draws: Draws) -> Iterator[str]:
    """Identities hold for the part of a posterior that is within bounds, so cannot show this."""
    for name in posterior.hyper.names:
        if prior := marginal_prior(draws.problem, name):
            x, (lower, upper) = draws.values[name], prior.support
            if x.min() < x.dtype.type(lower) or x.max() > x.dtype.type(upper):
                yield f"{name}{draws.where}: some draws lie where its prior, {prior}, has no mass."


def _usable(posterior: MultilevelPosterior, draws: Draws) -> Draws:
    """The draws, with the last good one in place of each that has rounded to the end of a range.

    That happens to the correlation of an intercept with the slope of a predictor far from zero.
    """
    flat = draws.flat
    good = np.isfinite(posterior.hyperparameters(flat)).all(axis=1)
    rounding = max(np.finfo(flat[name].dtype).eps for name in posterior.hyper.names)
    for block in (each for each in posterior.blocks if each.width > 1):
        good &= np.linalg.eigvalsh(block.reference.correlation(flat))[:, 0] > 50 * rounding
    if good.all():
        return draws
    if good.mean() < 1 - _MOST_UNUSABLE:
        raise NoReferenceError(
            f"{1 - good.mean():.1%} of the draws lie at or beyond the ends of their range, such as "
            "a correlation of -1 or 1. If a group term has a slope, centre its predictor."
        )
    index = np.maximum.accumulate(np.where(good, np.arange(len(good)), good.argmax()))
    return replace(draws, values={n: x[index.reshape(draws.shape)] for n, x in flat.items()})


def _pilot(
    posterior: MultilevelPosterior, draws: Draws, among: slice = slice(None)
) -> tuple[Array, Array]:
    """h and x at a few draws, evenly spaced."""
    places = np.arange(np.prod(draws.shape))[among]
    chosen = places[np.linspace(0, len(places) - 1, _PILOT).astype(int)]
    return posterior.split({name: each[chosen] for name, each in draws.flat.items()})


def _far_too_improbable(posterior: MultilevelPosterior, draws: Draws) -> Iterator[str]:
    """Grossly wrong draws have scores so wild that their own noise hides the error.

    Under a log-concave density in d dimensions, a draw's log density is on average within d of the
    maximum (Bobkov and Madiman 2011, IEEE Trans. Inf. Theory 57). Heavy tails get a wide margin.
    """
    h, x = _pilot(posterior, draws)
    average = np.tile(x.mean(axis=0), (len(x), 1))
    drops = posterior.log_density(h, average) - posterior.log_density(h, x)
    if (drops > 4 * posterior.size + 30).mean() > 0.1:
        yield (
            f"Many draws{draws.where} are far less probable than their own average: the "
            "coefficients and effects spread too widely, or do not move together as they should."
        )


def _check_other_modes(
    posterior: MultilevelPosterior, draws: Draws, h: Array, found: Evidence
) -> None:
    """Draws that keep to one of several modes satisfy every identity."""
    flat, labels = draws.flat, [*posterior.hyper.labels, *posterior.coefficients]
    seen = np.column_stack([h, *(flat[name] for name in posterior.coefficients)])
    lower, upper = seen.min(axis=0) - seen.std(axis=0), seen.max(axis=0) + seen.std(axis=0)
    try:
        modes = list(other_modes(posterior, *_pilot(posterior, draws), lower, upper))
    except np.linalg.LinAlgError:
        found.doubts.append("The search for other modes of the posterior broke down.")
        return
    for place, log_ratio in modes:
        sds = (place - seen.mean(axis=0)) / seen.std(axis=0)
        i = np.abs(sds).argmax()
        finding = (
            f"{labels[i]}{draws.where}: the posterior has another mode {abs(sds[i]):.0f} sd "
            f"{'above' if sds[i] > 0 else 'below'} the draws, which they never reach"
        )
        # Laplace's method gives the mass only roughly.
        if log_ratio > -1:
            found.faults.append(f"{finding}.")
        elif log_ratio > -6:
            found.doubts.append(f"{finding}. It may hold enough of the mass to matter.")


@dataclass(frozen=True)
class _Series:
    """The `Identities` at every draw. Of the effects, which may be very many, only totals."""

    h: Array
    hyper_scores: Array
    control_variates: Array
    #: ``location``, ``spread`` and ``sd`` of the coefficients, as (3, draw, coefficient).
    coefficients: Array
    #: ``location`` and ``spread`` of the effects, as (2, batch of draws, effect).
    batch_means: Array
    #: The variances of ``location``, ``spread`` and ``standardised``, as (3, effect).
    variances: Array
    #: Their third central moments, likewise.
    third_moments: Array

    @classmethod
    def of(cls, posterior: MultilevelPosterior, draws: Draws) -> _Series:
        flat, count = draws.flat, int(np.prod(draws.shape))
        first, step = posterior.first_coefficient, max(_CELLS // posterior.size, 1)

        h = posterior.hyperparameters(flat)
        batch = np.arange(count) * min(_BATCHES, count // 10) // count
        totals, moments = np.zeros((2, batch[-1] + 1, first)), np.zeros((3, 3, first))
        kept = []
        for tested, other in _halves(count):
            fields = Fields(posterior, *_pilot(posterior, draws, other), h[other])
            for start in range(tested.start, tested.stop, step):
                some = slice(start, min(start + step, tested.stop))
                each = fields.at(*posterior.split({name: x[some] for name, x in flat.items()}))
                own = [x[:, first:].copy() for x in (each.location, each.spread, each.sd)]
                kept.append([each.hyper_scores, each.control_variates, *own])
                effects = np.array(
                    [x[:, :first] for x in (each.location, each.spread, each.standardised)]
                )
                batches, starts = np.unique(batch[some], return_index=True)
                totals[:, batches] += np.add.reduceat(effects[:2], starts, axis=1)
                moments[0] += effects.sum(axis=1)
                moments[1] += np.einsum("ipe,ipe->ie", effects, effects)
                moments[2] += np.einsum("ipe,ipe,ipe->ie", effects, effects, effects)
        scores, control_variates, *own = (np.vstack(each) for each in zip(*kept, strict=True))
        mean, square, cube = moments / count
        central = square - mean**2, cube - 3 * mean * square + 2 * mean**3
        means = totals / np.bincount(batch)[:, None]
        return cls(h, scores, control_variates, np.array(own), means, *central)


def _halves(count: int) -> list[tuple[slice, slice]]:
    """Each half of the draws, with the other half."""
    first, second = slice(0, count // 2), slice(count // 2, count)
    return [(first, second), (second, first)]


class _Bounded:
    """Standardised values squeezed into (-1, 1), so that no few draws decide a test."""

    def __init__(self, x: Array) -> None:
        scale = 2 * x.std(axis=0)
        self.value = np.tanh((x - x.mean(axis=0)) / scale)
        #: The derivative with respect to x.
        self.slope = (1 - self.value**2) / scale


def _unskewed(t: Array | float, skewness: Array | float, ess: Array | float) -> Array:
    """A mean over its estimated error, corrected for skewness where that makes it less extreme.

    Draws that happen to miss the long tail have both a low mean and a low error. The cubic is from
    Hall (1992), On the removal of skewness by transformation, JRSS B 54.
    """
    a = np.nan_to_num(skewness) / (3 * np.sqrt(np.maximum(ess, 1)))
    corrected = t + a * t**2 + a**2 * t**3 / 3 + a / 2
    return np.where(np.abs(corrected) < np.abs(t), corrected, t)


def _z_of_identity(values: Array, shape: tuple[int, int]) -> tuple[float, float]:
    """z for values whose mean should be zero, and their ESS."""
    t, ess = z_of_mean(values.reshape(shape), 0, values.var())
    scaled = (values - values.mean()) / values.std()
    return float(_unskewed(t, float(np.mean(scaled**2 * scaled)), ess)), ess


def _fitted(target: Array, identities: Array) -> Array:
    """The combination of the identities that best follows each target. Its true mean is zero."""
    fitted = np.empty_like(target)
    for tested, other in _halves(len(target)):
        centred = identities[other] - identities[other].mean(axis=0)
        products = centred.T @ centred
        # Some identities nearly repeat others, and differ in a few draws alone. Without a ridge
        # those draws get huge weights, which ruin the fit in the other half.
        ridge = np.diag(1e-4 * np.diag(products) + 1e-300)
        fitted[tested] = identities[tested] @ np.linalg.solve(
            products + ridge, centred.T @ target[other]
        )
    return fitted


def _taper(posterior: MultilevelPosterior, h: Array) -> tuple[Array, Array]:
    """A weight for each draw, as a column, and its gradient with respect to h.

    Near a correlation of -1 or 1 the scores grow without limit, and a few draws would drown the
    others. So every field is multiplied by this weight, which dies away beyond most of the draws.
    """
    parameters = posterior.problem.parameters
    correlations = [name for name, each in parameters.items() if each.support == "correlation"]
    # The coordinate of a correlation r is atanh(r), so its cosh squared is 1 / (1 - r**2).
    angles = h * np.isin(posterior.hyper.labels, correlations)
    nearness = np.square(np.cosh(angles) / np.cosh(np.quantile(np.abs(angles), 0.95, axis=0)) / 2)
    weight = 1 / np.prod(1 + nearness, axis=1, keepdims=True)
    return weight, -2 * weight * np.tanh(angles) * nearness / (1 + nearness)


def _parameter_checks(
    posterior: MultilevelPosterior, draws: Draws, series: _Series
) -> Iterator[Check]:
    """The mean and sd of each hyperparameter and coefficient.

    Each is tested by the combination of identities that best follows it: some ``for_all``, and some
    ``for_this`` parameter alone.
    """
    hyper, (taper, taper_slopes) = _Bounded(series.h), _taper(posterior, series.h)
    scores, controls = taper * series.hyper_scores, taper * series.control_variates
    count, size = series.h.shape
    # Less the part that is due to x, a hyperparameter's score is nearly its marginal posterior's.
    due_to_x = np.empty((count, size))
    for k, score in enumerate(scores.T):
        varying = np.hstack([controls * hyper.value[:, [k]] ** power for power in (0, 1, 2)])
        due_to_x[:, k] = _fitted(score, varying)
    marginal = scores - due_to_x + taper_slopes

    def field_identity(k: int, i: int, power: int) -> Array:
        """The identity of the field that moves hyperparameter k by a power of hyperparameter i."""
        divergence = power * hyper.value[:, i] ** (power - 1) * hyper.slope[:, i] if i == k else 0
        return hyper.value[:, i] ** power * marginal[:, k] + taper[:, 0] * divergence

    for_all = [*marginal.T, *(field_identity(k, k, 1) for k in range(size))]
    flat = draws.flat
    for name in posterior.hyper.names:
        parameter = posterior.problem.parameters[name]
        # Cutpoints are tested at the predictors' means, where they hardly depend on the slopes.
        values = posterior.hyper.values(series.h) if parameter.support == "ordered" else flat
        columns = Range(*SUPPORTS[parameter.support]).position(values[name]).reshape(count, -1)
        for label, x in zip(parameter.labels(draws.group), columns.T, strict=True):
            # It is a function of the coordinates that it is most correlated with.
            closest = np.argsort(-np.abs(np.corrcoef(x, hyper.value.T)[0, 1:]))[:2]
            pairs = {pair for i in closest for k in range(size) for pair in ((i, k), (k, i))}
            for_this = [field_identity(k, i, 1) for k, i in sorted(pairs) if k != i]
            for_this += [field_identity(i, i, power) for i in closest for power in (2, 3)]
            # In a funnel, the best field for its spread grows with another hyperparameter.
            stretch = field_identity(closest[0], closest[0], 1)
            for_this += [stretch * hyper.value[:, k] for k in range(size) if k != closest[0]]
            yield from _mean_and_sd(label, x, np.column_stack(for_all + for_this), draws.shape)

    for j, name in enumerate(posterior.coefficients):
        (location, spread, sd), x = series.coefficients[:, :, j], flat[name].astype(np.float64)
        beta, for_this = _Bounded(x), [spread, location, location * sd, *(location * hyper.value.T)]
        # The fields that move it, and the rest of x along, by a power of the coefficient itself.
        for_this += [
            beta.value**p * location - p * beta.value ** (p - 1) * beta.slope * sd
            for p in (1, 2, 3)
        ]
        (label,) = posterior.problem.parameters[name].labels(draws.group)
        yield from _mean_and_sd(label, x, np.column_stack(for_all + for_this), draws.shape)

    # An sd that is out of step with its effects can cancel in its own test, between its score and
    # the part that was taken from it. That part then shows the error.
    for each in (*controls.T, *(due_to_x * hyper.value).T):
        z, ess = _z_of_identity(each, draws.shape)
        finding = "joint structure: their spread does not suit the other parameters"
        yield Check(f"The effects{draws.where}", "joint", z, ess, finding, of_effects=True)


def _mean_and_sd(label: str, x: Array, identities: Array, shape: tuple[int, int]) -> list[Check]:
    value = _Bounded(x).value

    def test(target: Array, fitted: Array) -> tuple[float, float, float]:
        """z, the ESS that is left, and the error in the target's mean that this points to."""
        z, ess = _z_of_identity(fitted, shape)
        r = max(np.corrcoef(fitted, target)[0, 1], 1e-3)
        return z, r**2 * ess, fitted.mean() / fitted.std() / r * target.std()

    targets = np.column_stack([value, value**2])
    of_mean, of_sd = map(test, targets.T, _fitted(targets, identities).T, strict=True)
    (z_mean, ess_mean, shift), (z_sd, ess_sd, excess) = of_mean, of_sd
    ratio = np.exp(np.clip(excess / _SQUARE_SLOPE, -3, 3))
    return [
        Check(label, "mean", z_mean, ess_mean, shift_in_words(shift / value.std())),
        Check(label, "sd", z_sd, ess_sd, stretch_in_words(ratio)),
    ]


def _effect_checks(posterior: MultilevelPosterior, draws: Draws, series: _Series) -> list[Check]:
    """The mean and sd of each effect given the hyperparameters, with errors from batch means."""
    batches, count = series.batch_means.shape[1], len(series.h)
    means = series.batch_means.mean(axis=1)
    errors = np.maximum(
        series.batch_means.var(axis=1, ddof=1) / batches, series.variances[:2] / count
    )
    skewness = series.third_moments[:2] / series.variances[:2] ** 1.5
    ratios = _unskewed(means / np.sqrt(errors), skewness, series.variances[:2] / errors)
    # Each is Student's t, and is put on the normal scale where that does not overflow.
    z = -np.sign(ratios) * np.maximum(ndtri(stdtr(batches - 1, -np.abs(ratios))), -np.abs(ratios))
    # By Stein's identity again, ``location`` has covariance 1 with ``standardised``.
    ess = 1 / (errors[0] * series.variances[2])
    stretches = np.exp(np.clip(means[1] / _SPREAD_SLOPE, -3, 3))
    shifts = means[0] / np.sqrt(series.variances[2])

    checks = []
    for block in posterior.blocks:
        places = block.of(np.arange(posterior.size)).T
        for name, column in zip(block.reference.term.effects, places, strict=True):
            labels = posterior.problem.parameters[name].labels(draws.group)
            for label, i in zip(labels, column, strict=True):
                checks += [
                    Check(label, "mean", z[0, i], ess[i], shift_in_words(shifts[i]), True),
                    Check(label, "sd", z[1, i], ess[i], stretch_in_words(stretches[i]), True),
                ]
    return checks
