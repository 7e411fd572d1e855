"""The functions that a formula may call. Most are formulaic's or NumPy's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from formulaic.materializers.types import FactorValues
from formulaic.transforms import cyclic_cubic_spline, natural_cubic_spline, stateful_transform
from numpy.typing import ArrayLike

from bayes_models.inputs.rows import Array

ELEMENTWISE = ("abs", "cos", "exp", "log", "log10", "log1p", "log2", "sin", "sqrt")
#: These make several columns.
BASES = ("bs", "cc", "cr", "poly")
#: These remember something of the fitted rows, such as a mean or knots.
STATEFUL = (*BASES, "center", "scale", "standardize")
TRANSFORMS = (*ELEMENTWISE, *STATEFUL, "C", "I")
CONTRASTS = ("contr.treatment", "contr.sum", "Treatment")

#: What to write for the functions of other formula languages.
INSTEAD = {
    "cbind": 'Put the successes to the left of ~, and give the trials as n="column name".',
    "Surv": 'Put the time to the left of ~, and the status as event="column name".',
    "offset": "Add it as a term of its own, outside any other: y ~ x + offset(log(t)).",
    "factor": "Write C(x) for a category.",
    "as.factor": "Write C(x) for a category.",
    "relevel": "Write C(x, Treatment('level')) to choose the baseline.",
    "as.numeric": "Name the column alone: text that holds numbers is read as numbers.",
    "ifelse": "Write a comparison, which counts as 0 or 1: I(x > 3), or I(x * (x > 3)).",
    "interaction": "Write a:b.",
    "ns": "Write cr(x, df=5) for a natural cubic spline.",
    "mi": 'Missing values cannot be imputed. Fill them in, or pass missing="drop".',
    "Q": "Put a name with spaces in `back quotes`.",
}


@stateful_transform
def natural_spline(
    x: ArrayLike, *args: Any, _state: dict[str, Any], spans_intercept: bool = True, **options: Any
) -> FactorValues:
    """``cr``: formulaic's basis, of which one column gives way to an intercept."""
    basis = natural_cubic_spline(np.asarray(x, float), *args, _state=_state, **options)
    return _summing_to_one(basis, spans_intercept and "constraints" not in options)


@stateful_transform
def cyclic_spline(
    x: ArrayLike,
    *args: Any,
    _state: dict[str, Any],
    period: float | None = None,
    spans_intercept: bool = True,
    **options: Any,
) -> FactorValues:
    """``cc``: as `natural_spline`, for a curve that repeats itself after ``period``.

    By default the period is the range of ``x`` and one step more, so that month 12 lies next to
    month 1, and not on top of it.
    """
    values = np.asarray(x, float)
    if period is not None and (period <= 0 or "upper_bound" in options):
        raise ValueError("give either a period above zero or an upper_bound")
    if not _state and "upper_bound" not in options:
        distinct = np.unique(values)
        start = options.setdefault("lower_bound", distinct[0])
        step = np.diff(distinct).min() if len(distinct) > 1 else 1.0
        period = period or distinct[-1] + step - start
        options["upper_bound"] = start + period
        values = start + (values - start) % period
    basis = cyclic_cubic_spline(values, *args, _state=_state, **options)
    return _summing_to_one(basis, spans_intercept and "constraints" not in options)


def _summing_to_one(basis: FactorValues, spans_intercept: bool) -> FactorValues:
    """Such columns repeat the intercept, as a category's do, so formulaic may drop the first."""
    return FactorValues(basis, spans_intercept=spans_intercept, drop_field=1)


def _number(values: Any) -> Any:
    """NumPy adds truth values by logical or, and lets small integers overflow."""
    dtype = values.dtype if isinstance(values, np.ndarray) or np.ndim(values) == 1 else None
    return values.astype(np.int64) if dtype is not None and dtype.kind in "biu" else values


def _truth(values: ArrayLike) -> Array:
    array = np.asarray(values)
    if not np.isin(array, (0, 1)).all():
        raise ValueError("& and | join comparisons or yes/no columns, as (x > 3) & (z > 3)")
    return array.astype(bool)


def _repeated[T](values: T, occurrence: int) -> T:
    """Changes nothing but the text of a call, by which formulaic files the call's state."""
    return values


#: What formulaic is given beside its own transforms. `expressions` writes in the last three.
CONTEXT: dict[str, Callable[..., Any]] = {
    **{name: vars(np)[name] for name in ELEMENTWISE},
    "cr": natural_spline,
    "cc": cyclic_spline,
    "_number": _number,
    "_truth": _truth,
    "_repeated": _repeated,
}
