"""Datasets laid out as LeRobot lays them out, written without sim2real's writer."""

import io
import json

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
LOW, HIGH = np.array([750, 850, 900, 880, 0, 2030]), np.array([3391, 3250, 3110, 3190, 4095, 3480])
LENGTHS = (24, 30, 21)
ENDS = np.cumsum([0, *LENGTHS])
COUNTS = np.random.default_rng(0).integers(LOW + 300, HIGH - 300, (ENDS[-1], 6))
COUNTS[:, :5] = 2048 + (COUNTS[:, :5] - 2048) // 2  # within ±100 in either unit


def normalized(counts, units):
    share = (counts - LOW) / (HIGH - LOW)
    values = (counts - (LOW + HIGH) / 2) * 360 / 4095 if units == "degrees" else 200 * share - 100
    return np.column_stack([values[:, :5], 100 * share[:, 5]])


def angles(counts):
    zeros = np.append((LOW + HIGH)[:5] / 2, LOW[5] + 0.174533 * 4096 / (2 * np.pi))
    return (counts - zeros) * 2 * np.pi / 4096


def picture(index):
    """The row among all is in its top's red, and in its bottom's bits, which outlast a codec."""
    pixels = np.full((32, 48, 3), (3 * index + 10, 128, 40), np.uint8)
    pixels[16:] = 255 * np.repeat(np.unpackbits(np.uint8([index])), 6)[:, None]
    return pixels


def write_calibration(path, high=HIGH):
    motors = {
        joint: {"id": j + 1, "drive_mode": 0, "homing_offset": 0}
        | {"range_min": int(LOW[j]), "range_max": int(high[j])}
        for j, joint in enumerate(JOINTS)
    }
    path.write_text(json.dumps(motors))
    return str(path)


def write(folder, states=None, version="v3.0", codec=None, cameras=(), names=None):
    """Each action is its state plus 1. Cameras hold images, unless there is a codec."""
    states = normalized(COUNTS, "degrees") if states is None else states
    keys = [f"observation.images.{name}" for name in cameras]
    vector = {"dtype": "float32", "shape": [6], "names": names or [f"{j}.pos" for j in JOINTS]}
    features = {"action": vector, "observation.state": vector}
    features |= {
        key: {"dtype": "video" if codec else "image", "shape": [32, 48, 3]} for key in keys
    }
    columns = {
        "observation.state": pa.array(states.tolist(), pa.list_(pa.float32())),
        "action": pa.array((states + 1).tolist(), pa.list_(pa.float32(), 6)),
        "episode_index": np.repeat(np.arange(3), LENGTHS),
        "timestamp": np.concatenate([np.arange(n, dtype="f4") / 30 for n in LENGTHS]),
    }
    for key in () if codec else keys:
        columns[key] = [{"bytes": _png(picture(i)), "path": "x.png"} for i in range(len(states))]
    table, lines = pa.table(columns), []
    for number, length in enumerate(LENGTHS):
        lines.append({"episode_index": number, "length": length})
    if version == "v3.0":
        paths = "chunk-{chunk_index:03d}/file-{file_index:03d}"
        data, video = f"data/{paths}.parquet", f"videos/{{video_key}}/{paths}.mp4"
        files = [({"chunk_index": 0, "file_index": 0}, 0, len(states))]
        for line, start in zip(lines, ENDS, strict=False):
            for part in ("data", *(f"videos/{key}" for key in keys if codec)):
                line |= {f"{part}/chunk_index": 0, f"{part}/file_index": 0}
                line[f"{part}/from_timestamp"] = start / 30
        listing = _made(folder / "meta/episodes/chunk-000/file-000.parquet")
        pq.write_table(pa.Table.from_pylist(lines), listing)
    else:
        data = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
        video = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
        files = [
            ({"episode_chunk": n // 2, "episode_index": n}, *ENDS[n : n + 2]) for n in range(3)
        ]
        _made(folder / "meta/episodes.jsonl").write_text("\n".join(map(json.dumps, lines)) + "\n")
    for place, start, end in files:
        pq.write_table(table[start:end], _made(folder / data.format(**place)), row_group_size=40)
        for key in keys if codec else ():
            _film(_made(folder / video.format(video_key=key, **place)), codec, range(start, end))
    info = {"codebase_version": version, "robot_type": "so_follower", "fps": 30, "chunks_size": 2}
    info |= {"data_path": data, "video_path": video, "features": features}
    (folder / "meta/info.json").write_text(json.dumps(info))
    return folder


def change_info(folder, **keys):
    path = folder / "meta/info.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def _made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _film(path, codec, indices):
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(codec, 30, {"g": "8", "crf": "1"})
        stream.width, stream.height, stream.pix_fmt = 48, 32, "yuv420p"
        for index in indices:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(index), "rgb24")))
        container.mux(stream.encode())
