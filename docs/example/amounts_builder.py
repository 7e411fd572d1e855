from bayes_models.builders import pm, pt


def distribution(data, values):
    return pm.Gamma.dist(values["shape"], values["shape"] * pt.exp(-values["eta"]))
