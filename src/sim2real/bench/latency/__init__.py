"""Time a state's way round our graph, against a ring of four nodes that do nothing.

The ring runs first, on rclpy's default executor, and then the graph; both at 200 Hz.
"""

import argparse
from dataclasses import asdict

from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal, require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=float, default=25, help="for each, from 1 to 25 (default: %(default)s)"
    )
    parser.add_argument("--view", action="store_true", help="also time it with the view open")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    if not 1 <= args.seconds <= 25:
        raise Refusal("--seconds must be from 1 to 25, so that it fits in the standard course.")
    require("rclpy", "ros", "Without a sourced ROS 2, this benchmark")
    from sim2real.bench.latency.comparison import measure_graph, measure_ring

    with reporting(args.json) as report:
        ring, graph = measure_ring(args.seconds), measure_graph(args.seconds)
        ratio = round(graph.p99_ms / ring.p99_ms, 2)
        report({"ring": asdict(ring), "graph": asdict(graph), "p99_ratio": ratio})
        rows = {"ring": ring, "graph": graph}
        if args.view:
            rows["viewed"] = measure_graph(args.seconds, view=True)
            report({"viewed": asdict(rows["viewed"])})
        print(f"{'':8}{'p50 ms':>8}{'p99 ms':>8}{'CPU %':>8}{'largest MB':>12}")
        for name, m in rows.items():
            largest = max(m.memory_mb.values())
            print(f"{name:8}{m.p50_ms:8.2f}{m.p99_ms:8.2f}{m.cpu_percent:8.0f}{largest:12.0f}")
        print(f"The graph's p99 is {ratio:.2f} times the ring's.")
    return 0
