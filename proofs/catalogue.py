"""The claims in words. The catalogue says what is expected of each; only evidence gives it a status."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from importlib.resources import files


class Status(StrEnum):
    PROVED = "proved"
    """The kernel derived it for all inputs."""
    REFUTED = "refuted"
    """It is false, by a counterexample that was decided rigorously."""
    CHECKED = "checked"
    """Its identities hold and a search found no violation. That is not a proof."""
    FAILED = "failed"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement from the lecture, or a reading of one that is false."""

    name: str
    statement: str
    hypotheses: str
    slide: str
    """The title of the slide that it comes from."""
    expected: Status
    counterexample: str | None = None
    """This and the next three are for a false reading."""
    instead: Sequence[str] = ()
    """The true claims that stand nearest."""
    remedy: str | None = None
    """What is true, where no claim here says it all. It is not proved."""
    misreading: bool = False
    """Whether it is a listener's mistake, which the lecture does not state at all."""


_ENTRIES = tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text(encoding="utf-8"))

CLAIMS = {
    name: Claim(name=name, **entry | {"expected": Status(entry.get("expected", "proved"))})
    for name, entry in _ENTRIES.items()
}
"""Every claim by name, in the order of the lecture."""
