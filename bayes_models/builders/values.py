"""What a builder's functions are given."""

from bayes_models.builders import Statistics, Tensors, pt
from bayes_models.builders.interface import builder_of
from bayes_models.inputs.rows import BY
from bayes_models.problem import Problem
from bayes_models.registry import ModelSpec


def statistics_of(problem: Problem) -> Statistics:
    """The builder's reduction of the rows, computed once."""
    if "statistics" not in problem.reduced:
        reduce, rows = builder_of(problem.spec).statistics, problem.rows
        each_row = {name: values for name, values in rows.values.items() if name != BY}
        problem.reduced["statistics"] = reduce(rows) if reduce else each_row
    return problem.reduced["statistics"]


def family_values(spec: ModelSpec, constant: Tensors, predictors: Tensors) -> Tensors:
    """A family's ``values``: each predictor through its inverse link, and sigma2 beside sigma."""
    values = dict(constant)
    inverse_links = {"positive": pt.exp, "unit": pt.sigmoid}
    for name, eta in predictors.items():
        support = spec.parameters[name].support if name in spec.parameters else "real"
        values[name] = inverse_links[support](eta) if support in inverse_links else eta
    for name, declared in spec.parameters.items():
        if name not in values and (source := declared.square_of or declared.square_root_of):
            values[name] = values[source] ** (2 if declared.square_of else 0.5)
    return values
