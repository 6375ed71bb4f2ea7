"""Small batches of rows whose ids tell where they came from."""

import pyarrow as pa
import pyarrow.compute as pc

SCHEMA = pa.schema([("id", pa.int64()), ("region", pa.string()), ("note", pa.string())])
BATCH_ROWS = 10


def rows_with(ids, region="eu"):
    ids = list(ids)
    return pa.table([ids, [region] * len(ids), [f"note {i}" for i in ids]], schema=SCHEMA)


def batch(number, region="eu"):
    """Batch n has the ids from 10n to 10n + 9."""
    return rows_with(range(number * BATCH_ROWS, (number + 1) * BATCH_ROWS), region)


def batches(count, first=0, region="eu"):
    return [batch(number, region) for number in range(first, first + count)]


def without(tables, ids):
    rows = pa.concat_tables(tables)
    return rows.filter(pc.invert(pc.is_in(rows["id"], pa.array(list(ids), pa.int64()))))
