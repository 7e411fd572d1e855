import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data sets, which are read in place."""
    folder = os.environ.get("BAYES_MODELS_REFERENCE_DATA")
    if not folder:
        pytest.skip("BAYES_MODELS_REFERENCE_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def table(reference_data):
    return lambda name: pd.read_csv(reference_data / f"{name}.csv")


@pytest.fixture
def reports_without_pictures(monkeypatch):
    """For a test of a report's text: its plots are made, but not turned into pixels."""
    monkeypatch.setattr(
        "bayes_models.plots.report.FigureCanvasAgg.print_png", lambda *_, **__: None
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test is a failed one."""
    report = yield
    if report.skipped and os.environ.get("BAYES_MODELS_NO_SKIPS"):
        report.outcome = "failed"
    return report
