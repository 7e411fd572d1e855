"""The `Problem` of a public call, streamed where the data and the model allow it.

Streaming runs the builder's and the reference's own reductions while the rows are read. Both lie
above ``problem/``, so they are looked up here and handed down.
"""

from collections.abc import Mapping

from bayes_models.inputs.tables import can_stream
from bayes_models.problem import Problem
from bayes_models.problem.preparation import prepare
from bayes_models.problem.streaming import Reducer, Reducers
from bayes_models.problem.updating import extended
from bayes_models.reference.interface import reference_of
from bayes_models.registry import ModelSpec, lookup


def problem_of(
    model: str | ModelSpec,
    inputs: Mapping[str, object],
    *,
    data: object = None,
    priors: object = None,
    by: object = None,
    missing: str = "raise",
) -> Problem:
    """As `prepare`, but data larger than memory are reduced as they are read."""
    spec = lookup(model)
    reducers = reducers_of(spec) if can_stream(data) else {}
    return prepare(
        spec, inputs, data=data, priors=priors, by=by, missing=missing, reducers=reducers
    )


def updated(problem: Problem, inputs: Mapping[str, object], data: object, missing: str) -> Problem:
    """As `extended`, for a problem that may have been streamed."""
    reducers = reducers_of(problem.spec) if problem.streamed else {}
    return extended(problem, inputs, data, missing, reducers)


def reducers_of(spec: ModelSpec) -> Reducers:
    """Empty unless every side that the model has can merge batches."""
    from bayes_models.builders.interface import builder_of

    if spec.family is not None:
        return {}
    builder = builder_of(spec)
    if not (builder.statistics and builder.merge):
        return {}
    reducers = {"statistics": Reducer(builder.statistics, builder.merge)}
    if spec.reference_source is not None:
        reference = reference_of(spec)
        if not (reference.summarise and reference.merge):
            return {}
        reducers["summary"] = Reducer(reference.summarise, reference.merge)
    return reducers
