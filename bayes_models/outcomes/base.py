"""What the rest of the library may ask of an outcome."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.inputs.checks import check_inputs, refuse_unknown_inputs
from bayes_models.inputs.kinds import InputSpec
from bayes_models.inputs.rows import WEIGHTS, Array, Rows
from bayes_models.inputs.weights import with_weights
from bayes_models.outcomes.pictures import Picture, picture_of_values
from bayes_models.registry.spec import ModelSpec

#: Data sets on the same rows: each random input, shaped (data set, row).
type DataSets = Mapping[str, Array]

#: The size of a calibration's data sets where nothing else fixes it.
DEFAULT_ROWS = 20
#: The parameter that is the chance of a zero, in a family with zero inflation or a hurdle.
ZERO = "zero"


@dataclass(frozen=True)
class Encoded:
    """A call's arguments as the model declares them, and what was noted in bringing them there."""

    inputs: Mapping[str, object]
    #: What to advise if the outcome turns out to hold labels or codes in place of numbers.
    if_labels: str = ""
    #: For an outcome of two labels, the one that counts and all those seen so far.
    success: str | None = None
    labels: tuple[str, ...] = ()
    #: For each input that was worked out from another argument, that argument.
    aliases: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome(ABC):
    """The input that a model explains, with those that say how it was observed.

    An outcome knows how its data are written down, and nothing of their distribution: that is
    for the builder and the reference. The methods here suit independent rows with one number in
    each, and a subclass overrides those that do not suit it.
    """

    spec: ModelSpec

    # What it is

    @property
    def name(self) -> str:
        """The input that holds it."""
        return self.spec.outcome

    @property
    @abstractmethod
    def discrete(self) -> bool:
        """Whether its likelihood is a probability, as opposed to a density."""

    @property
    def size(self) -> str | None:
        """The input that says how much lies behind each outcome: its trials or its exposure."""
        own = self.spec.inputs[self.name]
        return own.at_most or own.zero_without

    @property
    def trials(self) -> str | None:
        """The input that holds the number of trials, if it has such a limit."""
        return self.spec.inputs[self.name].at_most

    @property
    def proportional(self) -> bool:
        """Whether its mean is in proportion to its `size`. That of a hurdle's count is not."""
        return self.size is None or self.spec.inputs[self.size].proportional

    def sizes(self, rows: Rows) -> Array:
        """Each row's trials or exposure; ones if it has neither."""
        return np.ones(rows.count) if self.size is None else rows[self.size]

    def observations(self, rows: Rows) -> Array:
        """The weight of each row in the likelihood, in single trials."""
        return rows.weights * rows[self.trials] if self.trials else rows.weights

    def per_unit(self, rows: Rows, caption: Callable[[str], str] = str) -> str:
        """Words to follow the name of a quantity that is divided by the size, if one was given."""
        if self.size is None or self.size in rows.defaulted:
            return ""
        if self.trials:
            return " per trial"
        return f" per unit of {caption(rows.columns.get(self.size, self.size))}"

    @property
    def independent_rows(self) -> bool:
        """False if the rows share one total, so that none can be simulated without the others."""
        return True

    @property
    def has_own_zeros(self) -> bool:
        """Whether zeros have a chance of their own, and the predictor is for the other rows."""
        zero = self.spec.parameters.get(ZERO)
        return self.spec.family is not None and zero is not None and zero.support == "unit"

    def censored(self, rows: Rows) -> Array:
        """Which rows hold only a lower bound on the outcome."""
        return np.zeros(rows.count, bool)

    def categories(self, rows: Rows) -> tuple[str, ...] | None:
        """The labels that its values are positions in, or None if its values are numbers."""
        return None

    # Its encoding

    @property
    def aliases(self) -> dict[str, str]:
        """Arguments with a value for each row that stand in for an input, each with that input."""
        return {}

    @property
    def keywords(self) -> list[str]:
        """The keyword arguments that `read` takes, its own name first."""
        return [*self.spec.arguments, *self.aliases]

    def read(
        self,
        given: Mapping[str, object],
        table: pd.DataFrame | None,
        *,
        by: object = None,
        missing: str = "raise",
        absent: Array | bool = False,
        earlier: Rows | None = None,
    ) -> tuple[Rows, Array]:
        """Checked rows from a call's arguments, and which of the user's rows were kept.

        ``absent`` marks rows already known to be incomplete. For a batch of a larger whole,
        ``earlier`` is what came before it, and new labels are matched to its levels.
        """
        refuse_unknown_inputs(given, self.keywords)
        given = {name: value for name, value in given.items() if value is not None}
        encoded = self.encode(given, table, earlier)
        further = {name: each for name, each in self.spec.arguments.items() if name in given}
        rows, kept = check_inputs(
            {**self.spec.inputs, **further},
            encoded.inputs,
            table,
            by=by,
            missing=missing,
            absent=absent,
            earlier=earlier,
            if_labels=encoded.if_labels,
        )
        # A column is remembered under the argument that named it, so that it is read so again.
        columns = {encoded.aliases.get(name, name): x for name, x in rows.columns.items()}
        rows = replace(rows, success=encoded.success, outcomes=encoded.labels, columns=columns)
        rows = with_weights(rows, rows[self.trials] if self.trials else 1.0)
        if earlier is None:
            self.check_whole(rows)
        return rows, kept

    def encode(
        self, given: Mapping[str, object], table: pd.DataFrame | None, earlier: Rows | None
    ) -> Encoded:
        """The first step of `read`: from the ways that users write it to the declared inputs."""
        return Encoded(given)

    def encoding(self, rows: Rows) -> dict[str, object]:
        """The arguments with which `read` encodes further rows as it did these."""
        return {}

    def check_whole(self, rows: Rows) -> None:
        """Refuse what no single batch can show, once all the batches have been read."""
        if self.has_own_zeros and not rows[self.name] @ rows.weights:
            raise DataError(
                f"{rows.columns.get(self.name, 'The outcome')} is 0 in every row, which says "
                f"nothing about the values above zero that {self.spec.name} describes. For the "
                'chance of a zero alone, use "binomial" or "logistic".'
            )

    def number_further_rows(self, old: Rows, new: Rows) -> Rows:
        """Labels that were left out are row numbers: let the new rows' go on from the old ones'."""
        return new.relabelled(
            {
                name: tuple(str(len(old.levels[name]) + i) for i in range(len(labels)))
                for name, labels in new.levels.items()
                if name in new.defaulted
            }
        )

    # Rows to predict

    @property
    def conditions(self) -> dict[str, InputSpec]:
        """The inputs that a prediction is conditional on."""
        others = (each for each in self.spec.inputs.values() if each.name != self.name)
        return {each.name: each for each in others if each.kind != WEIGHTS}

    def is_default_unless_given(self, name: str) -> bool:
        """Whether rows to predict may leave this input at its default, whatever the fit had."""
        return False

    def own_rows_to_predict(
        self, fitted: Rows, given: Mapping[str, object]
    ) -> tuple[Rows, pd.Index] | None:
        """The rows to predict and their index, if it is the outcome that sets them."""
        return None

    def uncensored(self, rows: Rows) -> Rows:
        """The rows on which simulation gives the outcome itself, not what was seen of it."""
        return rows

    # Calibration

    def placeholder(
        self, given: Mapping[str, object], rows: int | None, asked: int | None
    ) -> Array:
        """Valid values of the outcome, which each simulation of a calibration replaces.

        ``rows`` is the length of the other inputs ``given``, if they have one, and ``asked`` is
        the number of observations that the user asked for, if any.
        """
        return np.full(rows or asked or DEFAULT_ROWS, float(self.has_own_zeros))

    # Comparing models

    def difference(self, rows: Rows, other: Outcome, other_rows: Rows) -> str | None:
        """Why the likelihoods of two data sets cannot be compared; None if they can.

        Call it both ways round, since each outcome checks only what it knows of.
        """
        if not np.array_equal(rows[self.name], other_rows[other.name]):
            return (
                "they were not fitted to the same outcomes, row for row. Check for dropped rows "
                "or a transformed outcome"
            )
        if self.discrete != other.discrete:
            return (
                "one gives the outcome a probability and the other a density, which depends on "
                "the unit. Compare counts with counts and measurements with measurements"
            )
        return None

    def log_orderings(self, rows: Rows) -> float:
        """The part of the evidence that depends on how ``by=`` splits the rows, as a log."""
        return 0.0

    # Predictive checks

    def as_observed(self, rows: Rows, simulated: Array, rng: np.random.Generator) -> DataSets:
        """What the study would have recorded of outcomes simulated as (data set, row).

        It may overwrite them.
        """
        return {self.name: simulated}

    def observed(self, rows: Rows) -> DataSets:
        """The real data, as one data set."""
        return {self.name: rows[self.name][None]}

    def statistics(self, rows: Rows, data: DataSets) -> dict[str, Array]:
        """The test quantities of a predictive check, each with one value for each data set.

        See Gelman et al., Bayesian Data Analysis, third edition, section 6.3.
        """
        y = data[self.name]
        found = {
            "mean": y.mean(axis=1),
            "sd": y.std(axis=1),
            "min": y.min(axis=1),
            "max": y.max(axis=1),
            "share of zeros": (y == 0).mean(axis=1),
        }
        if self.has_own_zeros:
            found["mean above zero"] = y.sum(axis=1) / np.maximum((y > 0).sum(axis=1), 1)
        return found

    def picture(self, rows: Rows, simulated: DataSets) -> Picture:
        """What the plot of a predictive check shows."""
        title = rows.columns.get(self.name, self.name)
        return picture_of_values(title, rows[self.name], simulated[self.name], self.discrete)
