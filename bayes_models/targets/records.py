"""A regression as the data that its compiled density reads. `compile.memory` lays these out.

A "slot" is a position on the `tape`. Matrices are flat, one row after another.
"""

from typing import NamedTuple

from bayes_models.compile.memory import Doubles, Integers


class Step(NamedTuple):
    """A routine that writes a value and its partials, then a log density and its partials."""

    routine: int
    table: int
    input_count: int
    inputs: Integers
    #: The slot for the value.
    result: int


class Tape(NamedTuple):
    """See `tape.Tape`."""

    slot_count: int
    initial: Doubles
    coordinate_count: int
    coordinates: Integers
    step_count: int
    steps: list[Step]
    #: How many numbers all the steps write.
    work: int


class Term(NamedTuple):
    """Effect k of level g is at ``first + g * width + k`` among all the effects."""

    #: Which of the predictors it adds to.
    predictor: int
    first: int
    level_count: int
    width: int
    #: Each row's level, and the columns as (width, row).
    level_of: Integers
    columns: Doubles
    #: The prior precision of one level's effects: (j, k, slot) for each entry that is not zero.
    precision_count: int
    precision: Integers


class Column(NamedTuple):
    """A fixed column."""

    predictor: int
    #: The slot of its coefficient.
    coefficient: int
    values: Doubles


class Block(NamedTuple):
    """Rows that are taken together, with the table of the family's data for them."""

    start: int
    length: int
    table: int


class Rows(NamedTuple):
    """The family's routine takes each predictor on a block, and then the family's parameters."""

    row_count: int
    predictor_count: int
    routine: int
    parameter_count: int
    parameters: Integers
    block_count: int
    blocks: list[Block]


class Lower(NamedTuple):
    """A sparse lower triangle: column j has the entries from ``starts[j]`` to ``starts[j + 1]``."""

    starts: Integers
    rows: Integers
    entries: Doubles


class Effects(NamedTuple):
    """The normal approximation of the effects' conditional posterior: see `effects`."""

    size: int
    #: The slot of the dispersion, by which the prior precisions are multiplied.
    dispersion: int
    centre: Doubles
    score: Doubles
    #: The fixed columns' coefficients at the centre.
    coefficients: Doubles
    #: As (fixed column, effect).
    cross_information: Doubles
    #: The factor of the information alone, in the entries that are factorised at every point. Each
    #: column starts at its diagonal.
    information: Lower
    #: The steps of that factorisation, as (step, 5), and their multipliers: see `elimination`.
    update_count: int
    updates: Integers
    multipliers: Doubles
    #: The factor's other entries, which are held at their values at the mode.
    held: Lower


class Regression(NamedTuple):
    """The whole model."""

    tape: Tape
    column_count: int
    columns: list[Column]
    term_count: int
    terms: list[Term]
    effects: Effects
    rows: Rows


class Task(NamedTuple):
    """What the routine is to give."""

    #: If this is negative, the log density and its gradient. Otherwise the values of this many
    #: ``output_slots``, the log Jacobian from u to the priors' variables and the effects, and then
    #: the effects.
    output_count: int
    output_slots: Integers
    model: list[Regression]
