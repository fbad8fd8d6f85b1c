"""Which of many views overlap a destination, without comparing every pair.

Two views are apart if their bytes lie in separate intervals, either of addresses or of
addresses modulo some stride: the column blocks of a matrix are apart modulo its row.
The destinations are sorted into a tree of such intervals, and each view then searches
it for the few that `views_overlap` must judge.
"""

import math
from typing import NamedTuple

from codegen.ir.many import Many
from codegen.ir.view import Span, View
from codegen.layout.arithmetic import ceil_div
from codegen.layout.overlap import views_overlap

# Slices of one array part within a level for each axis.
MOST_TREE_LEVELS = 32


class Footprint(NamedTuple):
    """Where a view's bytes lie, modulo something."""

    begin: int
    end: int
    view: int


class Branch(NamedTuple):
    begin: int
    reach: int  # the highest end of this branch, and of the fork's earlier ones
    view: int  # -1 if it leads to a fork
    fork: int


class Fork(NamedTuple):
    modulus: int  # 0 for whole addresses
    first: int  # its branches, in the order in which they begin
    stop: int


class Crowd(NamedTuple):
    """Destinations that are still to be told apart."""

    first: int
    stop: int
    level: int


class FootprintTree(NamedTuple):
    forks: Many[Fork]  # the root first
    branches: Many[Branch]


def overlaps_among(views: Many[View], written: int) -> Many[int]:
    """For each view, another one among the first `written` that it overlaps, or -1.

    All offsets count from the same address.
    """
    tree = _footprint_tree(views, written)
    found: Many[int] = []
    for number in range(len(views)):
        can_overlap = len(tree.forks) > 0 and views[number].size > 0
        found.append(_overlap_under(tree, 0, views, number) if can_overlap else -1)
    return found


def _footprint_tree(views: Many[View], written: int) -> FootprintTree:
    members: Many[int] = []
    for number in range(written):
        if views[number].size:
            members.append(number)
    crowds: Many[Crowd] = []  # one for each fork
    if members:
        crowds.append(Crowd(0, len(members), 1))
    forks: Many[Fork] = []
    branches: Many[Branch] = []
    while len(forks) < len(crowds):
        crowd = crowds[len(forks)]
        numbers = members[crowd.first : crowd.stop]
        modulus = _best_modulus(views, numbers)
        prints = sorted(_footprints(views, numbers, modulus), key=lambda f: f.begin)
        first_branch, first, reach = len(branches), 0, prints[0].end
        while first < len(prints):
            stop = _end_of_cluster(prints, first)
            forks_again = 1 < stop - first < len(prints)
            forks_again = forks_again and crowd.level < MOST_TREE_LEVELS
            for at in range(first, stop):
                members[crowd.first + at] = prints[at].view
                reach = max(reach, prints[at].end)
                if not forks_again:
                    branches.append(Branch(prints[at].begin, reach, prints[at].view, 0))
            if forks_again:
                branches.append(Branch(prints[first].begin, reach, -1, len(crowds)))
                level = crowd.level + 1
                crowds.append(Crowd(crowd.first + first, crowd.first + stop, level))
            first = stop
        forks.append(Fork(modulus, first_branch, len(branches)))
    return FootprintTree(forks, branches)


def _end_of_cluster(prints: Many[Footprint], first: int) -> int:
    """The first footprint after a gap."""
    stop, reach = first + 1, prints[first].end
    while stop < len(prints) and prints[stop].begin < reach:
        reach = max(reach, prints[stop].end)
        stop += 1
    return stop


def _best_modulus(views: Many[View], numbers: Many[int]) -> int:
    """The one under which the footprints lie least on top of each other."""
    best, least = 0, _crowding(_footprints(views, numbers, 0))
    if least <= 1:
        return best
    strides: Many[int] = []
    for number in numbers:
        for step in views[number].steps:
            strides.append(abs(step))
    # Each candidate divides the one before, so there are few.
    modulus = 0
    for stride in sorted(strides, key=lambda size: -size):
        if least > 1 and math.gcd(modulus, stride) != modulus:
            modulus = math.gcd(modulus, stride)
            crowding = _crowding(_footprints(views, numbers, modulus))
            if crowding < least:
                best, least = modulus, crowding
    return best


def _crowding(prints: Many[Footprint]) -> int:
    """How many of them cover a byte, on average."""
    begin, end = prints[0].begin, prints[0].end
    for each in prints:
        begin = min(begin, each.begin)
        end = max(end, each.end)
    grain = ceil_div(end - begin, 1 << 30)  # so that the sum cannot overflow
    covered = 0
    for each in prints:
        covered += (each.end - each.begin) // grain
    return covered // ((end - begin) // grain)


def _footprints(views: Many[View], numbers: Many[int], modulus: int) -> Many[Footprint]:
    return [_footprint(views, number, modulus) for number in numbers]


def _footprint(views: Many[View], number: int, modulus: int) -> Footprint:
    """It begins below the modulus, and may run on past it."""
    view = views[number]
    span = Span(view.offset, view.offset + view.dtype.itemsize)
    for axis in range(view.rank):
        if not modulus or view.strides[axis] % modulus:
            span = span.repeated(view.shape[axis], view.strides[axis])
    if not modulus:
        return Footprint(span.begin, span.end, number)
    begin = span.begin % modulus
    return Footprint(begin, begin + min(span.nbytes, modulus), number)


def _overlap_under(tree: FootprintTree, at: int, views: Many[View], number: int) -> int:
    fork = tree.forks[at]
    mine = _footprint(views, number, fork.modulus)
    # Footprints that run past the modulus meet others one turn away.
    turns = 1 if fork.modulus else 0
    branch = fork.first
    for turn in range(-turns, turns + 1):
        shift = turn * fork.modulus
        branch = _first_reaching(tree.branches, branch, fork.stop, mine.begin + shift)
        while branch < fork.stop and tree.branches[branch].begin - shift < mine.end:
            other = tree.branches[branch].view
            if other < 0:
                found = _overlap_under(tree, tree.branches[branch].fork, views, number)
                if found >= 0:
                    return found
            elif other != number and views_overlap(views[number], views[other]):
                return other
            branch += 1
    return -1


def _first_reaching(branches: Many[Branch], first: int, stop: int, byte: int) -> int:
    while first < stop:
        middle = (first + stop) // 2
        if branches[middle].reach > byte:
            stop = middle
        else:
            first = middle + 1
    return first
