"""Picks objects, and the links and divisions between them, at the least total cost.

It is an integer program, as in Jaqaman et al. (2008) and ultrack (Bragantini et al., 2024). The objects
may be candidates in single frames, or whole stretches of a track.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components

from ...runtime.threads import checkpoint

# Independent parts of a problem are solved together up to this many variables.
BATCH = 4000


@dataclass(frozen=True, eq=False)
class Problem:
    """All costs are in nats.

    Attributes
    ----------
    cost, start, end : (N,) np.ndarray
        Of picking each object, and of a track that starts or ends with it.
    forced : (N,) np.ndarray
        The objects that must be picked.
    links, divisions : (L, 2) and (D, 3) np.ndarray
        An object and its successor; a mother and her daughters.
    exclusions : (K, N) sparse matrix
        Of the objects in a row, at most one is picked.
    """

    cost: np.ndarray
    start: np.ndarray
    end: np.ndarray
    forced: np.ndarray
    links: np.ndarray
    link_costs: np.ndarray
    divisions: np.ndarray
    division_costs: np.ndarray
    exclusions: sparse.csr_array | None = None


@dataclass(frozen=True, eq=False)
class Solution:
    """Whether each object, link and division of a problem is picked."""

    objects: np.ndarray
    links: np.ndarray
    divisions: np.ndarray


def solve(problem: Problem) -> Solution:
    """Each picked object has at most one way in and one way out. Where it has none, it pays for that."""
    count, links, divisions = len(problem.cost), problem.links, problem.divisions
    costs = np.concatenate(
        [problem.cost + problem.start + problem.end]
        + [
            own - problem.end[rows[:, 0]] - problem.start[rows[:, 1:]].sum(1)
            for rows, own in ((links, problem.link_costs), (divisions, problem.division_costs))
        ]
    )
    numbers = np.split(np.arange(len(costs)), [count, count + len(links)])
    rows = [
        numbers[0],
        count + numbers[0],
        links[:, 0],
        count + links[:, 1],
        divisions[:, 0],
        *(count + divisions[:, 1:].T),
    ]
    columns = [numbers[0]] * 2 + [numbers[1]] * 2 + [numbers[2]] * 3
    values = np.where(np.arange(sum(map(len, rows))) < 2 * count, -1.0, 1.0)
    matrix = sparse.csr_array(
        (values, (np.concatenate(rows), np.concatenate(columns))), (2 * count, len(costs))
    )
    limits = np.zeros(2 * count)
    if problem.exclusions is not None:
        shared = problem.exclusions[np.flatnonzero(np.diff(problem.exclusions.indptr) > 1)]
        shared.resize(shared.shape[0], len(costs))
        matrix, limits = sparse.vstack([matrix, shared], "csr"), np.append(limits, np.ones(shared.shape[0]))
    least, useful = np.zeros(len(costs)), costs < 0
    least[:count], useful[:count] = problem.forced, True
    picked = np.zeros(len(costs), bool)
    picked[useful] = _minimise(costs[useful], matrix[:, useful], limits, least[useful], whole=False)
    return Solution(*(picked[own] for own in numbers))


def _minimise(
    costs: np.ndarray, matrix: sparse.csr_array, limits: np.ndarray, least: np.ndarray, whole: bool
) -> np.ndarray:
    """The cheapest 0 or 1 for each variable with `matrix @ x <= limits` and `x >= least`.

    Unless `whole`, fractions are allowed at first. That is much faster, and leaves few to settle.
    """
    out, graph = np.zeros(len(costs)), sparse.block_array([[None, matrix.T], [matrix, None]])
    part = connected_components(graph, directed=False)[1]
    batch = (np.cumsum(np.bincount(part[: len(costs)], minlength=part.max(initial=0) + 1)) // BATCH)[part]
    for number in np.unique(batch[: len(costs)]):
        checkpoint()
        own, rows = (
            np.flatnonzero(batch[: len(costs)] == number),
            np.flatnonzero(batch[len(costs) :] == number),
        )
        rules = LinearConstraint(matrix[rows][:, own], ub=limits[rows])
        out[own] = milp(costs[own], integrality=whole, bounds=Bounds(least[own], 1), constraints=rules).x
    open_ = np.abs(out - out.round()) > 1e-6
    if open_.any():
        # The variables that share a constraint with a fraction are settled anew, unless they are picked.
        touched = np.abs(matrix).T @ (np.abs(matrix) @ open_) > 0
        open_ |= touched & (out < 0.5)
        out[open_] = 0
        out[open_] = _minimise(
            costs[open_], matrix[:, open_], limits - matrix @ out.round(), least[open_], True
        )
    return out > 0.5
