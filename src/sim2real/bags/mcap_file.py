"""An MCAP file (https://mcap.dev/spec), read from its start so that damage loses the least.

The mcap library reads each kind of record, and the summary. The walk from record to record is
ours: the library's takes 5.1 µs a message where this takes 1.5, and drops a chunk that is cut off.
"""

import contextlib
import io
import struct
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Attachment, Channel, Chunk, Metadata, Schema
from mcap.stream_reader import MAGIC_SIZE

from sim2real.bags.storage import BATCH_BYTES, Batch, Messages, StorageFile

LARGEST_RECORD = 512 << 20
_RECORD = struct.Struct("<BQ")  # opcode and length
_MESSAGE = struct.Struct("<BQHIQQ")  # those, then channel, sequence, log time and publish time
_DAMAGE = (McapError, struct.error, ValueError, OverflowError, MemoryError)
_NOTED: dict[int, Any] = {
    Opcode.SCHEMA: Schema,
    Opcode.CHANNEL: Channel,
    Opcode.METADATA: Metadata,
    Opcode.ATTACHMENT: Attachment,
}


class McapFile(StorageFile):
    def __init__(self, path: Path, name: str):
        super().__init__(path, name)
        self._schemas: dict[int, str] = {}
        self._channels: dict[int, str] = {}
        with path.open("rb") as file:
            try:
                reader = SeekingReader(file, record_size_limit=LARGEST_RECORD)
            except _DAMAGE:
                raise ValueError("it does not begin as an MCAP file does") from None
            self._read_summary(reader)
        if self.counts:
            next(self._runs(), None)  # What ran is stored before the first message.
        else:
            for batch in self.batches(None):
                self.counts.update({topic: len(found.data) for topic, found in batch.items()})

    def batches(self, topics: Collection[str] | None) -> Iterator[Batch]:
        """Without `topics`, every message is there but empty."""
        batch: Batch = {}
        sinks: dict[int, Messages | None] = {}
        size, unpack, head, message = 0, _MESSAGE.unpack_from, _MESSAGE.size, int(Opcode.MESSAGE)
        for run in self._runs():
            at, end = 0, len(run)
            padded = run + bytes(head)  # so that a short record unpacks as well
            while at < end:
                opcode, length, channel, _, time, _ = unpack(padded, at)
                start, at = at, at + _RECORD.size + length
                if at > end or not opcode:
                    break
                if opcode != message:
                    self._note(opcode, run[start + _RECORD.size : at])
                    continue
                if channel not in sinks and channel in self._channels:
                    topic = self._channels[channel]
                    wanted = topics is None or topic in topics
                    sinks[channel] = batch.setdefault(topic, Messages()) if wanted else None
                if (sink := sinks.get(channel)) is not None and time < 1 << 63:
                    sink.received.append(time)
                    sink.data.append(b"" if topics is None else run[start + head : at])
                    size += length
            if size >= BATCH_BYTES:
                yield batch
                batch, sinks, size = {}, {}, 0
        yield batch

    def _runs(self) -> Iterator[bytes]:
        """The records that may be messages: a chunk's together, and any other alone."""
        with self.path.open("rb") as file:
            size = _written(file)
            at = file.seek(MAGIC_SIZE)
            while len(head := file.read(_RECORD.size)) == _RECORD.size:
                opcode, length = _RECORD.unpack(head)
                if opcode in (Opcode.DATA_END, Opcode.FOOTER):
                    return
                if not opcode or length > LARGEST_RECORD:
                    break
                body = file.read(max(0, min(length, size - file.tell())))
                whole = len(body) == length
                if opcode == Opcode.CHUNK:
                    yield self._unpack(body, whole)
                if not whole:
                    break
                if opcode == Opcode.MESSAGE:
                    yield head + body
                else:
                    self._note(opcode, body)
                at += _RECORD.size + length
        rest = f", and its last {size - at} bytes are damaged" if size > at else ""
        self._lose(
            f"was not closed{rest}. Every whole message before that was read; "
            "what the recorder had not yet written is lost."
        )

    def _unpack(self, body: bytes, whole: bool) -> bytes:
        """The library's own unpacking needs a whole chunk, and trusts the size that it claims."""
        first = last = 0
        with contextlib.suppress(*_DAMAGE, RuntimeError, zstandard.ZstdError):
            chunk = Chunk.read(ReadDataStream(io.BytesIO(body)))
            first, last = chunk.message_start_time, chunk.message_end_time
            records, size = chunk.data, chunk.uncompressed_size
            if size > LARGEST_RECORD or chunk.compression not in ("", "zstd", "lz4"):
                raise ValueError(chunk.compression)
            if chunk.compression == "zstd":
                records = zstandard.ZstdDecompressor().stream_reader(records).read(size)
            elif chunk.compression == "lz4":
                records = lz4.frame.LZ4FrameDecompressor().decompress(records, size)
            intact = len(records) == size and chunk.uncompressed_crc in (0, zlib.crc32(records))
            if intact or not whole:
                return records
        if whole:
            seconds = max(last - first, 0) / 1e9
            self._lose(f"has a damaged chunk at {first / 1e9:.1f}: {seconds:.2f} s are lost.")
        return b""

    def _read_summary(self, reader: SeekingReader) -> None:
        with contextlib.suppress(*_DAMAGE, OSError, KeyError):  # It is then counted the slow way.
            if (summary := reader.get_summary()) and summary.statistics:
                for record in (*summary.schemas.values(), *summary.channels.values()):
                    self._learn(record)
                counts = summary.statistics.channel_message_counts
                for topic, count in [(self._channels[key], n) for key, n in counts.items()]:
                    self.counts[topic] += count

    def _note(self, opcode: int, body: bytes) -> None:
        if opcode in _NOTED:
            with contextlib.suppress(*_DAMAGE):
                self._learn(_NOTED[opcode].read(ReadDataStream(io.BytesIO(body))))

    def _learn(self, record: object) -> None:
        match record:
            case Schema():
                self._schemas[record.id] = record.name
            case Channel():
                self._channels[record.id] = record.topic
                self.types[record.topic] = self._schemas.get(record.schema_id, "")
            case Metadata(name="sim2real"):
                self.about |= record.metadata
            case Attachment() if record.name.endswith(".onnx"):
                self.attachments[record.name] = record.data


def _written(file: BinaryIO) -> int:
    """A file's size, less the zeros that a power loss leaves where data was about to go."""
    size = end = file.seek(0, 2)
    while end:
        start = file.seek(max(0, end - 65536))
        end = start + len(file.read(end - start).rstrip(b"\0"))
        if end > start:
            break
    return end if size - end > 16 else size  # A whole record may end in a few.
