"""The change of variables from what NUTS moves, z, to the target's u.

It is fitted so that z is nearly standard normal, and it leaves the posterior exact (Parno and
Marzouk 2018, SIAM/ASA J. Uncertainty Quantification 6). Each axis of the normal approximation at
the mode may first be bent by a spline: see `splines`. With effects, the later coordinates also
follow the axis: see `ridges`.

With several modes, each has a component of its own, and one more standard normal coordinate selects
the component. Component c then samples ``p(u) r_c(u)``, where r_c is its share of the normal
mixture at u. The shares sum to one, so the draws of u follow p, and a step of the selecting
coordinate across a threshold jumps between modes (as in Warp-U: Wang, Jones and Meng 2022).
"""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtri

from bayes_models.builders.prior_shapes import is_rough
from bayes_models.compile.memory import Packed, pack
from bayes_models.compile.routine import Routine
from bayes_models.inputs.rows import Array
from bayes_models.sampling import ridges, splines, transport_code
from bayes_models.sampling.modes import Mode, axis_order
from bayes_models.sampling.transport_code import Component, Map, Ridge, Sampled
from bayes_models.targets.target import Target, log_density

#: In one or two dimensions NUTS turns back after a step or two, and successive draws stay alike.
#: Idle standard normal coordinates, up to this many, make it run half an orbit and triple the ESS.
_FEWEST_DIMENSIONS = 4


@dataclass(frozen=True)
class Record:
    """Where the compiled code writes draws, in the order in which the chains' threads make them.

    nutpie keeps only each draw's row number, so a large run is held once.
    """

    #: What nutpie hands to each of `transport_code.nutpie_code`.
    data: Packed
    #: The target's outputs, and then the log density of z less the target's.
    rows: Array
    #: One number: the rows taken so far.
    drawn: Array


class Transport:
    """The map for these modes, and the compiled density of z."""

    def __init__(self, target: Target, modes: Sequence[Mode], *, bend: bool = True) -> None:
        """Without ``bend`` there are no splines or ridges."""
        self.target = target
        # One rough dimension is tabulated whole.
        rough = len(modes) > 1 or any(map(is_rough, target.problem.priors.values()))
        tabulated = rough and target.dimension == 1
        self.modes = modes[:1] if tabulated else modes
        #: Whether the density of z has steps in it. Its gradient then says little about where the
        #: mass is, so NUTS steers by the normal's. The true density still decides what is accepted.
        self.jumps = tabulated or len(modes) > 1
        #: The number of coordinates of z.
        self.dimension = max(target.dimension + (len(self.modes) > 1), _FEWEST_DIMENSIONS)

        log_weights = np.array([mode.log_mass for mode in self.modes])
        log_weights -= np.logaddexp.reduce(log_weights)
        #: Where each component's range of the selecting coordinate ends.
        self.thresholds = np.append(ndtri(np.exp(log_weights).cumsum().clip(max=1)[:-1]), np.inf)
        self._log_scales = [
            mode.log_volume - log_weight - modes[0].log_mass
            for mode, log_weight in zip(self.modes, log_weights, strict=True)
        ]
        # The map holds these routines' addresses, so they must live as long as it does.
        self._routines = target.density, target.outputs

        knots, followed = [np.empty((0, 3))] * target.shared, [ridges.STRAIGHT] * target.shared
        if tabulated:
            knots = [_tabulated_knots(target, modes)]
        elif bend and len(modes) == 1 and target.shared == target.dimension:
            knots = [_smooth_knots(target, modes[0], axis) for axis in range(target.shared)]
        self._attach(knots, followed)
        if bend and len(modes) == 1 and target.shared < target.dimension:
            self._follow_ridges(knots, followed)

    def _follow_ridges(self, knots: list[splines.Knots], followed: list[Ridge]) -> None:
        """The last axis first, so that each fit finds the later ones nearly normal."""
        normals, shared = ridges.normal_points(self.target.dimension), self.target.shared
        for axis, own in reversed(list(enumerate(axis_order(self.target, self.modes[0])))):
            path = ridges.Path(self.density_and_gradient, normals, axis)
            if not path.is_straight():
                followed[axis] = ridges.STRAIGHT._replace(own=own)
                self._attach(knots, followed)
                knots[axis], followed[axis] = ridges.fit_ridge(path, own, shared)
                self._attach(knots, followed)

    def _attach(self, knots: list[splines.Knots], followed: list[Ridge]) -> None:
        """Make the compiled map, with this spline and this ridge for each axis."""
        target = self.target
        components = [
            Component(
                threshold=threshold,
                log_scale=log_scale,
                centre=mode.centre,
                axes=mode.axes.T,
                inverse_axes=np.linalg.inv(mode.axes[: mode.shared]) if self.jumps else np.empty(0),
                knot_starts=np.cumsum([0, *map(len, knots)]),
                knots=np.concatenate(knots),
                ridges=list(followed),
            )
            for mode, log_scale, threshold in zip(
                self.modes, self._log_scales, self.thresholds, strict=True
            )
        ]
        self._map = Map(
            dimension=target.dimension,
            shared=target.shared,
            written=2 * (target.dimension + 1) + 3 * target.shared,
            density=target.density.code.address,
            density_table=target.density.table.address,
            outputs=target.outputs.code.address,
            outputs_table=target.outputs.table.address,
            steer_by_normal=self.jumps,
            component_count=len(components),
            components=components,
        )
        code = transport_code.displacement_code()
        self._displacement = Routine(code, pack(self._map), self._map.written)
        self._without_room = self.record(0)

    def record(self, room: int) -> Record:
        """With room for this many draws. It is valid for as long as this transport lives."""
        rows, drawn = np.empty((room, self.target.outputs.width + 1)), np.zeros(1, np.int64)
        routine = self._displacement.code.address, self._displacement.table.address
        return Record(pack(Sampled(*routine, self._map, *rows.shape, rows, drawn)), rows, drawn)

    @cached_property
    def misfit(self) -> float:
        """How far z is from standard normal: the sd of the log ratio of the two densities over
        normal draws, for each square root of the dimension.
        """
        z = np.random.default_rng(0).normal(size=(48, self.dimension))
        ratios = self.log_density(z) + (z**2).sum(axis=1) / 2
        return float(np.nan_to_num(ratios.std(), nan=np.inf) / np.sqrt(self.dimension))

    @cached_property
    def tail_force(self) -> float:
        """How far the shared coordinates' gradient is from the standard normal's, out where several
        are in their tails at once: the ninth decile over draws that are half as wide again.
        """
        z, shared = np.random.default_rng(0).normal(size=(48, self.dimension)), self.target.shared
        z[:, :shared] *= 1.5
        forces = np.linalg.norm((self.density_and_gradient(z)[1] + z)[:, :shared], axis=1)
        return float(np.sort(forces)[-5])

    def start(self, seed: int) -> Array:
        """A chain's first point, as widely spread as the posterior for R-hat's sake."""
        z = np.random.default_rng(seed).normal(size=self.dimension)
        # nutpie's first variances are one over the gradient there, which is about z. Near zero
        # they would be huge, and a chain with fixed steps would diverge for ever.
        return np.copysign(np.maximum(np.abs(z), 0.5), z) if self.jumps else z

    def displacement(self, z: Array) -> Array:
        """For each row, u less the centre of the component that it selects."""
        return self._displacement(z)[:, : self.target.dimension]

    def log_density(self, z: Array) -> Array:
        """At each row, from the very function that NUTS calls."""
        return self.density_and_gradient(z)[0]

    def density_and_gradient(self, z: Array) -> tuple[Array, Array]:
        """`log_density` with its gradient. Idle coordinates may be left out of z."""
        function = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)(transport_code.nutpie_code()[0].address)
        z, gradients, found = np.ascontiguousarray(z), np.empty(z.shape), np.empty(len(z))
        size, data = z.shape[1], self._without_room.data.address
        points, slopes, heights = (each.ctypes.data for each in (z, gradients, found))
        for i in range(len(z)):
            if function(size, points + 8 * size * i, slopes + 8 * size * i, heights + 8 * i, data):
                found[i] = -np.inf
        return found, gradients

    def outputs(self, z: Array) -> Array:
        """The target's outputs at each row, from the very function that makes the draws."""
        function = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)(transport_code.nutpie_code()[1].address)
        record, number = self.record(len(z)), np.empty(1)
        for row in np.ascontiguousarray(z):
            function(self.dimension, 1, row.ctypes.data, number.ctypes.data, record.data.address)
        return record.rows[:, :-1]


def _profile(target: Target, mode: Mode, axis: int, w: Array) -> Array:
    """The log density along one axis, less that at the mode."""
    points = mode.centre + w[:, None] * mode.axes[:, axis]
    return log_density(target, points)[0] - mode.log_density


def _smooth_knots(target: Target, mode: Mode, axis: int) -> Array:
    profile = partial(_profile, target, mode, axis)
    if splines.departure(profile) <= 1:
        return np.empty((0, 3))
    return splines.fit_knots(profile, [(0.0, 1.0)], every_node=False)


def _tabulated_knots(target: Target, modes: Sequence[Mode]) -> Array:
    main, unit = modes[0], modes[0].axes[0, 0]
    bumps = [((mode.centre - main.centre)[0] / unit, mode.axes[0, 0] / unit) for mode in modes]
    return splines.fit_knots(partial(_profile, target, main, 0), bumps, every_node=True)
