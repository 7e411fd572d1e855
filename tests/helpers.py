import subprocess
import sys

import pytest


def assert_mean(fit, label, expected, their_error=0.0):
    """Within 4.5 Monte Carlo errors, counting any in the expected value."""
    row = fit.summary().loc[label]
    error = (row["mcse_mean"] ** 2 + their_error**2) ** 0.5
    assert row["mean"] == pytest.approx(expected, abs=4.5 * error, rel=0)


def assert_sound(fit):
    assert fit.diagnostics.ok, fit.diagnostics
    found = fit.validate()
    assert (found.verdict, found.density) == ("pass", "pass"), found


def run_python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
