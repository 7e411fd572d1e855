"""``gp(x)``: a Gaussian process with the Matern 5/2 covariance, by k sines and cosines.

The variance of each wave's weight is the spectral density at its frequency (Solin and Sarkka 2020,
Stat. Comput. 30; Riutort-Mayol et al. 2023, Stat. Comput. 33). PyMC's `HSGP` has the same spectral
density, but sines alone, which pin the curve to zero at a boundary. So the waves are those of its
`HSGPPeriodic`, over a period well beyond the data, with which the variance is the same everywhere.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayes_models.formula.terms.base import Scale, itself
from bayes_models.formula.terms.smooth import BEYOND, Basis, Smooth, WrittenSmooth
from bayes_models.formula.terms.smooth_calls import LARGEST_K
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.priors import Prior, make_prior

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable

DEFAULT_K = 32
#: The waves repeat themselves after this many times the range of x.
_RANGES = 3.0
#: The least length scale that a basis can show, times its highest frequency (Riutort-Mayol et al.
#: give the number of functions as 2.65 boundaries over the length scale).
_RESOLUTION = 2.65 * np.pi / 2


@dataclass(frozen=True)
class FourierBasis:
    """A constant, and a cosine and a sine of each frequency.

    One range beyond the data the waves would start to come round to the data's other end. So they
    stop there, and from half that distance they give way to a value for that side which is
    independent of the data. The prior variance stays the same all along.
    """

    start: float
    span: float
    harmonics: int

    @property
    def period(self) -> float:
        """After which the waves would repeat themselves."""
        return _RANGES * self.span

    @property
    def frequencies(self) -> Array:
        """In radians for each unit of x, from zero up."""
        return 2 * np.pi * np.arange(self.harmonics + 1) / self.period

    @property
    def names(self) -> tuple[str, ...]:
        waves = (f"{wave}{i + 1}" for i in range(self.harmonics) for wave in ("cos", "sin"))
        return ("constant", *waves, *BEYOND)

    def __call__(self, x: Array) -> Array:
        # Imported here, since every formula loads this file and PyMC is slow to import.
        from pymc.gp.hsgp_approx import calc_basis_periodic

        share, reach = (x - self.start) / self.span, (_RANGES - 1) / 2
        held = share.clip(-reach, 1 + reach)[:, None]
        cosines_and_sines = calc_basis_periodic(held, _RANGES, self.harmonics + 1)
        waves = np.sqrt(2) * np.stack(cosines_and_sines, axis=-1)[:, 1:]
        inner = np.column_stack([np.ones(len(x)), waves.reshape(len(x), 2 * self.harmonics)])
        distances = np.column_stack([-share, share - 1]) / reach
        outer = np.sin(np.pi / 2 * ((distances - 0.5) / 1.5).clip(0, 1))
        return np.hstack([inner * np.sqrt(1 - outer.max(axis=1, keepdims=True) ** 2), outer])


def matern_weight_sd(
    sd: "TensorVariable", lengthscale: "TensorVariable", frequency: float, period: float
) -> "TensorVariable":
    """The root of the spectral density over the period (Rasmussen and Williams 2006, eq. 4.15)."""
    decay = 5 + (lengthscale * frequency) ** 2
    return sd * (400 * 5**0.5 / 3 * lengthscale / period / (decay * decay * decay)) ** 0.5


@dataclass(frozen=True, kw_only=True)
class GaussianProcess(Smooth):
    """Its sd is that of the curve at any point, and its length scale is in the unit of x."""

    kind = "gp"

    @property
    def basis(self) -> FourierBasis:
        """Its waves."""
        assert isinstance(self.recipe.basis, FourierBasis)
        return self.recipe.basis

    @property
    def lengthscale(self) -> str:
        """The parameter for the distance at which the correlation has fallen to about a half."""
        return f"lengthscale({self.name})"

    @property
    def hyperparameters(self) -> list[str]:
        return [self.sd, self.lengthscale]

    @property
    def scales(self) -> list[Scale]:
        waves = [
            Scale(matern_weight_sd, (self.sd, self.lengthscale), (frequency, self.basis.period))
            for frequency in self.basis.frequencies.repeat(2)[1:].tolist()
        ]
        return [*waves, *[Scale(itself, (self.sd,))] * len(BEYOND)]

    def default_priors(self, unit: float) -> dict[str, Prior]:
        return {
            self.sd: make_prior("HalfStudentT", 4, unit),
            self.lengthscale: make_prior("LogNormal", np.log(0.3 * self.basis.span), 0.8),
        }

    def is_too_coarse(self, values: Values) -> bool:
        return bool(np.median(values[self.lengthscale]) * self.basis.frequencies[-1] < _RESOLUTION)


@dataclass(frozen=True, kw_only=True)
class WrittenGaussianProcess(WrittenSmooth):
    """``gp(x)``, with any of ``k=`` and ``by=``."""

    function, arguments, makes = "gp", ("k", "by"), GaussianProcess

    def sizes(self, distinct: Array) -> tuple[int, int]:
        return DEFAULT_K, LARGEST_K

    def basis(self, x: Array, k: int) -> Basis:
        return FourierBasis(float(x.min()), float(np.ptp(x)), (k + 1) // 2)
