"""Histograms and rows as Parquet, in encodings that every reader knows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sgs_jit.results.histogram import Histogram, Histograms, bins_of, lower_edges, upper_edges
from sgs_jit.results.manifest import damaged
from sgs_kernels.layout import HISTOGRAMS, Array

ROW_GROUP = 1 << 20


def to_column(values: Array) -> Any:
    """`pa.array` would import pandas, which takes longer than most samples do."""
    kind, data = pa.from_numpy_dtype(values.dtype), np.ascontiguousarray(values)
    if values.dtype == bool:
        data = np.packbits(values, bitorder="little")
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def to_text_column(texts: Sequence[str]) -> Any:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def from_column(column: Any) -> Array:
    """Whole numbers, again without pandas."""
    return np.from_dlpack(column).astype(np.int64) if len(column) else np.zeros(0, np.int64)


def write_histograms(histograms: Histograms, path: Path) -> None:
    parts = [histograms[name] for name in HISTOGRAMS]
    bins = np.concatenate([part.bins for part in parts], dtype=np.int64)
    names = to_text_column(HISTOGRAMS)
    codes = np.arange(len(parts), dtype=np.int32).repeat([len(part.bins) for part in parts])
    columns = {
        "histogram": pa.DictionaryArray.from_arrays(to_column(codes), names),
        "low": to_column(lower_edges(bins)),
        "high": to_column(upper_edges(bins)),
        "count": to_column(np.concatenate([part.counts for part in parts], dtype=np.int64)),
        "sum": to_column(np.concatenate([part.sums for part in parts], dtype=np.int64)),
    }
    with path.open("xb") as file:
        pq.write_table(pa.Table.from_arrays(list(columns.values()), list(columns)), file)


def read_histograms(path: Path) -> Histograms:
    """The caller checks the digest."""
    try:
        with path.open("rb") as file:
            table = pq.ParquetFile(file).read(use_threads=False)
        coded = table["histogram"].combine_chunks()
        names, codes = coded.dictionary.to_pylist(), from_column(coded.indices)
        high, counts, sums = (
            from_column(table[name].combine_chunks()) for name in ("high", "count", "sum")
        )
    except FileNotFoundError:
        raise damaged(f"{path.name} is missing") from None
    except (pa.ArrowException, OSError, AttributeError, KeyError, TypeError, ValueError):
        raise damaged(f"{path.name} is damaged or cannot be read") from None
    chosen = {name: codes == (names.index(name) if name in names else -1) for name in HISTOGRAMS}
    return {name: Histogram(bins_of(high[at]), counts[at], sums[at]) for name, at in chosen.items()}


class RowWriter:
    """Streams ROW records to a file. It holds one row group at most."""

    def __init__(self, path: Path, unit: str) -> None:
        columns = [(name, pa.int64()) for name in ("run", unit, "operations")]
        self._schema = pa.schema([*columns, ("succeeded", pa.bool_())])
        self._file = path.open("xb")
        self._writer = pq.ParquetWriter(
            self._file,
            self._schema,
            use_dictionary=[unit, "operations"],
            column_encoding={"run": "DELTA_BINARY_PACKED"},
        )
        self._pending: list[Array] = []
        self._first = self._held = 0

    def add(self, first_run: int, rows: Array) -> None:
        """Each call continues where the last one ended."""
        if not self._pending:
            self._first = first_run
        self._pending.append(rows)
        self._held += len(rows)
        if self._held >= ROW_GROUP:
            self._flush()

    def _flush(self) -> None:
        flips, operations, succeeded = (
            np.concatenate([rows[name] for rows in self._pending])
            for name in ("flips", "operations", "succeeded")
        )
        runs = np.arange(self._first, self._first + self._held)
        self._pending, self._held = [], 0
        columns = [to_column(values) for values in (runs, flips, operations, succeeded != 0)]
        self._writer.write_table(pa.Table.from_arrays(columns, schema=self._schema), ROW_GROUP)

    def close(self) -> None:
        with self._file, self._writer:
            if self._held:
                self._flush()
