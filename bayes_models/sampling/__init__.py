"""Run NUTS on a target: find its modes, fit a transport map to them, sample, and diagnose.

A point passes through these coordinates, each a change of variables with its Jacobian:

    z            what NUTS moves, nearly standard normal
    w            z after a ridge and a spline on each skewed axis        `ridges`, `splines`
    u            a mode's centre plus its axes times w; unconstrained    `modes`, `Target`
    parameters   what the user sees, from the target's flat outputs      `Target.parameters`

For ``y ~ x + (1 | g)``, logistic with 20 groups, each has 23 elements. In u the first is log sd,
the one *shared* coordinate. The 20 effects and both coefficients are *latent* coordinates: each is
in standard errors from its mean given the sd. See `targets.effects` and `targets.layout`.
"""
