"""Where the terms of an environment are registered, and found by the names in a task file."""

import functools
import inspect
from collections import ChainMap
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from sim2real.envs.keys import Term
from sim2real.errors import Refusal, suggest
from sim2real.registry import import_plugins
from sim2real.schema import PositiveNumber

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)


class Terms:
    """The terms of one sort. As a decorator, it registers a function under its own name."""

    def __init__(self, what: str, group: str, inherited: "Terms | None" = None):
        self._what, self._group = what, group
        self.functions: ChainMap[str, Function] = (
            inherited.functions.new_child() if inherited else ChainMap()
        )

    def __call__(self, function: F) -> F:
        if self.functions.maps[0].setdefault(function.__name__, function) is not function:
            raise Refusal(f"The {self._what} '{function.__name__}' exists already. Rename yours.")
        return function

    def find(self, name: str) -> Function:
        if name not in self.functions:
            import_plugins(self._group, f"{self._what}s")
        if name not in self.functions:
            raise Refusal(f"The {self._what} '{name}' is unknown. {suggest(name, self.functions)}")
        return self.functions[name]

    def bind(self, name: str, term: Term, section: str, given: int = 1) -> Function:
        """With its options, which are its parameters after the first `given`.

        Each must be of its annotated type. A `float`, or one without a type, must be positive.
        """
        function, options = self.find(name), dict(term.model_extra or {})
        known = dict(list(inspect.signature(function).parameters.items())[given:])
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
            return Terms(what, f"sim2real.{sort}_terms", getattr(inherited, sort, None))

        self.reward = terms("reward", "reward")
        """`(env, **options)` gives (robots,) values for each second."""
        self.termination = terms("termination", "termination")
        """`(env, **options)` gives (robots,) whether each episode ends."""
        self.event = terms("event", "event")
        """`(env, robots, **options)` changes the robots with these indices."""
        self.privileged = terms("privileged", "critic's term")
        """`(env)` gives (robots, size) true values, which only a critic or a teacher sees."""
