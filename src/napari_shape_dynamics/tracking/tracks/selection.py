"""The first pass of the track level: which candidates are objects, and how they follow from frame to
frame."""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..frames import candidates as c
from ..frames.survey import Survey
from .costs import ANY_DIVISION, Motion, Objects, division_measures, nearest_pairs, student
from .solver import Problem, solve

# Frames that one problem settles, and the further ones that it has in view.
WINDOW, LOOKAHEAD = 14, 5
# In nats: the reward for a plain object in one frame, a track's start or end in the open and at the
# picture's side, and a division. Starts are cheap here, since the second pass can still drop a track.
REWARD, LOOSE_END, AT_SIDE, DIVISION = 8.0, 7.0, 2.5, 1.0
# Mean log-odds at which a candidate is as likely an object as not, and from which it plainly is one.
DOUBTFUL_LOGIT, PLAIN_LOGIT = 0.3, 2.0
# Nats for each unit by which a border within a candidate is stronger than usual.
BORDER_COST = 22.0
# An object is small below this share of the usual sizes.
SMALL = 0.35
# The least share of the reward that a plain object gets which the picture's side cuts.
SLIVER = 0.35
# The scales of log area below that, and above the usual sizes.
SMALL_SCALE, LARGE_SCALE = 0.7, 0.2
# Successors that are considered for each candidate, and how much dearer than the best one may be.
NEIGHBOURS, MAX_EXCESS = 7, 7.0


@dataclass(frozen=True, eq=False)
class Selection:
    """The candidates of a survey as `objects`, with the `cost` of each and whether it is `picked`.

    `successor` is the row that continues each, or -1. `margin` says by how many nats that link beats the
    best exchange with a neighbour. `given` has the row of each given outline by (label, frame).
    """

    objects: Objects
    motion: Motion
    cost: np.ndarray
    picked: np.ndarray
    successor: np.ndarray
    margin: np.ndarray
    given: dict[tuple[int, int], int]


def loose_end_costs(objects: Objects, motion: Motion, end: int, in_the_open: float) -> np.ndarray:
    """The cost of a track that stops at each object, where `end` is the last frame in that direction.

    It is low for an object that one step could take out of the picture.
    """
    inside = objects.margin + np.minimum(objects.margin, 1.4 * objects.radius)
    crossing = AT_SIDE + student((inside / (2 * motion.step + 0.6 * objects.radius)) ** 2)
    return np.where(objects.frame == end, 0.0, np.minimum(crossing, in_the_open))


def select(survey: Survey) -> Selection:
    objects, found, times = Objects.of(survey), list(survey.candidates.values()), list(survey.candidates)
    first = np.cumsum([0, *(len(one.sums) for one in found)])
    given = {
        (label, t): int(start + row)
        for t, start, one in zip(times, first, found, strict=False)
        for label, row in one.given.items()
    }
    forced, usable = np.zeros(len(objects), bool), np.ones(len(objects), bool)
    for (label, _), row in given.items():
        forced[row] = usable[row] = label > 0
    rows = [start + np.flatnonzero(usable[start:stop]) for start, stop in pairwise(first)]
    likeliest = [
        own[usable[own]] for start, one in zip(first, found, strict=False) for own in [start + one.likeliest]
    ]
    pairs = np.concatenate(
        [np.zeros((0, 2), int), *(nearest_pairs(objects, *two) for two in pairwise(likeliest))]
    )
    motion, velocities = Motion.of(objects, pairs), np.full((2, len(objects), 3), np.nan)
    velocities[0, pairs[:, 1]] = velocities[1, pairs[:, 0]] = np.diff(objects.centre[pairs], axis=1)[:, 0]
    cost = np.concatenate([_costs(one, survey.sizes) for one in found])
    start, end = (loose_end_costs(objects, motion, t, LOOSE_END) for t in (times[0], times[-1]))
    members = sparse.block_diag([one.members for one in found], "csr")
    picked, successor = np.zeros(len(objects), bool), np.full(len(objects), -1)
    margin, ways = np.full(len(objects), np.inf), dict[int, tuple[np.ndarray, ...]]()
    for a in range(0, max(len(times) - 1, 1), WINDOW):
        b = min(a + WINDOW + LOOKAHEAD, len(times) - 1)
        ways = {
            k: ways.get(k) or _ways(objects, motion, velocities, members, rows[k], rows[k + 1])
            for k in range(a, b)
        }
        links, link_costs, divisions, division_costs = map(
            np.concatenate, zip(_NO_WAYS, *ways.values(), strict=True)
        )
        own = np.concatenate([rows[a][picked[rows[a]]] if a else rows[a], *rows[a + 1 : b + 1]])
        local = np.full(first[b + 1] - first[a], -1)
        local[own - first[a]] = np.arange(len(own))
        inside = [local[some[:, 0] - first[a]] >= 0 for some in (links, divisions)]
        links, link_costs, divisions = links[inside[0]], link_costs[inside[0]], divisions[inside[1]]
        solution = solve(
            Problem(
                cost[own], start[own], end[own] * (objects.frame[own] < times[b]), (forced | picked)[own],
                local[links - first[a]], link_costs, local[divisions - first[a]], division_costs[inside[1]],
                members[own].T.tocsr(),
            )
        )  # fmt: skip
        settled = times[min(a + WINDOW, b)]
        picked[own] = solution.objects & (objects.frame[own] <= settled)
        real = picked[links].all(1)
        successor[links[real & solution.links, 0]] = links[real & solution.links, 1]
        for row, nats in link_margins(links[real], link_costs[real], solution.links[real], 2 * LOOSE_END):
            margin[row] = nats
    return Selection(objects, motion, cost, picked, successor, margin, given)


def link_margins(
    links: np.ndarray, costs: np.ndarray, picked: np.ndarray, most: float
) -> list[tuple[int, float]]:
    """For the source of each picked link that has a rival, what the cheapest exchange of partners costs.

    An object that the exchange leaves without a partner costs `most`.
    """
    known = dict(zip(map(tuple, links.tolist()), costs.tolist(), strict=True))
    ahead, back = dict(links[picked].tolist()), dict(links[picked, ::-1].tolist())
    out: dict[int, float] = {}
    for (a, d), cost in known.items():
        b, other = ahead.get(a), back.get(d)
        if b != d and (b is not None or other is not None):
            excess = cost - known.get((a, b), 0.0) - known.get((other, d), 0.0)
            if b is not None and other is not None:
                excess += min(known.get((other, b), most), most)
            for source in [a] * (b is not None) + ([] if other is None else [other]):
                out[source] = min(out.get(source, np.inf), excess)
    return list(out.items())


def _costs(found: c.Candidates, sizes: c.Sizes) -> np.ndarray:
    """The cost of taking each candidate for an object. Its reward is the sum of its fragments', so that
    cutting an object up earns nothing."""
    area, count = found.sums[:, c.AREA], found.members.shape[1]
    firm = (found.sums[:count, c.LOGIT] / area[:count] - DOUBTFUL_LOGIT) / (PLAIN_LOGIT - DOUBTFUL_LOGIT)
    whole = np.maximum(
        area[:count] / (SMALL * sizes.smallest), SLIVER * ((found.sums[:count, c.AT_SIDE] > 0) & (firm >= 1))
    )
    reward = REWARD * firm.clip(-1, 1) * whole.clip(max=1)
    small = np.log(SMALL * sizes.smallest / area).clip(0) * (found.sums[:, c.AT_SIDE] == 0)
    odd = student((small / SMALL_SCALE + np.log(area / sizes.largest).clip(0) / LARGE_SCALE) ** 2)
    return BORDER_COST * found.evidence + odd - found.members @ reward


_NO_WAYS = np.zeros((0, 2), int), np.zeros(0), np.zeros((0, 3), int), np.zeros(0)


def _ways(
    objects: Objects, motion: Motion, velocities: np.ndarray, members: sparse.csr_array, before: np.ndarray,
    after: np.ndarray,
) -> tuple[np.ndarray, ...]:  # fmt: skip
    """The links and divisions from the rows `before` to the rows `after` that are worth considering."""
    if not (len(before) and len(after)):
        return _NO_WAYS
    ahead = objects.centre[before] + motion.persistence * np.nan_to_num(velocities[0, before])
    near = after[KDTree(objects.centre[after]).query(ahead, range(1, min(NEIGHBOURS, len(after)) + 1))[1]]
    costs = motion.link(
        objects[before[:, None]], objects[near], velocities[0, before, None], velocities[1, near]
    )
    best = np.full(after[-1] - after[0] + 1, np.inf)
    np.minimum.at(best, near - after[0], costs)
    good = costs < np.minimum(
        np.maximum(costs.min(1)[:, None], best[near - after[0]]) + MAX_EXCESS, 2 * LOOSE_END
    )
    links = np.c_[np.broadcast_to(before[:, None], near.shape)[good], near[good]]
    couples = np.array(list(combinations(range(near.shape[1]), 2)), int).reshape(-1, 2)
    divisions = np.c_[np.repeat(before, len(couples)), near[:, couples].reshape(-1, 2)]
    divisions = divisions[objects.looks[divisions[:, 1:], 0].max(1) < objects.looks[divisions[:, 0], 0] + 0.4]
    division_costs = DIVISION + ANY_DIVISION.cost(division_measures(objects, objects, divisions, motion))
    cheap = np.flatnonzero(division_costs < 2 * LOOSE_END)
    if len(cheap):
        cheap = cheap[(members[divisions[cheap, 1]] * members[divisions[cheap, 2]]).sum(1) == 0]
    return links, costs[good], divisions[cheap], division_costs[cheap]
