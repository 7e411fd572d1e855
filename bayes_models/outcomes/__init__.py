"""The kinds of outcome that a model can explain, one file each. `Outcome` is their interface."""

from bayes_models.outcomes.base import Outcome
from bayes_models.outcomes.category import Category
from bayes_models.outcomes.censored import CENSORED, CensoredTime
from bayes_models.outcomes.count import Count
from bayes_models.outcomes.measurement import Measurement
from bayes_models.outcomes.successes import Successes
from bayes_models.outcomes.tally import Tally
from bayes_models.registry.spec import ModelSpec

__all__ = ["Outcome", "outcome_of"]

_BY_KIND: dict[str, type[Outcome]] = {
    "count": Count,
    "successes": Successes,
    "tally": Tally,
    "label": Category,
}


def outcome_of(spec: ModelSpec) -> Outcome:
    """The outcome of a model: by the kind of its first input, unless it can be censored."""
    flag = spec.inputs.get(CENSORED)
    if flag is not None and flag.kind == "flag" and spec.outcome != CENSORED:
        return CensoredTime(spec)
    return _BY_KIND.get(spec.inputs[spec.outcome].kind, Measurement)(spec)
