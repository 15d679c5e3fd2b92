"""Break src/sim2real/safety in one small way at a time, and see that a test notices each.

No file is edited. The quick tests run once, to learn which of them reach each line. Each
mutant then gets a fork of this process, with its code swapped in memory, and those tests alone.
A survivor fails the run unless mutants.txt explains it, and so does an explanation of nothing.

    python tools/mutate.py [MODULE ...]
"""

import ast
import copy
import gc
import importlib
import inspect
import mmap
import os
import signal
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Threads do not survive a fork.

import pytest

ROOT = Path(__file__).resolve().parents[1]
SOURCE, TESTS = ROOT / "src/sim2real/safety", ROOT / "test/safety"
EXPLAINED = ROOT / "tools/mutants.txt"
SLOW = ("test_in_engine.py", "test_arm_in_engine.py", "test_real_logs.py", "test_fuzz.py")
CPU_LIMIT = 30  # s in one test, after which a mutant is in an endless loop

OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult],
    ast.Pow: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.Lt],
}
PAIRS = ("min", "max"), ("minimum", "maximum"), ("argmin", "argmax"), ("any", "all")
OPPOSITES = {a: b for pair in (*PAIRS, ("lower", "upper")) for a, b in (pair, pair[::-1])}
BOUNDS = {
    "abs",
    "min",
    "max",
    "minimum",
    "maximum",
    "within",
    "clipped",
    "bounded_damping",
    "round",
}


def variants(node: ast.AST) -> Iterator[ast.AST]:
    """What may stand in a node's place."""

    def but(**fields: object) -> ast.AST:
        changed = copy.copy(node)
        vars(changed).update(fields)
        return changed

    match node:
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op):
            yield from (but(op=other()) for other in OPERATORS.get(type(op), ()))
        case ast.Compare(ops=ops):
            for i, op in enumerate(ops):
                for other in OPERATORS[type(op)]:
                    yield but(ops=[*ops[:i], other(), *ops[i + 1 :]])
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(value=bool(value)):
            yield but(value=not value)
        case ast.Constant(value=int(value) | float(value)):
            yield but(value=value + 1)
        case ast.Name(id=name, ctx=ast.Load()) if name in OPPOSITES:
            yield but(id=OPPOSITES[name])
        case ast.Attribute(attr=name, ctx=ast.Load()) if name in OPPOSITES:
            yield but(attr=OPPOSITES[name])
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[first, *_]):
            if name in BOUNDS:
                yield first
        case ast.If() | ast.IfExp():
            yield from (but(test=ast.Constant(always)) for always in (True, False))
    match node:
        case ast.Assign() | ast.AugAssign() | ast.Raise() | ast.Expr(value=ast.Call()):
            yield ast.Pass()


def rewrites(node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST, ast.AST]]:
    """Each changed copy of a tree, with the old part and the new. Types and messages are spared."""
    for variant in variants(node):
        yield variant, node, variant
    for name, value in ast.iter_fields(node):
        if name in ("annotation", "returns", "decorator_list") or isinstance(node, ast.JoinedStr):
            continue
        children = value if isinstance(value, list) else [value]
        for i, child in enumerate(children):
            for tree, old, new in rewrites(child) if isinstance(child, ast.AST) else ():
                parent = copy.copy(node)
                siblings = [*children[:i], tree, *children[i + 1 :]]
                setattr(parent, name, siblings if children is value else tree)
                yield parent, old, new


@dataclass(frozen=True)
class Mutant:
    module: str
    path: tuple[str, ...]  # to a function in the module; empty for a constant
    statement: ast.stmt
    name: str
    lines: range  # of the innermost statement that it changes

    def function(self) -> object:
        found: object = importlib.import_module(f"sim2real.safety.{self.module}")
        for part in self.path:
            found = inspect.getattr_static(found, part)
        return getattr(found, "fget", None) or getattr(found, "__func__", found)

    def install(self) -> None:
        module = vars(importlib.import_module(f"sim2real.safety.{self.module}"))
        if not self.path:
            before = dict(module)
            self._execute(self.statement, module)
            for other in (m for n, m in sys.modules.items() if n.startswith("sim2real.safety.")):
                for name, value in before.items():  # Follow `from module import CONSTANT`.
                    if name.isupper() and vars(other).get(name) is value:
                        setattr(other, name, module[name])
            return
        bare, scope = copy.copy(self.statement), dict(module)
        bare.decorator_list = []
        own, holder = self.function(), ast.parse("class Holder: pass").body[0]
        if own.__code__.co_freevars:  # A method that calls super() closes over its class.
            bare.body = [*ast.parse("__class__").body, *bare.body]
        holder.body = [bare]
        self._execute(holder, scope)
        new = vars(scope["Holder"])[self.path[-1]]
        own.__code__, own.__defaults__ = new.__code__, new.__defaults__

    def _execute(self, statement: ast.stmt, scope: dict) -> None:
        exec(compile(ast.unparse(ast.fix_missing_locations(statement)), "mutant", "exec"), scope)


def mutants(module: str) -> Iterator[Mutant]:
    seen: Counter[str] = Counter()
    for top in ast.parse((SOURCE / f"{module}.py").read_text()).body:
        for unit in top.body if isinstance(top, ast.ClassDef) else [top]:
            if isinstance(unit, ast.FunctionDef):
                path = (unit.name,) if unit is top else (top.name, unit.name)
                where = ".".join(path)
            elif isinstance(unit, ast.Assign) and unit is top:
                path, where = (), ast.unparse(unit.targets[0])
            else:
                continue
            for statement, old, new in rewrites(unit):
                if not isinstance(statement, ast.Pass):
                    change = " -> ".join(ast.unparse(n).splitlines()[0] for n in (old, new))
                    seen[name := f"{module}.{where}: {change}"] += 1
                    suffix = f" ({seen[name]})" if seen[name] > 1 else ""
                    yield Mutant(module, path, statement, name + suffix, lines_about(old, unit))


def lines_about(node: ast.AST, unit: ast.stmt) -> range:
    around = [s for s in ast.walk(unit) if isinstance(s, ast.stmt) and node in ast.walk(s)]
    return range(around[-1].lineno, around[-1].end_lineno + 1)


class Hunt:
    """A pytest plug-in that takes over the running of the collected tests."""

    def __init__(self, targets: list[Mutant]):
        self.targets, self.survivors, self.finished = targets, [], False
        self._reach: dict[tuple[str, int], set[pytest.Item]] = defaultdict(set)
        self._seconds: dict[pytest.Item, float] = {}
        self._kills: Counter[tuple[str, tuple[str, ...], pytest.Item]] = Counter()
        self._running = memoryview(mmap.mmap(-1, 4)).cast("i")  # A fork says which test it is at.

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._survey(session.items)
        if session.testsfailed:
            return True
        gc.freeze()  # Or each fork would copy all that it collects among.
        for count, mutant in enumerate(self.targets, 1):
            items = self._tests_for(mutant)
            if self._survives(mutant, items, session):
                self.survivors.append(mutant.name)
            else:
                self._kills[mutant.module, mutant.path, items[self._running[0]]] += 1
            if count % 100 == 0:
                print(f"{count} of {len(self.targets)} mutants", flush=True)
        self.finished = True
        return True

    def _tests_for(self, mutant: Mutant) -> list[pytest.Item]:
        """First those that are quick, are the module's own, or have killed in the same function."""
        file = str(SOURCE / f"{mutant.module}.py")
        items = set().union(*(self._reach[file, line] for line in mutant.lines))
        users = set().union(*(own for (name, _), own in self._reach.items() if name == file))

        def cost(item: pytest.Item) -> float:
            odds = 0.01 + (item in users) + 10 * (item.path.name == f"test_{mutant.module}.py")
            odds += 30 * self._kills[mutant.module, mutant.path, item]
            return self._seconds[item] / odds

        return sorted(items if mutant.path else self._seconds, key=cost)

    def _survey(self, items: list[pytest.Item]) -> None:
        """The first test is said to follow the last, so that the forks inherit the fixtures."""
        folder = str(SOURCE)
        for item, following in zip(items, [*items[1:], items[0]], strict=True):

            def trace(
                frame: FrameType, event: str, _: object, item: pytest.Item = item
            ) -> Callable | None:
                if event == "call" and not frame.f_code.co_filename.startswith(folder):
                    return None
                self._reach[frame.f_code.co_filename, frame.f_lineno].add(item)
                return trace

            began = time.process_time()
            sys.settrace(trace)
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            sys.settrace(None)
            self._seconds[item] = time.process_time() - began
        print()

    def _survives(self, mutant: Mutant, items: list[pytest.Item], session: pytest.Session) -> bool:
        sys.stdout.flush()
        if child := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if status not in (0, 1, -signal.SIGPROF):
                pytest.exit(f"Could not try the mutant {mutant.name} (status {status}).", 3)
            return status == 0
        status = 2
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(1, 2)
            session.config.option.tbstyle = "native"  # pytest's own takes longer than the tests.
            mutant.install()
            # The survey has left pytest in the file of its first test.
            session._setupstate.teardown_exact(items[0] if items else None)
            for i, (item, following) in enumerate(zip(items, [*items[1:], None], strict=False)):
                if not session.testsfailed:
                    self._running[0] = i
                    signal.setitimer(signal.ITIMER_PROF, CPU_LIMIT)
                    item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            status = 1 if session.testsfailed else 0
        finally:
            os._exit(status)


def main() -> int:
    known = sorted(path.stem for path in SOURCE.glob("[!_]*.py"))
    modules = sys.argv[1:] or known
    if unknown := set(modules) - set(known):
        sys.exit(f"There is no module {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    hunt = Hunt([mutant for module in modules for mutant in mutants(module)])
    options = ["-q", "--capture=no", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]
    status = pytest.main([str(TESTS), *options, *(f"--ignore={TESTS / s}" for s in SLOW)], [hunt])
    if status or not hunt.finished:
        sys.exit("No verdict: the tests must pass unmutated, and every mutant must be tried.")

    lines = (line.strip() for line in EXPLAINED.read_text().splitlines())
    explained = {line for line in lines if line.partition(".")[0] in modules}
    unexplained = [name for name in hunt.survivors if name not in explained]
    stale = sorted(explained - set(hunt.survivors))
    for title, names in (("Survived", unexplained), ("Explained, but no survivor", stale)):
        for name in names:
            print(f"{title}: {name}")
    total, alive = len(hunt.targets), len(hunt.survivors)
    print(
        f"{total} mutants: {total - alive} killed, {alive} survived, {len(unexplained)} unexplained"
    )
    return 1 if unexplained or stale else 0


if __name__ == "__main__":
    sys.exit(main())
