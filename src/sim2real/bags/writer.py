"""Writing a rosbag2 folder: one MCAP file, and metadata.yaml when it is closed."""

import io
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from mcap.writer import Writer
from ruamel.yaml import YAML

from sim2real.bags.cdr import typestore
from sim2real.errors import Refusal
from sim2real.files import require_unused, write_atomically

FORMAT = 2  # A bag of one policy has no use for what 2 adds, and is written as 1.
ROSBAG2_VERSION = 8  # the last in which QoS is text, as Humble expects; Jazzy reads it too
_FOREVER = "{sec: 9223372036, nsec: 854775807}"


@dataclass(frozen=True)
class Provenance:
    """What ran. It is stored in metadata.yaml's custom_data, each key with `sim2real.` in front,
    and at the start of the MCAP file as the metadata record `sim2real`, which survives a crash.
    """

    contract: str  # JSON; this and the checksum are empty if no policy ran
    policy_sha256: str
    profile: str  # YAML
    urdf: str
    limits: str = ""  # JSON: the torque, speed and goal limits in force
    policies: str = ""  # JSON: the name, contract and sha256 of each, if there were several


def attachment_of(index: int) -> str:
    """The name under which a bag holds the ONNX file of the policy with this index."""
    return f"policy_{index}.onnx" if index else "policy.onnx"


@dataclass
class _Channel:
    name: str
    type: str
    latched: bool
    id: int | None = None
    count: int = 0

    @property
    def qos(self) -> str:
        """As rosbag2 writes it: keep last, reliable, and transient local or volatile."""
        return (
            f"- {{history: 1, depth: 10, reliability: 1, durability: {1 if self.latched else 2}, "
            f"deadline: {_FOREVER}, lifespan: {_FOREVER}, liveliness: 1, "
            f"liveliness_lease_duration: {_FOREVER}, avoid_ros_namespace_conventions: false}}"
        )


class BagWriter:
    """The rosbags library's own writer cannot flush, so a crash would lose a whole chunk."""

    def __init__(self, folder: Path, provenance: Provenance, *models: bytes):
        """Each policy's ONNX file is attached, unless empty, so that the bag replays anywhere."""
        require_unused(folder, "folder for the bag")
        self.folder = folder
        self.count = 0
        self._path = folder / f"{folder.resolve().name}_0.mcap"
        self._about = {"format": str(FORMAT), **asdict(provenance)}
        if not provenance.policies:
            self._about["format"] = "1"
            del self._about["policies"]
        self._types = typestore()
        self._schemas: dict[str, int] = {}
        self._channels: list[_Channel] = []
        self._first = self._last = 0
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("xb")
            self._mcap = Writer(self._file)
            self._mcap.start(profile="ros2")
            self._mcap.add_metadata("sim2real", self._about)
            for index, model in enumerate(models):
                if model:
                    self._mcap.add_attachment(0, 0, attachment_of(index), "application/onnx", model)
            self._mcap.flush()
        except OSError as error:
            raise Refusal(f"Cannot record to {folder}: {error.strerror}. Name another.") from error

    def topic(self, name: str, kind: str, latched: bool = False) -> int:
        """A handle for `write`. The topic enters the bag with its first message."""
        self._channels.append(_Channel(name, kind, latched))
        return len(self._channels) - 1

    def write(self, handle: int, time: int, data: bytes) -> None:
        """Add one CDR message, received at `time` in nanoseconds."""
        channel = self._channels[handle]
        if channel.id is None:
            channel.id = self._register(channel)
        self._last = max(self._last, time)  # Setting the clock back must not reorder the bag.
        self._first = self._first if self.count else time
        self._mcap.add_message(channel.id, self._last, data, self._last, channel.count)
        channel.count += 1
        self.count += 1

    def flush(self) -> None:
        """Put all that was written on the disk, where it survives a crash or a power loss."""
        self._mcap.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._mcap.finish()
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()
        text = io.StringIO()
        yaml = YAML(typ="safe", pure=True)
        yaml.default_flow_style = False
        yaml.dump({"rosbag2_bagfile_information": self._information()}, text)
        write_atomically(self.folder / "metadata.yaml", text.getvalue())

    def _register(self, channel: _Channel) -> int:
        if channel.type not in self._schemas:
            definition, _ = self._types.generate_msgdef(channel.type, ros_version=2)
            schema = self._mcap.register_schema(channel.type, "ros2msg", definition.encode())
            self._schemas[channel.type] = schema
        metadata = {"offered_qos_profiles": channel.qos}
        return self._mcap.register_channel(
            channel.name, "cdr", self._schemas[channel.type], metadata
        )

    def _information(self) -> dict[str, object]:
        def extent() -> dict[str, object]:
            return {
                "starting_time": {"nanoseconds_since_epoch": self._first},
                "duration": {"nanoseconds": self._last - self._first},
                "message_count": self.count,
            }

        return {
            "version": ROSBAG2_VERSION,
            "storage_identifier": "mcap",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **extent()}],
            **extent(),
            "compression_format": "",
            "compression_mode": "",
            "ros_distro": "jazzy",
            "custom_data": {f"sim2real.{key}": value for key, value in self._about.items()},
            "topics_with_message_count": [
                {
                    "message_count": channel.count,
                    "topic_metadata": {
                        "name": channel.name,
                        "type": channel.type,
                        "serialization_format": "cdr",
                        "offered_qos_profiles": channel.qos,
                        "type_description_hash": self._types.hash_rihs01(channel.type),
                    },
                }
                for channel in self._channels
                if channel.count
            ],
        }
