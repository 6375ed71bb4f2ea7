/*
 * The fast kernels against the portable ones, and the hybrid encoding against its specification.
 */
#include "expect.h"

#include "parquet/hybrid.h"
#include "parquet/kernels.h"

enum { MOST = 300, ROOM = MOST * 4 + 2 * LP_PADDING };

static uint64_t seed = 1;

static uint32_t next_random(void)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(seed >> 32);
}

/* Values of `width` bits, in runs of every length. */
static void fill(uint32_t *values, size_t count, int width)
{
    for (size_t at = 0; at < count;) {
        const uint32_t value = (uint32_t)(next_random() & ((UINT64_C(1) << width) - 1));
        for (size_t run = next_random() % 8 ? 1 : next_random() % 70; run > 0 && at < count;
             run--) {
            values[at++] = value;
        }
    }
}

static void narrow(const uint32_t *values, size_t count, uint8_t *levels)
{
    for (size_t i = 0; i < count; i++) {
        levels[i] = (uint8_t)values[i];
    }
}

static void expect_same_on_levels(const lp_pq_kernel_set *fast, const uint8_t *levels, size_t count,
                                  int width)
{
    const lp_pq_kernel_set *portable = &lp_pq_portable_kernels;
    uint8_t expected[ROOM] = {0};
    uint8_t packed[ROOM] = {0};
    uint8_t unpacked[ROOM];
    const size_t groups = count / 8;
    portable->pack_levels(levels, width, groups, expected);
    fast->pack_levels(levels, width, groups, packed);
    assert_memory_equal(packed, expected, groups * (size_t)width);
    fast->unpack_levels(expected, width, groups, unpacked);
    assert_memory_equal(unpacked, levels, groups * 8);
    assert_int_equal(fast->find_level_run(levels, count), portable->find_level_run(levels, count));
    assert_int_equal(fast->level_run_length(levels, count),
                     portable->level_run_length(levels, count));
    assert_int_equal(fast->count_level(levels, count, 1), portable->count_level(levels, count, 1));
    assert_int_equal(fast->highest_level(levels, count), portable->highest_level(levels, count));
}

static void expect_same_on_indices(const lp_pq_kernel_set *fast, const uint32_t *indices,
                                   size_t count, int width)
{
    const lp_pq_kernel_set *portable = &lp_pq_portable_kernels;
    uint8_t expected[ROOM] = {0};
    uint8_t packed[ROOM] = {0};
    uint32_t unpacked[ROOM];
    const size_t groups = count / 8;
    portable->pack_indices(indices, width, groups, expected);
    fast->pack_indices(indices, width, groups, packed);
    assert_memory_equal(packed, expected, groups * (size_t)width);
    fast->unpack_indices(expected, width, groups, unpacked);
    assert_memory_equal(unpacked, indices, groups * 8 * sizeof *indices);
    assert_int_equal(fast->find_index_run(indices, count),
                     portable->find_index_run(indices, count));
    assert_int_equal(fast->index_run_length(indices, count),
                     portable->index_run_length(indices, count));
    assert_int_equal(fast->highest_index(indices, count), portable->highest_index(indices, count));
}

/* Where the chosen set is the portable one, this still holds packing and unpacking inverse. */
TEST(the_chosen_kernels_equal_the_portable_ones_at_every_width_and_length)
{
    for (int width = 1; width <= 32; width++) {
        for (size_t count = 1; count <= MOST; count++) {
            uint32_t indices[ROOM];
            uint8_t levels[ROOM];
            fill(indices, ROOM, width); /* what lies past the end must not matter */
            expect_same_on_indices(lp_pq_kernels(), indices, count, width);
            if (width <= 8) {
                narrow(indices, ROOM, levels);
                expect_same_on_levels(lp_pq_kernels(), levels, count, width);
            }
        }
    }
}

TEST(remapping_is_right_for_every_size_of_table)
{
    uint32_t table[MOST + LP_PADDING];
    fill(table, LP_COUNT(table), 32);
    for (size_t size = 1; size <= MOST; size++) {
        uint32_t indices[ROOM];
        uint32_t out[ROOM];
        const size_t count = MOST - size % 17;
        fill(indices, ROOM, 32);
        for (size_t i = 0; i < count; i++) {
            indices[i] = (uint32_t)(i * 307 % size);
        }
        lp_pq_kernels()->remap(indices, count, table, size, out);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(out[i], table[indices[i]]);
        }
    }
}

TEST(sequences_are_told_at_every_length)
{
    for (size_t length = 1; length <= 70; length++) {
        uint32_t indices[ROOM];
        fill(indices, ROOM, 8);
        for (size_t i = 0; i < length; i++) {
            indices[i] = 5 + (uint32_t)i;
        }
        assert_true(lp_pq_kernels()->is_sequence(indices, length, 5));
        for (size_t i = 0; i < length; i++) {
            indices[i]++;
            assert_false(lp_pq_kernels()->is_sequence(indices, length, 5));
            indices[i]--;
        }
    }
}

TEST(a_range_finds_its_ends_wherever_they_lie)
{
    for (size_t count = 2; count <= 70; count++) {
        for (size_t at = 0; at < count; at++) {
            int64_t wide[70] = {0};
            int32_t slim[70] = {0};
            wide[at] = slim[at] = -9;
            wide[(at + 1) % count] = slim[(at + 1) % count] = 7;
            for (size_t width = 4; width <= 8; width += 4) {
                const uint8_t *numbers = width == 4 ? (uint8_t *)slim : (uint8_t *)wide;
                lp_pq_key_range range = {INT64_MAX, INT64_MIN};
                lp_pq_kernels()->widen_range(numbers, width, count, (lp_pq_inversion){0}, &range);
                expect(range.lowest == -9 && range.highest == 7);
                const lp_pq_inversion inversion = {.always = 16, .if_negative = 3};
                lp_pq_kernels()->widen_range(numbers, width, count, inversion, &range);
                expect(range.lowest == (-9 ^ 16 ^ 3) && range.highest == (7 ^ 16));
            }
        }
    }
}

TEST(runs_are_encoded_as_the_specification_shows)
{
    const uint32_t counting[8 + LP_PADDING] = {0, 1, 2, 3, 4, 5, 6, 7};
    lp_buffer out = {0};
    lp_pq_encode_indices(counting, 8, 3, &out);
    assert_true(lp_cursor_equal(lp_buffer_bytes(&out), BYTES("\x03\x88\xc6\xfa")));

    uint8_t ones[100 + LP_PADDING];
    memset(ones, 1, sizeof ones);
    out.len = 0;
    lp_pq_encode_levels(ones, 100, 1, &out);
    assert_true(lp_cursor_equal(lp_buffer_bytes(&out), BYTES("\xc8\x01\x01")));
    lp_buffer_release(&out);
}

TEST(runs_decode_to_what_was_encoded_and_not_when_cut_short)
{
    lp_buffer out = {0};
    for (int width = 1; width <= 32; width++) {
        for (size_t count = 1; count <= MOST; count += 7) {
            uint32_t indices[ROOM];
            uint32_t decoded[ROOM];
            fill(indices, ROOM, width);
            out.len = 0;
            lp_pq_encode_indices(indices, count, width, &out);
            expect_ok(lp_pq_decode_indices(lp_buffer_bytes(&out), width, count, decoded, &error));
            assert_memory_equal(decoded, indices, count * sizeof *indices);
            assert_int_equal(
                lp_pq_decode_indices(lp_buffer_bytes(&out), width, count + 8, decoded, &error),
                LP_CORRUPT);
        }
    }
    lp_buffer_release(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_chosen_kernels_equal_the_portable_ones_at_every_width_and_length),
        cmocka_unit_test(remapping_is_right_for_every_size_of_table),
        cmocka_unit_test(sequences_are_told_at_every_length),
        cmocka_unit_test(a_range_finds_its_ends_wherever_they_lie),
        cmocka_unit_test(runs_are_encoded_as_the_specification_shows),
        cmocka_unit_test(runs_decode_to_what_was_encoded_and_not_when_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
