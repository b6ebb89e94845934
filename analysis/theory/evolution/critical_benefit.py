"""The benefit above which weak selection favours cooperators, from coalescence times.

The method is that of Allen and others (2017), here for payoffs that are summed over neighbours.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg

from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.analysis.theory.evolution.fixation import adjacency
from trustsim.sim import limits
from trustsim.sim.network_source import NetworkSource

MOST_PRINCIPALS = 5000
TOLERANCE = 1e-12


def critical_benefit(graph: Any) -> float:
    """The ratio of benefit to cost above which a cooperator's fixation beats the neutral chance.

    This is for the donation game under `death_birth` and weak selection. It is infinite where no
    benefit is enough. The graph is anything that a scenario's `network` takes, and weights are
    not read, as imitation does not read them.

    >>> round(critical_benefit({"kind": "cycle", "n": 10}), 6)
    2.666667
    """
    source = graph if isinstance(graph, NetworkSource) else NetworkSource.model_validate(graph)
    if source.random:
        raise InputError("A critical benefit belongs to one graph. Give the generator a `seed`.")
    network = source.build(0)
    limits.require("principals for a critical benefit", network.principals, MOST_PRINCIPALS)
    limits.require_memory("The critical benefit", 80 * network.principals**2)
    edges = adjacency(network)
    if (edges != edges.T).nnz or connected_components(edges)[0] > 1:
        raise InputError("A critical benefit needs a graph that is undirected and connected.")

    degrees = edges.sum(1)
    times, steps = _coalescence_times(edges), sparse.diags_array(1 / degrees) @ edges
    # A principal, weighted by its degree, competes with those who are two steps away.
    rivals = edges @ steps
    cost = (rivals * (times * degrees)).sum()
    to_neighbours = (edges @ times).T
    benefit = (rivals * to_neighbours).sum() - degrees @ to_neighbours.diagonal()
    return float(cost / benefit) if benefit > 1000 * TOLERANCE * cost else math.inf


def _coalescence_times(edges: sparse.csr_array) -> Array:
    """The mean steps until walkers from two nodes meet: τ = 1 + (Pτ + τPᵀ) / 2 off the diagonal.

    Scaled on both sides by the roots of the degrees, the equations are symmetric and positive
    definite, which suits conjugate gradients.
    """
    roots = np.sqrt(edges.sum(1))
    inverse, scale = sparse.diags_array(1 / roots), np.outer(roots, roots)
    steps = inverse @ edges @ inverse

    def off_diagonal(square: Array) -> Array:
        np.fill_diagonal(square, 0)
        return square.ravel()

    def left_side(flat: Array) -> Array:
        moved = steps @ (square := flat.reshape(scale.shape))
        return off_diagonal(square - (moved + moved.T) / 2)

    operator = LinearOperator((scale.size,) * 2, left_side, dtype=float)
    scaled, failed = cg(operator, off_diagonal(scale.copy()), rtol=TOLERANCE)
    if failed:
        raise InputError("The coalescence times on this graph did not converge.")
    return scaled.reshape(scale.shape) / scale
