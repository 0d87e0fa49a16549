"""Random networks and the five structural moves.

All keep one rule: every node has an input and an output, and every output has a node.
"""

import numpy as np

from hybridsel._jit import inline, kernel
from hybridsel._typing import Floats
from hybridsel.kernels.splitmix import State, below, uniform
from hybridsel.networks.tsea.fitness import BIASES, SPARE, Span

WEIGHT_LIMIT = 25.0
ADD_NODE, DELETE_NODE, ADD_LINKS, DELETE_LINKS, FUSE_NODES = range(5)
REFUSED = 0  # what a move returns in place of the new number of nodes

_EXPONENT_SHARE, _COEFFICIENT_SHARE = 0.30, 0.05  # the most links that one move draws


@inline
def draw_network(genes: Floats, inputs: int, limits: Span, state: State) -> int:
    """Overwrite the genes with a random network, and return its number of nodes."""
    width = genes.shape[1]
    nodes = limits[0] + below(state, limits[1] - limits[0] + 1)
    for node in range(nodes):
        _draw_inputs(genes, node, inputs, state)
    for column in range(inputs, width):
        genes[BIASES, column] = _new_weight(state)
        for _ in range(1 + below(state, nodes)):
            genes[below(state, nodes), column] = _new_weight(state)
    for node in range(nodes):
        if not _count_links(genes, (node, node + 1), (inputs, width)):
            genes[node, inputs + below(state, width - inputs)] = _new_weight(state)
    return nodes


@kernel
def restructure(
    genes: Floats, nodes: int, inputs: int, limits: Span, temperature: float, state: State
) -> int:
    """Try each move with probability `temperature`, then random ones until one has succeeded.

    Returns the new number of nodes, which stays within `limits`, both ends included.
    """
    attempt, succeeded = 0, False
    while attempt < 5 or not succeeded:
        if attempt >= 5 or uniform(state) < temperature:
            move = attempt if attempt < 5 else below(state, 5)
            outcome = apply_move(move, genes, nodes, inputs, limits, state)
            if outcome != REFUSED:
                nodes, succeeded = outcome, True
        attempt += 1
    return nodes


@inline
def apply_move(
    move: int, genes: Floats, nodes: int, inputs: int, limits: Span, state: State
) -> int:
    """Make one move. Return the new number of nodes, or REFUSED with the network as it was."""
    if move == ADD_NODE:
        return _add_node(genes, nodes, inputs, state) if nodes < limits[1] else REFUSED
    if move in (ADD_LINKS, DELETE_LINKS):
        return _change_links(genes, nodes, inputs, move == ADD_LINKS, state)
    if nodes <= limits[0]:
        return REFUSED
    if move == DELETE_NODE:
        return _delete_node(genes, nodes, inputs, state)
    return _fuse_nodes(genes, nodes, inputs, state)


@inline
def _add_node(genes: Floats, nodes: int, inputs: int, state: State) -> int:
    width = genes.shape[1]
    _draw_inputs(genes, nodes, inputs, state)
    wanted = 1 + below(state, width - inputs)
    for column in range(inputs, width):  # every set of that many outputs is as likely
        if below(state, width - column) < wanted:
            genes[nodes, column] = _new_weight(state)
            wanted -= 1
    return nodes + 1


@inline
def _delete_node(genes: Floats, nodes: int, inputs: int, state: State) -> int:
    node = below(state, nodes)
    for column in range(inputs, genes.shape[1]):
        if genes[node, column] != 0 and _count_links(genes, (0, nodes), (column, column + 1)) == 1:
            return REFUSED
    copy_row(genes, nodes - 1, node)
    return nodes - 1


@inline
def _change_links(genes: Floats, nodes: int, inputs: int, adding: bool, state: State) -> int:
    outcome = REFUSED
    for layer in range(2):
        start, stop = (inputs, genes.shape[1]) if layer else (0, inputs)
        share = _COEFFICIENT_SHARE if layer else _EXPONENT_SHARE
        most = max(1, int(share * _count_links(genes, (0, nodes), (start, stop))))
        for _ in range(1 + below(state, most)):
            node, column = below(state, nodes), start + below(state, stop - start)
            if adding:
                genes[node, column] = 1 - uniform(state)
            else:
                weight, genes[node, column] = genes[node, column], 0
                if not _count_links(genes, (node, node + 1), (start, stop)) or (
                    layer and not _count_links(genes, (0, nodes), (column, column + 1))
                ):
                    genes[node, column] = weight
                    break
            outcome = nodes
    return outcome


@inline
def _fuse_nodes(genes: Floats, nodes: int, inputs: int, state: State) -> int:
    first, second = below(state, nodes), below(state, nodes - 1)
    second += second >= first
    has_input = False
    for column in range(inputs):
        a, b = genes[first, column], genes[second, column]
        survives = 1.0 if uniform(state) < 0.5 else 0.0
        genes[SPARE, column] = (a + b) * (0.5 if (a != 0) & (b != 0) else survives)
        has_input |= genes[SPARE, column] != 0
    if not has_input:
        return REFUSED
    for column in range(inputs, genes.shape[1]):
        a, b = genes[first, column], genes[second, column]
        if (a != 0) & (a == -b):  # as at the two bounds: the sum would read as an absent link
            return REFUSED
        genes[SPARE, column] = bounded(a + b)
    copy_row(genes, len(genes) + SPARE, first)
    copy_row(genes, nodes - 1, second)
    return nodes - 1


@inline
def _draw_inputs(genes: Floats, node: int, inputs: int, state: State) -> None:
    for column in range(genes.shape[1]):
        genes[node, column] = 0
    for _ in range(1 + below(state, inputs)):
        genes[node, below(state, inputs)] = _new_weight(state)


@inline
def _new_weight(state: State) -> float:
    return 10 * uniform(state) - 5


@inline
def _count_links(genes: Floats, nodes: Span, columns: Span) -> int:
    count = 0
    for node in range(*nodes):
        for column in range(*columns):
            count += genes[np.uintp(node), np.uintp(column)] != 0
    return count


@inline
def bounded(weight: float) -> float:
    return min(max(weight, -WEIGHT_LIMIT), WEIGHT_LIMIT)


@inline
def copy_row(genes: Floats, source: int, target: int) -> None:
    for column in range(genes.shape[1]):
        genes[target, column] = genes[source, column]
