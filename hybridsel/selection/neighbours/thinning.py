"""Removing members one at a time, while rows keep track of their nearest ones.

The associates of a member are the followed rows that have it among their `width` nearest.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Ints, Mask
from hybridsel._core.threads import blocks, checkpoint
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel
from hybridsel.selection.neighbours.copies import Copies
from hybridsel.selection.neighbours.index import Index, build_index
from hybridsel.selection.neighbours.nearest import FAR, NOBODY, Neighbours, scan, search
from hybridsel.selection.neighbours.space import Space

_TRIALS = 256  # between two returns to Python


class Web(NamedTuple):
    """Members and the chains of their associates. Link `row * width + i` stands for `row`."""

    found: Neighbours  # beyond `width` a list holds spare rows, which may have been removed
    width: int
    kept: Mask
    left: Ints  # one number: how many are kept
    slots: Ints  # each member's place in the index; a copy that no list can reach has none
    copies: Copies
    next_copy: Ints
    waiting: Ints  # by first copy: no lower copy is waiting for a slot
    first_link: Ints
    next_link: Ints
    scratch: Ints


def new_web(copies: Copies, members: Ints, found: Neighbours, width: int) -> Web:
    """A web that follows no row yet, and keeps its lists in `found`."""
    count = len(found.rows)
    kept = np.zeros(count, dtype=np.bool_)
    kept[members] = True
    slots, first_link, scratch = np.full((3, count), NOBODY)
    left, next_link = np.array([len(members)]), np.full(count * width, NOBODY)
    queues = copies, copies.following(), np.arange(count)
    return Web(found, width, kept, left, slots, *queues, first_link, next_link, scratch)


def follow(space: Space, web: Web, rows: Ints) -> Index:
    """Make these rows associates from now on. Return a fresh index of the members."""
    reachable = web.copies.leading(np.flatnonzero(web.kept), web.found.rows.shape[1] + 1)
    index = build_index(space, reachable)
    web.slots[index.members] = np.arange(len(index.members))
    search(space, index, rows, web.found)
    _link_all(web, rows)
    return index


def try_each(trials: Callable[[Ints], None], members: Ints) -> None:
    """Pass the members, a block at a time, to a kernel that may `remove` each of them."""
    for start, stop in blocks(len(members), _TRIALS):
        checkpoint()
        trials(members[start:stop])


@kernel
def _link_all(web: Web, rows: Ints) -> None:
    web, rows = borrowed((web, rows))
    for row in rows:
        for place in range(web.width):
            _link(web, row * web.width + place, web.found.rows[row, place])


@inline
def _link(web: Web, link: int, member: int) -> None:
    if member != NOBODY:
        web.next_link[link], web.first_link[member] = web.first_link[member], link


@inline
def remove(space: Space, index: Index, web: Web, member: int) -> None:
    """Remove the member. Each of its associates becomes one of its next nearest member."""
    web.kept[member] = False
    web.left[0] -= 1
    if web.slots[member] != NOBODY:
        _vacate(index, web, member)
    link, exhausted = web.first_link[member], 0
    while link != NOBODY:
        if not _close_ranks(web, link // web.width):
            web.scratch[exhausted] = link // web.width
            exhausted += 1
        link = web.next_link[link]
    scan(space, index, len(index.members), web.scratch[:exhausted], web.found)
    link = web.first_link[member]
    while link != NOBODY:
        following = web.next_link[link]
        _link(web, link, web.found.rows[link // web.width, web.width - 1])
        link = following


@inline
def _vacate(index: Index, web: Web, member: int) -> None:
    """Pass the member's slot on to the lowest of its copies that waits for one, or empty it."""
    slot, first = web.slots[member], web.copies.first[member]
    heir = web.waiting[first]
    while heir != NOBODY and (web.slots[heir] != NOBODY or not web.kept[heir]):
        heir = web.next_copy[heir]
    web.waiting[first] = heir
    if heir == NOBODY:
        index.norms[slot] = np.inf
    else:
        index.members[slot], web.slots[heir] = heir, slot


@inline
def _close_ranks(web: Web, row: int) -> bool:
    """Drop removed rows from the row's list. If too few stay, empty it and return False."""
    rows, length = web.found.rows[row], 0
    for place in range(len(rows)):
        neighbour, rows[place] = rows[place], NOBODY
        if neighbour != NOBODY and web.kept[neighbour]:
            rows[length] = neighbour
            length += 1
    if length < web.width:
        web.found.limits[row] = FAR
        for place in range(len(rows)):
            rows[place], web.found.distances[row, place] = NOBODY, np.inf
    return length >= web.width
