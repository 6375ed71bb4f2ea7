/*
 * The bounds of a vector, which take shortcuts, against comparing every value in the plain way.
 */
#include "expect.h"

#include <math.h>

#include "parquet/statistics.h"

static uint64_t seed = 1;

static uint64_t next_random(void)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return seed ^ seed >> 32;
}

static lp_pq_vector vector_of(lp_pq_value_buffer *values, const uint32_t *indices, size_t count)
{
    lp_pq_vector vector = {.entries = count, .rows = count, .present = count, .indices = indices};
    expect_ok(lp_pq_value_buffer_view(values, &vector.values, &error));
    return vector;
}

typedef int (*comparison)(lp_cursor a, lp_cursor b);

static void expect_bounds(lp_pq_order order, comparison compare, const lp_pq_vector *vector)
{
    lp_cursor lower = lp_pq_vector_value(vector, 0);
    lp_cursor upper = lower;
    for (size_t i = 1; i < vector->present; i++) {
        const lp_cursor value = lp_pq_vector_value(vector, i);
        lower = compare(value, lower) < 0 ? value : lower;
        upper = compare(value, upper) > 0 ? value : upper;
    }
    lp_pq_stats stats = {0};
    lp_pq_stats_add(&stats, order, vector);
    expect(stats.has_bounds && lp_cursor_equal(lp_buffer_bytes(&stats.lower), lower) &&
           lp_cursor_equal(lp_buffer_bytes(&stats.upper), upper));
    lp_pq_stats_release(&stats);
}

/* Few kinds of byte, after a long common start, make values that differ late or only in length. */
static void try_order(lp_pq_order order, comparison compare, size_t width)
{
    enum { MOST = 700 };
    static const uint8_t kinds[] = {0, 1, 0x7e, 0x80, 0xfe};
    lp_pq_value_buffer values = {0};
    for (size_t round = 0; round < 400; round++) {
        const size_t count = 1 + next_random() % (round % 2 ? MOST : 12);
        const size_t common = next_random() % (width ? width : 27);
        lp_pq_value_buffer_clear(&values, width);
        for (size_t i = 0; i < count; i++) {
            uint8_t bytes[40];
            for (size_t at = 0; at < sizeof bytes; at++) {
                bytes[at] =
                    kinds[at < common && next_random() % 500 ? round % 5 : next_random() % 5];
            }
            const size_t length = next_random() % 100 ? common + next_random() % 12 : common / 2;
            lp_pq_value_buffer_add(&values, lp_cursor_of(bytes, width ? width : length));
        }
        uint32_t indices[MOST];
        for (size_t i = 0; i < MOST; i++) {
            indices[i] = (uint32_t)(next_random() % count * 2 / 3);
        }
        const lp_pq_vector plain = vector_of(&values, NULL, count);
        const lp_pq_vector indexed = vector_of(&values, indices, 1 + next_random() % MOST);
        expect_bounds(order, compare, &plain);
        expect_bounds(order, compare, &indexed);
    }
    lp_pq_value_buffer_release(&values);
}

#define COMPARE_AS(name, type) \
    static int name(lp_cursor a, lp_cursor b) \
    { \
        type first; \
        type second; \
        memcpy(&first, a.data, sizeof first); \
        memcpy(&second, b.data, sizeof second); \
        return first == second ? !!signbit((double)second) - !!signbit((double)first) \
                               : (first > second) - (first < second); \
    }

COMPARE_AS(compare_int32, int32_t)
COMPARE_AS(compare_uint32, uint32_t)
COMPARE_AS(compare_int64, int64_t)
COMPARE_AS(compare_uint64, uint64_t)
COMPARE_AS(compare_floats, float)
COMPARE_AS(compare_doubles, double)

static int compare_decimals(lp_cursor a, lp_cursor b)
{
    const int order = (int8_t)a.data[0] - (int8_t)b.data[0];
    return order ? order : memcmp(a.data, b.data, a.len);
}

TEST(integers_are_bounded_with_and_without_a_sign)
{
    try_order(LP_PQ_ORDER_INT32, compare_int32, 4);
    try_order(LP_PQ_ORDER_UINT32, compare_uint32, 4);
    try_order(LP_PQ_ORDER_INT64, compare_int64, 8);
    try_order(LP_PQ_ORDER_UINT64, compare_uint64, 8);
}

TEST(floats_are_bounded_in_total_order)
{
    try_order(LP_PQ_ORDER_FLOAT, compare_floats, 4);
    try_order(LP_PQ_ORDER_DOUBLE, compare_doubles, 8);
}

TEST(strings_and_decimals_of_every_width_are_bounded)
{
    try_order(LP_PQ_ORDER_BYTES, lp_cursor_compare, 0);
    for (size_t width = 1; width <= 17; width++) {
        try_order(LP_PQ_ORDER_BYTES, lp_cursor_compare, width);
        try_order(LP_PQ_ORDER_DECIMAL, compare_decimals, width);
    }
}

TEST(nans_of_either_sign_are_counted_and_infinities_are_bounds)
{
    const double doubles[4 + LP_PADDING] = {NAN, INFINITY, -NAN, -INFINITY};
    const float floats[4 + LP_PADDING] = {NAN, INFINITY, -NAN, -INFINITY};
    for (size_t width = 4; width <= 8; width += 4) {
        const uint8_t *data = width == 4 ? (const uint8_t *)floats : (const uint8_t *)doubles;
        const lp_pq_vector vector = {4, 4, 4, .values = {4, width, .data = data}};
        lp_pq_stats stats = {0};
        lp_pq_stats_add(&stats, width == 4 ? LP_PQ_ORDER_FLOAT : LP_PQ_ORDER_DOUBLE, &vector);
        assert_int_equal(stats.nans, 2);
        assert_memory_equal(stats.lower.data, data + 3 * width, width);
        assert_memory_equal(stats.upper.data, data + width, width);
        lp_pq_stats_release(&stats);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_bounded_with_and_without_a_sign),
        cmocka_unit_test(floats_are_bounded_in_total_order),
        cmocka_unit_test(strings_and_decimals_of_every_width_are_bounded),
        cmocka_unit_test(nans_of_either_sign_are_counted_and_infinities_are_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
