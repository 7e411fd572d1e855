"""Files as people save them give the clean result, or a message that names the cause."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

import bayes_models as bm
from bayes_models.inputs import tables
from bayes_models.inputs.totals import check_for_totals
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
    post = read(tmp_path, "site,y,exposure\nNA,1,1\n1.1,1,1\n1.10,1,1\n007,1,1\n7,1,1\nEU,1,1\n")
    assert set(post.labels) == {f"rate[{x}]" for x in ("NA", "1.1", "1.10", "007", "7", "EU")}


@pytest.mark.parametrize("codes", [("1", "2"), ("007", "1.10")])
def test_na_among_numeric_codes_is_no_group(tmp_path, codes):
    text = "site,y,exposure\n{},1,1\nNA,1,1\n{},1,1\n".format(*codes)
    with pytest.raises(bm.DataError, match="line 3, a missing value"):
        read(tmp_path, text)
    post = read(tmp_path, text, call={**CALL, "missing": "drop"})
    assert (post.labels, post.dropped) == ([f"rate[{code}]" for code in codes], 1)


@pytest.mark.parametrize(("hit", "miss"), [("+", "-"), ("E1", "None")])
def test_labels_without_a_leading_digit_are_no_numbers(tmp_path, hit, miss):
    text, call = f"id,y\na,{hit}\nb,{miss}\nc,{miss}\n", {"y": "y", "missing": "drop"}
    post = read(tmp_path, text, "binomial", {**call, "success": hit})
    assert post["theta"].mean() == approx(2 / 5)
    assert read(tmp_path, text, "multinomial", call)[f"theta[{miss}]"].mean() == approx(3 / 5)


FLAT = {"coefficients": "Flat()", "Intercept": "Flat()", "sigma2": "Power(-1)"}


@pytest.mark.parametrize(
    ("term", "low", "high", "label"),
    [
        ("x", "No", "Yes", "x[T.Yes]"),
        ("I(x == 'Yes')", "No", "Yes", "I(x == 'Yes')"),
        ("x", "<38", ">38", "x[T.>38]"),
        ("C(x > 3)", "2,5", "3,5", "C(x > 3)[T.True]"),
    ],
)
def test_a_files_predictor_keeps_its_meaning(tmp_path, term, low, high, label):
    text = "y;x\n" + "".join(f"{y};{low}\n{y + 10};{high}\n" for y in (1, 2, 4))
    post = read(tmp_path, text, "linear", {"formula": f"y ~ {term}", "priors": FLAT})
    assert post[label].mean() == approx(10)


def test_a_limit_among_measurements_is_refused(tmp_path):
    with pytest.raises(bm.DataError, match="'<5' at line 2"):
        read(tmp_path, "y,x\n1,<5\n2,<5\n4,<5\n3,7\n", "linear", {"formula": "y ~ x"})


def test_yes_and_no_match_in_any_case(tmp_path):
    text = "y,x\n1,no\n2,NO\n11,Yes\n12,yes\n"
    post = read(tmp_path, text, "linear", {"formula": "y ~ x", "priors": FLAT})
    later = post.update(data=pd.DataFrame({"y": [3, 16], "x": ["No", "Yes"]}))
    assert later["x[T.yes]"].mean() == approx(11)


@pytest.mark.parametrize(
    ("cells", "call"), [("TRUE false True", {}), ("Yes no YES", {"success": "yes"})]
)
def test_yes_and_no(tmp_path, cells, call):
    post = read(tmp_path, "won\n" + cells.replace(" ", "\n"), "binomial", {"y": "won", **call})
    assert post["theta"].mean() == approx(3 / 5)


def rows_of(tmp_path, text, *names, labels=()):
    (tmp_path / "data.csv").write_text(text, encoding="utf-8")
    return tables.as_table(tmp_path / "data.csv", tables.Wanted.of(names, labels))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('y,note\n1,ok\n0,"12 inch\n1,ok\n1,ok\n', 3),
        ('y\tnote\n1\tok\n0\t"12 inch\n1\tok\n1\t14"\n0\tok\n', 3),
        ('y\tnote\n1\t"12 inch\n1\tok\n0\t"14 inch\n0\tok\n', 2),
        ('note,y\nok,1\n"12 inch,0\nok,1\n14",1\n', 3),
        ('Title\n\ny,note\n1,"two\nlines"\n0,"12 inch\n' + "1,ok\n" * 300_000, 6),
        ('y\tnote\n1\t"12 inch\n1\n0\t14"\n0\tok\n', 2),
        ('y\tnote\nyes\tok\nno\t"12 inch\nyes\t14"\n', 3),
    ],
    ids=[
        "unclosed",
        "closed later",
        "opened twice",
        "first column",
        "long file",
        "ragged",
        "words",
    ],
)
def test_a_stray_quote_loses_no_rows(tmp_path, text, line):
    with pytest.raises(bm.DataError, match=f"quote on line {line} "):
        rows_of(tmp_path, text, "y")


def test_honest_quotes_are_read_and_lines_are_still_counted(tmp_path):
    text = 'y,note\n1,"Dear all\nthanks, Jo"\n  \n0,12" pipe\n1,"12"" pipe"\n'
    assert rows_of(tmp_path, text, "y")["y"].to_dict() == {2: 1, 5: 0, 6: 1}
    words = 'y,note\nyes,"Dear all\nthanks, Jo"\nno,ok\n'
    assert rows_of(tmp_path, words, "y")["y"].to_dict() == {2: "yes", 4: "no"}
    header = 'y,"weight\n(kg)",z\n3,5,1\n4,4,1\n'
    assert rows_of(tmp_path, header, "y")["y"].to_dict() == {3: 3, 4: 4}
    assert rows_of(tmp_path, '"A title\ny,z\n3,5\n', "y")["y"].to_dict() == {3: 3}


@pytest.mark.parametrize(
    ("text", "names", "y"),
    [
        ("y\tx\n12.500\t0,5\n950\t2\n", "y", [12500, 950]),
        ("y\tx\n12.500\t0,5\n950\t2\n", "yx", [12500, 950]),
        ("y|x\n" + "12.500|1\n" * 3000 + "950|0,5\n", "y", [12500] * 3000 + [950]),
        ('y,x\n12.500,"0,5"\n950,2\n', "yx", [12500, 950]),
        ("y\tx\n12,500\t0.5\n950\t2\n", "y", [12500, 950]),
        ("y;x\n12,500;0.5\n950;2\n", "yx", [12500, 950]),
        ("y\tx\n12,500\t0,5\n950\t2\n", "y", [12.5, 950]),
        ("y\tx\n12.500\t5\n950\t2\n", "y", [12.5, 950]),
        ("y;x\n12.500;0.5\n950;2\n", "y", [12.5, 950]),
        ('y,x\n12.500,"a, b"\n950,c\n', "y", [12.5, 950]),
    ],
    ids=range(10),
)
def test_a_file_has_one_decimal_mark(tmp_path, text, names, y):
    assert list(rows_of(tmp_path, text, *names)["y"]) == y


def test_an_unused_column_does_not_overrule_the_separator(tmp_path):
    with pytest.raises(bm.DataError, match="'12.500' at line 2.*thousands"):
        rows_of(tmp_path, 'y,answers\n12.500,"1,2"\n950,3\n', "y")


@pytest.mark.parametrize("absent", ["NA", "n/a", "#N/A", "NULL", "."])
def test_na_is_not_a_failure(tmp_path, absent):
    text, call = f"id,out\n1,cured\n2,{absent}\n3,cured\n", {"y": "out", "success": "cured"}
    post = read(tmp_path, text, "binomial", {**call, "missing": "drop"})
    assert (post["theta"].mean(), post.dropped) == approx((3 / 4, 1))
    with pytest.raises(bm.DataError, match="line 3, a missing value"):
        read(tmp_path, text, "binomial", call)


@pytest.mark.parametrize("y", [["+", "-", "+"], ["some", "none", "some"], ["NA", "EU", "NA"]])
def test_labels_that_only_look_missing(y):
    assert bm.exact("binomial", y=y, success=y[0])["theta"].mean() == approx(3 / 5)


def test_a_label_taken_for_missing_is_shown_as_written():
    with pytest.raises(bm.DataError, match="'null' at row 1, a missing value"):
        bm.exact("binomial", y=["hit", "null"], success="hit")


def test_labels_among_counts_are_sent_to_category():
    with pytest.raises(bm.DataError, match=r"'3\+' at row 2.*category="):
        bm.exact("multinomial", y=["1", "2", "3+"])


BODY = CLEAN.partition("\n")[2]


@pytest.mark.parametrize(
    ("body", "line"),
    [
        *((f"{BODY}{label},17,1204.25\n", 5) for label in ("", "All", "Gesamt", "Yhteensä", "Z")),
        ("Whole firm,17,1204.25\n" + BODY, 2),
        (BODY.replace("B,", "Any,17,1204.25\nB,"), 3),
        (BODY + "Both,17,1204.25\n\nSource: survey,,\n", 5),
        (BODY + "Both,17,1204.25\nSource: survey\n", 5),
        (BODY + "Overall,17,401.4\n", 5),
        ("A,1,1\nB,1,1\nAll,2,2\n", 4),
        ("A,3,1\nB,4,1\n,7,\n", 4),
        ("A,13,1.3\nB,14,2.3\nC,5,3.3\nD,32,7.0\n", 5),
        ("A,3,1\nB,4,2\nSubtotal,7,3\nC,1,1\nD,1,1\nSubtotal,2,2\n", 4),
    ],
)
def test_a_row_of_totals_is_refused(tmp_path, body, line):
    with pytest.raises(bm.DataError, match=f"line {line} holds the totals"):
        read(tmp_path, "site,y,exposure\n" + body, call={**CALL, "missing": "drop"})


@pytest.mark.parametrize(
    "body",
    [
        "A,1,1\nB,1,1\nC,2,2\n",
        "A,1,10\nB,2,10\nC,3,20\n",
        "A,0,1\nB,1,1\nC,0,1\nAll,1,1\n",
        "A,17,2.5\nB,17,2.5\n",
        "A,50,100\nB,100,200\nC,150,300\n",
        "A,123,10.5\nB,234,20.25\nC,357,7\n",
        "AML,12,3\nALL,30,4\nCML,7,2\n",
    ],
)
def test_rows_that_add_up_by_chance_are_data(tmp_path, body):
    assert read(tmp_path, "site,y,exposure\n" + body).problem.rows.count == body.count("\n")


def test_a_doubtful_row_is_kept_with_a_note(tmp_path):
    post = read(tmp_path, "y\n13\n15\n28\n", call={"y": "y"})
    assert post["rate"].mean() == approx(56.5 / 3)
    assert "line 4 are the sums" in post.notes[0]


def test_random_tables_are_rarely_taken_for_totals():
    rng, wanted, refused = np.random.default_rng(0), tables.Wanted.of(["y"]), 0
    for rows in [3, 4, 6, 10, 30, 300] * 20:
        for y in (
            rng.poisson(rng.choice([0.5, 3, 30]), rows),
            rng.geometric(0.1, rows),
            rng.normal(0, 3, rows).round(1),
            rng.lognormal(2, 2, rows).round(2),
        ):
            typed = pd.DataFrame({"y": y.astype(float)})
            try:
                check_for_totals(typed.astype(str), typed, wanted)
            except bm.DataError:
                refused += 1
    assert refused <= 2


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


def workbook(tmp_path, **changed):
    book = openpyxl.Workbook()
    for row in [
        ["site", "y", "exposure", "note"],
        ["A", 3, 1.5],
        ["B", 10, 2.25],
        ["A", 4, 1200.5],
    ]:
        book.active.append(row)
    for address, value in changed.items():
        book.active[address] = value
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"A3": "#REF!"}, "'#REF!' at row 3 .cell A3"),
        ({"B4": "#DIV/0!"}, "cell B4"),
        ({"C2": "=1+0.5"}, "cell C2.*no stored value"),
        ({"A5": "=A4", "B5": "=B4", "C5": "=C4"}, "cell A5.*no stored value"),
        ({"A5": "Everything", "B5": 17, "C5": 1204.25}, "row 5 holds the totals"),
    ],
)
def test_a_broken_cell_is_named(tmp_path, changed, words):
    with pytest.raises(bm.DataError, match=words):
        bm.exact("poisson", data=workbook(tmp_path, **changed), missing="drop", **CALL)


@pytest.mark.parametrize(("cell", "value"), [("12.500", 12500), (12.125, 12.125)])
def test_only_typed_text_in_a_workbook_can_group_thousands(tmp_path, cell, value):
    path = workbook(tmp_path, B2=cell, C2="0,5", C3=2, C4=3)
    table = tables.as_table(path, tables.Wanted.of(["y", "exposure"]))
    assert (list(table["y"]), list(table["exposure"])) == ([value, 10, 4], [0.5, 2, 3])


def test_broken_cells_in_unused_columns_do_not_matter(tmp_path):
    path = workbook(tmp_path, D2="#REF!", D3="=B3", A5="#N/A", B5=1, C5=1, A6="B", B6=1)
    post = bm.exact("poisson", data=path, missing="drop", **CALL)
    assert (post.summary()["mean"].to_dict(), post.dropped) == (approx(MEANS), 2)


@pytest.mark.parametrize("keys", [["007", "07", "7"], ["2", "10", "33"], ["a b", "a/b", "é"]])
def test_partitions_keep_their_spelling(tmp_path, keys):
    pd.DataFrame({"g": keys, "y": [1, 2, 3]}).to_parquet(tmp_path / "d", partition_cols=["g"])
    means = bm.exact("poisson", data=tmp_path / "d", y="y", by="g").summary()["mean"]
    assert list(means.index) == [f"rate[{key}]" for key in keys]
    assert list(means) == approx([1.5, 2.5, 3.5])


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
