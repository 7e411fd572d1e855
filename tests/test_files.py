"""Files as people save them give the clean result, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayes_models as bm
from bayes_models.inputs import tables
from bayes_models.problem import streaming

CLEAN = "site,y,exposure\nA,3,1.5\nB,10,2.25\nA,4,1200.5\n"
CALL = {"y": "y", "exposure": "exposure", "by": "site"}
MEANS = {"rate[A]": 7.5 / 1202, "rate[B]": 10.5 / 2.25}


def read(tmp_path, text, model="poisson", call=CALL):
    path = tmp_path / "data.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return bm.exact(model, data=path, **call)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200.5", '"1,200.5"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n") + ",,\n  \n",
        "Faults, by site\nExported 2024\n\n" + CLEAN,
        "Report,,\n,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("site,y,exposure", " Site , Y,EXPOSURE ").replace("A,4", " A , 4"),
        CLEAN.replace("\n", ",\n").rstrip(),
    ],
)
def test_variants_give_the_clean_result(tmp_path, text):
    assert read(tmp_path, text).summary()["mean"].to_dict() == approx(MEANS)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("A,4", "a,4"), "'a' at line 4.*letter case"),
        (CLEAN + "Total,17,1204.25\n", "line 5 is a 'Total' row"),
        (CLEAN.replace("2.25", "2,25"), "line 3 has 4 fields"),
        (CLEAN.replace("2.25", '"2,25"'), "mixes decimal"),
        (CLEAN.replace("10", "ten"), "'ten' at line 3"),
        (CLEAN.replace("10", "NA"), "line 3, a missing value"),
        ('site,y,exposure\nA,3,"1,200"\n', "'1,200' at line 2.*thousands"),
        ("site;y;exposure\nA;3;1.200\nB;3;950\n", "'1.200' at line 2.*thousands"),
        (CLEAN.replace("exposure", "y"), "several columns"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("", "empty"),
        ("site,y,exposure\n", "no rows"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, words):
    with pytest.raises(bm.DataError, match=words):
        read(tmp_path, text)


def test_labels_stay_as_written(tmp_path):
    post = read(tmp_path, "site,y,exposure\nNA,1,1\n1.1,1,1\n1.10,1,1\n007,1,1\n7,1,1\n")
    assert set(post.labels) == {f"rate[{x}]" for x in ("NA", "1.1", "1.10", "007", "7")}


@pytest.mark.parametrize(
    ("cells", "call"), [("TRUE false True", {}), ("Yes no YES", {"success": "yes"})]
)
def test_yes_and_no(tmp_path, cells, call):
    post = read(tmp_path, "won\n" + cells.replace(" ", "\n"), "binomial", {"y": "won", **call})
    assert post["theta"].mean() == approx(3 / 5)


def test_semicolons_and_dotted_names(reference_data):
    path = reference_data / "kilpisjarvi.csv"
    post = bm.exact("normal", y="temp.summer", data=path)
    assert post["mu"].mean() == approx(pd.read_csv(path, sep=";")["temp.summer"].mean())


def test_excel(tmp_path):
    frame = pd.DataFrame({"Site": list("ABA"), "y": [3, 10, 4], "exposure": [1.5, 2.25, 1200.5]})
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Faults"]}).to_excel(book, sheet_name="Notes")
        frame.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
    found = bm.exact("poisson", data=tmp_path / "book.xlsx", **CALL)
    assert found.summary()["mean"].to_dict() == approx(MEANS)


@pytest.fixture
def large(monkeypatch):
    """A table that counts as too large to keep."""
    monkeypatch.setattr(streaming, "MOST_KEPT", 500)
    monkeypatch.setattr(tables, "BATCH_ROWS", 300)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"y": rng.normal(1e9, 0.1, 3000), "site": np.repeat([12, 3, 7], 1000)})
    frame["won"] = np.where((rng.random(3000) < 0.3) & (frame.index > 900), "yes", "no")
    return frame.assign(y=frame["y"].mask((frame.index >= 600) & (frame.index < 900)))


@pytest.mark.parametrize("kind", ["file", "folder", "dask"])
@pytest.mark.parametrize(
    ("model", "call"),
    [
        ("normal", {"y": "y", "missing": "drop"}),
        ("normal", {"y": "y", "missing": "drop", "by": "site"}),
        ("binomial", {"y": "won", "success": "yes", "by": "site"}),
    ],
)
def test_streaming_equals_reading_it_all(tmp_path, large, kind, model, call):
    data = tmp_path / "data.parquet"
    large.to_parquet(data, partition_cols=["site"] if kind == "folder" else None)
    if kind == "dask":
        import dask.dataframe

        data = dask.dataframe.from_pandas(large, npartitions=4)
    post, whole = bm.exact(model, data=data, **call), bm.exact(model, data=large, **call)
    assert post.problem.streamed
    assert post.dropped == whole.dropped
    gaps = (post.summary() - whole.summary()).div(whole.summary()["sd"], axis=0)
    assert gaps.abs().max(axis=None) < 1e-3
    fit = bm.load(bm.fit(model, data=data, seed=1, **call).save(tmp_path / "fit.nc"))
    assert (fit.validate().verdict, fit.validate().density) == ("pass", "pass")


def test_a_streamed_fault_names_its_row(tmp_path, large):
    large.to_parquet(tmp_path / "data.parquet")
    with pytest.raises(bm.DataError, match="row 600, a missing value"):
        bm.exact("normal", y="y", data=tmp_path / "data.parquet")
    with pytest.raises(bm.DataError, match="never occurs"):
        bm.exact("binomial", y="site", success=1, data=tmp_path / "data.parquet")
