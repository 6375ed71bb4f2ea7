"""Integers that a file stores otherwise than its table declares them."""

import pyarrow as pa
import pytest

from support.rows import assert_same_rows

TYPES = [
    (pa.uint8(), pa.int8()),
    (pa.uint16(), pa.int16()),
    (pa.uint32(), pa.int32()),
    (pa.uint64(), pa.int64()),
    (pa.int32(), pa.int8()),
    (pa.int64(), pa.int16()),
]


def table_with(new_table, values, stored, declared):
    table = new_table("delta").create(pa.schema({"n": declared}))
    table.add_files([pa.table({"n": pa.array(values, stored)})])
    return table


@pytest.mark.parametrize(("stored", "declared"), TYPES, ids=str)
def test_values_that_fit_are_kept(new_table, compact, stored, declared):
    limit = 2 ** (declared.bit_width - 1)
    values = [limit - 1, None, 0 if pa.types.is_unsigned_integer(stored) else -limit]
    outputs = compact(table_with(new_table, values, stored, declared))
    assert_same_rows(outputs.rows(), pa.table({"n": pa.array(values, declared)}))


@pytest.mark.parametrize(("stored", "declared"), TYPES, ids=str)
def test_a_value_that_would_change_its_sign_is_refused(lakepack, new_table, stored, declared):
    table = table_with(new_table, [1, 2 ** (declared.bit_width - 1)], stored, declared)
    with table.unchanged():
        message = lakepack("optimize", table, "--all", expect=3)["error"]["message"]
    assert "column n does not fit" in message and table.paths()[0].name in message
