"""A design as the fixed columns and the terms that the compiled density adds up."""

from dataclasses import dataclass, field

import numpy as np

from bayes_models.builders.design_rows import DesignRows, TermRows
from bayes_models.formula.design import Design, Predictor
from bayes_models.inputs.rows import Array
from bayes_models.problem import Problem
from bayes_models.targets import records
from bayes_models.targets.likelihood import Likelihood
from bayes_models.targets.regression_priors import RegressionPriors

#: With fewer levels than this, a term's sd is uncertain enough to make a funnel of a coefficient.
_FEW_LEVELS = 50
#: The factorisation stays cheap with this few effects beyond the largest term's, and with one more
#: update for each row, beyond some that take no time to speak of.
_FEW_EFFECTS, _FREE_UPDATES = 500, 10_000


def latent_coefficients(problem: Problem, design: Design) -> list[str]:
    """The coefficients that join the effects, as one more block with a normal prior.

    Their standard errors then follow the sds, which removes the funnel between the two. It is done
    where that funnel matters, and where it does not make the factorisation slow.
    """
    names = [name for predictor in design.predictors for name in predictor.coefficients]
    names = [name for name in names if problem.priors[name].family in ("Normal", "Flat")]
    sizes = sorted(len(term.levels) * len(term.effects) for term in design.terms)
    matters = any(len(term.levels) < _FEW_LEVELS for term in design.terms)
    updates = (sum(sizes) + len(names) / 3) * len(names) ** 2 / 2
    cheap = sum(sizes[:-1]) <= _FEW_EFFECTS and updates <= problem.rows.count + _FREE_UPDATES
    return names if matters and cheap else []


def centre_of(predictor: Predictor, latent: list[str]) -> Array:
    """What is taken off each column, so that one far from zero does not cost the sum its digits."""
    if predictor.prior_at is not None:
        return predictor.prior_at
    centre = np.zeros(len(predictor.coefficients))
    if predictor.has_intercept and not latent:
        centre[1:] = predictor.fixed.values.mean(axis=0)[1:]
    return centre


@dataclass
class Layout:
    """The effects of all terms are one vector, in the order of ``terms``."""

    columns: list[records.Column] = field(default_factory=list)
    terms: list[records.Term] = field(default_factory=list)
    #: Where each parameter that is an effect lies in that vector.
    places: dict[str, int | slice] = field(default_factory=dict)
    #: For each latent coefficient its prior mean, from which its effect is measured.
    prior_means: dict[str, float] = field(default_factory=dict)
    effect_count: int = 0

    @classmethod
    def of(
        cls, problem: Problem, design: Design, priors: RegressionPriors, latent: list[str]
    ) -> tuple[Layout, Likelihood]:
        """With the likelihood, whose family may have merged rows."""
        predictors = {each.parameter: each for each in design.predictors}
        centres = {name: centre_of(each, latent) for name, each in predictors.items()}
        arrays = {name: DesignRows.of(each, centres[name]) for name, each in predictors.items()}
        layout, likelihood = cls(), Likelihood.of(problem, arrays)
        arrays, position = likelihood.designs, likelihood.predictors.index

        terms = [
            (term, rows, position(name))
            for name, predictor in predictors.items()
            for term, rows in zip(predictor.terms, arrays[name].terms, strict=True)
        ]
        # The term with the most levels first: eliminating its effects then fills in the least.
        for term, rows, i in sorted(terms, key=lambda each: -len(each[0].levels)):
            first, width = layout.effect_count, len(term.effects)
            layout._add_term(i, len(term.levels), rows, priors.precision(term), priors)
            for k, name in enumerate(term.effects):
                layout.places[name] = slice(first + k, layout.effect_count, width)

        for i, name in enumerate(likelihood.predictors):
            names, columns = np.array(predictors[name].coefficients), arrays[name].columns
            if predictors[name].offsets is not None:
                layout.columns.append(records.Column(i, priors.tape.position(1.0), columns[-1]))
                columns = columns[:-1]
            joins = np.isin(names, latent)
            if joins.any():
                layout._add_latent(i, problem, names[joins].tolist(), columns[joins], priors)
            slots = priors.coefficients(predictors[name], centres[name])
            layout.columns += [records.Column(i, slot, columns[j]) for j, slot in slots.items()]
        return layout, likelihood

    def _add_term(
        self, predictor: int, levels: int, rows: TermRows, slots: Array, priors: RegressionPriors
    ) -> None:
        """``slots`` are those of one level's prior precision, as a matrix."""
        first, width, used = (
            self.effect_count,
            len(rows.columns),
            slots != priors.tape.position(0.0),
        )
        entries = np.column_stack([*np.nonzero(used), slots[used]])
        self.terms.append(
            records.Term(
                predictor, first, levels, width, rows.index, rows.columns, len(entries), entries
            )
        )
        self.effect_count += levels * width

    def _add_latent(
        self,
        i: int,
        problem: Problem,
        names: list[str],
        columns: Array,
        priors: RegressionPriors,
    ) -> None:
        """The coefficients as a term with one level, and their prior means as an offset."""
        own = [problem.priors[name] for name in names]
        means = [prior["mu"] if prior.proper else 0.0 for prior in own]
        precisions = np.diag([prior["sigma"] ** -2 if prior.proper else 0.0 for prior in own])
        self.prior_means |= zip(names, means, strict=True)
        self.places |= {name: at for at, name in enumerate(names, self.effect_count)}
        self.columns.append(records.Column(i, priors.tape.position(1.0), means @ columns))
        slots = np.array([[priors.tape.position(x) for x in row] for row in precisions])
        self._add_term(i, 1, TermRows(np.zeros(columns.shape[1], np.int64), columns), slots, priors)

    def parameters(self, effects: Array) -> dict[str, Array]:
        """The parameters in a vector of effects, along the last axis."""
        found = {name: effects[..., at] for name, at in self.places.items()}
        return found | {name: found[name] + mean for name, mean in self.prior_means.items()}
