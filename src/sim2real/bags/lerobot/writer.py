"""Writing a dataset in LeRobot's format v3.0, a frame at a time."""

import contextlib
import io
import itertools
import json
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.bags.lerobot import layout, origin, statistics
from sim2real.bags.lerobot.demonstrations import Demonstrations, Moment
from sim2real.errors import Refusal, require
from sim2real.files import require_unused
from sim2real.robot.lerobot_units import Conversion, counts_steps, feature_name
from sim2real.robot.state import Pixels

_COUNTERS = ("frame_index", "episode_index", "index", "task_index")


@dataclass(frozen=True)
class Written:
    episodes: int
    frames: int
    cameras: dict[str, tuple[int, int]]  # the width and height of each
    goals: bool  # whether each row has one


def write_dataset(
    folder: Path,
    shown: Demonstrations,
    conversion: Conversion,
    video: bool = True,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Written:
    """The folder appears whole or not at all, and replaces nothing."""
    for module in ("pyarrow", "av", "PIL"):
        require(module, "lerobot", "Writing a dataset")
    require_unused(folder, "folder")
    episodes = map(iter, shown.episodes())
    if (moments := next(episodes, None)) is None:
        raise Refusal("There is no episode to write. Give a recording with targets and frames.")
    first, place = next(moments), folder.resolve()
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".part", f".{place.name}.", place.parent) as draft:
            writer = _Writer(Path(draft, place.name), shown, conversion, first, video)
            with writer.files:
                for episode in itertools.chain([itertools.chain([first], moments)], episodes):
                    writer.add(episode)
                    progress(len(writer.episodes), shown.count)
            writer.describe()
            writer.root.rename(place)  # which fails if the place has been filled meanwhile
    except OSError as error:
        cause = error.strerror or error
        raise Refusal(f"Cannot write {folder}: {cause}. Choose another place.") from error
    cameras = {name: (pixels.shape[1], pixels.shape[0]) for name, pixels in first.pixels.items()}
    return Written(len(writer.episodes), writer.frames, cameras, first.goal is not None)


class _Writer:
    """Only the rows' numbers stay in memory, for their quantiles."""

    def __init__(
        self, root: Path, shown: Demonstrations, conversion: Conversion, first: Moment, video: bool
    ):
        from sim2real.bags.lerobot.outputs import Tables, Videos

        self.root, self._shown, self._conversion = root, shown, conversion
        names = [feature_name(joint) for joint in shown.profile.joints]
        vectors = {layout.ACTION: names, layout.STATE: names}
        vectors |= {} if first.goal is None else {layout.GOAL: layout.GOAL_NAMES}
        self._features = {key: _feature("float32", (len(v),), v) for key, v in vectors.items()}
        self._videos: dict[str, Videos] = {}
        for name, pixels in first.pixels.items():
            key, axes = layout.CAMERAS + name, ["height", "width", "channels"]
            self._features[key] = _feature("video" if video else "image", pixels.shape, axes)
            if video:
                self._videos[key] = Videos(root, key, shown.fps, pixels.shape)
                self._features[key]["info"] = self._videos[key].info
        self._features["timestamp"] = _feature("float32")
        self._features |= {key: _feature("int64") for key in _COUNTERS}
        self._tables, self.files = Tables(root, self._features), contextlib.ExitStack()
        self.files.callback(self._tables.close)
        for videos in self._videos.values():
            self.files.callback(videos.close)
        self.episodes: list[dict[str, Any]] = []
        self.frames = 0
        self._numbers: list[dict[str, np.ndarray]] = []
        self._levels = {layout.CAMERAS + name: np.zeros((3, 256), int) for name in first.pixels}

    def add(self, episode: Iterable[Moment]) -> None:
        rows: list[dict[str, Any]] = []
        levels = {key: 0 * counts for key, counts in self._levels.items()}
        for moment in episode:
            rows.append(self._row(moment, len(rows)))
            frames = {layout.CAMERAS + name: pixels for name, pixels in moment.pixels.items()}
            for key, pixels in frames.items():
                levels[key] += statistics.levels_in(pixels)
            for key, videos in self._videos.items():
                videos.add(frames.pop(key))
            self._tables.add(rows[-1], {key: _png(pixels) for key, pixels in frames.items()})
        numbers = {key: np.array([row[key] for row in rows]) for key in rows[0]}
        entry = {
            "episode_index": len(self.episodes),
            "tasks": [self._shown.instruction],
            "length": len(rows),
            **self._tables.end_episode(),
            "dataset_from_index": self.frames,
            "dataset_to_index": self.frames + len(rows),
        }
        for videos in self._videos.values():
            entry |= videos.end_episode()
        for key, own in _statistics(numbers, levels).items():
            entry |= {f"stats/{key}/{name}": values for name, values in own.items()}
        self.episodes.append(entry | {f"meta/episodes/{k}": v for k, v in layout.place(0).items()})
        self.frames += len(rows)
        self._numbers.append(numbers)
        self._levels = {key: self._levels[key] + counts for key, counts in levels.items()}

    def describe(self) -> None:
        from sim2real.bags.lerobot.outputs import write_table

        shown, profile, conversion = self._shown, self._shown.profile, self._conversion
        write_table(self.root / "meta/episodes/chunk-000/file-000.parquet", self.episodes)
        tasks = [{"task_index": 0, "task": shown.instruction}]
        write_table(self.root / "meta/tasks.parquet", tasks, index="task")
        info = {
            "codebase_version": "v3.0",
            "robot_type": "so_follower" if counts_steps(profile) else profile.name,
            "fps": shown.fps,
            "total_episodes": len(self.episodes),
            "total_frames": self.frames,
            "total_tasks": len(tasks),
            "chunks_size": layout.FILES_A_CHUNK,
            "data_files_size_in_mb": layout.DATA_MEGABYTES,
            "video_files_size_in_mb": layout.VIDEO_MEGABYTES,
            "splits": {"train": f"0:{len(self.episodes)}"},
            "data_path": layout.DATA_PATH,
            "video_path": layout.VIDEO_PATH if self._videos else None,
            "features": self._features,
        }
        own = origin.Origin.model_validate(
            {"robot": profile.name, "joints": profile.joints, **vars(conversion)}
            | {name: getattr(shown, name) for name in ("simulated", "task", "goal", "workplace")},
            context={"joints": profile.joints},
        )
        numbers = {k: np.concatenate([each[k] for each in self._numbers]) for k in self._numbers[0]}
        for name, data in (
            (layout.INFO, info),
            ("meta/stats.json", _statistics(numbers, self._levels)),
            (origin.PATH, own.model_dump(mode="json")),
        ):
            (self.root / name).write_text(json.dumps(data, indent=2) + "\n", encoding="utf-8")

    def _row(self, moment: Moment, frame: int) -> dict[str, Any]:
        vectors = {
            layout.ACTION: self._conversion.from_radians(moment.targets),
            layout.STATE: self._conversion.from_radians(moment.positions),
        } | ({} if moment.goal is None else {layout.GOAL: moment.goal})
        row: dict[str, Any] = {key: values.astype(np.float32) for key, values in vectors.items()}
        counters = frame, len(self.episodes), self.frames + frame, 0
        row["timestamp"] = np.float32(frame / self._shown.fps)
        return row | dict(zip(_COUNTERS, counters, strict=True))


def _feature(
    dtype: str, shape: tuple[int, ...] = (1,), names: list[str] | None = None
) -> dict[str, Any]:
    return {"dtype": dtype, "shape": shape, "names": names}


def _statistics(
    numbers: dict[str, np.ndarray], levels: dict[str, np.ndarray]
) -> dict[str, statistics.Statistics]:
    found = {key: statistics.of_values(values) for key, values in numbers.items()}
    frames = len(numbers["index"])
    return found | {key: statistics.of_levels(counts, frames) for key, counts in levels.items()}


def _png(pixels: Pixels) -> bytes:
    from PIL import Image

    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()
