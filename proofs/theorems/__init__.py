"""The kernel's theorems, by claim. Each module lists its own in `CLAIMS`."""

from importlib import import_module

from proofs.tactics import Lemma

TOPICS = (
    "anytime",
    "bayes",
    "gap",
    "hedge",
    "squared",
)

THEOREMS: dict[str, tuple[Lemma, ...]] = {
    claim: lemmas for topic in TOPICS for claim, lemmas in import_module(f"{__name__}.{topic}").CLAIMS.items()
}
"""The lemmas that together state a claim, the main one first. None is proved until it is asked for."""
