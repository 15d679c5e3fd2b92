"""Measure one part of the stack on this machine. Run it with nothing else running."""

import argparse
import importlib
import pkgutil

from sim2real import bench


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = parser.add_subparsers(title="benchmarks", metavar="NAME", required=True)
    for entry in pkgutil.iter_modules(bench.__path__):
        module = importlib.import_module(f"{bench.__name__}.{entry.name}")
        text = module.__doc__ or ""
        benchmark = names.add_parser(entry.name, help=text.splitlines()[0], description=text)
        module.add_arguments(benchmark)
        benchmark.set_defaults(benchmark=module.run)


def run(args: argparse.Namespace) -> int:
    return int(args.benchmark(args))
