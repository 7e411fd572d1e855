"""``s(x)``: a cubic spline with k knots, whose bends are penalised.

The log prior of the curve f is minus the integral of ``f''(x) ** 2``, over a variance (Wahba 1978,
J. R. Stat. Soc. B 40; Wood 2017, Generalized Additive Models, sections 5.3 and 5.4). The basis is
SciPy's `CubicSpline`, combined so that this integral is the sum of the squared weights. They are
then independent, with one sd. The straight line, which has no bend, is in the fixed part.

A saved fit holds the weights and not the basis. So no step here is free to choose a sign or an
order, as an eigendecomposition would be.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from bayes_models.formula.terms.base import Scale, itself
from bayes_models.formula.terms.smooth import BEYOND, Basis, Smooth, WrittenSmooth
from bayes_models.formula.terms.smooth_calls import LARGEST_K, SmoothCall
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.priors import Prior, make_prior

DEFAULT_K = 20
#: The scale of the sd's default prior, in large changes of the predictor. A curve that turns often
#: needs an sd well above its own height.
_WIDTH = 2.5
#: The weights' posterior variance over their prior variance, below which no penalty is felt.
_LEAST_SHRINKAGE = 0.01


@dataclass(frozen=True)
class NaturalBasis:
    """Natural splines, each less its least squares line through the fitted rows.

    Past the last knot a natural spline is straight, as if the curve could bend no more. Under the
    prior, an integrated Wiener process, it goes on bending, which at a distance d adds a variance
    of ``d ** 3 / 3``. One more function on each side supplies that.
    """

    start: float
    span: float
    #: These are of x as a share of the span, from the start.
    splines: scipy.interpolate.CubicSpline
    #: The intercepts and the slopes.
    lines: Array
    scale: float

    @classmethod
    def of(cls, x: Array, k: int) -> NaturalBasis:
        """Scaled so that with weights of sd 1, the curve's variance over the rows averages 1."""
        start, span = x.min(), np.ptp(x)
        share = (x - start) / span
        # Waves, from slow to fast, that with a line span all values at the knots.
        waves = np.sin(np.pi * np.outer(np.linspace(0, 1, k), np.arange(1, k - 1)))
        splines = _with_unit_penalty(_knots(np.unique(share), k), waves, "natural")
        values, line = splines(share), np.column_stack([np.ones(len(x)), share])
        lines = np.linalg.solve(line.T @ line, line.T @ values)
        return cls(start, span, splines, lines, _typical_height(values - line @ lines))

    @property
    def names(self) -> tuple[str, ...]:
        return (*_numbers(self.lines.shape[1]), *BEYOND)

    def __call__(self, x: Array) -> Array:
        share = (x - self.start) / self.span
        inside = share.clip(0, 1)
        beyond = np.column_stack([share - inside] * 2).clip([-np.inf, 0], [0, np.inf])
        values = self.splines(inside) + beyond @ self.splines([0, 1], 1)
        values -= self.lines[0] + np.outer(share, self.lines[1])
        return np.hstack([values, np.sqrt(np.abs(beyond) ** 3 / 3)]) / self.scale


@dataclass(frozen=True)
class PeriodicBasis:
    """Splines that repeat themselves, with evenly spaced knots and a mean of zero over a period."""

    start: float
    period: float
    #: Of x in periods from the start.
    splines: scipy.interpolate.CubicSpline
    scale: float

    @classmethod
    def of(cls, x: Array, k: int, period: float) -> PeriodicBasis:
        """Scaled so that with weights of sd 1, the curve's variance over the knots is 1."""
        knots, order = np.linspace(0, 1, k + 1), np.arange(k - 1)
        # A cosine and a sine of each frequency in turn.
        waves = np.cos(2 * np.pi * np.outer(knots % 1, order // 2 + 1) - np.pi / 2 * (order % 2))
        splines = _with_unit_penalty(knots, waves, "periodic")
        return cls(x.min(), period, splines, _typical_height(splines(knots[:-1])))

    @property
    def names(self) -> tuple[str, ...]:
        return _numbers(self.splines.c.shape[-1])

    def __call__(self, x: Array) -> Array:
        return self.splines((x - self.start) / self.period) / self.scale


def _knots(distinct: Array, k: int) -> Array:
    """From 0 to 1, spaced half evenly and half by rank, so that no stretch of x goes without."""
    if k == len(distinct):
        return distinct
    position = (distinct + np.linspace(0, 1, len(distinct))) / 2
    return np.interp(np.linspace(0, 1, k), position, distinct)


def _with_unit_penalty(knots: Array, values: Array, ends: str) -> scipy.interpolate.CubicSpline:
    """The splines through ``values``, combined so that their second derivatives are orthonormal.

    That is Gram-Schmidt. Two Gauss points between each pair of knots give the integrals exactly.
    """
    steps = np.diff(knots)
    points = knots[:-1, None] + np.outer(steps, 0.5 + np.array([-1, 1]) / np.sqrt(12))
    bends = scipy.interpolate.CubicSpline(knots, values, bc_type=ends)(points.ravel(), 2)
    triangle = np.linalg.qr(bends * np.sqrt(steps / 2).repeat(2)[:, None], mode="r")
    triangle *= np.sign(triangle.diagonal())[:, None]
    combined = values @ np.linalg.inv(triangle)
    return scipy.interpolate.CubicSpline(knots, combined, bc_type=ends)


def _typical_height(values: Array) -> float:
    return float(np.linalg.norm(values) / np.sqrt(len(values)))


def _numbers(count: int) -> tuple[str, ...]:
    return tuple(str(i + 1) for i in range(count))


@dataclass(frozen=True, kw_only=True)
class Spline(Smooth):
    """Its sd is the curve's typical distance from its line, before the data are seen."""

    kind = "spline"

    @property
    def scales(self) -> list[Scale]:
        return [Scale(itself, (self.sd,))] * len(self.matrix.columns)

    @property
    def is_complete(self) -> bool:
        return self.k == self.largest_k < LARGEST_K

    def is_too_coarse(self, values: Values) -> bool:
        """Whether the effective degrees of freedom are all but as many as the weights."""
        fitted = self.effects[: self.k - 2]
        variance = np.mean([values[name].var() for name in fitted])
        return bool(variance < _LEAST_SHRINKAGE * np.median(values[self.sd]) ** 2)

    def default_priors(self, unit: float) -> dict[str, Prior]:
        return {self.sd: make_prior("HalfStudentT", 4, _WIDTH * unit)}


@dataclass(frozen=True, kw_only=True)
class WrittenSpline(WrittenSmooth):
    """``s(x)``, with any of ``k=``, ``by=`` and ``period=``."""

    function, arguments, makes = "s", ("k", "by", "period"), Spline

    @classmethod
    def has_line(cls, call: SmoothCall) -> bool:
        return call.period is None

    def sizes(self, distinct: Array) -> tuple[int, int]:
        largest = min(len(distinct), LARGEST_K)
        if self.call.period is not None:
            # Even knots must be as close as the values are, if these fill only part of the period.
            largest = min(max(round(1 / np.median(np.diff(distinct))), largest), LARGEST_K)
        return min(DEFAULT_K, largest), largest

    def basis(self, x: Array, k: int) -> Basis:
        period = self.call.period
        return NaturalBasis.of(x, k) if period is None else PeriodicBasis.of(x, k, period)
