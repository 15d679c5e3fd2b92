"""The names that LeRobot gives a dataset's files and columns."""

INFO = "meta/info.json"
STATE, ACTION, CAMERAS = "observation.state", "action", "observation.images."
GOAL = "observation.environment_state"
"""The one input beside joints and images that LeRobot's policies take."""
GOAL_NAMES = ["goal.x", "goal.y", "goal.z"]

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
FILES_A_CHUNK = 1000
DATA_MEGABYTES, VIDEO_MEGABYTES = 100, 200  # beyond which the next episode begins a new file


def place(number: int) -> dict[str, int]:
    """The fields of the path of a dataset's nth file of one kind."""
    return {"chunk_index": number // FILES_A_CHUNK, "file_index": number % FILES_A_CHUNK}
