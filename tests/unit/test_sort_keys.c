/*
 * Keys compare as their values do, ranks follow keys, and curves visit cells one at a time.
 */
#include "expect.h"

#include <float.h>
#include <math.h>

#include "base/random.h"
#include "rewrite/sort/radix.h"
#include "rewrite/sort/ranks.h"

static int sign(int number)
{
    return (number > 0) - (number < 0);
}

/* ---- Keys ---- */

static lp_key_field field_of(lp_type_kind kind, lp_sort_key key)
{
    lp_field *column = LP_NEW(&arena, lp_field, 1);
    expect(column);
    *column = (lp_field){.name = "c", .stored_name = "c", .type = {kind, .precision = 38}};
    const lp_field root = {.type = {LP_TYPE_STRUCT}, .children = column, .child_count = 1};
    lp_pq_schema schema;
    lp_key_field field;
    expect_ok(lp_pq_schema_from_fields(&root, &arena, &schema, &error));
    expect(lp_key_field_find(&schema, key, &field));
    return field;
}

static lp_cursor key_of(const lp_key_field *field, lp_value value)
{
    lp_pq_value_buffer buffer = {.width = field->width};
    lp_pq_values keys;
    lp_key_encode(field, &value, &buffer);
    expect_ok(lp_pq_value_buffer_view(&buffer, &keys, &error));
    lp_cursor key = lp_pq_value_at(&keys, 0);
    expect(key.data = (const uint8_t *)lp_arena_copy(&arena, key));
    lp_pq_value_buffer_release(&buffer);
    return key;
}

static int wanted_order(const lp_sort_key *key, const lp_value *a, const lp_value *b)
{
    const bool has_null = a->kind == LP_VALUE_NULL || b->kind == LP_VALUE_NULL;
    const bool reversed = has_null ? key->nulls_last : key->descending;
    return sign(reversed ? lp_value_compare(b, a) : lp_value_compare(a, b));
}

static void expect_order_kept(lp_type_kind kind, const lp_value *values, size_t count)
{
    for (int manner = 0; manner < 4; manner++) {
        const lp_key_field field =
            field_of(kind, (lp_sort_key){.descending = manner & 1, .nulls_last = manner & 2});
        for (size_t pair = 0; pair < count * count; pair++) {
            const lp_value *a = &values[pair / count];
            const lp_value *b = &values[pair % count];
            const lp_cursor first = key_of(&field, *a);
            const lp_cursor second = key_of(&field, *b);

            /* Comparing by prefix also shows that no key starts with another. */
            assert_int_equal(sign(lp_key_compare_prefix(first, second)),
                             wanted_order(&field.key, a, b));
            assert_int_equal(lp_key_length(&field, lp_cursor_of(first.data, first.len + 1)),
                             first.len);
        }
    }
}

TEST(integers_keep_their_order)
{
    const lp_value values[] = {{0},
                               lp_value_integer(INT64_MIN),
                               lp_value_integer(-256),
                               lp_value_integer(-1),
                               lp_value_integer(0),
                               lp_value_integer(255),
                               lp_value_integer(INT64_MAX)};
    expect_order_kept(LP_TYPE_INT64, values, LP_COUNT(values));
}

TEST(reals_keep_their_order_with_every_nan_last)
{
    const double reals[] = {
        -INFINITY,    -DBL_MAX, -1 - DBL_EPSILON, -1,       -DBL_TRUE_MIN, -0.0, 0.0,
        DBL_TRUE_MIN, 1,        1 + DBL_EPSILON,  INFINITY, NAN,           -NAN};
    lp_value values[LP_COUNT(reals) + 1] = {0};
    for (size_t i = 0; i < LP_COUNT(reals); i++) {
        values[i] = lp_value_real(reals[i]);
    }
    expect_order_kept(LP_TYPE_DOUBLE, values, LP_COUNT(values));
}

TEST(decimals_keep_their_order_across_their_two_words)
{
    const lp_int128 word = (lp_int128)1 << 64;
    const lp_value values[] = {{0},
                               lp_value_decimal(-word - 1),
                               lp_value_decimal(-word),
                               lp_value_decimal(-1),
                               lp_value_decimal(0),
                               lp_value_decimal(word / 2),
                               lp_value_decimal(word - 1),
                               lp_value_decimal(word)};
    expect_order_kept(LP_TYPE_DECIMAL, values, LP_COUNT(values));
}

TEST(bytes_keep_their_order_whatever_zeros_they_hold)
{
    const lp_cursor bytes[] = {BYTES(""),     BYTES("\0"),     BYTES("\0\0"),    BYTES("\0\xff"),
                               BYTES("a"),    BYTES("a\0"),    BYTES("a\0b"),    BYTES("a\1"),
                               BYTES("\xff"), BYTES("\xff\0"), BYTES("\xff\xff")};
    lp_value values[LP_COUNT(bytes) + 1] = {0};
    for (size_t i = 0; i < LP_COUNT(bytes); i++) {
        values[i] = lp_value_bytes(bytes[i]);
    }
    expect_order_kept(LP_TYPE_BINARY, values, LP_COUNT(values));
}

TEST(a_transform_comes_before_the_encoding)
{
    const lp_key_field days =
        field_of(LP_TYPE_TIMESTAMP, (lp_sort_key){.transform = {LP_TRANSFORM_DAY}});
    const lp_cursor last_moment = key_of(&days, lp_value_integer(-1));
    expect(lp_cursor_equal(last_moment, key_of(&days, lp_value_integer(-86400000000))));
    expect(lp_cursor_compare(last_moment, key_of(&days, lp_value_integer(0))) < 0);
}

/* ---- The radix sort ---- */

/* Long shared stretches, few letters and many repeats, so that ties nest deeply. */
static lp_value tangled_text(size_t seed)
{
    char text[200];
    const size_t length = (size_t)(pow(lp_random_fraction(seed), 3) * sizeof text);
    memset(text, 'a', sizeof text);
    text[(size_t)(lp_random_fraction(~seed) * sizeof text)] = 'b';
    lp_value value = lp_value_bytes(lp_cursor_of(text, length));
    expect(lp_value_keep(&value, &arena));
    return value;
}

static lp_value skewed_integer(size_t seed)
{
    return lp_value_integer((int64_t)exp(40 * pow(lp_random_fraction(seed), 4)) - 1000);
}

static void add_block(lp_block_set *set, const lp_key_field *field, lp_value (*make)(size_t),
                      size_t rows)
{
    lp_pq_value_buffer keys = {.width = field->width};
    for (size_t row = 0; row < rows; row++) {
        const lp_value value = make(set->rows + row);
        lp_key_encode(field, &value, &keys);
    }
    lp_pq_vector vector = {.entries = rows, .rows = rows, .present = rows};
    lp_part_builder builder = {.column = &set->columns[0]};
    lp_block block;
    size_t slot;
    expect_ok(lp_pq_value_buffer_view(&keys, &vector.values, &error));
    expect_ok(lp_part_builder_add(&builder, &vector, &error));
    expect_ok(lp_block_start(&block, set, rows, &error));
    expect_ok(lp_part_builder_finish(&builder, &block.parts[0], &error));
    expect_ok(lp_block_set_add(set, &block, &slot, &error));
    lp_part_builder_release(&builder);
    lp_pq_value_buffer_release(&keys);
}

static void expect_stable_sort(lp_type_kind kind, lp_value (*make)(size_t))
{
    const lp_key_field field = field_of(kind, (lp_sort_key){0});
    const size_t sizes[] = {1, 20, 700, LP_BLOCK_ROWS, LP_BLOCK_ROWS, 30000};
    lp_context context = {0};
    lp_block_set set;
    expect_ok(lp_pool_create(3, &context.compute, &error));
    expect_ok(lp_block_set_open(&set, &(lp_pq_schema){0}, field.width, 0, &error));
    for (size_t i = 0; i < LP_COUNT(sizes); i++) {
        lp_row_ref *refs;
        add_block(&set, &field, make, sizes[i]);
        expect_ok(lp_radix_sort(&context, &set, &refs, &error));
        for (size_t at = 1; at < set.rows; at++) {
            const int order = lp_cursor_compare(lp_block_set_key(&set, refs[at - 1]),
                                                lp_block_set_key(&set, refs[at]));
            expect(order < 0 || (order == 0 && refs[at - 1] < refs[at]));
        }
        lp_free(refs);
    }
    lp_block_set_close(&set);
    lp_pool_destroy(context.compute);
}

TEST(the_sort_is_stable_for_skewed_numbers_and_for_tangled_texts)
{
    expect_stable_sort(LP_TYPE_INT64, skewed_integer);
    expect_stable_sort(LP_TYPE_STRING, tangled_text);
}

/* ---- Ranks ---- */

static uint16_t rank_of(const lp_ranks *ranks, lp_cursor key)
{
    lp_curve_axis found;
    lp_ranks_find(ranks, &(lp_pq_values){.count = 1, .width = key.len, .data = key.data}, 0, found);
    return found[0];
}

/* Sampled keys rank at the middle of their equals; those in between never break the order. */
static void expect_fair_ranks(lp_type_kind kind, lp_value (*make)(size_t), size_t count)
{
    const lp_key_field field = field_of(kind, (lp_sort_key){0});
    lp_cursor *keys = LP_NEW(&arena, lp_cursor, 4 * count);
    expect(keys);
    for (size_t i = 0; i < 4 * count; i++) {
        keys[i] = key_of(&field, i == count + 1 ? (lp_value){0} : make(i));
    }
    lp_ranks ranks;
    expect_ok(lp_ranks_build(keys, count, &arena, &ranks, &error));
    for (size_t i = 0; i < count; i++) {
        const size_t twice =
            lp_keys_before(keys, count, keys[i]) + lp_keys_through(keys, count, keys[i]);
        expect(fabs(rank_of(&ranks, keys[i]) / 65536.0 - (double)twice / 2 / (double)count) <
               0.001);
    }
    lp_keys_sort(keys, 4 * count);
    for (size_t i = 1; i < 4 * count; i++) {
        expect(rank_of(&ranks, keys[i - 1]) <= rank_of(&ranks, keys[i]));
    }
}

TEST(ranks_are_even_whatever_the_values)
{
    const size_t counts[] = {1, 2, 5, 300, 10000};
    for (size_t i = 0; i < LP_COUNT(counts); i++) {
        expect_fair_ranks(LP_TYPE_INT64, skewed_integer, counts[i]);
        expect_fair_ranks(LP_TYPE_STRING, tangled_text, counts[i]);
    }
}

/* ---- Curves ---- */

/* A cell's number holds `bits` bits of each coordinate. Gives the cells in the curve's order. */
static const size_t *walk(lp_order_kind kind, size_t axes, size_t bits)
{
    const size_t cells = (size_t)1 << (axes * bits);
    size_t *path = LP_NEW(&arena, size_t, cells);
    bool *seen = LP_NEW(&arena, bool, cells);
    expect(path && seen);
    lp_curve curve;
    lp_curve_init(&curve, kind, axes);
    for (size_t cell = 0; cell < cells; cell++) {
        lp_curve_axis point[LP_MAX_CURVE_KEYS] = {0};
        uint64_t positions[LP_CURVE_BATCH];
        const size_t lane = cell % LP_CURVE_BATCH;
        for (size_t axis = 0; axis < axes; axis++) {
            /* Anywhere within the cell: the lower bits must not move it. */
            const double within = lp_random_fraction(cell * axes + axis);
            const size_t coordinate = cell >> (axis * bits) & ((1U << bits) - 1);
            point[axis][lane] = (uint16_t)(((double)coordinate + within) * (65536 >> bits));
        }
        lp_curve_locate(&curve, point, positions);
        const size_t step = positions[lane] >> (64 - axes * bits);
        expect(!seen[step]);
        seen[step] = true;
        path[step] = cell;
    }
    return path;
}

TEST(the_z_curve_takes_a_bit_from_each_key_in_turn)
{
    const size_t cells[] = {0, 4, 1, 5, 8, 12, 9, 13, 2, 6, 3, 7, 10, 14, 11, 15};
    assert_memory_equal(walk(LP_ORDER_Z, 2, 2), cells, sizeof cells);
    expect(walk(LP_ORDER_Z, 9, 1)[1] == 256);
}

TEST(the_hilbert_curve_always_steps_to_a_neighbour)
{
    const size_t shapes[][2] = {{2, 1}, {2, 6}, {3, 4}, {5, 2}, {12, 1}};
    for (size_t i = 0; i < LP_COUNT(shapes); i++) {
        const size_t axes = shapes[i][0];
        const size_t bits = shapes[i][1];
        const size_t *path = walk(LP_ORDER_HILBERT, axes, bits);
        for (size_t step = 1; step < (size_t)1 << (axes * bits); step++) {
            int distance = 0;
            for (size_t shift = 0; shift < axes * bits; shift += bits) {
                const size_t mask = (1U << bits) - 1;
                distance +=
                    abs((int)(path[step] >> shift & mask) - (int)(path[step - 1] >> shift & mask));
            }
            assert_int_equal(distance, 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_keep_their_order),
        cmocka_unit_test(reals_keep_their_order_with_every_nan_last),
        cmocka_unit_test(decimals_keep_their_order_across_their_two_words),
        cmocka_unit_test(bytes_keep_their_order_whatever_zeros_they_hold),
        cmocka_unit_test(a_transform_comes_before_the_encoding),
        cmocka_unit_test(the_sort_is_stable_for_skewed_numbers_and_for_tangled_texts),
        cmocka_unit_test(ranks_are_even_whatever_the_values),
        cmocka_unit_test(the_z_curve_takes_a_bit_from_each_key_in_turn),
        cmocka_unit_test(the_hilbert_curve_always_steps_to_a_neighbour),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
