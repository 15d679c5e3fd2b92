"""Reading chosen columns and rows of a dataset's tables, within limits."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from sim2real.bags.lerobot.info import AGAIN
from sim2real.errors import Refusal
from sim2real.files import require_fetched

MOST_VALUES = 100_000_000  # of one file, in the columns that are read
Columns = dict[str, npt.NDArray[Any]]


def read_numbers(path: Path, sizes: dict[str, int]) -> Columns:
    """Each column as (rows, its size), in the type that it was stored in."""
    import pyarrow as pa
    import pyarrow.compute as pc

    with _opened(path, list(sizes)) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = (group.column(i) for group in groups for i in range(group.num_columns))
        starts = tuple(f"{name}." for name in sizes)
        values = sum(c.num_values for c in chunks if f"{c.path_in_schema}.".startswith(starts))
        if values > MOST_VALUES:
            raise Refusal(
                f"{path} holds {values:,} numbers, and up to {MOST_VALUES:,} of one file are "
                "read. Split the dataset with lerobot-edit-dataset."
            )
        table, found = file.read(list(sizes)), {}
        for name, size in sizes.items():
            column, even = table[name], size == 1
            if isinstance(column.type, pa.ListType | pa.FixedSizeListType | pa.LargeListType):
                even = bool((pc.list_value_length(column).to_numpy() == size).all())
                column = pc.list_flatten(column)
            if not even or (numbers := column.to_numpy()).dtype.kind not in "fiu":
                raise Refusal(f"Not every row of {name} in {path} has {size} numbers. {AGAIN}")
            found[name] = numbers.reshape(-1, size)
        return found


def read_cells(path: Path, name: str, rows: npt.NDArray[np.intp]) -> Iterator[Any]:
    """Those of a column in these rising rows. Only the groups of rows that hold them are read."""
    with _opened(path, [name]) as file:
        start = 0
        for group in range(file.num_row_groups):
            end = start + file.metadata.row_group(group).num_rows
            if len(wanted := rows[(rows >= start) & (rows < end)]):
                for batch in file.iter_batches(32, [group], [name]):
                    for row in wanted[(wanted >= start) & (wanted < start + len(batch))]:
                        yield batch[0][int(row - start)].as_py()
                    if (start := start + len(batch)) > wanted[-1]:
                        break
            start = end


def require_file(path: Path) -> None:
    require_fetched(path, "dataset's file")
    try:
        present = path.is_file()
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from error
    if not present:
        raise Refusal(f"The dataset's file {path} is missing. {AGAIN}")


@contextlib.contextmanager
def _opened(path: Path, columns: Sequence[str]) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    require_file(path)
    try:
        with pq.ParquetFile(path) as file:
            if missing := [name for name in columns if name not in file.schema_arrow.names]:
                raise Refusal(f"{path} has no column {', '.join(missing):.200}. {AGAIN}")
            yield file
    except (pa.ArrowException, OSError) as error:
        raise Refusal(
            f"{path} is damaged or cut short, as when LeRobot is killed while it records. {AGAIN}"
        ) from error
