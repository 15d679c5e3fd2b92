"""Running a user's file of terms, so that whatever goes wrong in it is told with its line."""

import contextlib
import dataclasses
import inspect
import secrets
import sys
import traceback
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from sim2real.envs.catalogue import REGISTER, Catalogue, Function
from sim2real.envs.mirror import MIRRORS
from sim2real.envs.script import SECTIONS, Record, Script
from sim2real.errors import Refusal
from sim2real.schema import Number


class OwnTerms:
    """One run of a script, in a module of its own. Nothing of it reaches another task."""

    def __init__(self, script: Script, name: str | None = None):
        self.script = script
        self.terms: dict[tuple[str, str], OwnTerm] = {}
        self.module = ModuleType(name or f"sim2real_terms_{secrets.token_hex(8)}")
        vars(self.module).update({"__file__": str(script.path), REGISTER: self._register})
        sys.modules[self.module.__name__] = self.module  # Dataclasses and pickle look there.
        with self.blaming("the file"):
            exec(compile(script.text, script.path, "exec", dont_inherit=True), vars(self.module))
        for term in self.terms.values():
            if term.function in MIRRORS:
                MIRRORS[term] = MIRRORS[term.function]

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process runs the text that was trusted, whatever the file holds by then."""
        return OwnTerms, (self.script, self.module.__name__)

    def term(self, sort: str, name: str) -> "OwnTerm":
        return self.terms[sort, name]

    def add_to(self, catalogue: Catalogue) -> None:
        for (sort, name), term in self.terms.items():
            terms = getattr(catalogue, sort)
            if terms.has(name):
                other = terms.functions[name]
                where = f" in {other.owner.script.path}" if isinstance(other, OwnTerm) else ""
                raise term.refusal(f"exists already{where}. Rename yours.")
            terms.functions[name] = term
        for sort in SECTIONS:
            getattr(catalogue, sort).unmarked.update(
                (name, self.script.path)
                for name, value in vars(self.module).items()
                if inspect.isfunction(value) and value.__module__ == self.module.__name__
            )

    def record(self) -> Record:
        names = {
            section: tuple(name for own, name in self.terms if own == sort)
            for sort, section in SECTIONS.items()
        }
        return Record(file=self.script.path.name, sha256=self.script.sha256, names=names)

    @contextlib.contextmanager
    def blaming(self, what: str, line: int | None = None) -> Iterator[None]:
        """Names the script's line nearest to an error, or else this one."""
        try:
            yield
        except (Exception, SystemExit) as error:  # A user's code can fail in any way.
            path = str(self.script.path)
            frames = traceback.walk_tb(error.__traceback__)
            lines = [at for frame, at in frames if frame.f_code.co_filename == path]
            line = lines[-1] if lines else line or getattr(error, "lineno", 1)
            raise Refusal(f"{path}, line {line}: {what} fails. {_explain(error)}") from error

    def _register(self, sort: str, what: str, function: Function, line: int) -> None:
        if (key := (sort, function.__name__)) in self.terms:
            raise Refusal(f"The {what} '{key[1]}' is on line {self.terms[key].line} too. Keep one.")
        self.terms[key] = OwnTerm(self, *key, f"the {what} '{key[1]}'", function, line)


@dataclasses.dataclass(frozen=True, eq=False)
class OwnTerm:
    """A user's function, whose every answer is checked."""

    owner: OwnTerms
    sort: str
    name: str
    what: str
    function: Function
    line: int

    def __reduce__(self) -> tuple[Any, ...]:
        return self.owner.term, (self.sort, self.name)

    @property
    def __signature__(self) -> inspect.Signature:
        """With the type that a task file's value must have, for each parameter."""
        listed = inspect.signature(self.function).parameters.values()
        named = (p for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
        return inspect.Signature([p.replace(annotation=self._type_of(p)) for p in named])

    def __call__(self, env: Any, /, *given: Any, **options: Any) -> Any:
        if self.sort == "event":  # The events before it may have moved the robots.
            env.truth = env.physics.truth()
        shared = _read_only(_arrays(env.truth) + [env.command.goal] * (self.sort != "event"))
        # numpy would warn of a NaN that is refused below, or that np.where drops.
        with self.owner.blaming(self.what, self.line), shared, np.errstate(all="ignore"):
            answer = self.function(env, *given, **options)
            values = np.asarray(None if self.sort == "event" else answer)
        if self.sort != "event":
            return self._checked(values, env.robots)
        if not all(np.isfinite(part).all() for part in _arrays(env.physics.truth())):
            raise self.refusal("gives a robot a state of NaN or infinity. Keep its values finite.")
        return None

    def refusal(self, problem: str) -> Refusal:
        return Refusal(f"{self.owner.script.path}, line {self.line}: {self.what} {problem}")

    def _checked(self, values: np.ndarray, robots: int) -> np.ndarray:
        wanted, columns = {
            "command": ("(robots, 3)", (3,)),
            "privileged": ("(robots, size)", values.shape[1:2] or (1,)),
        }.get(self.sort, ("(robots,)", ()))
        if values.dtype.kind not in "biuf":
            raise self.refusal(f"returns no numbers. Return an array of shape {wanted}.")
        if values.shape != (robots, *columns):
            raise self.refusal(
                f"returns shape {values.shape} for {robots} robots. Return {wanted}."
            )
        if self.sort == "termination":
            if values.dtype != bool:
                raise self.refusal("returns numbers. Return a comparison, such as height < 0.2.")
            return values
        # The networks learn in single precision.
        if not (usable := np.abs(values.astype(np.float64)) <= np.finfo(np.float32).max).all():
            raise self.refusal(
                f"returns {values[~usable][0]:g}. Guard its divisions, roots and logarithms."
            )
        return values.astype(np.float64)

    def _type_of(self, parameter: inspect.Parameter) -> Any:
        kind = parameter.annotation
        if isinstance(kind, str):
            try:
                kind = eval(kind, vars(self.owner.module))
            except Exception:  # It may name what only a type checker imports.
                kind = parameter.empty
        if kind is parameter.empty:
            like = {float: Number, int: int | Number, bool: bool, str: str}
            return like.get(type(parameter.default), Any)
        return Number if kind is float else kind


def _explain(error: BaseException) -> str:
    if isinstance(error, Refusal):
        return str(error)
    fix = "Correct it there."
    if isinstance(error, ImportError):
        fix = "Correct the name, install that package, or put its folder on PYTHONPATH."
    said = " ".join(str(error).split())[:300].rstrip(".")
    return f"{type(error).__name__}{': ' if said else ''}{said}. {fix}"


def _arrays(truth: Any) -> list[np.ndarray]:
    parts = (getattr(truth, field.name) for field in dataclasses.fields(truth))
    return [part for part in parts if isinstance(part, np.ndarray)]


@contextlib.contextmanager
def _read_only(arrays: list[np.ndarray]) -> Iterator[None]:
    """Or an innocent `-=` would change what the other terms and the policy see."""
    shared = [part for part in arrays if part.flags.writeable]
    for part in shared:
        part.flags.writeable = False
    try:
        yield
    finally:
        for part in sorted(shared, key=lambda part: part.base is not None):  # views last
            part.flags.writeable = True
