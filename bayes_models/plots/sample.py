"""The rows and draws that a picture of the data is made from."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.analysis.averages import average_predictions
from bayes_models.analysis.log_likelihoods import rows_stand_alone
from bayes_models.analysis.model_checks import simulate_repeated
from bayes_models.analysis.row_values import (
    mean_outcomes,
    places_by_group,
    predictors_of,
    size_column,
)
from bayes_models.formula.dates import from_days
from bayes_models.formula.design import Design, Predictor, RegressionRows, design_of
from bayes_models.formula.terms.base import Term
from bayes_models.formula.terms.smooth import Smooth
from bayes_models.inputs.merging import alike
from bayes_models.inputs.rows import BY, Array, Rows, repeats, repeats_exactly
from bayes_models.outcomes import Outcome, outcome_of
from bayes_models.outcomes.base import DataSets
from bayes_models.problem.problem import require_rows
from bayes_models.reference.density import in_chunks
from bayes_models.reference.regression import linear_predictor
from bayes_models.results.sampled import SampledPosterior

#: Draws times rows times settings in one average, and the rows that it takes whatever that says.
_WORK, _FEWEST_AVERAGED = 1_500_000, 100


@dataclass(frozen=True)
class Sample:
    """Rows of equal weight that stand for a fit's data, with some of its draws.

    A row of weight 3 is here three times, and is simulated three times. Of large data only a
    random part is here. So what is drawn from a sample needs no weights, and is quick.
    """

    whole: SampledPosterior
    #: Each row's position among the fitted ones.
    places: Array
    most_draws: int
    #: What to add to a title if these are not simply the data.
    note: str

    @classmethod
    def of(cls, fit: SampledPosterior, most_rows: int, most_draws: int) -> Sample:
        """All the rows, or ``most_rows`` of them; fewer if each has many categories' chances."""
        problem, rows = fit.problem, fit.problem.rows
        require_rows(problem, "A plot of the data")
        if not rows_stand_alone(problem):
            return cls(fit, np.arange(rows.count), most_draws, "")
        if categories := outcome_of(problem.spec).categories(rows):
            most_rows = min(most_rows, 3 * most_rows // len(categories))
        places = repeats(rows.weights, most_rows)
        if repeats_exactly(rows.weights, most_rows):
            return cls(fit, places, most_draws, "")
        how = "by weight" if rows.weighted else "at random"
        return cls(fit, places, most_draws, f"{len(places):,} rows drawn {how}")

    @cached_property
    def rows(self) -> Rows:
        """Each with a weight of one."""
        return self.whole.problem.rows.take(self.places).unweighted()

    @cached_property
    def thinned(self) -> SampledPosterior:
        """The fit with about ``most_draws`` of its draws, evenly spaced along each chain."""
        fit = self.whole
        step = fit.draw_count // self.most_draws
        if step <= 1:
            return fit
        runs = [
            replace(
                run,
                draws={name: each[:, ::step] for name, each in run.draws.items()},
                stats={name: each[:, ::step] for name, each in run.stats.items()},
            )
            for run in fit.runs
        ]
        return SampledPosterior(fit.problem, runs, fit.seed, fit.versions)

    @cached_property
    def fit(self) -> SampledPosterior:
        """Those draws beside these rows."""
        problem = self.whole.problem.with_rows(self.rows)
        return SampledPosterior(problem, self.thinned.runs, self.whole.seed, self.whole.versions)

    @property
    def outcome(self) -> Outcome:
        """The kind of outcome."""
        return outcome_of(self.whole.problem.spec)

    @property
    def y(self) -> Array:
        """The outcome in each row."""
        return self.rows[self.outcome.name]

    @property
    def size(self) -> Array:
        """Each row's trials or exposure."""
        return self.outcome.sizes(self.rows)

    @cached_property
    def totals(self) -> Array:
        """The outcome as (row, 1), or for categories a 1 among zeros as (row, category)."""
        return self.as_totals(self.y)

    def as_totals(self, y: Array) -> Array:
        """Any values of the outcome, with the last axis of `totals`."""
        categories = self.outcome.categories(self.rows)
        return y[..., None] if categories is None else y[..., None] == np.arange(len(categories))

    @cached_property
    def expected(self) -> Array:
        """What the model expects of `totals` at each draw, as (draw, row, category)."""
        found = np.empty((self._draws, *self.totals.shape))
        for i, places in enumerate(places_by_group(self.rows)):
            part = self.fit.parts[i][1]
            chunks = in_chunks(self.fit.flat(i), len(places))
            found[:, places] = np.concatenate([mean_outcomes(part, x, part.rows) for x in chunks])
        return found

    @cached_property
    def fitted(self) -> Array:
        """The posterior mean of `expected`."""
        return self.expected.mean(axis=0)

    @cached_property
    def simulated(self) -> DataSets:
        """A data set for each draw of `expected`, censored as the data were."""
        return self.simulate("posterior")

    def simulate(self, group: str) -> DataSets:
        """Data sets from the posterior or the prior."""
        return simulate_repeated(self.whole, self.fit, self.places, group, self._draws)

    @property
    def _draws(self) -> int:
        return self.fit.draw_count

    def averages(
        self, rows: Array, at: Mapping[str, Array], named: Collection[str] = (), **quantity: Any
    ) -> Array:
        """`average_predictions` over some of these rows, as (draw, setting, category or time).

        The rows are of one group of a fit's ``by=``. Of many only some are taken, spread evenly
        over what the columns that are not set add to the predictor. The groups of the ``named``
        columns keep their fitted effects, and ``at`` has dates as days.
        """
        fit, settings = self.thinned, math.prod(map(len, at.values()))
        if self.rows.groups:
            _, part, run = fit.parts[self.rows[BY][rows[0]]]
            fit = SampledPosterior(part, [run], fit.seed, fit.versions)
        design = design_of(self.rows)
        kept = [*predictors_of(design), *named]
        kept += design.formula.grouping if quantity.get("groups") == "fitted" else []
        table = design.table[list(dict.fromkeys(kept))].reset_index(drop=True)
        if column := size_column(fit.problem):
            table[column] = self.size
        first, sets = alike((table[n].iloc[rows] for n in table if n not in at), 0 * rows)
        rows, weights = rows[first], np.bincount(sets, self.size[rows])
        width = max(self.totals.shape[1], len(quantity.get("times", ())))
        if len(rows) > (most := max(_WORK // (self._draws * settings * width), _FEWEST_AVERAGED)):
            order = np.argsort(_rest_of_predictor(fit, design.take(rows), at, kept))
            ends = np.cumsum(weights[order])
            rows = rows[order[ends.searchsorted((np.arange(most) + 0.5) * ends[-1] / most)]]
            weights = np.ones(most)
        given = {
            n: from_days(x, design.dates[n]) if n in design.dates else x for n, x in at.items()
        }
        table = table.iloc[rows].reset_index(drop=True)
        found = average_predictions(
            fit, table, None, given or None, weights, draws=True, **quantity
        )
        return np.reshape(found, (len(found), settings, -1))

    def without_cycles(self, periods: Collection[float]) -> Sample:
        """The same, as if the model had no smooths with these periods. They average zero."""
        fit, design = self.whole, design_of(self.whole.problem.rows)
        if not periods:
            return self

        def is_kept(term: Term) -> bool:
            return not (isinstance(term, Smooth) and term.call.period in periods)

        predictors = [replace(p, terms=tuple(filter(is_kept, p.terms))) for p in design.predictors]
        assert isinstance(fit.problem.rows, RegressionRows)
        rows = replace(fit.problem.rows, design=replace(design, predictors=tuple(predictors)))
        fewer = SampledPosterior(fit.problem.with_rows(rows), fit.runs, fit.seed, fit.versions)
        return replace(self, whole=fewer)

    @property
    def frame(self) -> pd.DataFrame:
        """The columns that a regression's formula reads; none for any other model."""
        design = self.fit.problem.design
        return pd.DataFrame(index=range(self.rows.count)) if design is None else design.frame


def _rest_of_predictor(
    fit: SampledPosterior, design: Design, set_alike: Collection[str], used: Collection[str]
) -> Array:
    """At the posterior mean, without the columns that are set, or the groups that are not used."""
    centre = {name: each.mean(axis=0, keepdims=True) for name, each in fit.flat().items()}

    def of(main: Predictor) -> Array:
        terms = tuple(term for term in main.terms if term.is_smooth or term.factor in used)
        return linear_predictor(replace(main, terms=terms), centre)[0]

    return of(design.main) - sum(of(design.reading(name).main) for name in set_alike)
