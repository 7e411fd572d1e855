"""Which kind of target a problem gets."""

from bayes_models.problem import Problem
from bayes_models.targets.target import Target


def target_of(problem: Problem) -> Target:
    """For a problem without ``by=``. Whatever is not in the cache is compiled here."""
    if design := problem.design:
        from bayes_models.targets.regression import Regression

        return Regression(problem, design)

    from bayes_models.targets.whole_model import WholeModel

    return WholeModel(problem)
