"""Reading a report as a browser would."""

import base64
import json
from html.parser import HTMLParser

import numpy as np


class Plot:
    def __init__(self, figure):
        self.traces, self.layout = figure["data"], figure["layout"]

    def on(self, title):
        """The x and y of each trace in the panel whose y axis has this title."""
        (axis,) = (
            key.replace("axis", "")
            for key, value in self.layout.items()
            if key.startswith("yaxis") and value.get("title", {}).get("text") == title
        )
        return [
            [np.frombuffer(base64.b64decode(trace[c]["bdata"]), trace[c]["dtype"]) for c in "xy"]
            for trace in self.traces
            if trace["yaxis"] == axis
        ]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.addresses, self.texts, self.plots = [], [], []
        self.feed(html[html.index("<body>") :])

    def handle_starttag(self, tag, attributes):
        self.addresses += [value for key, value in attributes if key in ("src", "href")]
        self.plots += [Plot(json.loads(value)) for key, value in attributes if key == "data-figure"]

    def handle_data(self, data):
        self.texts += filter(None, [data.strip()])
