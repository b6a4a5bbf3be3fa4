"""Rows as Snowflake sends them: each column with a type, and its values as JSON text or in Arrow."""

import base64
import io
import json
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

from agent_provider.emulator.answers import Cell
from agent_provider.emulator.context import Rows, invalid

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_KINDS = {bool: "boolean", int: "fixed", float: "real", date: "date", datetime: "timestamp_ntz"}


def result_set(rows: Rows, *, arrow: bool) -> dict[str, Any]:
    columns = {name: [row.get(name) for row in rows] for name in (rows[0] if rows else ["name"])}
    kinds = {name: _kind(cells) for name, cells in columns.items()}
    sizes = {"nullable": True, "length": 2**24, "byteLength": 2**24}
    row_type = [{"name": name, "type": kind, **sizes, **_precision(kind)} for name, kind in kinds.items()]
    head = {"rowtype": row_type, "total": len(rows), "returned": len(rows)}
    if arrow and rows:
        return head | {"queryResultFormat": "arrow", "rowsetBase64": _in_arrow(columns, kinds)}
    texts = [[_in_json(row.get(name), kind) for name, kind in kinds.items()] for row in rows]
    return head | {"queryResultFormat": "json", "rowset": texts}


def _kind(cells: Sequence[Cell]) -> str:
    def of(cell: Cell) -> str:
        return "timestamp_tz" if isinstance(cell, datetime) and cell.tzinfo else _KINDS.get(type(cell), "text")

    kinds = {of(cell) for cell in cells if cell is not None}
    return kinds.pop() if len(kinds) == 1 else "real" if kinds == {"fixed", "real"} else "text"


def _precision(kind: str) -> dict[str, int | None]:
    precision, scale = (38, 0) if kind == "fixed" else (0, 3) if kind.startswith("timestamp") else (None, None)
    return {"precision": precision, "scale": scale}


def _stored(cell: Any, kind: str) -> Any:
    """A date is counted in days and a timestamp in milliseconds. A zone is its offset in minutes, plus 1,440."""
    if cell is None or kind in ("boolean", "fixed"):
        return cell
    if kind == "date":
        return (cell - _EPOCH.date()).days
    if kind.startswith("timestamp"):
        epoch = (cell.replace(tzinfo=cell.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)
        return (epoch, cell.utcoffset() // timedelta(minutes=1) + 1440) if cell.tzinfo else epoch
    return float(cell) if kind == "real" else str(cell)


def _in_json(cell: Cell, kind: str) -> str | None:
    stored = _stored(cell, kind)
    if stored is None or kind == "text":
        return None if stored is None else str(stored)
    if kind == "timestamp_tz":
        return f"{stored[0] / 1000:.3f} {stored[1]}"
    return f"{stored / 1000:.3f}" if kind == "timestamp_ntz" else json.dumps(+stored)


def _in_arrow(columns: dict[str, list[Cell]], kinds: dict[str, str]) -> str:
    try:
        import nanoarrow as arrow
        from nanoarrow.ipc import StreamWriter
    except ImportError:
        raise invalid("The emulator's `result_format: arrow` needs a package. Run `pip install nanoarrow`.") from None

    def struct(schema: Any, children: list[Any], present: Sequence[bool]) -> Any:
        validity = arrow.c_buffer(present, arrow.bool_())
        return arrow.c_array_from_buffers(schema, len(present), [validity], children=children)

    def column(name: str) -> Any:
        kind, values = kinds[name], [_stored(cell, kinds[name]) for cell in columns[name]]
        metadata = {"logicalType": kind.upper(), "byteLength": "8"}
        metadata |= {key: str(value or 0) for key, value in _precision(kind).items()}
        if kind != "timestamp_tz":
            types = {"text": arrow.string, "boolean": arrow.bool_, "real": arrow.float64, "date": arrow.date32}
            return arrow.c_array(values, arrow.Schema(types.get(kind, arrow.int64)(), metadata=metadata))
        fields = {"epoch": arrow.int64(), "timezone": arrow.int32()}
        parts = zip(*(value or (0, 0) for value in values), strict=True)
        children = list(map(arrow.c_array, map(list, parts), fields.values()))
        return struct(arrow.Schema(arrow.struct(fields), metadata=metadata), children, list(map(bool, values)))

    arrays = {name: column(name) for name in columns}
    table = arrow.struct({name: array.schema for name, array in arrays.items()}, nullable=False)
    stream = io.BytesIO()
    with StreamWriter.from_writable(stream) as writer:
        writer.write_stream(struct(table, list(arrays.values()), [True] * len(next(iter(columns.values())))))
    return base64.b64encode(stream.getvalue()).decode()
