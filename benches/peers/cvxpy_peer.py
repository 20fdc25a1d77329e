#!/usr/bin/env python3
"""Solves a problem of distance learning with CVXPY's interior-point solver, as an oracle.

usage: cvxpy_peer.py ROWS.npy SIGNS.npy LAMBDA GROUP_LENGTH
It minimises sum max(0, 1 - sign (w.x + b))^2 + LAMBDA sum |w_group| over w >= 0 and b.
Rows of sign 0 do not count. Needs numpy and cvxpy. Prints one JSON line.
"""

import json
import sys

import cvxpy as cp
import numpy as np


def solve(rows: np.ndarray, signs: np.ndarray, penalty: float, group_length: int) -> dict[str, float]:
    rows, signs = rows[signs != 0].astype(np.float64), signs[signs != 0].astype(np.float64)
    weights, bias = cp.Variable(rows.shape[1], nonneg=True), cp.Variable()
    loss = cp.sum_squares(cp.pos(1 - cp.multiply(signs, rows @ weights + bias)))
    groups = cp.reshape(weights, (-1, group_length), order="C")
    problem = cp.Problem(cp.Minimize(loss + penalty * cp.sum(cp.norm(groups, 2, axis=1))))
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-7, tol_gap_rel=1e-6, tol_feas=1e-6)
    seconds = problem.solver_stats.solve_time
    if problem.status != cp.OPTIMAL or not isinstance(problem.value, float) or seconds is None:
        sys.exit(f"the solver ended as {problem.status}")
    return {"objective": problem.value, "ms": 1000 * seconds}


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    print(json.dumps(solve(np.load(sys.argv[1]), np.load(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4]))))
