"""The kernel's theorems, by claim. Each module lists its own in `CLAIMS`."""

from importlib import import_module

from proofs.tactics import Lemma

TOPICS = (
    "adahedge",
    "anytime",
    "bayes",
    "entropification",
    "fixed_share",
    "gap",
    "gradient",
    "hedge",
    "lower_bounds",
    "misreadings",
    "sleepers",
    "squared",
    "unmixable",
)

THEOREMS: dict[str, tuple[Lemma, ...]] = {}
"""The lemmas that together state a claim, the main one first. None is proved until it is asked for."""

for _topic in TOPICS:
    for _claim, _lemmas in import_module(f"{__name__}.{_topic}").CLAIMS.items():
        THEOREMS[_claim] = THEOREMS.get(_claim, ()) + _lemmas
