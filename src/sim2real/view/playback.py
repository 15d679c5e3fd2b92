"""A recording, with a slider for the time."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import viser

from sim2real.bags import images
from sim2real.bags.bag_source import BagSource
from sim2real.bags.images import StoredImage
from sim2real.bags.options import CAMERA_ROLE
from sim2real.bags.segment import Columns, join, length, take
from sim2real.bags.source import Source
from sim2real.errors import Refusal
from sim2real.evaluate.frames import pixels_of
from sim2real.evaluate.snapshot import Snapshot, hazards_in, planar
from sim2real.files import MEGABYTE
from sim2real.robot.state import NANOSECONDS
from sim2real.view.panel import WINDOW, Panel, Text
from sim2real.view.scene import Scene

PERIOD = 0.04  # s between the samples that are kept
MOST_IMAGES = 300 * MEGABYTE
_SHOWN = (
    "times",
    "positions",
    "efforts",
    "odometry",
    "imu_orientations",
    "goals",
    "modes",
    "phases",
)


class Recording:
    def __init__(self, source: Source):
        self.profile, parts, statuses = source.profile, [], []
        for block in source.blocks():
            samples = {name: block.samples[name] for name in _SHOWN if name in block.samples}
            if "commands" in block.samples:
                samples["limits"] = block.samples["commands"][:, 5]
            if "joint_states" in block.tracks:
                samples["received"] = block.tracks["joint_states"]["received"]
            parts.append(take(samples, np.unique(samples["times"] // PERIOD, return_index=True)[1]))
            own = block.tracks.get("diagnostics", {})
            statuses.append({name: own[name] for name in ("times", "fault", "hazards") if own})
        self._samples, self._statuses = join(parts), join(statuses)
        self.times = self._samples["times"]
        self._images = _images(source) if isinstance(source, BagSource) else []
        self._received = np.array([image.received for image in self._images])

    def at(self, seconds: float, with_image: bool = True) -> Snapshot:
        sample = _latest(self._samples, seconds)
        status = _latest(self._statuses, seconds) if length(self._statuses) else {}
        odometry, turn = sample.get("odometry"), sample.get("imu_orientations")
        base = {"orientation": None if turn is None else self.profile.base_orientation(turn)}
        if odometry is not None and np.isfinite(odometry).all():
            axes = 3 if self.profile.rotors else 2  # A motion capture knows the height.
            base = {"position": odometry[:axes], "orientation": odometry[3:7]}
            base["velocity"] = planar(odometry[7:10], odometry[10:])
        image = None
        if with_image and self._images:
            place = max(int(np.searchsorted(self._received, sample["received"], "right")) - 1, 0)
            if abs(self._received[place] - sample["received"]) < 10 * NANOSECONDS:
                with contextlib.suppress(Refusal):
                    image = pixels_of(self._images[place])
        return Snapshot(
            time=float(sample["times"]),
            joint_positions=sample["positions"],
            torques=sample.get("efforts"),
            limits=sample.get("limits"),
            goal=sample.get("goals"),
            state=", ".join(
                filter(None, (str(sample.get(name, "")) for name in ("modes", "phases")))
            ),
            hazards=hazards_in(str(status.get("fault", "")), str(status.get("hazards", ""))),
            image=image,
            **base,  # type: ignore[arg-type]
        )


def play(
    server: viser.ViserServer, recording: Recording, name: str, stop: Callable[[], bool]
) -> None:
    Text(server).show(name)
    scene, panel, gui = (
        Scene(server, recording.profile),
        Panel(server, recording.profile),
        server.gui,
    )
    end = round(max(float(recording.times[-1]), PERIOD), 2)
    slider: Any = gui.add_slider("Time, s", 0.0, end, 0.01, 0.0)
    playing: Any = gui.add_checkbox("Play", True)
    speed = gui.add_slider("Speed", 0.1, 4.0, 0.1, 1.0)
    panel.add_readings()

    @slider.on_update
    async def _(event: Any) -> None:
        playing.value &= event.client_id is None

    shown, before = -1.0, time.monotonic()
    while not stop():
        time.sleep(PERIOD)
        passed, before = time.monotonic() - before, time.monotonic()
        if playing.value and server.get_clients():
            slider.value = round((slider.value + max(speed.value * passed, 0.01)) % end, 2)
        if (now := slider.value) == shown:
            continue
        if not 0 < now - shown < 1:  # After a jump, the plot shows what led up to here.
            for past in np.arange(max(now - WINDOW, 0), now, PERIOD):
                panel.remember(recording.at(past, with_image=False))
        with server.atomic():
            scene.show(snapshot := recording.at(shown := now))
            panel.show(snapshot, at_once=not playing.value)


def _latest(columns: Columns, seconds: float) -> Columns:
    return take(columns, max(int(np.searchsorted(columns["times"], seconds, "right")) - 1, 0))


def _images(source: BagSource) -> list[StoredImage]:
    """Thinned evenly, to what memory is spared for them."""
    topic = images.camera_topic(source.bag, source.options.topics.get(CAMERA_ROLE))
    if not (topic := topic or images.seen_topic(source.bag)):
        return []
    kept, every = [], 1
    for number, image in enumerate(images.stored_images(source.bag, topic)):
        if number % every == 0:
            kept.append(image)
        if len(kept) * len(image.data) > MOST_IMAGES:
            kept, every = kept[::2], 2 * every
    return kept
