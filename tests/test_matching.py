import datetime

import numpy as np
import pandas as pd
import pytest

import bayes_models as bm
from bayes_models.inputs.columns import Column
from bayes_models.inputs.matching import match_labels

DAYS = pd.to_datetime(["2024-03-01", "2024-03-02"])


def matched(fitted, new):
    levels = Column("g", pd.Series(fitted)).labels()[1]
    return match_labels(Column("g", pd.Series(new)), levels)[0].tolist()


@pytest.mark.parametrize(
    ("fitted", "new"),
    [
        (["001", "002"], [2, 1]),
        (["001", "002"], pd.Categorical([2.0, 1.0])),
        ([1, 2], ["2 ", " 1"]),
        (["a b", "\N{LATIN SMALL LETTER E WITH ACUTE}"], ["e\N{COMBINING ACUTE ACCENT}", "a  b"]),
        (DAYS, ["2024-03-02", "2024-03-01T00:00"]),
        (["2024-03-01", "2024-03-02"], DAYS[::-1]),
        (DAYS, [datetime.date(2024, 3, 2), datetime.date(2024, 3, 1)]),
        ([0.1, 0.2], np.float32([0.2, 0.1])),
        (np.float32([0.1, 0.2]), [0.2, 0.1]),
        ([123456789, 223456789], np.float32([223456789, 123456789])),
        ([False, True], [1, 0]),
    ],
)
def test_another_spelling_is_the_fitted_level(fitted, new):
    assert matched(fitted, new) == [1, 0]


@pytest.mark.parametrize(
    ("fitted", "new", "near"),
    [
        (["Site1", "Site2"], ["site2"], "'Site2'"),
        ([1, 2], ["2.0"], "'2'"),
        ([1, 2], ["002"], "'2'"),
        (["01", "1"], [1], "'01', '1'"),
        ([123456789, 123456790], np.float32([123456789]), "'123456789', '123456790'"),
        (np.float32([123456789, 5]), [123456789], "'123456792'"),
    ],
)
def test_a_doubtful_label_is_refused(fitted, new, near):
    with pytest.raises(bm.DataError, match=f"at row 0, .* fitted {near}"):
        matched(fitted, new)


def test_new_labels_come_after_the_fitted_ones():
    assert matched(["a", "A"], ["z", "A", None, "a"]) == [2, 0, -1, 1]
    assert matched([2**60, 2**60 + 1], [2**60 + 2, 2**60 + 1]) == [2, 1]
    assert matched([123456792, 123456791], [123456793]) == [2]
