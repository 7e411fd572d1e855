from bayes_models.builders import pt


def statistics(rows):
    return {"n": rows.total(1.0), "squares": rows.total(rows["y"] ** 2)}


def build(model, data):
    scale = model.parameter("scale")
    model.likelihood(-2 * data["n"] * pt.log(scale) - data["squares"] / (2 * scale**2))
