"""What a result says about its data, in print and in the report."""

import numpy as np

from bayes_models.formula.terms.base import Term
from bayes_models.inputs.rows import CLUSTER, SAMPLING_WEIGHTS, STRATA
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem


def subject(problem: Problem) -> str:
    """The model and its rows, with any weights, chosen link and censoring."""
    if problem.streamed:
        return problem.title
    rows, details = problem.rows, []
    weights, censored = rows.frequency, outcome_of(problem.spec).censored(rows)
    if np.any(weights != 1):
        details.append(f"{amount(weights.sum())} observations")
    details += ["sampling weights"] * (SAMPLING_WEIGHTS in rows.survey)
    details += [f"{len(rows.levels[STRATA]):,} strata"] if STRATA in rows.survey else []
    details += [f"clustered by {rows.columns.get(CLUSTER, CLUSTER)}"] * (CLUSTER in rows.survey)
    if (family := problem.spec.family) and family.link in family.links[1:]:
        details.append(f"{family.link} link")
    if censored.any():
        events = weights[~censored].sum()
        details.append(f"{amount(events)} event{'s' * int(events != 1)}")
        details.append(f"{amount(weights[censored].sum())} censored")
    return problem.title + (f" ({', '.join(details)})" if details else "")


def amount(total: float) -> str:
    """A count of rows."""
    return f"{total:,.0f}"


def group_terms(problem: Problem) -> list[Term]:
    """The terms whose effects are those of groups."""
    return [term for term in _terms(problem) if not term.is_smooth]


def smooth_terms(problem: Problem) -> list[Term]:
    """The terms whose effects are the weights of basis functions."""
    return [term for term in _terms(problem) if term.is_smooth]


def _terms(problem: Problem) -> tuple[Term, ...]:
    return problem.design.terms if problem.design else ()


def group_counts(problem: Problem) -> dict[str, int]:
    """The number of groups of each factor."""
    return {term.factor: len(term.levels) for term in group_terms(problem)}


def effects_of(terms: list[Term]) -> list[str]:
    """The parameters that hold these terms' effects."""
    return [name for term in terms for name in term.effects]
