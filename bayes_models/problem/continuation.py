"""Former home of `extended` and `rows_to_predict`."""

from bayes_models.problem.new_rows import rows_to_predict
from bayes_models.problem.updating import extended

__all__ = ["extended", "rows_to_predict"]
