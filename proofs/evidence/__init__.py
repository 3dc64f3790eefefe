"""Evidence beside the kernel's: each claim in sympy, its identities, and a search for a violation."""

from collections.abc import Callable

from proofs.evidence import bayes, entropification, extensions, hedge, lower_bounds, mixability
from proofs.evidence.statement import Statement

STATEMENTS: dict[str, Callable[[], Statement]] = {
    build.__name__: build
    for topic in (bayes, entropification, extensions, hedge, lower_bounds, mixability)
    for build in topic.STATEMENTS
}
"""For each claim, the function that builds its statement."""
