"""Where each episode's rows and frames are. v3.0 has many episodes in a file, and v2 has one."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from sim2real.bags.lerobot.info import AGAIN, Info, file_in
from sim2real.bags.lerobot.parquet import read_numbers
from sim2real.errors import Refusal
from sim2real.files import MEGABYTE, read_text
from sim2real.schema import Foreign, parse_json, validate

MOST_EPISODES = 200_000
_PLACE = ("chunk_index", "file_index")


@dataclass(frozen=True, eq=False)
class Episode:
    index: int  # LeRobot's number for it
    length: int  # rows
    table: Path
    videos: dict[str, tuple[Path, float]]  # by feature: the file, and the s at which it begins


class _Line(Foreign):
    episode_index: Annotated[int, Field(ge=0)]
    length: Annotated[int, Field(ge=0)]


def list_episodes(folder: Path, info: Info) -> tuple[Episode, ...]:
    """In the order of their numbers. Empty ones are left out."""
    videos = [key for key, feature in info.features.items() if feature.dtype == "video"]
    listed = _in_tables if info.codebase_version.startswith("v3") else _in_lines
    found: dict[int, Episode] = {}
    for episode in listed(folder, info, videos):
        if found.setdefault(episode.index, episode) is not episode:
            raise Refusal(f"{folder} lists episode {episode.index} twice. {AGAIN}")
        if len(found) > MOST_EPISODES:
            raise Refusal(
                f"{folder} has over {MOST_EPISODES:,} episodes. Split it with lerobot-edit-dataset."
            )
    if not (episodes := tuple(found[index] for index in sorted(found) if found[index].length)):
        raise Refusal(
            f"{folder} lists no episode under meta/, as when a recording is not finished. {AGAIN}"
        )
    return episodes


def _in_tables(folder: Path, info: Info, videos: list[str]) -> Iterator[Episode]:
    names = ["episode_index", "length", *(f"data/{part}" for part in _PLACE)]
    names += [f"videos/{key}/{part}" for key in videos for part in (*_PLACE, "from_timestamp")]
    for path in sorted(folder.glob("meta/episodes/*/*.parquet")):
        columns = read_numbers(path, dict.fromkeys(names, 1))
        if not all(np.all((column >= 0) & (column < 1e12)) for column in columns.values()):
            raise Refusal(f"{path} lacks an episode's length or place. {AGAIN}")
        for values in zip(*(columns[name][:, 0] for name in names), strict=True):
            row, own = dict(zip(names, values, strict=True)), {}
            for key in videos:
                place = {part: int(row[f"videos/{key}/{part}"]) for part in _PLACE}
                video = file_in(folder, info.video_path, video_key=key, **place)
                own[key] = video, float(row[f"videos/{key}/from_timestamp"])
            table = file_in(folder, info.data_path, **{p: int(row[f"data/{p}"]) for p in _PLACE})
            yield Episode(int(row["episode_index"]), int(row["length"]), table, own)


def _in_lines(folder: Path, info: Info, videos: list[str]) -> Iterator[Episode]:
    path = folder / "meta/episodes.jsonl"
    for text in filter(str.strip, read_text(path, "dataset's file", 64 * MEGABYTE).split("\n")):
        line = validate(_Line, parse_json(text, path, AGAIN), str(path))
        index = line.episode_index
        place = {"episode_index": index, "episode_chunk": index // info.chunks_size}
        own = {k: (file_in(folder, info.video_path, video_key=k, **place), 0.0) for k in videos}
        yield Episode(index, line.length, file_in(folder, info.data_path, **place), own)
