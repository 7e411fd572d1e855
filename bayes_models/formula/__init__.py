"""From a formula's text and a table to a design, as plain arrays.

Reading the text: `parsing` splits it into the outcome, the fixed terms (`wilkinson`) and the terms
with effects of their own (`terms`). Each factor of a term is a vetted `expressions.Expression`.

Meeting the data: `frame` types the columns, `matrix` evaluates terms on them through formulaic,
and `design` holds the result.
"""
