"""Two kinds of valid record batch on which kafka-python would stop reading for good."""

from collections.abc import Iterator
from typing import Any

from kafka.consumer.fetcher import Fetcher
from kafka.record.default_records import DefaultRecordBatch


class PartitionRecords(Fetcher.PartitionRecords):
    def _contains_abort_marker(self, batch: Any) -> bool:
        # Compaction leaves control batches of no records.
        return batch.records_count > 0 and super()._contains_abort_marker(batch)

    def _unpack_records(self, partition: Any, records: Any, *decoders: Any) -> Iterator[Any]:
        return super()._unpack_records(partition, _Batches(records), *decoders)


class _Batches:
    def __init__(self, records: Any) -> None:
        self._records = records

    def next_batch(self) -> Any:
        if isinstance(batch := self._records.next_batch(), DefaultRecordBatch):
            batch.__class__ = _Batch
        return batch


class _Batch(DefaultRecordBatch):
    """The broker takes a header whose name is not UTF-8."""

    __slots__ = ()
    _buffer: bytearray

    def _read_msg(self) -> Any:
        try:
            return super()._read_msg()
        except UnicodeDecodeError:
            self._buffer = _LenientBytes(self._buffer)  # type: ignore[misc]
            return super()._read_msg()


class _LenientBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _LenientBytes(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
