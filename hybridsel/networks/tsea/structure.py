"""Random networks and the five structural moves.

All keep one rule: every node has an input and an output, and every output has a node.
"""

from hybridsel._core.arrays import Float32
from hybridsel._numba.hints import keep_compact
from hybridsel._numba.jit import inline
from hybridsel._numba.splitmix import State, below, uniform
from hybridsel._numba.vectors import LANES, as_mask, count_bits, load, store, where
from hybridsel.networks.tsea.genes import (
    BIASES,
    SPARE,
    GeneLayout,
    NodeLimits,
    Span,
    bounded,
    copy_row,
    linked,
)

_MOVES = 5
ADD_NODE, DELETE_NODE, ADD_LINKS, DELETE_LINKS, FUSE_NODES = range(_MOVES)
REFUSED = 0  # what a move returns in place of the new number of nodes

_EXPONENT_SHARE, _COEFFICIENT_SHARE = 0.30, 0.05  # the most links that one move draws


@inline
def draw_network(genes: Float32, layout: GeneLayout, limits: NodeLimits, state: State) -> int:
    """Overwrite the genes with a random network, and return its number of nodes."""
    keep_compact()
    _, outputs, split = layout
    fewest, most = limits
    nodes = fewest + below(state, most - fewest + 1)
    for node in range(nodes):
        _draw_inputs(genes, node, layout, state)
    for column in range(split, split + outputs):
        genes[BIASES, column] = _new_weight(uniform(state))
        for _ in range(1 + below(state, nodes)):
            node, rest = _pick(uniform(state), nodes)
            genes[node, column] = _new_weight(rest)
    for node in range(nodes):
        if not _has_link(genes, node, (split, split + outputs)):
            output, rest = _pick(uniform(state), outputs)
            genes[node, split + output] = _new_weight(rest)
    return nodes


@inline
def restructure(
    genes: Float32,
    nodes: int,
    layout: GeneLayout,
    limits: NodeLimits,
    temperature: float,
    state: State,
) -> int:
    """Try each move with probability `temperature`, then random ones until one has succeeded.

    Returns the new number of nodes, which stays within `limits`.
    """
    keep_compact()
    attempt, succeeded = 0, False
    while attempt < _MOVES or not succeeded:
        if attempt >= _MOVES or uniform(state) < temperature:
            move = attempt if attempt < _MOVES else below(state, _MOVES)
            outcome = apply_move(move, genes, nodes, layout, limits, state)
            if outcome != REFUSED:
                nodes, succeeded = outcome, True
        attempt += 1
    return nodes


@inline
def apply_move(
    move: int, genes: Float32, nodes: int, layout: GeneLayout, limits: NodeLimits, state: State
) -> int:
    """Make one move. Return the new number of nodes, or REFUSED with the network as it was."""
    fewest, most = limits
    if move == ADD_NODE:
        return _add_node(genes, nodes, layout, state) if nodes < most else REFUSED
    if move in (ADD_LINKS, DELETE_LINKS):
        return _change_links(genes, nodes, layout, move == ADD_LINKS, state)
    if nodes <= fewest:
        return REFUSED
    if move == DELETE_NODE:
        return _delete_node(genes, nodes, layout, state)
    return _fuse_nodes(genes, nodes, layout, state)


@inline
def _add_node(genes: Float32, nodes: int, layout: GeneLayout, state: State) -> int:
    keep_compact()
    _draw_inputs(genes, nodes, layout, state)
    wanted = 1 + below(state, layout.outputs)
    for output in range(layout.outputs):  # every set of that many outputs is as likely
        rank, rest = _pick(uniform(state), layout.outputs - output)
        weight = _new_weight(rest)
        genes[nodes, layout.split + output] = weight if rank < wanted else 0.0
        wanted -= int(rank < wanted)
    return nodes + 1


@inline
def _delete_node(genes: Float32, nodes: int, layout: GeneLayout, state: State) -> int:
    node = below(state, nodes)
    if not _feeds_all(genes, nodes, node, layout):
        return REFUSED
    copy_row(genes, nodes - 1, node)
    return nodes - 1


@inline
def _change_links(
    genes: Float32, nodes: int, layout: GeneLayout, adding: bool, state: State
) -> int:
    keep_compact()
    outcome = REFUSED
    for coefficients in (False, True):
        start, count = (layout.split, layout.outputs) if coefficients else (0, layout.inputs)
        share = _COEFFICIENT_SHARE if coefficients else _EXPONENT_SHARE
        most = max(1, int(share * _count_links(genes, nodes, (start, start + count))))
        for _ in range(1 + below(state, most)):
            node, rest = _pick(uniform(state), nodes)
            offset, rest = _pick(rest, count)
            column = start + offset
            if adding:
                genes[node, column] = 1 - rest  # never 0
            else:
                weight, genes[node, column] = genes[node, column], 0.0
                connected = _has_link(genes, node, (start, start + count))
                if not connected or (coefficients and not _feeds_all(genes, nodes, nodes, layout)):
                    genes[node, column] = weight
                    break
            outcome = nodes
    return outcome


@inline
def _fuse_nodes(genes: Float32, nodes: int, layout: GeneLayout, state: State) -> int:
    keep_compact()
    first, second = below(state, nodes), below(state, nodes - 1)
    second += int(second >= first)  # any other node
    spare, inputs = len(genes) + SPARE, 0
    for column in range(0, layout.split, LANES):
        a, b = load(genes, (first, column)), load(genes, (second, column))
        # A link of both nodes is averaged, and a link of one survives by the toss of a coin.
        survivors = where(as_mask(below(state, 1 << LANES)), a + b, 0.0)
        fused = where((a == 0.0) | (b == 0.0), survivors, (a + b) * 0.5)
        store(genes, (spare, column), fused)
        inputs |= linked(fused)
    if not inputs:
        return REFUSED
    for column in range(layout.split, genes.shape[1], LANES):
        a, b = load(genes, (first, column)), load(genes, (second, column))
        if linked(a) & ~linked(a + b):  # as at the two bounds: the sum would read as an absent link
            return REFUSED
        store(genes, (spare, column), bounded(a + b))
    copy_row(genes, spare, first)
    copy_row(genes, nodes - 1, second)
    return nodes - 1


@inline
def _draw_inputs(genes: Float32, node: int, layout: GeneLayout, state: State) -> None:
    keep_compact()
    for column in range(0, genes.shape[1], LANES):
        store(genes, (node, column), 0.0)
    for _ in range(1 + below(state, layout.inputs)):
        column, rest = _pick(uniform(state), layout.inputs)
        genes[node, column] = _new_weight(rest)


@inline
def _pick(fraction: float, stop: int) -> tuple[int, float]:
    """Split a uniform number in [0, 1) into one from range(stop), and another in [0, 1)."""
    scaled = fraction * stop
    return int(scaled), scaled - int(scaled)


@inline
def _new_weight(fraction: float) -> float:
    """Uniform in [-5, 5), as KEEL draws it."""
    return 10 * fraction - 5


@inline
def _count_links(genes: Float32, nodes: int, columns: Span) -> int:
    keep_compact()
    count = 0
    for node in range(nodes):
        for column in range(columns[0], columns[1], LANES):
            count += count_bits(linked(load(genes, (node, column))))
    return count


@inline
def _has_link(genes: Float32, node: int, columns: Span) -> bool:
    column = columns[0]
    while column < columns[1] and not linked(load(genes, (node, column))):
        column += LANES
    return column < columns[1]


@inline
def _feeds_all(genes: Float32, nodes: int, without: int, layout: GeneLayout) -> bool:
    """Whether every output has a link from a node other than `without`, which may be no node."""
    keep_compact()
    count = 0
    for column in range(layout.split, genes.shape[1], LANES):
        fed = 0
        for node in range(nodes):
            if node != without:
                fed |= linked(load(genes, (node, column)))
        count += count_bits(fed)
    return count == layout.outputs
