"""A LeRobot dataset in its own units and order. `angles.Angles` gives it in a robot's."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt

from sim2real.bags.lerobot import layout, origin
from sim2real.bags.lerobot.demonstrations import USUAL_CAMERA
from sim2real.bags.lerobot.episodes import Episode, list_episodes
from sim2real.bags.lerobot.info import AGAIN, Feature, Info, is_dataset, read_json
from sim2real.bags.lerobot.parquet import Columns, read_cells, read_numbers
from sim2real.bags.lerobot.pictures import MOST_PIXELS, stored_frame, video_frames
from sim2real.errors import Refusal, require, suggest
from sim2real.robot.state import Array, Pixels
from sim2real.schema import require_format, validate


@dataclass(frozen=True)
class Rows:
    """An episode's n rows, 1 / fps apart. Action i answers state i."""

    states: Array  # (n, joints)
    actions: Array  # (n, joints)
    goals: Array | None = None  # (n, 3) m, in a dataset of ours whose goals vary


class Dataset:
    """Opening one reads only what is under meta/."""

    def __init__(self, folder: str | Path):
        self.path = folder = Path(folder).expanduser()
        if not is_dataset(folder):
            raise Refusal(
                f"{folder} is no LeRobot dataset: it has no {layout.INFO}. Give the folder that "
                "holds meta/ and data/, by default under ~/.cache/huggingface/lerobot."
            )
        require("pyarrow", "lerobot", "Reading a LeRobot dataset")
        info = Info.load(folder)
        self.fps, self.robot_type, self.version = info.fps, info.robot_type, info.codebase_version
        features = info.features
        for key in (layout.STATE, layout.ACTION):
            if key not in features or len(features[key].shape) != 1 or not features[key].shape[0]:
                raise Refusal(
                    f"{folder} has no row of joint values called {key}, only: "
                    f"{', '.join(features):.300}. Give a dataset that lerobot-record made."
                )
        self._sizes = {key: features[key].shape[0] for key in (layout.STATE, layout.ACTION)}
        if layout.GOAL in features and list(features[layout.GOAL].names) == layout.GOAL_NAMES:
            self._sizes[layout.GOAL] = 3
        self.state_names, self.action_names = (
            features[key].names if len(features[key].names) == self._sizes[key] else ()
            for key in (layout.STATE, layout.ACTION)
        )
        """Of the columns, as the dataset has them, such as `gripper.pos`; or none."""
        shapes = {key: shape for key in features if (shape := _colour_shape(features[key]))}
        self._keys = {key.removeprefix(layout.CAMERAS): key for key in shapes}
        self.cameras = {name: shapes[key] for name, key in self._keys.items()}
        """The (height, width, 3) of each colour camera, by its name, such as `wrist`."""
        self.origin: origin.Origin | None = None
        """What sim2real noted, if it wrote the dataset."""
        if (own := folder / origin.PATH).exists():
            require_format(data := read_json(own), origin.FORMAT, str(own))
            self.origin = validate(origin.Origin, data, str(own))
        self.episodes = list_episodes(folder, info)
        self._held: tuple[Path, Columns] | None = None

    def rows(self, episode: Episode) -> Rows:
        columns, places = self._locate(episode)
        return Rows(*(columns[key][places].astype(np.float64) for key in self._sizes))

    def frames(
        self, episode: Episode, camera: str, rows: npt.ArrayLike | None = None
    ) -> Iterator[Pixels]:
        """RGB, at these rising rows of the episode, or at all. Little else is decoded."""
        key, shape = self._keys[camera := self.camera(camera)], self.cameras[camera]
        if shape[0] * shape[1] > MOST_PIXELS:
            raise Refusal(
                f"The frames of {key} in {self.path} are {shape[1]} × {shape[0]}, and up to "
                f"{MOST_PIXELS >> 20} megapixels are read. Choose another camera."
            )
        columns, places = self._locate(episode)
        places = places if rows is None else places[np.asarray(rows, np.intp)]
        if (np.diff(places) < 0).any():
            raise ValueError("rows must rise")
        if key in episode.videos:
            path, start = episode.videos[key]
            times = start + columns["timestamp"][places, 0].astype(np.float64)
            frames = video_frames(path, times.tolist(), self.fps)
        else:
            path = episode.table
            frames = (stored_frame(cell, path) for cell in read_cells(path, key, places))
        for pixels in frames:
            if pixels.shape != shape:
                raise Refusal(
                    f"{path} has frames of {pixels.shape[1]} × {pixels.shape[0]}, and "
                    f"{layout.INFO} says {shape[1]} × {shape[0]}. Correct the shape of {key} there."
                )
            yield pixels

    def camera(self, name: str = "") -> str:
        """The one of that name; or else the only one, or the only one on the wrist."""
        if not self.cameras:
            raise Refusal(f"{self.path} holds no colour images. Record it with a camera.")
        if name := name.removeprefix(layout.CAMERAS):
            if name not in self.cameras:
                fix = suggest(name, self.cameras)
                raise Refusal(f"{self.path} has no camera '{name:.60}'. {fix}")
            return name
        fitting = [name for name in self.cameras if USUAL_CAMERA in name] or list(self.cameras)
        if len(fitting) > 1:
            raise Refusal(
                f"{self.path} has the cameras {', '.join(self.cameras):.300}. "
                "Choose one with --camera NAME."
            )
        return fitting[0]

    def _locate(self, episode: Episode) -> tuple[Columns, npt.NDArray[np.intp]]:
        """Its file's numbers, which are kept for the next episode, and its places among them."""
        if not self._held or self._held[0] != episode.table:
            sizes = self._sizes | {"episode_index": 1, "timestamp": 1}
            self._held = episode.table, read_numbers(episode.table, sizes)
        columns = self._held[1]
        places = np.flatnonzero(columns["episode_index"] == episode.index)
        if len(places) != episode.length:
            raise Refusal(
                f"Episode {episode.index} should have {episode.length} rows, and {episode.table} "
                f"holds {len(places)}. {AGAIN}"
            )
        times = columns["timestamp"][places, 0]
        if not (np.abs(np.diff(times) * self.fps - 1) < 0.5).all() or not 0 <= times[0] < 1e9:
            raise Refusal(
                f"The rows of episode {episode.index} in {episode.table} are not 1/{self.fps:g} s "
                f"apart. Correct fps in {layout.INFO}, or the rows' timestamps."
            )
        return columns, places


def _colour_shape(feature: Feature) -> tuple[int, int, int] | None:
    """Some datasets give the channels first. A depth camera has one."""
    if feature.dtype not in ("video", "image") or len(feature.shape) != 3:
        return None
    first, second, third = feature.shape
    return (first, second, 3) if third == 3 else (second, third, 3) if first == 3 else None
