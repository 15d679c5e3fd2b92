"""The files that grow as a dataset is written. Each holds many episodes, and never half of one."""

import json
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import pyarrow as pa
import pyarrow.parquet as pq

from sim2real.bags.lerobot import layout
from sim2real.errors import Refusal
from sim2real.files import MEGABYTE
from sim2real.robot.state import Pixels

# Training reads frames at random, so every second one is a key frame.
KEY_FRAMES, QUALITY = 2, 18
PENDING_BYTES = 32 * MEGABYTE  # of images, which are then written as a group of rows
Features = dict[str, dict[str, Any]]


class Videos:
    """Of one camera, in H.264."""

    def __init__(self, root: Path, key: str, fps: int, shape: tuple[int, ...]):
        self._root, self._key, self._fps, (self._height, self._width, _) = root, key, fps, shape
        if self._width % 2 or self._height % 2:
            raise Refusal(
                f"A video's sides must be even, and {key} is {self._width} × {self._height}. "
                "Add --images."
            )
        self._container: av.container.OutputContainer | None = None
        self._number = self._frames = self._first = self._bytes = 0

    @property
    def info(self) -> dict[str, Any]:
        own = {"height": self._height, "width": self._width, "channels": 3, "fps": self._fps}
        coding = {"codec": "h264", "pix_fmt": "yuv420p", "g": KEY_FRAMES, "crf": QUALITY}
        described = {f"video.{name}": value for name, value in (own | coding).items()}
        return described | {"has_audio": False, "is_depth_map": False}

    def add(self, pixels: Pixels) -> None:
        if self._container is None:
            name = layout.VIDEO_PATH.format(video_key=self._key, **layout.place(self._number))
            (path := self._root / name).parent.mkdir(parents=True, exist_ok=True)
            self._container = av.open(str(path), "w")
            options = {"g": str(KEY_FRAMES), "crf": str(QUALITY), "bf": "0", "preset": "veryfast"}
            self._stream = stream = self._container.add_stream("libx264", self._fps, options)
            stream.width, stream.height, stream.pix_fmt = self._width, self._height, "yuv420p"
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
        frame.pts, frame.time_base = self._frames, Fraction(1, self._fps)
        packets = self._stream.encode(frame)
        self._bytes += sum(packet.size for packet in packets)
        self._container.mux(packets)
        self._frames += 1

    def end_episode(self) -> dict[str, Any]:
        """Returns its columns in the table of episodes."""
        span = {"from_timestamp": self._first / self._fps, "to_timestamp": self._frames / self._fps}
        where = layout.place(self._number) | span
        self._first = self._frames
        if self._bytes > layout.VIDEO_MEGABYTES * MEGABYTE:
            self.close()
            self._number += 1
            self._frames = self._first = self._bytes = 0
        return {f"videos/{self._key}/{name}": value for name, value in where.items()}

    def close(self) -> None:
        container, self._container = self._container, None
        if container is not None:
            with container:
                container.mux(self._stream.encode())


class Tables:
    """Of the rows, with a column for each feature that is no video."""

    def __init__(self, root: Path, features: Features):
        self._root, self._schema = root, _schema(features)
        self._writer: pq.ParquetWriter | None = None
        self._rows: list[dict[str, Any]] = []
        self._number = self._bytes = 0

    def add(self, row: dict[str, Any], images: dict[str, bytes]) -> None:
        self._rows.append(row | {key: {"bytes": png, "path": None} for key, png in images.items()})
        self._bytes += sum(map(len, images.values()))
        if self._bytes > PENDING_BYTES:
            self._flush()

    def end_episode(self) -> dict[str, Any]:
        """Returns its columns in the table of episodes."""
        self._flush()
        where = layout.place(self._number)
        if self._path.stat().st_size > layout.DATA_MEGABYTES * MEGABYTE:
            self.close()
            self._number += 1
        return {f"data/{name}": value for name, value in where.items()}

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    @property
    def _path(self) -> Path:
        return self._root / layout.DATA_PATH.format(**layout.place(self._number))

    def _flush(self) -> None:
        if not self._rows:
            return
        if self._writer is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._writer = pq.ParquetWriter(self._path, self._schema)
        self._writer.write_table(pa.Table.from_pylist(self._rows, self._schema))
        self._rows, self._bytes = [], 0


def write_table(path: Path, rows: list[dict[str, Any]], index: str = "") -> None:
    """pandas, with which LeRobot reads it, then takes the column `index` for the rows' labels."""
    table = pa.Table.from_pylist(rows)
    if index:
        columns = [
            {"name": name, "field_name": name, "metadata": None}
            | dict.fromkeys(("pandas_type", "numpy_type"), "object" if name == index else "int64")
            for name in table.column_names
        ]
        described = {"index_columns": [index], "column_indexes": [], "columns": columns}
        table = table.replace_schema_metadata({"pandas": json.dumps(described)})
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


def _schema(features: Features) -> pa.Schema:
    """Its metadata tells Hugging Face's `datasets` which columns are images."""
    types, images = {}, {}
    for key, feature in features.items():
        if feature["dtype"] == "image":
            types[key] = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
            images[key] = {"_type": "Image"}
        elif feature["dtype"] != "video":
            number, (size,) = pa.type_for_alias(feature["dtype"]), feature["shape"]
            types[key] = pa.list_(number, size) if size > 1 else number
    return pa.schema(types, {"huggingface": json.dumps({"info": {"features": images}})})
