"""Group effects, in coordinates that suit groups with few rows and groups with many.

With ``b = L e`` and ``e`` standard normal, a quadratic approximation of each group's likelihood
gives ``e`` a normal conditional posterior. NUTS moves ``e`` in standard errors from its mean.
Without data that is the non-centred form, and with much data the centred one. The approximation
only picks the coordinates: the posterior is exact whatever its quality.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_models.builders import Statistics, pm, pt
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values, variable_name
from bayes_models.problem import Problem

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model
    from bayes_models.formula.design import Design
    from bayes_models.formula.terms.group import GroupTerm

type Triangle = dict[tuple[int, int], Any]


def statistics(design: "Design", kept: Array | slice) -> dict[str, Any]:
    """Each term's index and columns, and an approximation that knows nothing yet."""
    found = {}
    for i, term in enumerate(design.terms):
        key, size = f"group{i}", len(term.levels)
        found[f"{key}.index"] = term.index[kept]
        for k, column in enumerate(term.matrix.columns):
            if column != "Intercept":
                found[f"{key}.z{k}"] = term.matrix.values[kept, k]
            found[f"{key}.pull{k}"] = np.zeros(size)
            found[f"{key}.overlap{k}"] = np.zeros((len(design.main.fixed.columns), size))
            found |= {f"{key}.information{k}{j}": np.zeros(size) for j in range(k + 1)}
    return found


def approximate(problem: Problem, data: Statistics, values: Values | None) -> dict[str, Array]:
    """The quadratic approximation around ``values``, or around the outcome's baseline."""
    rows: Any = problem.rows
    builder, terms = problem.spec.builder, rows.design.terms
    if not terms or not hasattr(builder, "working"):
        return {}
    matrix = data["X"]
    own = [np.zeros(matrix.shape[1]) for _ in terms]
    if values is None:
        fixed = np.full(matrix.shape[1], builder.baseline(rows))
    else:
        beta = np.array([values[name] for name in rows.design.main.fixed.columns])
        fixed = beta @ matrix + beta @ data["means"]
        for i, term in enumerate(terms):
            for k, name in enumerate(term.effects):
                own[i] += values[name][data[f"group{i}.index"]] * data.get(f"group{i}.z{k}", 1.0)
    weight, score = builder.working(data, fixed + sum(own), values)

    found = {}
    for i, term in enumerate(terms):
        key = f"group{i}"

        def total(each_row: Array, key: str = key, size: int = len(term.levels)) -> Array:
            return np.bincount(data[f"{key}.index"], each_row, size)

        z = [data.get(f"{key}.z{k}", 1.0) for k in range(len(term.effects))]
        # One term follows the fixed effects. If all did, they would make up for a change twice.
        follows = term is min(terms, key=lambda each: len(each.levels))
        for k in range(len(z)):
            found[f"{key}.pull{k}"] = total(z[k] * (weight * (own[i] + follows * fixed) + score))
            if follows:
                found[f"{key}.overlap{k}"] = np.array([total(z[k] * weight * x) for x in matrix])
            for j in range(k + 1):
                found[f"{key}.information{k}{j}"] = total(z[k] * z[j] * weight)
    return found


def contribution(
    model: "Model", data: Statistics, key: str, term: "GroupTerm", beta: Any, dispersion: Any
) -> Any:
    """What a term adds to each row's linear predictor."""
    span = range(len(term.effects))
    root = _covariance_root(model, term)
    if model.plain:
        steps = [
            pm.Normal(variable_name(f"{name}_standardised"), dims=model.dims(name))
            for name in term.effects
        ]
    else:
        steps = _standardised(model, data, key, root, beta, dispersion)
    added = 0
    for k, name in enumerate(term.effects):
        effect = model.record(name, sum(root[k, j] * steps[j] for j in span[: k + 1]))
        each_row = model.lookup(effect, data[f"{key}.index"], data[f"{key}.pull{k}"])
        added += each_row * data.get(f"{key}.z{k}", 1.0)
    return added


def _covariance_root(model: "Model", term: "GroupTerm") -> Triangle:
    """The Cholesky factor, from sds and partial correlations, which under LKJ are Beta."""
    size = len(term.effects)
    root: Triangle = {}
    for k in range(size):
        left = 1.0
        for j in range(k):
            eta = model.data[f"{model.plan.block_of(term.correlation_prior).key}.eta"]
            shape = eta + (size - 2 - j) / 2
            half = pm.Beta(variable_name(f"{term.correlations[j, k]}_partial"), shape, shape)
            root[k, j] = (2 * half - 1) * left
            left = left * 2 * pt.sqrt(half * (1 - half))
        root[k, k] = left
    for (j, k), name in term.correlations.items():
        model.record(name, sum(root[j, m] * root[k, m] for m in range(j + 1)))
    return {(k, j): model.parameter(term.sds[k]) * value for (k, j), value in root.items()}


def _standardised(
    model: "Model", data: Statistics, key: str, root: Triangle, beta: Any, dispersion: Any
) -> list[Any]:
    """``e``, from free steps. The small matrices are written out, each entry a vector of groups."""
    size = max(root)[0] + 1
    span = range(size)
    pull = [data[f"{key}.pull{k}"] - model.dot(beta, data[f"{key}.overlap{k}"]) for k in span]

    # R R' = I + L' H L, the conditional precision of e.
    factor: Triangle = {}
    for k in span:
        for j in span[: k + 1]:
            entry = sum(
                root[a, k] * root[b, j] * data[f"{key}.information{max(a, b)}{min(a, b)}"]
                for a in span[k:]
                for b in span[j:]
            )
            entry = (
                entry / dispersion
                + int(k == j)
                - sum(factor[k, m] * factor[j, m] for m in span[:j])
            )
            factor[k, j] = pt.sqrt(entry) if k == j else entry / factor[j, j]

    # e = R'^-1 (R^-1 L' h + steps)
    solved: list[Any] = []
    for k in span:
        projected = sum(root[a, k] * pull[a] for a in span[k:]) / dispersion
        solved.append((projected - sum(factor[k, m] * solved[m] for m in span[:k])) / factor[k, k])
    e: dict[int, Any] = {}
    for k in reversed(span):
        name = f"{key}_steps{k}"
        steps = pm.Flat(name, size=data[f"{key}.pull{k}"].shape)
        model.lengths[name] = (f"{key}.pull{k}", 0)
        model.local.append(name)
        e[k] = (solved[k] + steps - sum(factor[m, k] * e[m] for m in span[k + 1 :])) / factor[k, k]
        pm.Potential(f"{name}_prior", pt.sum(-(e[k] ** 2) / 2 - pt.log(factor[k, k])))
    return [e[k] for k in span]
