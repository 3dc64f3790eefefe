"""The walk of `kinked` in floats. It only chooses where the exact walk starts, which spares most steps."""

from collections.abc import Sequence

import numpy as np

_NUDGE = 1e-9
_NOISE = 1e-11


def guessed_basis(
    rows: Sequence[Sequence[int]], rises: Sequence[int], falls: Sequence[int], nudges: Sequence[float]
) -> list[int]:
    """The K - 1 kinks that seem to meet at the lowest point. The last K rows are the weights' floors.

    `nudges`, in [0, 1], are relative to each row's size.
    """
    count = len(rows[0])
    sizes = [max(map(abs, row)) or 1 for row in rows]
    matrix = np.array([[x / size for x in row] for row, size in zip(rows, sizes)])
    steep = falls[-1]
    up, down = (np.array([s * size / steep for s, size in zip(slopes, sizes)]) for slopes in (rises, falls))
    targets = _NUDGE * np.array(nudges)
    basis = list(range(len(rows) - count + 1, len(rows)))
    # The rows times the inverse of the basis. `einsum` avoids BLAS, whose threads crawl under load.
    tableau = np.hstack([matrix[:, 1:] - matrix[:, :1], matrix[:, :1]])
    with np.errstate(all="ignore"):
        for _ in range(100 * len(basis)):
            residuals = np.einsum("tk,k->t", tableau, np.append(targets[basis], 1)) - targets
            slopes = np.where(residuals > 0, up, -down)
            residuals[basis] = slopes[basis] = 0
            needed = -np.einsum("t,tk->k", slopes, tableau)[:-1]
            descents = np.maximum(needed - up[basis], -needed - down[basis])
            leaving = int(np.argmax(descents / np.sqrt(np.einsum("tk,tk->k", tableau, tableau))[:-1]))
            if not descents[leaving] > _NOISE / len(rows):
                break
            rates = tableau[:, leaving] * np.sign(needed[leaving])
            ahead = np.flatnonzero((residuals * rates < 0) & (np.abs(rates) > _NOISE))
            ahead = ahead[np.argsort(-residuals[ahead] / rates[ahead])]
            passed = np.searchsorted(np.cumsum(((up + down) * np.abs(rates))[ahead]), descents[leaving])
            if passed == len(ahead):
                break
            entering = basis[leaving] = int(ahead[passed])
            column = tableau[:, leaving] / tableau[entering, leaving]
            tableau -= column[:, None] * tableau[entering]
            tableau[:, leaving] = column
    return basis
