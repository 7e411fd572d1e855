"""Split a large regression into blocks of rows that fit in the processor's cache.

A gradient reads the design matrix twice. Block by block, the second read comes from the cache. Each
block's density holds the priors once, so that of a block with no rows is taken off again.
"""

import copy

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.sampling.kernel import Kernel

_BLOCK_BYTES = 2**18
# Below 24 MB the whole matrix stays in the outer cache, and blocks gain nothing.
_FEWEST_BLOCKS, _FEWEST_ROWS = 96, 512


def row_blocks(kernel: Kernel, point: Array) -> list[Kernel]:
    """The kernel on each block and lastly on no rows; or the kernel alone, if that is better."""
    matrix = kernel.numbers.get("X")
    if kernel.problem.spec.family is None or matrix is None or kernel.local:
        return [kernel]
    count, step = matrix.shape[1], max(_BLOCK_BYTES // 8 // len(matrix), _FEWEST_ROWS)
    if count < _FEWEST_BLOCKS * step:
        return [kernel]
    by_row = {name: x for name, x in kernel.numbers.items() if x.shape[-1:] == (count,)}
    blocks = []
    for start in [*range(0, count, step), count]:
        block = copy.copy(kernel)
        block.numbers = dict(kernel.numbers)
        block.update({name: x[..., start : start + step] for name, x in by_row.items()})
        blocks.append(block)
    # A family of the user's own might not be a sum over its rows.
    *parts, empty = (block.density(point[None])[0][0] for block in blocks)
    total = sum(part - empty for part in parts) + empty
    return blocks if np.isclose(total, kernel.density(point[None])[0][0], 1e-11, 0) else [kernel]
