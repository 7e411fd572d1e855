import io
import json
import sys
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import bayes_models as bm
from bayes_models.cli import main
from bayes_models.cli.arguments import call_of, parse
from benchmarks.scipy_families import FAMILIES
from benchmarks.wrong_models import register_wrong

EXAMPLE = str(Path(__file__).parent.parent / "docs/example/models.yaml")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("trial.csv").write_text("variant,conversions,visitors\nA,120,1000\nB,145,1000\n")


def as_json(capsys, *argv):
    assert main([*argv, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_fit_saves_and_reports(capsys):
    inputs = [
        "--y",
        "conversions",
        "--n",
        "visitors",
        "--by",
        "variant",
        "--prior",
        "theta=Beta(2, 10)",
    ]
    found = as_json(
        capsys,
        "fit",
        "binomial",
        "trial.csv",
        *inputs,
        "--seed",
        "1",
        "--save",
        "fit.nc",
        "--report",
        "a.html",
    )
    row = found["summary"]["theta[B]"]
    assert row["mean"] == approx(147 / 1012, abs=4.5 * row["mcse_mean"])
    assert found["validation"]["verdict"] == "pass"
    assert main(["report", "fit.nc"]) == 0
    assert Path("fit.html").read_text() == Path("a.html").read_text()


#: These have no exact answer, or a slow one. test_invariance.py runs their command ``fit``.
SAMPLED_ONLY = ["robust_linear", "ordinal", "categorical", *FAMILIES]


@pytest.mark.parametrize("model", [name for name in bm.models() if name not in SAMPLED_ONLY])
def test_every_model_answers_as_in_python(capsys, model):
    example = bm.describe(model).example
    argv = [f"--prior={name}={prior}" for name, prior in example["priors"].items()]
    for name, value in example["inputs"].items():
        argv += [f"--{name}", ",".join(map(str, value)) if isinstance(value, list) else str(value)]
    if "data" in example:
        pd.DataFrame(example["data"]).to_csv("data.csv", index=False)
        argv.append("data.csv")
    found = as_json(capsys, "exact", model, *argv)["summary"]
    right = bm.exact(model, data=example.get("data"), priors=example["priors"], **example["inputs"])
    assert {label: found[label]["median"] for label in found} == approx(
        right.summary()["median"].to_dict()
    )


def test_registered_models_and_the_other_commands(capsys):
    assert "rayleigh" in as_json(capsys, "--registry", EXAMPLE, "list")["models"]
    found = as_json(capsys, "exact", "rayleigh", "--y", "3,4", "--registry", EXAMPLE)
    assert list(found["summary"]) == ["scale"]
    assert as_json(capsys, "describe", "poisson")["inputs"]["exposure"]["default"] == 1
    assert as_json(capsys, "demo", "binomial")["verdicts"] == {"binomial": "pass"}
    found = as_json(
        capsys, "calibrate", "binomial", "--n", "20", "--simulations", "60", "--seed", "1"
    )
    assert found["verdict"] == "pass"
    assert as_json(capsys, "exact", "normal", "--y", "-1,2")["summary"]["mu"]["sd"] is None


def test_a_failed_validation_exits_1(capsys):
    register_wrong("prior_off_by_one")
    assert main(["fit", "prior_off_by_one", "--y", "3", "--n", "9"]) == 1
    assert "Validation: fail" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit binomal --y 1", "Did you mean 'binomial'"),
        ("fit binomial --y 11 --n 10", "more than n"),
        ("fit poisson --y 1 --exposur 2", "Did you mean '--exposure'"),
        ("fit binomial nowhere.csv --y y", "no file"),
        ("fit binomial trial.csv --y conversion --n visitors", "Did you mean 'conversions'"),
        ("fit binomial --y 1 --prior Beta(1,1)", "theta=Beta"),
        ("fit binomial trial.csv --y conversions --n visitors --save trial.csv", "overwritten"),
        ("fit binomial --y 1 --save no/such/fit.nc", "folder"),
        ("fit logit trial.csv --formula y~x", 'Use "logistic"'),
        ("fit poisson trial.csv --formula y~x", "'poisson_regression'"),
        ("fit poisson --y 1 --target-accept 0.99", "tuned for you"),
        ("fit poisson --y 1 --random-seed=1", "called '--seed'"),
        ("report trial.csv", "not a saved fit"),
        ("list --registry trial.csv", "must map"),
    ],
)
def test_bad_input_exits_2_with_one_line(capsys, line, words):
    assert main(line.split()) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert words in error


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_any_label_prints_in_any_encoding(monkeypatch, encoding):
    Path("d.csv").write_text("city,y\nZürich,3\nŁódź,5\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    assert main(["exact", "poisson", "d.csv", "--y", "y", "--by", "city"]) == 0
    printed = sys.stdout.buffer.getvalue().decode(encoding)
    assert ("Zürich" if encoding == "cp1252" else r"Z\xfcrich") in printed
    assert r"\u0141" in printed


def test_the_demo_is_a_line_for_each_model_unless_asked(capsys):
    assert main(["demo", "binomial"]) == 0
    _, line, _ = capsys.readouterr().out.splitlines()
    name, parameter, drawn, exact, verdict = line.split()
    assert (name, parameter, verdict) == ("binomial", "theta", "pass")
    assert float(exact) == approx(438 / 982, abs=1e-4)
    assert float(drawn) == approx(438 / 982, abs=2e-3)
    assert main(["demo", "binomial", "--full"]) == 0
    assert "97.5%" in capsys.readouterr().out


def test_formulas_are_passed_on_and_reported(capsys):
    line = ["fit", "linear", "--formula", "dist ~ speed", "d.csv", "--formula", "sigma ~ speed"]
    assert call_of(parse(line))["formula"] == ["dist ~ speed", "sigma ~ speed"]
    Path("d.csv").write_text("dist,speed\n2,4\n10,7\n16,8\n18,10\n28,12\n")
    joint = "--prior=joint=NormalInverseGamma(0, 0.01, 1, 1)"
    assert as_json(capsys, "exact", *line[1:5], joint)["formula"] == "dist ~ speed"


def test_help_lists_a_models_inputs(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["fit", "exponential", "--help"])
    assert "--censored" in capsys.readouterr().out


def test_findings_from_a_saved_fit(capsys):
    rows = {"x": [0.1, 0.9, 2.2, 2.8, 4.1, 5.3] * 2, "arm": list("ab" * 3 + "ba" * 3)}
    rows["y"] = [1.2, 2.9, 3.1, 5.0, 5.2, 7.1, 2.3, 1.7, 4.4, 3.6, 6.3, 6.0]
    fit = bm.fit("linear", formula="y ~ x + arm", data=rows, seed=1)
    fit.save("fit.nc")
    slope, gap = fit.draws("x").mean(), fit.draws("arm[T.b]").mean()
    (row,) = as_json(capsys, "effects", "fit.nc", "--x", "x", "--change", "-1,2")["table"]
    assert (row["row"], row["mean"]) == ("x: 2 vs -1", approx(3 * slope))
    a, b = as_json(capsys, "averages", "fit.nc", "--at", "arm", "--at", "x=1")["table"]
    assert (b["arm"], b["mean"] - a["mean"]) == ("b", approx(gap))
    assert as_json(capsys, "contrast", "fit.nc", "b", "a")["table"][0]["mean"] == approx(gap)
    Path("new.csv").write_text("x,arm\n0,a\n2,a\n")
    assert main(["predict", "fit.nc", "new.csv", "-o", "out.csv"]) == 0
    assert pd.read_csv("out.csv")["mean"].diff()[1] == approx(2 * slope)
    assert "For each row, the expected y" in capsys.readouterr().out
    assert main(["predict", "fit.nc", "new.csv", "-o", "new.csv"]) == 2
    assert main(["effects", "fit.nc", "--x", "z"]) == 2
