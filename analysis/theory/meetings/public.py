"""How often a public record is read while it holds each number of ratings.

The ratings that a principal gets in a tick have the generating function Q(z) = Π(1 − p + pz), over
its raters' chances p. The expected ticks spent at each count are then the coefficients of
1 + Q + … + Q^(T−1), which one inverse Fourier transform gives.
"""

from collections import defaultdict

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.records import Array
from trustsim.analysis.theory.meetings.bands import TAIL

Inflows = list[tuple[Array, int]]
CHUNK = 2**19


def record_lengths(inflows: Inflows, ticks: int) -> Array:
    """More ratings than each of these records can be expected to hold, by Bernstein's bound."""
    means = ticks * np.array([rows["chance"] @ rows["edges"] for rows, _ in inflows])
    return (means + np.sqrt(2 * TAIL * means) + TAIL).astype(np.int64)


def reading_work(inflows: Inflows, lengths: Array) -> float:
    """About how many operations `readings` takes."""
    return 150.0 * lengths.sum() + 5000.0 * sum(len(rows) + 10 for rows, _ in inflows)


def readings(inflows: Inflows, lengths: Array, groups: int, ticks: int) -> Floats:
    """(rater groups, counts): the expected number of predictions made from that many ratings."""
    by_size = defaultdict(list)
    for inflow, length in zip(inflows, lengths.tolist(), strict=True):
        unit = 1 << length.bit_length() - 3  # Sizes with small factors are quick, and are shared.
        by_size[(length // unit + 1) * unit].append(inflow)
    total = np.zeros((groups, max(by_size)))
    for size, alike in by_size.items():
        step = 1 + CHUNK // size
        for start in range(0, len(alike), step):
            total[:, :size] += _read_together(alike[start : start + step], groups, ticks, size)
    return np.maximum(total[:, : lengths.max()], 0)


def _read_together(inflows: Inflows, groups: int, ticks: int, size: int) -> Floats:
    width = int(record_lengths(inflows, 1).max())
    roots = np.exp(-2j * np.pi * np.arange(width // 2 + 1) / width)
    rates = np.empty((groups, len(inflows)))
    at_roots = np.empty((len(inflows), len(roots)), complex)
    for record, (rows, members) in enumerate(inflows):
        chance, edges = rows["chance"], rows["edges"]
        rates[:, record] = members * np.bincount(rows["rater_group"], chance * edges, groups)
        at_roots[record] = ((1 + np.outer(chance, roots - 1)) ** edges[:, None]).prod(0)
    q = np.fft.rfft(np.fft.irfft(at_roots, width), size)
    # Q to the power T vanishes at all but a few frequencies. At those, 1 − Q may vanish too.
    slow = abs(q) > np.exp(-TAIL / ticks)
    log_q = np.log(q[slow]) - 1e-100
    series = 1 / np.where(slow, 1, 1 - q)
    series[slow] = np.expm1(ticks * log_q) / np.expm1(log_q)
    return np.fft.irfft(rates @ series, size)
