"""Pins the public names and signatures. After adding to them, run this file to renew the list.

A line may gain an optional keyword at its end. Any other change to a line breaks somebody's program.
"""

import inspect
import re
from dataclasses import fields, is_dataclass
from enum import Enum
from importlib import import_module
from pathlib import Path

import exactpred as xp

PINNED = Path(__file__).parent / "fixtures" / "public_names.txt"
MODULES = ["exactpred", "exactpred.strategies", "proofs", "proofs.tactics"]
BUILT_BY_USERS = (xp.Learner, xp.Loss, xp.Guarantee, xp.Tally, xp.Player, xp.CountableHedge)
ARITHMETICS = (xp.Exact, xp.Mpmath, xp.Symbolic)


def signature(function):
    def bare(parameter):
        default = parameter.default
        is_function = callable(default) and default is not parameter.empty
        return parameter.replace(annotation=parameter.empty, default=... if is_function else default)

    return str(inspect.Signature([bare(p) for p in inspect.signature(function).parameters.values()]))


def members(kind):
    names = {field.name for field in fields(kind)} if is_dataclass(kind) else set()
    return sorted(name for name in names | set(dir(kind)) if not name.startswith("_"))


def description(value):
    if not inspect.isclass(value):
        return signature(value) if inspect.isfunction(value) else ""
    if issubclass(value, Enum):
        return ": " + " ".join(member.value for member in value)
    if issubclass(value, Exception):
        return f": {value.__base__.__name__}"
    if value in (xp.Player, xp.CountableHedge):
        return f"{signature(value)}: {' '.join(members(value))}"
    return (
        signature(value)
        if issubclass(value, BUILT_BY_USERS + ARITHMETICS)
        else ": " + " ".join(members(value))
    )


def lines():
    modules = map(import_module, MODULES)
    return [
        f"{m.__name__}.{name}{description(getattr(m, name))}" for m in modules for name in sorted(m.__all__)
    ]


def test_the_public_names_are_as_pinned():
    assert lines() == PINNED.read_text(encoding="utf-8").splitlines()


def test_every_public_name_has_a_docstring_and_a_place_in_the_manual():
    manual = " ".join(
        page.read_text(encoding="utf-8") for page in Path(__file__).parents[1].glob("docs/*.md")
    )
    assert [name for name in xp.__all__ if not getattr(xp, name).__doc__] == []
    assert [name for name in xp.__all__ if not re.search(rf"[`.]{name}\b", manual)] == []


if __name__ == "__main__":
    PINNED.write_text("\n".join(lines()) + "\n", encoding="utf-8")
