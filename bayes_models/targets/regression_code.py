"""The log density of every regression, and its gradient: one function, compiled once by numba.

    u --tape--> coefficients, precisions --solve--> effects --rows--> log likelihood

Each stage has a backward twin, which takes the derivatives of the log density in the stage's
results (the ``d_`` arrays) and adds to those in its inputs. `records` describes the data, and
`effects` the maths of the middle stage.
"""

import math

from numba import types

from bayes_models.compile.machine_code import Code, compiled, from_python
from bayes_models.compile.memory import (
    Doubles,
    add_multiple,
    advance,
    allocate,
    call,
    dot,
    jit,
    numba_type,
    release,
)
from bayes_models.compile.routine import signature
from bayes_models.targets.records import Effects, Lower, Regression, Tape, Task, Term


def regression_code() -> Code:
    """The `routine` whose table is a `Task`."""
    kind = signature(types.CPointer(numba_type(Task)))
    return compiled("regression", lambda: from_python(_regression, kind))


def _regression(u: Doubles, out: Doubles, tasks: list[Task]) -> int:
    task = tasks[0]
    table = task.model
    tape, effects = table[0].tape, table[0].effects
    count, shared = effects.size, tape.coordinate_count
    entry_count = effects.information.starts[count]
    values = allocate(2 * tape.slot_count + tape.work + 4 * count + 2 * entry_count, 8)
    d_values = advance(values, tape.slot_count)
    partials = advance(d_values, tape.slot_count)
    b = advance(partials, tape.work)
    d_b, solved, change = advance(b, count), advance(b, 2 * count), advance(b, 3 * count)
    factor = advance(b, 4 * count)
    d_factor = advance(factor, entry_count)

    total = _run_tape(tape, u, values, partials)
    log_jacobian = _place_effects(table, values, advance(u, shared), factor, solved, change, b)
    if task.output_count >= 0:
        for i in range(task.output_count):
            out[i] = values[task.output_slots[i]]
        out[task.output_count] = log_jacobian + _tape_jacobian(tape, partials)
        for i in range(count):
            out[task.output_count + 1 + i] = b[i]
    else:
        out[0] = total + log_jacobian + _sum_rows(table, values, b, d_values, d_b)
        d_standardised = advance(out, 1 + shared)
        out[0] += _effects_prior(table, values, b, d_values, d_b)
        _place_effects_backward(
            table,
            values,
            advance(u, shared),
            factor,
            solved,
            change,
            d_b,
            d_factor,
            d_values,
            d_standardised,
        )
        _run_tape_backward(tape, partials, d_values, advance(out, 1))
    release(values)
    return 1


@jit
def _run_tape(tape: Tape, u: Doubles, values: Doubles, partials: Doubles) -> float:
    """Fill ``values``, and keep what each step wrote. Returns their part of the log density."""
    for i in range(tape.slot_count):
        values[i] = tape.initial[i]
    for i in range(tape.coordinate_count):
        values[tape.coordinates[i]] = u[i]
    total, inputs = 0.0, allocate(tape.work, 8)
    for s in range(tape.step_count):
        step = tape.steps[s]
        for i in range(step.input_count):
            inputs[i] = values[step.inputs[i]]
        worked = call(step.routine, inputs, partials, step.table)
        values[step.result] = partials[0]
        total += partials[1 + step.input_count] if worked else math.nan
        partials = advance(partials, 2 + 2 * step.input_count)
    release(inputs)
    return total


@jit
def _tape_jacobian(tape: Tape, partials: Doubles) -> float:
    """Each coordinate is the first input of one step, in order, so the Jacobian is triangular."""
    total, done = 0.0, 0
    for s in range(tape.step_count):
        step = tape.steps[s]
        if done < tape.coordinate_count and step.inputs[0] == tape.coordinates[done]:
            total, done = total + math.log(abs(partials[1])), done + 1
        partials = advance(partials, 2 + 2 * step.input_count)
    return total


@jit
def _run_tape_backward(tape: Tape, partials: Doubles, d_values: Doubles, d_u: Doubles) -> None:
    partials = advance(partials, tape.work)
    for s in range(tape.step_count):
        step = tape.steps[tape.step_count - 1 - s]
        partials = advance(partials, -2 - 2 * step.input_count)
        for i in range(step.input_count):
            through_value = d_values[step.result] * partials[1 + i]
            d_values[step.inputs[i]] += through_value + partials[2 + step.input_count + i]
    for i in range(tape.coordinate_count):
        d_u[i] = d_values[tape.coordinates[i]]


@jit
def _sum_rows(
    table: list[Regression], values: Doubles, b: Doubles, d_values: Doubles, d_b: Doubles
) -> float:
    """The log likelihood, forward and backward a block at a time, while that is in the cache."""
    model = table[0]
    rows = model.rows
    most = rows.predictor_count * rows.blocks[0].length + rows.parameter_count
    inputs = allocate(2 * most + 1, 8)
    result, scores = advance(inputs, most), advance(inputs, most + 1)
    total = 0.0
    for n in range(rows.block_count):
        start, count, data = rows.blocks[n]
        after = rows.predictor_count * count
        for i in range(after):
            inputs[i] = 0.0
        for i in range(rows.parameter_count):
            inputs[after + i] = values[rows.parameters[i]]
        for j in range(model.column_count):
            column = model.columns[j]
            eta = advance(inputs, column.predictor * count)
            add_multiple(eta, values[column.coefficient], advance(column.values, start), count)
        for t in range(model.term_count):
            term = model.terms[t]
            eta, index = advance(inputs, term.predictor * count), advance(term.level_of, start)
            for k in range(term.width):
                z, effect = (
                    advance(term.columns, k * rows.row_count + start),
                    advance(b, term.first + k),
                )
                if term.level_count == 1:
                    add_multiple(eta, effect[0], z, count)
                    continue
                for i in range(count):
                    eta[i] += z[i] * effect[index[i] * term.width]

        worked = call(rows.routine, inputs, result, data)
        total += result[0] if worked else math.nan

        for i in range(rows.parameter_count):
            d_values[rows.parameters[i]] += scores[after + i]
        for j in range(model.column_count):
            column = model.columns[j]
            score = advance(scores, column.predictor * count)
            d_values[column.coefficient] += dot(score, advance(column.values, start), count)
        for t in range(model.term_count):
            term = model.terms[t]
            score, index = advance(scores, term.predictor * count), advance(term.level_of, start)
            for k in range(term.width):
                z = advance(term.columns, k * rows.row_count + start)
                d_effect = advance(d_b, term.first + k)
                if term.level_count == 1:
                    d_effect[0] += dot(z, score, count)
                    continue
                # Neighbouring rows often share a level, and each sum would wait for the last.
                quarter = count >> 2
                for first in range(quarter):
                    for part in range(4):
                        i = first + part * quarter
                        d_effect[index[i] * term.width] += z[i] * score[i]
                for i in range(4 * quarter, count):
                    d_effect[index[i] * term.width] += z[i] * score[i]
    release(inputs)
    return total


@jit
def _precision_entry(term: Term, n: int) -> tuple[int, int, int]:
    return term.precision[3 * n], term.precision[3 * n + 1], term.precision[3 * n + 2]


@jit
def _effects_prior(
    table: list[Regression], values: Doubles, b: Doubles, d_values: Doubles, d_b: Doubles
) -> float:
    """``-b' Q b / 2``, forward and backward. The tape has the log determinant of Q."""
    total = 0.0
    for t in range(table[0].term_count):
        term = table[0].terms[t]
        for n in range(term.precision_count):
            j, k, slot = _precision_entry(term, n)
            precision, products = values[slot], 0.0
            for level in range(term.level_count):
                at = term.first + level * term.width
                products += b[at + j] * b[at + k]
                d_b[at + j] -= precision * b[at + k]
            total -= precision * products / 2
            d_values[slot] -= products / 2
    return total


@jit
def _place_effects(
    table: list[Regression],
    values: Doubles,
    standardised: Doubles,
    factor: Doubles,
    solved: Doubles,
    change: Doubles,
    b: Doubles,
) -> float:
    """``b = centre + T'^-1 (D T^-1 r + sqrt(dispersion D) standardised)``, and its log Jacobian.

    Leaves T in ``factor``, ``T^-1 r`` in ``solved``, and ``b - centre`` in ``change``.
    """
    model = table[0]
    effects, starts = model.effects, model.effects.information.starts
    count, dispersion = effects.size, values[effects.dispersion]
    add_multiple(solved, 1.0, effects.score, count)
    for j in range(model.column_count):
        cross = advance(effects.cross_information, j * count)
        moved = values[model.columns[j].coefficient] - effects.coefficients[j]
        add_multiple(solved, -moved, cross, count)
    for t in range(model.term_count):
        term = model.terms[t]
        for n in range(term.precision_count):
            j, k, slot = _precision_entry(term, n)
            precision = dispersion * values[slot]
            for level in range(term.level_count):
                at = term.first + level * term.width
                solved[at + j] -= precision * effects.centre[at + k]
                if j >= k:
                    factor[starts[at + k] + j - k] += precision
    _factorise(effects, factor)

    _solve(effects, factor, solved)
    log_jacobian, product = 0.0, 1.0
    for j in range(count):
        diagonal = factor[starts[j]]
        spread = math.sqrt(dispersion / diagonal)
        change[j] = diagonal * (solved[j] + spread * standardised[j])
        # One logarithm serves many factors.
        product *= spread
        if not 1e-100 < product < 1e100:
            log_jacobian, product = log_jacobian + math.log(product), 1.0
    _solve_transposed(effects, factor, change)
    for j in range(count):
        b[j] = effects.centre[j] + change[j]
    return log_jacobian + math.log(product)


@jit
def _place_effects_backward(
    table: list[Regression],
    values: Doubles,
    standardised: Doubles,
    factor: Doubles,
    solved: Doubles,
    change: Doubles,
    d_b: Doubles,
    d_factor: Doubles,
    d_values: Doubles,
    d_standardised: Doubles,
) -> None:
    """``d_b`` is used up: each solve turns it into the derivative in the stage before."""
    model = table[0]
    effects, starts = model.effects, model.effects.information.starts
    count, dispersion = effects.size, values[effects.dispersion]
    _solve(effects, factor, d_b)
    _subtract_outer(effects.information, count, change, d_b, d_factor)
    d_dispersion = 0.0
    for j in range(count):
        diagonal = factor[starts[j]]
        d_standardised[j] = d_b[j] * math.sqrt(dispersion * diagonal)
        d_factor[starts[j]] += d_b[j] * solved[j] + (d_standardised[j] * standardised[j] - 1) / (
            2 * diagonal
        )
        d_dispersion += (d_standardised[j] * standardised[j] + 1) / (2 * dispersion)
        d_b[j] *= diagonal
    d_r = d_b
    _solve_transposed(effects, factor, d_r)
    _subtract_outer(effects.information, count, d_r, solved, d_factor)

    _factorise_backward(effects, factor, d_factor)
    for t in range(model.term_count):
        term = model.terms[t]
        for n in range(term.precision_count):
            j, k, slot = _precision_entry(term, n)
            d_precision = 0.0
            for level in range(term.level_count):
                at = term.first + level * term.width
                d_precision -= d_r[at + j] * effects.centre[at + k]
                if j >= k:
                    d_precision += d_factor[starts[at + k] + j - k]
            d_values[slot] += d_precision * dispersion
            d_dispersion += d_precision * values[slot]
    d_values[effects.dispersion] += d_dispersion
    for j in range(model.column_count):
        cross = advance(effects.cross_information, j * count)
        d_values[model.columns[j].coefficient] -= dot(cross, d_r, count)


@jit
def _factorise(effects: Effects, factor: Doubles) -> None:
    """From the prior precision to T. Until the last line, ``factor`` holds only what the prior adds
    to the information's own factor: see `elimination`.
    """
    own = effects.information.entries
    for n in range(effects.update_count):
        update = advance(effects.updates, 5 * n)
        changed, lower, upper, pivot = update[0], update[1], update[2], update[3]
        inverse = 1 / (own[pivot] + factor[pivot])
        multiplier = (own[upper] + factor[upper]) * inverse
        added = (factor[upper] - effects.multipliers[n] * factor[pivot]) * inverse
        for i in range(update[4]):
            factor[changed + i] -= factor[lower + i] * multiplier + own[lower + i] * added
    add_multiple(factor, 1.0, own, effects.information.starts[effects.size])


@jit
def _factorise_backward(effects: Effects, factor: Doubles, d_factor: Doubles) -> None:
    for n in range(effects.update_count):
        update = advance(effects.updates, 5 * (effects.update_count - 1 - n))
        changed, lower, upper, pivot = update[0], update[1], update[2], update[3]
        inverse = 1 / factor[pivot]
        multiplier, d_multiplier = factor[upper] * inverse, 0.0
        for i in range(update[4]):
            d_multiplier -= d_factor[changed + i] * factor[lower + i]
            d_factor[lower + i] -= d_factor[changed + i] * multiplier
        d_factor[upper] += d_multiplier * inverse
        d_factor[pivot] -= d_multiplier * multiplier * inverse


@jit
def _is_dense(lower: Lower, first: int, end: int) -> bool:
    """Whether these entries of a column are many, and in consecutive rows."""
    return end - first > 16 and lower.rows[end - 1] - lower.rows[first] == end - 1 - first


@jit
def _solve(effects: Effects, factor: Doubles, x: Doubles) -> None:
    """``x = T^-1 x``"""
    own, held = effects.information, effects.held
    for j in range(effects.size):
        x[j] = known = x[j] / factor[own.starts[j]]
        for at in range(own.starts[j] + 1, own.starts[j + 1]):
            x[own.rows[at]] -= factor[at] * known
        first, end = held.starts[j], held.starts[j + 1]
        if _is_dense(held, first, end):
            below = advance(x, held.rows[first])
            add_multiple(below, -known, advance(held.entries, first), end - first)
        else:
            for at in range(first, end):
                x[held.rows[at]] -= held.entries[at] * known


@jit
def _solve_transposed(effects: Effects, factor: Doubles, x: Doubles) -> None:
    """``x = T'^-1 x``"""
    own, held = effects.information, effects.held
    for back in range(effects.size):
        j = effects.size - 1 - back
        total = x[j]
        for at in range(own.starts[j] + 1, own.starts[j + 1]):
            total -= factor[at] * x[own.rows[at]]
        first, end = held.starts[j], held.starts[j + 1]
        if _is_dense(held, first, end):
            total -= dot(advance(held.entries, first), advance(x, held.rows[first]), end - first)
        else:
            for at in range(first, end):
                total -= held.entries[at] * x[held.rows[at]]
        x[j] = total / factor[own.starts[j]]


@jit
def _subtract_outer(
    pattern: Lower, count: int, left: Doubles, right: Doubles, out: Doubles
) -> None:
    """``out -= left right'``, in the entries of a pattern."""
    for j in range(count):
        for at in range(pattern.starts[j], pattern.starts[j + 1]):
            out[at] -= left[pattern.rows[at]] * right[j]
