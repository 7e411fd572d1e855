"""``python -m bayes_models`` is the ``bayes-models`` command."""

import sys

from bayes_models.cli import main

sys.exit(main())
