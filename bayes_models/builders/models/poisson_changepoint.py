"""y[t] ~ Poisson(rate_before if t < changepoint else rate_after), the changepoint summed out."""

from collections.abc import Callable, Mapping

import numpy as np

from bayes_models.builders import Statistics, Tensor, Tensors, pm, pt
from bayes_models.builders.interface import Model
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.threads import for_each

_CELLS = 100_000


def distribution(data: Tensors, values: Tensors) -> Tensor:
    early = pt.arange(data["y"].shape[0]) < values["changepoint"]
    return pm.Poisson.dist(pt.switch(early, values["rate_before"], values["rate_after"]))


def population(data: Tensors, values: Tensors) -> Tensor:
    return pm.DiscreteUniform.dist(1, data["y"].shape[0] - 1)


def statistics(rows: Rows) -> Statistics:
    """For each changepoint 1..n-1, the rows before it and their events; and the totals."""
    running = np.cumsum(rows["y"])
    before = np.arange(1.0, rows.count)
    return {"before": before, "events": running[:-1], "n": rows.count, "total": running[-1]}


def _given_each_change[X: (Tensor, Array)](
    data: Mapping[str, X], before: X, after: X, log: Callable[[X], X]
) -> X:
    """The log likelihood of each changepoint, less that of ``rate_after`` throughout."""
    return data["events"] * (log(before) - log(after)) - data["before"] * (before - after)


def build(model: Model, data: Tensors) -> None:
    before, after = model.parameter("rate_before"), model.parameter("rate_after")
    each = _given_each_change(data, before, after, pt.log)
    model.likelihood(pt.logsumexp(each) + data["total"] * pt.log(after) - data["n"] * after)


def starts(data: Statistics) -> list[Values]:
    """The rates of the likeliest changepoints, skipping those close to one already taken."""
    events = np.stack([data["events"], data["total"] - data["events"]]) + 0.5
    rates = events / np.stack([data["before"], data["n"] - data["before"]])
    profile = (events * np.log(rates) - np.log(events) / 2).sum(axis=0)
    # A narrow prior can favour a changepoint that the data alone do not.
    quarters = np.array_split(np.arange(len(profile)), min(4, len(profile)))
    taken = [part[profile[part].argmax()] for part in quarters]
    left = profile > profile.max() - 30
    while left.any() and len(taken) < 16:
        best = np.where(left, profile, -np.inf).argmax()
        taken.append(best)
        left &= (np.log(rates / rates[:, [best]]) ** 2 * events[:, [best]]).sum(axis=0) > 9
    return [{"rate_before": rates[0, i], "rate_after": rates[1, i]} for i in dict.fromkeys(taken)]


def recover(data: Statistics, values: Values, rng: np.random.Generator) -> Values:
    before, after = (
        np.maximum(values[name], np.finfo(float).tiny).reshape(-1, 1)
        for name in ("rate_before", "rate_after")
    )
    levels, chosen = rng.random(len(before)), np.empty(len(before), np.int64)
    step = max(_CELLS // len(data["before"]), 1)

    def draw(start: int) -> None:
        some = slice(start, start + step)
        mass = _given_each_change(data, before[some], after[some], np.log)
        mass -= mass.max(axis=1, keepdims=True)
        np.cumsum(np.exp(mass, out=mass), axis=1, out=mass)
        chosen[some] = 1 + (mass < levels[some, None] * mass[:, -1:]).sum(axis=1)

    for_each(draw, range(0, len(before), step))
    drawn: Array = chosen.reshape(values["rate_before"].shape)
    return {"changepoint": drawn}
