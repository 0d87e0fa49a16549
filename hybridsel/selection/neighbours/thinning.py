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
from hybridsel.selection.neighbours.index import LeafIndex, build_index
from hybridsel.selection.neighbours.nearest import FAR, NOBODY, Neighbours, scan, search
from hybridsel.selection.neighbours.space import Space

_TRIALS = 256  # between two returns to Python


class Associates(NamedTuple):
    """Each member's associates, as a linked list. Link `row * width + i` stands for `row`."""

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


def new_associates(copies: Copies, members: Ints, found: Neighbours, width: int) -> Associates:
    """Lists that follow no row yet. The rows' own neighbours are kept in `found`."""
    count = len(found.rows)
    kept = np.zeros(count, dtype=np.bool_)
    kept[members] = True
    return Associates(
        found=found,
        width=width,
        kept=kept,
        left=np.array([len(members)]),
        slots=np.full(count, NOBODY),
        copies=copies,
        next_copy=copies.following(),
        waiting=np.arange(count),
        first_link=np.full(count, NOBODY),
        next_link=np.full(count * width, NOBODY),
        scratch=np.empty(count, dtype=np.intp),
    )


def follow(space: Space, lists: Associates, rows: Ints) -> LeafIndex:
    """Make these rows associates from now on. Return a fresh index of the members."""
    reachable = lists.copies.leading(np.flatnonzero(lists.kept), lists.found.rows.shape[1] + 1)
    index = build_index(space, reachable)
    lists.slots[index.members] = np.arange(len(index.members))
    search(space, index, rows, lists.found)
    _link_all(lists, rows)
    return index


def try_each(trials: Callable[[Ints], None], members: Ints) -> None:
    """Pass the members, a block at a time, to a kernel that may `remove` each of them."""
    for start, stop in blocks(len(members), _TRIALS):
        checkpoint()
        trials(members[start:stop])


@kernel
def _link_all(lists: Associates, rows: Ints) -> None:
    lists, rows = borrowed((lists, rows))
    for row in rows:
        for place in range(lists.width):
            _link(lists, row * lists.width + place, lists.found.rows[row, place])


@inline
def _link(lists: Associates, link: int, member: int) -> None:
    if member != NOBODY:
        lists.next_link[link], lists.first_link[member] = lists.first_link[member], link


@inline
def remove(space: Space, index: LeafIndex, lists: Associates, member: int) -> None:
    """Remove the member. Each of its associates becomes one of its next nearest member."""
    lists.kept[member] = False
    lists.left[0] -= 1
    if lists.slots[member] != NOBODY:
        _vacate(index, lists, member)
    link, exhausted = lists.first_link[member], 0
    while link != NOBODY:
        if not _compact(lists, link // lists.width):
            lists.scratch[exhausted] = link // lists.width
            exhausted += 1
        link = lists.next_link[link]
    scan(space, index, len(index.members), lists.scratch[:exhausted], lists.found)
    link = lists.first_link[member]
    while link != NOBODY:
        following = lists.next_link[link]
        _link(lists, link, lists.found.rows[link // lists.width, lists.width - 1])
        link = following


@inline
def _vacate(index: LeafIndex, lists: Associates, member: int) -> None:
    """Pass the member's slot on to the lowest of its copies that waits for one, or empty it."""
    slot, first = lists.slots[member], lists.copies.first[member]
    copy = lists.waiting[first]
    while copy != NOBODY and (lists.slots[copy] != NOBODY or not lists.kept[copy]):
        copy = lists.next_copy[copy]
    lists.waiting[first] = copy
    if copy == NOBODY:
        index.norms[slot] = np.inf
    else:
        index.members[slot], lists.slots[copy] = copy, slot


@inline
def _compact(lists: Associates, row: int) -> bool:
    """Drop removed rows from the row's list. If too few stay, empty it and return False."""
    rows, length = lists.found.rows[row], 0
    for place in range(len(rows)):
        neighbour, rows[place] = rows[place], NOBODY
        if neighbour != NOBODY and lists.kept[neighbour]:
            rows[length] = neighbour
            length += 1
    if length < lists.width:
        lists.found.limits[row] = FAR
        for place in range(len(rows)):
            rows[place], lists.found.distances[row, place] = NOBODY, np.inf
    return length >= lists.width
