"""Time each job beside its peer: ``python -m benchmarks [SECTION ...]``. Run nothing else."""

import logging
import sys
import warnings
from importlib import import_module

SECTIONS = (
    "classic",
    "startup",
    "first_fits",
    "workflow",
    "regression",
    "families",
    "multilevel",
    "large",
    "results",
    "after_fit",
    "streamed",
    "sweep",
)

warnings.simplefilter("ignore")
logging.disable(logging.WARNING)
for section in sys.argv[1:] or SECTIONS:
    if section not in SECTIONS:
        sys.exit(f"Choose from {', '.join(SECTIONS)}.")
    print(f"\n## {section}", flush=True)
    import_module(f"benchmarks.{section}").main()
