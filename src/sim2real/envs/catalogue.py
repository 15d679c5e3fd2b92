"""Where the terms of an environment are registered, and found by the names in a task file."""

import contextlib
import functools
import inspect
import sys
from collections import ChainMap
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from sim2real.envs.keys import Term
from sim2real.errors import Refusal, suggest
from sim2real.registry import import_plugins
from sim2real.schema import PositiveNumber

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)
REGISTER = "__register_term__"
"""A module with this global keeps its terms to itself: each decorator calls it instead."""


class Terms:
    """The terms of one sort. As a decorator, it registers a function under its own name."""

    def __init__(self, sort: str, what: str, inherited: "Terms | None" = None):
        self._sort, self._what = sort, what
        self.unmarked: dict[str, Path] = {}
        """The functions in users' files, of which one may lack its decorator."""
        self.functions: ChainMap[str, Function] = (
            inherited.functions.new_child() if inherited else ChainMap()
        )

    def __call__(self, function: F) -> F:
        caller = sys._getframe(1)
        if register := caller.f_globals.get(REGISTER):
            register(self._sort, self._what, function, caller.f_lineno)
        elif self.functions.maps[0].setdefault(function.__name__, function) is not function:
            raise Refusal(f"The {self._what} '{function.__name__}' exists already. Rename yours.")
        return function

    def has(self, name: str) -> bool:
        with contextlib.suppress(Refusal):  # A broken package costs only those who need it.
            self._import_packages()
        return name in self.functions

    def find(self, name: str) -> Function:
        if not self.has(name):
            self._import_packages()
            fix = suggest(name, self.functions)
            if path := self.unmarked.get(name):
                fix = f"Put @{self._sort}_term above it in {path}."
            elif not self.functions:
                fix = "Name the Python file that holds it under 'terms'."
            raise Refusal(f"The {self._what} '{name}' is unknown. {fix}")
        first, *others = (own[name] for own in self.functions.maps if name in own)
        if others:
            raise Refusal(
                f"Both {first.__module__} and {others[0].__module__} have the {self._what} "
                f"'{name}'. Rename yours."
            )
        return first

    def _import_packages(self) -> None:
        import_plugins(f"sim2real.{self._sort}_terms", f"{self._what}s")

    def bind(self, name: str, term: Term, section: str, given: int = 1) -> Function:
        """With its options, which are its parameters after the first `given`.

        Each must be of its annotated type. A `float`, or one without a type, must be positive.
        """
        function, options = self.find(name), dict(term.model_extra or {})
        known = dict(list(inspect.signature(function).parameters.items())[given:])
        for key in known.keys() & type(term).model_fields:
            raise Refusal(f"{section}.{name}.{key} is the task's. Rename the function's parameter.")
        for key, value in options.items():
            if key not in known:
                hint = suggest(key, [*type(term).model_fields, *known])
                raise Refusal(f"{section}.{name} has no key '{key}'. {hint}")
            kind = known[key].annotation
            kind = PositiveNumber if kind in (float, "float", inspect.Parameter.empty) else kind
            try:
                options[key] = TypeAdapter(kind).validate_python(value)
            except ValidationError as error:
                problem = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise Refusal(f"{section}.{name}.{key}: {problem}.") from None
            except PydanticUserError:
                raise Refusal(
                    f"{section}.{name}.{key}: a task file cannot give the type of that parameter. "
                    "Annotate it as a number, a text, a bool or a tuple of them."
                ) from None
        for key, parameter in known.items():
            if parameter.default is parameter.empty and key not in options:
                raise Refusal(f"{section}.{name} lacks the key '{key}'. Add it.")
        return functools.partial(function, **options)


class Catalogue:
    """The terms that a kind of task offers: its own, and all that it inherits.

    Each is given the `Environment` first, and answers with a row for each robot.
    """

    def __init__(self, inherited: "Catalogue | None" = None):
        def terms(sort: str, what: str) -> Terms:
            return Terms(sort, what, getattr(inherited, sort, None))

        self.reward = terms("reward", "reward")
        """`(env, **options)` gives (robots,) values for each second."""
        self.termination = terms("termination", "termination")
        """`(env, **options)` gives (robots,) whether each episode ends."""
        self.event = terms("event", "event")
        """`(env, robots, **options)` changes the robots with these indices."""
        self.command = terms("command", "command")
        """`(env, goals, drawn, **options)` gives (robots, 3) goals in place of `goals`, each step.

        Those of the robots with the indices `drawn` have just been drawn anew.
        """
        self.privileged = terms("privileged", "critic's term")
        """`(env)` gives (robots, size) true values, which only a critic or a teacher sees."""
