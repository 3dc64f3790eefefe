"""Replays the kernel's derivations in Coq, which then takes the kernel's place as what is trusted."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from exactpred.errors import InputError
from proofs.coq.export import export
from proofs.tactics import Lemma
from proofs.theorems import THEOREMS

__all__ = ["Rejected", "replay"]

# What Coq's own library assumes in order to have classical logic and the real numbers.
LIBRARY_AXIOMS = frozenset(
    {
        "ClassicalDedekindReals.sig_forall_dec",
        "ClassicalDedekindReals.sig_not_dec",
        "Classical_Prop.classic",
        "FunctionalExtensionality.functional_extensionality_dep",
    }
)
_SECTION = re.compile(r"^Section (\w+)\.$.*?^End \1\.$", re.MULTILINE | re.DOTALL)


class Rejected(Exception):
    """Coq did not accept a derivation, or accepted it only on an axiom that is not its library's."""


def replay(lemmas: Iterable[Lemma]) -> list[str]:
    """Has Coq check the lemmas, and each statement of Headlines.v that follows from one of them.

    Returns the axioms that `Print Assumptions` lists for them all. Raises `Rejected` if Coq says no,
    and `InputError` if it is not installed.
    """
    coqc = shutil.which("coqc")
    if coqc is None:
        raise InputError(
            "replaying in Coq needs the program coqc, which is not on the PATH; install Coq 8.16 "
            "(on Debian or Ubuntu: apt-get install coq), or leave --coq out"
        )
    chosen = dict.fromkeys(lemmas)
    claims = {main: claim for claim, (main, *_) in THEOREMS.items() if main in chosen}
    theorems = {f"kernel_{claims.get(lemma, place)}": lemma.theorem for place, lemma in enumerate(chosen)}
    package = files(__name__)
    headlines = package.joinpath("Headlines.v").read_text(encoding="utf-8")
    headlines = _SECTION.sub(lambda section: section[0] if section[1] in claims.values() else "", headlines)
    everything = ", ".join(["I", *theorems, *_SECTION.findall(headlines)])
    headlines += f"Definition everything := ({everything}).\nPrint Assumptions everything.\n"
    sources = {
        "Kernel.v": package.joinpath("Kernel.v").read_text(encoding="utf-8"),
        "Exported.v": export(theorems),
        "Headlines.v": headlines,
    }
    axioms = sorted(re.findall(r"^(?!Axioms:|Closed under)(\S+)", _compile(coqc, sources), re.MULTILINE))
    if foreign := [axiom for axiom in axioms if axiom not in LIBRARY_AXIOMS]:
        raise Rejected(f"the proofs rest on axioms that are not Coq's own: {', '.join(foreign)}")
    return axioms


def _compile(coqc: str, sources: dict[str, str]) -> str:
    """Compiles the files in order. Returns what the last one prints."""
    with TemporaryDirectory() as folder:
        for name, source in sources.items():
            Path(folder, name).write_text(source, encoding="utf-8")
            done = subprocess.run(
                [coqc, "-q", name], cwd=folder, capture_output=True, encoding="utf-8", check=False
            )
            if done.returncode:
                raise Rejected(f"Coq rejected {name}: {done.stderr.strip()[:1000]}")
    return done.stdout
