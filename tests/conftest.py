import os
from pathlib import Path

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
