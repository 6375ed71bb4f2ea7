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

TEST(remapping_and_sequences_are_right_at_every_length)
{
    const lp_pq_kernel_set *sets[] = {&lp_pq_portable_kernels, lp_pq_kernels()};
    uint32_t table[256];
    fill(table, LP_COUNT(table), 32);
    for (size_t count = 1; count <= 2 * 70; count++) {
        const lp_pq_kernel_set *kernels = sets[count > 70];
        const size_t length = count % 70 + 1;
        uint32_t indices[ROOM];
        uint32_t out[ROOM];
        fill(indices, ROOM, 8);
        kernels->remap(indices, length, table, out);
        for (size_t i = 0; i < length; i++) {
            assert_int_equal(out[i], table[indices[i]]);
            indices[i] = 5 + (uint32_t)i;
        }
        assert_true(kernels->is_sequence(indices, length, 5));
        for (size_t i = 0; i < length; i++) {
            indices[i]++;
            assert_false(kernels->is_sequence(indices, length, 5));
            indices[i]--;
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
        cmocka_unit_test(remapping_and_sequences_are_right_at_every_length),
        cmocka_unit_test(runs_are_encoded_as_the_specification_shows),
        cmocka_unit_test(runs_decode_to_what_was_encoded_and_not_when_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
