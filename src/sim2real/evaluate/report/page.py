"""The report: one HTML file that needs no other, and no network. The verdict comes first."""

from collections.abc import Sequence
from html import escape

from sim2real import __version__
from sim2real.evaluate.report.markup import document, note, table, verdict
from sim2real.evaluate.results import PolicyResult


def render_page(results: Sequence[PolicyResult], sections: Sequence[str], command: str) -> str:
    """`sections` are the task's, and `command` is the one that repeats the evaluation."""
    first, robot = results[0], results[0].headline.scenario.profile.name
    title = f"{', '.join(result.name for result in results)} on {robot}"
    checksums = [(r.name, r.headline.scenario.policy.sha256) for r in results]
    parts = [
        f"<h1>{escape(title)}</h1>",
        *(
            verdict(r.verdict.grade, f"{r.name}: {r.verdict.grade}", r.verdict.reason)
            for r in results
        ),
        *(f"<p>{escape(result.against(first))}</p>" for result in results[1:]),
        *sections,
        "<h2>To repeat it</h2>",
        f"<p><code>{escape(command)}</code></p>",
        table([("Policy", "SHA-256"), *checksums]),
        note(f"Written by sim2real {__version__}."),
    ]
    return document(title, parts)
