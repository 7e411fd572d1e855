"""Tables and columns of other libraries give what pandas' own give."""

from contextlib import nullcontext
from decimal import Decimal

import dask
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from pytest import approx

import bayes_models as bm
from bayes_models.inputs.tables import Wanted, as_table

DOSES = ["low", "mid", "high"]
CONJUGATE = {"joint": "NormalInverseGamma(0, 0.01, 1, 1)"}
FRAME = pd.DataFrame(
    {
        "y": [1.0, 2.5, 2.9, 1.2, 2.2, 3.6, 0.7, 2.0, 3.3],
        "dose": pd.Categorical(DOSES * 3, DOSES, ordered=True),
        "site": list("bbbaaabab"),
        "won": [True, False, True, True, None, False, True, True, False],
    }
)


def polars(frame):
    columns = {name: list(column) for name, column in frame.items()}
    return pl.DataFrame(columns, schema_overrides={"dose": pl.Enum(DOSES), "site": pl.Categorical})


LIBRARIES = {
    "polars": polars,
    "arrow": pa.table,
    "arrow-backed": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
}
TABLES = {
    **LIBRARIES,
    "lazy": lambda frame: polars(frame).lazy(),
    "record batch": pa.RecordBatch.from_pandas,
    "mapping": lambda frame: polars(frame).to_dict(),
    "dask": lambda frame: dask.dataframe.from_pandas(
        LIBRARIES["arrow-backed"](frame), npartitions=2
    ),
}


@pytest.mark.parametrize("convert", TABLES.values(), ids=TABLES)
def test_as_data(convert):
    call = {"y": "won", "by": "dose", "missing": "drop"}
    means = bm.exact("binomial", data=convert(FRAME), **call).summary()["mean"]
    assert list(means.index) == [f"theta[{dose}]" for dose in DOSES]
    assert list(means) == approx([4 / 5, 2 / 4, 2 / 5])

    post, plain = (
        bm.exact("linear", formula="y ~ dose + site", data=data, priors=CONJUGATE)
        for data in (convert(FRAME), FRAME)
    )
    pd.testing.assert_frame_equal(post.summary(), plain.summary())


@pytest.fixture(scope="module")
def fit():
    return bm.fit("linear", formula="y ~ dose + site", data=FRAME, seed=1)


@pytest.mark.parametrize("convert", TABLES.values(), ids=TABLES)
def test_as_rows_to_predict(fit, convert):
    new = FRAME.iloc[[5, 1, 2]].reset_index(drop=True)
    found, plain = (fit.predict(rows, kind="mean") for rows in (convert(new), new))
    pd.testing.assert_frame_equal(found, plain)


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
def test_as_single_inputs(convert):
    table = convert(FRAME)
    post = bm.exact("binomial", y=table["won"], by=table["dose"], missing="drop")
    assert list(post.summary()["mean"]) == approx([4 / 5, 2 / 4, 2 / 5])
    assert bm.exact("binomial", y=table["site"], success="a")["theta"].mean() == approx(5 / 11)
    with pytest.raises(bm.DataError, match="Did you mean 'site'"):
        bm.exact("normal", y="y", by="sit", data=table)


def test_decimals_are_numbers():
    table = pa.table({"y": [Decimal("1.25"), Decimal("2.75")], "id": [Decimal(10), Decimal(9)]})
    assert list(as_table(table, Wanted.of(["y", "id"])).dtypes) == [np.float64, np.int64]


@pytest.mark.parametrize("kind", ["parquet", "arrow", "polars", "lists", "arrow-backed"])
def test_large_ids_beside_a_null_stay_apart(tmp_path, kind):
    columns = {"id": [2**60, 2**60 + 1, None], "y": [1, 2, 3]}
    parquet.write_table(pa.table(columns), tmp_path / "d.parquet")
    data = {
        "parquet": tmp_path / "d.parquet",
        "arrow": pa.table(columns),
        "polars": pl.DataFrame(columns),
        "lists": columns,
        "arrow-backed": pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    }[kind]
    means = bm.exact("poisson", data=data, y="y", by="id", missing="drop").summary()["mean"]
    assert means.to_dict() == approx({f"rate[{2**60}]": 1.5, f"rate[{2**60 + 1}]": 2.5})


def test_category_order_survives_files_that_lack_some_levels(tmp_path):
    FRAME.iloc[1:3].assign(dose=lambda f: f["dose"].cat.remove_unused_categories()).to_parquet(
        tmp_path / "a.parquet"
    )
    FRAME.to_parquet(tmp_path / "b.parquet")
    assert list(as_table(tmp_path, Wanted.of(["dose"]))["dose"].cat.categories) == DOSES


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("cluster", [False, True])
def test_a_dask_frame_is_computed_once(tmp_path, shuffle, cluster):
    def load(i):
        with open(tmp_path / "loads", "a") as log:
            log.write("x")
        return pd.DataFrame({"y": np.full(10, i), "key": np.arange(10)})

    meta = pd.DataFrame({"y": [0], "key": [0]}).iloc[:0]
    frame = dask.dataframe.from_map(load, range(12), meta=meta)
    frame = frame.shuffle("key", shuffle_method="tasks") if shuffle else frame
    with in_process_cluster() if cluster else nullcontext():
        post = bm.exact("poisson", y="y", data=frame)
    assert post["rate"].mean() == approx(660.5 / 120)
    assert (tmp_path / "loads").read_text() == "x" * 12


def in_process_cluster():
    from distributed import Client

    return Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None)
