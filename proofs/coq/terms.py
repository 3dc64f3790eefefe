"""Kernel terms in Coq's syntax, over the definitions of Kernel.v."""

from collections.abc import Callable, Iterable
from functools import cache

from proofs.kernel.terms import NAT, PROP, REAL, Symbol, Term

SORTS = {NAT: "nat", REAL: "R", PROP: "Prop"}
RING = {"+": "(Rplus {} {})", "*": "(Rmult {} {})", "neg": "(Ropp {})"}
RELATIONS = {"<": "(Rlt {} {})", "<=": "(Rle {} {})", "=": "(@eq R {} {})", "false": "False"}
_SYNTAX = RING | RELATIONS
_SYNTAX |= {"zero": "O", "succ": "(S {})", "real": "(real {})", "inv": "(Rinv {})"}
_SYNTAX |= {"exp": "(exp {})", "log": "(ln {})", "sqrt": "(sqrt {})"}
_SYNTAX |= {"and": "(and {} {})", "or": "(or {} {})", "implies": "({} -> {})"}


def name(symbol: Symbol) -> str:
    """The kernel allows only ASCII identifiers. The sorts keep symbols apart, and off Coq's own names."""
    return symbol.name + "'" + "".join(sort[0] for sort in (*symbol.takes, symbol.sort))


def binders(symbols: Iterable[Symbol]) -> str:
    return "".join(
        f" ({name(s)} : {' -> '.join(SORTS[sort] for sort in (*s.takes, s.sort))})" for s in symbols
    )


@cache
def written(term: Term, depth: int = 0) -> str:
    """The term, under this many binders."""
    if term.op == "bound":
        return f"b{depth - 1 - term.label[0]}"
    if term.op == "number":
        top, bottom = term.label.numerator, term.label.denominator
        return f"({top})" if bottom == 1 else f"({top} / {bottom})"
    if term.op == "sum":
        limit, summand = term.args
        return f"(total {written(limit, depth)} (fun b{depth} : nat => {written(summand, depth + 1)}))"
    if term.op == "forall":
        return f"(forall b{depth} : {SORTS[term.label]}, {written(term.args[0], depth + 1)})"
    args = [written(arg, depth if arg.loose else 0) for arg in term.args]
    if term.op == "symbol":
        return f"({' '.join([name(term.label), *args])})" if args else name(term.label)
    return _SYNTAX[term.op].format(*args)


def polynomial(term: Term, atom: Callable[[Term], str]) -> str:
    """A comparison or a real term, with `atom` naming each part that the rule `linear` does not look into."""
    if term.op == "number":
        return written(term)
    if term.op == "real" and term.args[0].op == "zero":
        return "0"
    if term.op == "real" and term.args[0].op == "succ":
        return f"(Rplus {polynomial(Term('real', term.args[0].args), atom)} 1)"
    if term.op in RING or term.op in RELATIONS:
        return _SYNTAX[term.op].format(*(polynomial(arg, atom) for arg in term.args))
    return atom(term)
