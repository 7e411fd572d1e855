"""Do these draws come from the reference's posterior?

``verdict`` runs the checks that apply and weighs them. Start there.

- ``density``: is the density that NUTS sampled the reference's?
- ``marginals`` and ``joint``: the draws against a reference posterior, exact or by ``importance``.
- ``scores``: with group effects, identities that the posterior's own draws satisfy.
- ``calibration`` and ``bands``: simulation-based calibration, over many data sets.
"""
