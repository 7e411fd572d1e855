"""The JSON record of a saved fit, format 4.

These types are the format. They do not follow the classes of the package, which are free to
change: `storage.recording` and `storage.restoring` translate. A change here needs a new `FORMAT`,
and a migration.
"""

from typing import Literal, TypedDict

FORMAT = 4
STAND_INS = "stand_ins"


class ArrayRecord(TypedDict):
    """An array's place in one of the two pools of numbers. See `storage.pools`."""

    pool: Literal["floats", "integers"]
    start: int
    shape: list[int]
    #: NumPy's name for the type that it had, such as "float64" or "bool".
    dtype: str


class AxisRecord(TypedDict):
    name: str
    levels: list[str]


class PowerRecord(TypedDict):
    """A derived parameter is ``of ** exponent``."""

    of: str
    exponent: float


class ParameterRecord(TypedDict):
    name: str
    #: Its variable in the group ``posterior``: (chain, draw), then any ``by=``, then its axes.
    variable: str
    support: str
    role: Literal["free", "latent", "derived", "recovered"]
    axes: list[AxisRecord]
    power: PowerRecord | None


class InputRecord(TypedDict):
    name: str
    #: The path of its values in the file, such as "observed_data/y". None if they were streamed,
    #: or if the model gained this input later: it is then ``constant``.
    variable: str | None
    #: The user's column that it came from.
    column: str | None
    #: Its value, if it was given as one number for all rows.
    constant: float | None
    defaulted: bool
    #: For a label input, what its values are positions in.
    levels: list[str] | None


class DataRecord(TypedDict):
    rows: int
    dropped: int
    #: A digest of the index of the user's rows; "" if it is not known.
    index_digest: str
    inputs: list[InputRecord]
    #: The outcome's label that counted as a success, and all of its labels.
    success: str | None
    outcome_labels: list[str]
    #: Of a streamed fit: the builder's "statistics" and the reference's "summary"; or for a
    #: regression, `STAND_INS`.
    totals: dict[str, dict[str, ArrayRecord]]


class PriorsRecord(TypedDict):
    """Each prior as the text that ``priors=`` takes."""

    #: Those of the density, with every default filled in.
    used: dict[str, str]
    #: Those that the user gave.
    given: dict[str, str]
    #: As a printed fit shows them.
    shown: dict[str, str]


class ColumnRecord(TypedDict):
    """A column of the table that the formulas read."""

    name: str
    values: ArrayRecord
    #: For a category, what its values are positions in.
    levels: list[str] | None
    ordered: bool


class MatrixRecord(TypedDict):
    """The fixed columns of a predictor, or the columns of one of its terms."""

    columns: list[str]
    #: The values of the columns at which the intercept's prior applies, if not at zero.
    prior_at: ArrayRecord | None


class DesignRecord(TypedDict):
    #: Several formulas are joined by semicolons.
    formula: str
    table: list[ColumnRecord]
    #: Those of its columns that were given as dates, and are held as days since 1970. Each has its
    #: time zone; or "" for none, or "offsets" if each time had its own.
    dates: dict[str, str]
    #: For each predictor in turn: its fixed columns, and then each of its terms.
    matrices: list[MatrixRecord]


class DiagnosticsRecord(TypedDict):
    problems: list[str]
    trustworthy: bool
    #: None where it is infinite.
    max_r_hat: float | None
    min_ess: float
    divergences: int
    attempts: int


class ProbesRecord(TypedDict):
    """The density that was sampled, at a few points, for the density check."""

    points: dict[str, ArrayRecord]
    log_density: ArrayRecord
    rounding_error: ArrayRecord


class RunRecord(TypedDict):
    #: Where ``posterior`` was rescaled to a survey's design, those parameters as they were sampled.
    sampled: dict[str, ArrayRecord]
    #: Draws on the log or logit scale, where they would round to 0 or 1 on their own.
    unconstrained: dict[str, ArrayRecord]
    #: Bulk ESS, tail ESS and R-hat, one row for each element of a parameter.
    mixing: dict[str, ArrayRecord]
    diagnostics: DiagnosticsRecord
    probes: ProbesRecord


class Record(TypedDict):
    model: str
    #: None unless the model has a choice of links.
    link: str | None
    seed: int
    versions: dict[str, str]
    data: DataRecord
    parameters: list[ParameterRecord]
    priors: PriorsRecord
    #: None unless the model is a regression.
    design: DesignRecord | None
    notes: list[str]
    #: One; or with ``by=``, one for each group.
    runs: list[RunRecord]
