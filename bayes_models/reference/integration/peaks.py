"""Find the peaks of a log density in one to three dimensions, from its values alone."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.priors import Prior
from bayes_models.priors.distributions import distribution
from bayes_models.reference.density import completed, summary_of
from bayes_models.reference.integration.coordinates import Coordinates
from bayes_models.reference.interface import reference_of

type LogDensity = Callable[[Array], Array]

_LENGTHS = 2.0 ** np.array([-24, -16, -11, -7, -4, -2, -1, 0, 1, 2, 4, 7])


@dataclass(frozen=True)
class Peak:
    """A maximum, with axes (columns) one standard deviation long."""

    centre: Array
    axes: Array
    height: float

    @property
    def log_mass(self) -> float:
        """By Laplace's approximation."""
        return self.height + float(np.linalg.slogdet(self.axes)[1])

    def covers(self, other: "Peak") -> bool:
        """Whether the other's centre is within one standard deviation."""
        return bool(np.linalg.norm(np.linalg.solve(self.axes, other.centre - self.centre)) < 1)


def pieces(prior: Prior) -> list[Prior]:
    """The simple priors that this one is made of."""
    if prior.family == "Mixture":
        return [piece for part in prior["comp_dists"] for piece in pieces(part)]
    return pieces(prior["dist"]) if prior.family == "Truncated" else [prior]


def find_peaks(log_density: LogDensity, space: Coordinates) -> list[Peak]:
    """Climb from where the data point, and from the middle of each piece of each prior."""
    problem, size = space.problem, len(space.names)
    starts, summary = reference_of(problem.spec).starts, summary_of(problem)
    guesses = starts(summary) if starts and summary != {} else [{}]
    found = []
    for guess in guesses:
        guess = completed(problem, guess)
        named = ((name, space.range_of(name)) for name in space.names)
        start = np.array(
            [each.position(guess[name]) if name in guess else 0.0 for name, each in named]
        )
        found.append(_climb(log_density, np.where(np.isfinite(start), start, 0.0), np.eye(size)))
    best = max(found, key=lambda peak: peak.height)

    for i, name in enumerate(space.names):
        parts = pieces(problem.priors[name])
        for part in parts:
            wanted = len(parts) > 1 or problem.spec.family is None or best.height == -np.inf
            if not (wanted and part.proper and part.family != "NormalGivenVariance"):
                continue
            for level in np.linspace(0.05, 0.95, 10) if part.family == "Interpolated" else [0.5]:
                low, middle, high = space.range_of(name).position(
                    distribution(part).ppf(level + np.array([-0.04, 0, 0.04]))
                )
                if np.isfinite(high - low) and high > low:
                    start, widths = best.centre.copy(), np.linalg.norm(best.axes, axis=1)
                    start[i], widths[i] = middle, high - low
                    found.append(_climb(log_density, start, np.diag(widths)))

    peaks: list[Peak] = []
    for peak in sorted(found, key=lambda peak: -peak.height):
        if peak.height > -np.inf and not any(p.covers(peak) and peak.covers(p) for p in peaks):
            peaks.append(peak)
    peaks.sort(key=lambda peak: -peak.log_mass)
    return [peak for peak in peaks if peak.log_mass > peaks[0].log_mass - 30]


def _climb(log_density: LogDensity, centre: Array, axes: Array) -> Peak:
    """Newton's method on finite differences, with the axes rescaled to the curvature each time."""
    size = len(centre)
    pairs = list(combinations(range(size), 2))
    eye = np.eye(size)
    stencil = np.vstack([eye, *(eye[i] + eye[j] for i, j in pairs)])
    height = log_density(centre[None])[0]
    if height == -np.inf:
        rng = np.random.default_rng(0)
        tried = (
            centre + np.geomspace(0.1, 300, 200)[:, None] * rng.normal(size=(200, size)) @ axes.T
        )
        centre = tried[log_density(tried).argmax()]
        height = log_density(centre[None])[0]
    for _ in range(150 if height > -np.inf else 0):
        # Far from the peak the density's rounding would swamp a small difference.
        step = max(0.3, np.sqrt(1e-11 * abs(height)))
        offsets = step * stencil @ axes.T
        up, down = log_density(np.vstack([centre + offsets, centre - offsets])).reshape(2, -1)
        bend = (2 * height - up - down) / step**2
        if not (np.isfinite(bend).all() and np.abs(bend[:size]).max() < 30):
            steep = ~(np.abs(bend[:size]) < 30)
            shrink = np.clip(np.sqrt(np.abs(bend[:size])), 2, 30)
            axes = axes / np.where(steep | ~steep.any(), np.nan_to_num(shrink, nan=30), 1)
            continue
        curvature = np.diag(bend[:size])
        for (i, j), both in zip(pairs, bend[size:], strict=True):
            curvature[i, j] = curvature[j, i] = (both - bend[i] - bend[j]) / 2
        values, vectors = np.linalg.eigh(curvature)
        turn = vectors / np.sqrt(np.maximum(np.abs(values), 1e-3))
        slope = (up - down)[:size] / (2 * step) @ turn
        axes = axes @ turn
        tried = centre + _LENGTHS[:, None] * (axes @ slope)
        heights = log_density(tried)
        gain = heights.max() - height
        if gain > 0:
            centre, height = tried[heights.argmax()], heights.max()
        if gain < 1e-3 and (np.abs(np.log(np.abs(values) + 1e-300)) < 1.5).all():
            break
    return Peak(centre, axes, float(height))
