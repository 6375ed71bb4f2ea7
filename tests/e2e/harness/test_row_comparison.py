"""Every other test rests on this comparison telling different rows apart."""

import pyarrow as pa
import pytest

from support.rows import assert_same_rows

NAN = float("nan")
RECORD = pa.struct([("a", pa.int32())])


def column(values, kind=None):
    return pa.table({"c": pa.array(values, kind)})


@pytest.mark.parametrize(
    ("one", "other", "kind"),
    [
        ([1, 1, 2], [1, 2, 2], pa.int64()),
        ([0.0], [-0.0], pa.float32()),
        ([[{"a": 0.0}]], [[{"a": -0.0}]], pa.list_(pa.struct([("a", pa.float64())]))),
        ([NAN], [-NAN], pa.float64()),
        ([1], [2], pa.timestamp("ns")),
        ([None], [[]], pa.list_(pa.int32())),
        ([[1, 2]], [[2, 1]], pa.list_(pa.int32())),
        ([None], [{"a": None}], RECORD),
        ([[("k", 0.0)]], [[("k", -0.0)]], pa.map_(pa.string(), pa.float64())),
    ],
)
def test_rows_that_differ_slightly_are_different(one, other, kind):
    with pytest.raises(AssertionError, match="1 missing"):
        assert_same_rows(column(one, kind), column(other, kind))


def test_order_and_arrow_layout_do_not_matter():
    assert_same_rows(column([NAN, 1.0]), [column([1.0]), column([NAN])])
    assert_same_rows(column([5], pa.timestamp("ms")), column([5000], pa.timestamp("us", "UTC")))
    assert_same_rows(column([[1], [2, 3]]).slice(1), column([[2, 3]], pa.large_list(pa.int8())))
