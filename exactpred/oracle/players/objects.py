"""An implementation in Python: the same exchange as the protocol's, as calls."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from inspect import signature
from typing import Any

from exactpred.errors import InputError, shown
from exactpred.oracle.explaining.mistakes import imitated
from exactpred.oracle.formats import Format
from exactpred.oracle.games.subject import Skip, Subject
from exactpred.oracle.games.trial import Answer, Trial
from exactpred.oracle.players.implementation import Crash, Implementation, answer_of


class PythonObject(Implementation):
    """`make` is told `loss_range` and `loss` only if it names them, so that it need not know of them."""

    def __init__(
        self, make: Callable[..., Any], subject: Subject, format: Format, *, sleepers: bool, classes: bool
    ) -> None:
        if not callable(make):
            raise InputError(
                f"{shown(make)} can't be called; give a class, or a function that makes the learner"
            )
        self.name = getattr(make, "__name__", type(make).__name__)
        self.format, self.sleepers, self.classes = format, sleepers, classes
        self._make, self._subject = make, subject
        self._named: set[str] = set()
        with suppress(ValueError):  # a compiled class may have no signature
            self._named = signature(make).parameters.keys() & {"loss_range", "loss"}

    def answers(self, trial: Trial) -> Iterator[Answer]:
        start = deepcopy(trial.start())
        self._check_it_can_know_the_range(trial)
        extras = {name: start.get(name) for name in self._named}
        try:
            try:
                player = self._make(
                    experts=start["experts"], rounds=start["rounds"], **start["parameters"], **extras
                )
            except NotImplementedError as refusal:
                raise Skip(f"unsupported: {shown(refusal, 200)}") from None
            for row in trial.rows:
                question = trial.question(row)
                forecasts = [deepcopy(question.pop("forecasts"))] if trial.loss is not None else []
                yield _answer(player.predict(*forecasts, **question), trial)
                player.update(*trial.feedback(row).values())
        except (Skip, Crash):
            raise
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = (
                "" if frame.filename == __file__ else f" ({shown(frame.filename, 200)} line {frame.lineno})"
            )
            raise Crash(f"it raised {type(error).__name__}: {shown(error, 300)}{place}") from error

    def _check_it_can_know_the_range(self, trial: Trial) -> None:
        """Skips a game whose range the suite chose, if that range matters and `make` isn't told it."""
        asked = self._subject.loss
        loss: Any = trial.loss
        fixed = self._subject.loss_range if asked is None else asked.domain
        ends: Any = trial.loss_range if loss is None else loss.domain
        if fixed or self._named or ends in (None, (0, 1)):
            return
        (lo, hi), short = ends, trial.first(4)
        wider: Any = (
            {"loss_range": (lo, 2 * hi - lo)} if loss is None else {"loss": replace(loss, hi=2 * hi - lo)}
        )
        if imitated(short) != imitated(replace(short, **wider)):
            name = "loss_range" if loss is None else "loss"
            raise Skip(f"the answers depend on the range, and `make` has no parameter {name}")


def _answer(result: Any, trial: Trial) -> Answer:
    fields = (
        result if isinstance(result, Mapping) else {"weights" if trial.loss is None else "prediction": result}
    )
    try:
        return answer_of(fields, trial)
    except ValueError as error:
        raise Crash(f"predict gave no answer: {error}") from None
