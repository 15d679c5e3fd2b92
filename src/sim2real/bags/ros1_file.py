"""A ROS 1 bag (https://wiki.ros.org/Bags/Format/2.0), read by rosbags and turned into CDR.

The library needs the index, which a recorder writes last. Without one, the records are walked.
"""

import io
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1 import reader as rosbag1
from rosbags.serde import SerdeError
from rosbags.typesys.msg import normalize_msgtype

from sim2real.bags.cdr import typestore
from sim2real.bags.mcap_file import LARGEST_RECORD
from sim2real.bags.storage import BATCH_BYTES, Batch, Messages, StorageFile

MAGIC = b"#ROSBAG V2.0\n"
# The library asserts what it expects, and passes on its decompressors' errors.
_DAMAGE = (rosbag1.ReaderError, AssertionError, LookupError, OSError, RuntimeError, ValueError)
_Message = tuple[str, int, bytes]  # topic, ns on the recorder's clock, and data


class Ros1File(StorageFile):
    def __init__(self, path: Path, name: str):
        super().__init__(path, name)
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise ValueError("it does not begin as a ROS 1 bag of version 2.0 does")
        self._topics: dict[int, str] = {}
        try:
            with rosbag1.Reader(path) as reader:
                for connection in reader.connections:
                    self.types[connection.topic] = connection.msgtype
                    self.counts[connection.topic] += connection.msgcount
            self._indexed = True
        except (*_DAMAGE, struct.error):
            self._indexed = False
            self._lose("was not closed, or its index is damaged. Every whole message was read.")
            self.counts.update(topic for topic, _, _ in self._walk())

    def batches(self, topics: Collection[str]) -> Iterator[Batch]:
        batch: Batch = {}
        size = 0
        for topic, time, data in self._look_up(topics) if self._indexed else self._walk():
            if topic in topics:
                messages = batch.setdefault(topic, Messages())
                messages.received.append(time)
                messages.data.append(_as_cdr(data, self.types[topic]))
                size += len(data)
            if size >= BATCH_BYTES:
                yield batch
                batch, size = {}, 0
        yield batch

    def _look_up(self, topics: Collection[str]) -> Iterator[_Message]:
        with rosbag1.Reader(self.path) as reader:
            wanted = [connection for connection in reader.connections if connection.topic in topics]
            try:
                for connection, time, data in reader.messages(wanted) if wanted else ():
                    yield connection.topic, time, data
            except _DAMAGE:
                self._lose("has a damaged chunk. The messages from there on are lost.")

    def _walk(self) -> Iterator[_Message]:
        with self.path.open("rb") as file:
            file.seek(len(MAGIC))
            yield from self._records(file)

    def _records(self, file: BinaryIO, in_chunk: bool = False) -> Iterator[_Message]:
        """Up to the end, or the first damage. The header of an open chunk calls it empty."""
        try:
            while True:
                header = rosbag1.Header.read(file)
                size, kind = rosbag1.read_uint32(file), header.get_uint8("op")
                data = file.read(min(size, LARGEST_RECORD))
                if kind == rosbag1.RecordType.CHUNK and not in_chunk:
                    unpack = rosbag1.decompressors[header.get_string("compression")]
                    yield from self._records(io.BytesIO(unpack(data)), in_chunk=True)
                elif len(data) < size:
                    return
                elif kind == rosbag1.RecordType.MSGDATA:
                    yield self._topics[header.get_uint32("conn")], header.get_time("time"), data
                elif kind == rosbag1.RecordType.CONNECTION:
                    topic = rosbag1.normalize(header.get_string("topic"))
                    about = rosbag1.Header.read(io.BytesIO(struct.pack("<I", size) + data))
                    self._topics[header.get_uint32("conn")] = topic
                    self.types[topic] = normalize_msgtype(about.get_string("type"))
        except _DAMAGE:
            return


def _as_cdr(data: bytes, kind: str) -> bytes:
    """The types that are read have the same fields in both. A damaged message comes out empty."""
    try:
        return bytes(typestore().ros1_to_cdr(data, kind))
    except (SerdeError, KeyError, AssertionError):
        return b""
