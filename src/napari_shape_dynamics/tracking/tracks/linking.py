"""The second pass of the track level: joins tracklets over gaps and meetings, and settles the divisions.

A tracklet is a stretch in which nothing happens to an object. It has a velocity and a usual look, which
single frames lack, so this pass can tell a crossing from a division and a newcomer from a daughter.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from .costs import ANY_DIVISION, Divisions, Objects, division_measures, student
from .selection import Selection, link_margins, loose_end_costs
from .solver import Problem, Solution, solve

# In nats: a track's start or end in the open, a gap, and a division.
LOOSE_END, GAP, DIVISION = 10.0, 3.0, 2.0
# The most that a link costs where an object runs into another or comes out of it, plus this share of the
# rest.
MEETING, MEETING_SHARE = 2.0, 0.15
# The share of its cost that a gap keeps if it leads through another object. What has had one run into it
# pays this much more to divide.
THROUGH_SHARE, FUSED = 0.55, 2.0
# Nats that a division gains if the picture's side cuts the mother, since its measures are then off.
CUT_CREDIT = 1.0
# Frames that a velocity and a look are measured over.
VELOCITY_FRAMES, LOOK_FRAMES = 8, 3
# Successors that are considered for each tracklet. A daughter may be missed for this many frames.
NEIGHBOURS, MAX_DELAY = 8, 2
# Nats that a division gains if the mother has brightened and rounded up by these amounts.
PRECURSOR, BRIGHTENING, ROUNDING = 3.0, 0.3, 0.4
# No cell divides again within this many frames, or this share of the usual cycle.
MIN_CYCLE, MIN_CYCLE_SHARE = 5, 0.3
# A marked division teaches as much as this many found ones.
MARKED_WEIGHT = 8.0
ROUNDS = 4


@dataclass(eq=False)
class Track:
    """The `rows` of one object in order of time, and by how many nats the link to each beats its rival.

    The first margin is that of its division, if it has a `parent`.
    """

    rows: np.ndarray
    margins: np.ndarray
    parent: "Track | None" = None


def link(selection: Selection, frames: range, max_gap: int, families: np.ndarray) -> list[Track]:
    """The tracks through `frames`. `families` are rows of mother and daughters that the user has marked."""
    objects, motion = selection.objects, selection.motion
    tracklets, met = _tracklets(selection)
    if not tracklets:
        return []
    (heads, departures), (tails, arrivals) = (_ends(objects, tracklets, side) for side in (1, -1))
    links = _neighbours(tails, heads, motion.persistence * np.nan_to_num(arrivals), motion.step, max_gap)
    before, after = tails[links[:, 0]], heads[links[:, 1]]
    frames_apart = after.frame - before.frame
    costs = motion.link(before, after, arrivals[links[:, 0]], departures[links[:, 1]]) + GAP * (
        frames_apart > 1
    )
    ends = np.array([(rows[0], rows[-1]) for rows in tracklets])
    meeting = (
        _touch(before, after)
        & (frames_apart == 1)
        & (met[0, ends[links[:, 0], 1]] | met[1, ends[links[:, 1], 0]])
    )
    costs[meeting] = np.minimum(costs, MEETING + MEETING_SHARE * costs)[meeting]
    # One that ran into another and comes out of one was not seen as it is at either end.
    through = (frames_apart > 1) & met[3, ends[links[:, 0], 1]] & met[2, ends[links[:, 1], 0]]
    costs[through] = np.minimum(costs, GAP + THROUGH_SHARE * costs)[through]
    # What leaves the picture can only be known again by coming back where it left.
    away = np.linalg.norm(after.centre - before.centre, axis=1) / (
        1.5 * np.median(objects.radius[selection.picked])
    )
    returns = before.cut & after.cut & (frames_apart > 1)
    largest = np.array([objects.looks[rows, 0].max() for rows in tracklets])
    costs[returns] = (1 + student(away**2, 2) + np.abs(np.diff(largest[links])[:, 0]))[returns]
    triples = _triples(links[frames_apart <= MAX_DELAY + 1])
    measures = division_measures(tails, heads, triples, motion)
    delay = (heads.frame[triples[:, 1:]] - tails.frame[triples[:, :1]] - 1).sum(1)
    base = (
        DIVISION
        + delay
        - _precursors(objects, tracklets)[triples[:, 0]]
        - CUT_CREDIT * tails.cut[triples[:, 0]]
    )
    base += FUSED * met[1, ends[triples[:, 0], 0]]
    marked = division_measures(objects, objects, families, motion)
    forced = np.zeros(len(objects), bool)
    forced[list(selection.given.values())] = True
    problem = Problem(
        np.array([selection.cost[rows].sum() for rows in tracklets]).clip(max=0),
        loose_end_costs(heads, motion, frames[0], LOOSE_END),
        loose_end_costs(tails, motion, frames[-1], LOOSE_END),
        np.array([forced[rows].any() for rows in tracklets]), links, costs, triples, base,
    )  # fmt: skip
    weights = np.full(len(marked), MARKED_WEIGHT)
    kind, banned = (
        Divisions.of(marked, weights) if len(marked) else ANY_DIVISION,
        np.zeros(len(triples), bool),
    )
    for number in range(ROUNDS):
        problem = replace(problem, division_costs=np.where(banned, np.inf, base + kind.cost(measures)))
        solution = solve(problem)
        wrong = _implausible(problem, solution, heads.frame, tails.frame)
        if not wrong.any() and (number or not solution.divisions.any()):
            break
        banned, seen = banned | wrong, measures[solution.divisions & ~wrong]
        kind = Divisions.of(np.vstack([marked, seen]), np.append(weights, np.ones(len(seen))))
    return _tracks(problem, replace(solution, divisions=solution.divisions & ~wrong), tracklets, selection)


def _touch(one: Objects, other: Objects) -> np.ndarray:
    """Whether the centre of the smaller lies within the larger, or nearly."""
    way = other.centre - one.centre
    return np.linalg.norm(way, axis=-1) < 1.2 * np.maximum(one.reach(way), other.reach(way))


def _tracklets(selection: Selection) -> tuple[list[np.ndarray], np.ndarray]:
    """The rows of each tracklet; and for each row whether something comes out of it, something runs into it,
    it comes out of something, and it runs into something."""
    objects, picked, successor = selection.objects, selection.picked, selection.successor.copy()
    continued = np.zeros(len(objects), bool)
    continued[successor[successor >= 0]] = True
    rows, met = np.flatnonzero(picked), np.zeros((4, len(objects)), bool)
    if not len(rows):
        return [], met
    far = 4 * np.ptp(objects.centre) + 4
    tree = KDTree(np.c_[objects.centre[rows], far * objects.frame[rows]])
    for side, loose, step in (0, rows[~continued[rows]], -1), (1, rows[successor[rows] < 0], 1):
        places = np.c_[objects.centre[loose], far * (objects.frame[loose] + step)]
        near = rows[tree.query(places, range(1, min(3, len(rows)) + 1))[1]]
        hit = _touch(objects[loose[:, None]], objects[near]) & (
            objects.frame[near] == objects.frame[loose, None] + step
        )
        # To run into something is a meeting only if that has another way in.
        hit &= (hit.cumsum(1) == 1) & (continued[near] | (side == 0))
        met[side, near[hit]] = met[2 + side, loose[hit.any(1)]] = True
    successor[met[0] | met[1, successor]] = -1
    continued[:] = False
    continued[successor[successor >= 0]] = True
    chains, ahead = [[row] for row in rows[~continued[rows]].tolist()], successor.tolist()
    for chain in chains:
        while ahead[chain[-1]] >= 0:
            chain.append(ahead[chain[-1]])
    return [np.array(chain) for chain in chains], met


def _ends(objects: Objects, tracklets: list[np.ndarray], side: int) -> tuple[Objects, np.ndarray]:
    """The first (1) or the last (-1) object of each tracklet with its look thereabouts, and its velocity."""
    reach = np.arange(VELOCITY_FRAMES + 1)
    rows = np.array([own[::side][reach.clip(max=len(own) - 1)] for own in tracklets])
    steps = np.ma.masked_array(
        side * np.diff(objects.centre[rows], axis=1), np.repeat(np.diff(rows)[..., None] == 0, 3, 2)
    )
    ends = replace(objects[rows[:, 0]], looks=np.median(objects.looks[rows[:, :LOOK_FRAMES]], axis=1))
    return ends, np.ma.median(steps, axis=1).filled(np.nan)


def _neighbours(
    tails: Objects, heads: Objects, velocities: np.ndarray, step: float, max_gap: int
) -> np.ndarray:
    """For each tracklet, those that start soon after its end, nearest to where it may be by then."""
    order, out = np.argsort(heads.frame, kind="stable"), [np.zeros((0, 2), int)]
    for t in np.unique(tails.frame):
        own = np.flatnonzero(tails.frame == t)
        later = order[slice(*np.searchsorted(heads.frame[order], (t + 1, t + max_gap + 2)))]
        frames, way = heads.frame[later] - t, heads.centre[later] - tails.centre[own, None]
        squares = np.minimum((way**2).sum(-1), ((way - velocities[own, None] * frames[:, None]) ** 2).sum(-1))
        variance = tails.radius[own, None] ** 2 + step**2 * frames
        nearest = np.argsort(student(squares / variance, 2) + np.log(frames), kind="stable")[:, :NEIGHBOURS]
        out.append(np.c_[np.repeat(own, nearest.shape[1]), later[nearest].ravel()])
    return np.concatenate(out)


def _triples(links: np.ndarray) -> np.ndarray:
    """Each source of `links` with each two of its targets."""
    targets: dict[int, list[int]] = {}
    for source, target in links.tolist():
        targets.setdefault(source, []).append(target)
    rows = [(source, *couple) for source, own in targets.items() for couple in combinations(own, 2)]
    return np.array(rows, int).reshape(-1, 3)


def _precursors(objects: Objects, tracklets: list[np.ndarray]) -> np.ndarray:
    """How much each tracklet ends as a cell does that is about to divide, in nats."""
    out, elongation = np.zeros(len(tracklets)), np.hypot(*objects.looks[:, 2:].T)
    for number, rows in enumerate(tracklets):
        if len(rows) > 2 * LOOK_FRAMES:
            early, late = rows[-10 * LOOK_FRAMES : -LOOK_FRAMES], rows[-2 * LOOK_FRAMES :]
            brighter = np.sort(objects.looks[late, 1])[-2] - np.sort(objects.looks[early, 1])[len(early) // 3]
            rounder = np.sort(elongation[early])[len(early) // 2] - np.sort(elongation[late])[1]
            out[number] = PRECURSOR * np.clip(
                max(brighter, 0) / BRIGHTENING + max(rounder, 0) / ROUNDING, 0, 1
            )
    return out


def _implausible(problem: Problem, solution: Solution, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The picked divisions whose daughter vanishes at once, or that follow too soon on a better one."""
    ahead, numbers = dict(problem.links[solution.links].tolist()), np.flatnonzero(solution.divisions)
    division_of = dict(zip(problem.divisions[numbers, 0].tolist(), numbers.tolist(), strict=True))
    lives = []
    for number in numbers.tolist():
        for daughter in problem.divisions[number, 1:].tolist():
            end = daughter
            while end in ahead:
                end = ahead[end]
            lives.append((number, division_of.get(end), last[end] - first[daughter] + 1, problem.end[end]))
    cycles = [frames for _, then, frames, _ in lives if then is not None]
    least = max(MIN_CYCLE, MIN_CYCLE_SHARE * np.percentile(cycles, 75) if cycles else 0)
    wrong = np.zeros(len(solution.divisions), bool)
    for number, then, frames, end_cost in lives:
        if frames < least and then is not None:
            wrong[max(number, then, key=problem.division_costs.__getitem__)] = True
        elif frames < least and end_cost >= LOOSE_END:
            wrong[number] = True
    return wrong


def _tracks(
    problem: Problem, solution: Solution, tracklets: list[np.ndarray], selection: Selection
) -> list[Track]:
    links, costs = problem.links, problem.link_costs
    real = solution.objects[links].all(1)
    rivalled = dict(link_margins(links[real], costs[real], solution.links[real], 2 * LOOSE_END))
    gains = problem.end[links[:, 0]] + problem.start[links[:, 1]] - costs
    ahead = {
        a: (b, min(gain, rivalled.get(a, np.inf)))
        for (a, b), gain in zip(links[solution.links].tolist(), gains[solution.links].tolist(), strict=True)
    }
    by_head: dict[int, Track] = {}
    by_tail: dict[int, Track] = {}
    for head in sorted(set(np.flatnonzero(solution.objects).tolist()) - {b for b, _ in ahead.values()}):
        chain = [(head, np.inf)]
        while chain[-1][0] in ahead:
            chain.append(ahead[chain[-1][0]])
        margins = [np.append(margin, selection.margin[tracklets[n][:-1]]) for n, margin in chain]
        track = Track(np.concatenate([tracklets[n] for n, _ in chain]), np.concatenate(margins))
        by_head[head] = by_tail[chain[-1][0]] = track
    plain = dict(zip(map(tuple, links.tolist()), costs.tolist(), strict=True))
    for (mother, *both), cost in zip(
        problem.divisions[solution.divisions].tolist(),
        problem.division_costs[solution.divisions],
        strict=True,
    ):
        rival = min(plain[mother, one] + problem.start[other] for one, other in (both, both[::-1]))
        for daughter in both:
            by_head[daughter].parent, by_head[daughter].margins[0] = by_tail[mother], rival - cost
    return list(by_head.values())
