"""The models again, in SciPy alone: the independent side of validation.

Nothing here shares model maths with ``builders/``, so the two are unlikely to make one mistake.
Both start from one `Problem`, though, and so from the same design matrix and priors.

- ``interface``: the functions that a model's reference gives. Start here.
- ``models/``, ``families/``, ``terms/``: one file for each model, regression family and term.
- ``density``, ``regression``, ``simulation``: the posterior density, and draws from the model.
- ``solving``: the exact posterior, from ``conjugate`` updates or by ``integration/``.
- ``multilevel/``: the density, its gradient and its modes, for a regression with terms.
- ``propriety``: whether there is a posterior at all.

Files write ``scipy.stats.norm`` after ``import scipy``. SciPy then loads ``stats``, which takes
half a second, on first use, and a plain fit never uses it.
"""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

#: A reference's own reduction of the rows, such as their sufficient statistics, by name.
type Summary = Mapping[str, Any]
#: One value for each of some parameters.
type Guess = Mapping[str, ArrayLike]


def pool(a: Summary, b: Summary) -> Summary:
    """The ``merge`` of summaries that are totals."""
    return {name: total + b[name] for name, total in a.items()}
