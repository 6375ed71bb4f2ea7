/* The bitmaps were serialised by CRoaring, through pyroaring. */
#include "expect.h"

#include "codec/deletion_vector.h"
#include "sample_types.h"

#define MAGIC "d1d33964"
#define ONE_BUCKET MAGIC "010000000000000000000000"

/* 3, 4, 7, 11, 18, 29 */
#define ARRAY "3a3000000100000000000500100000000300040007000b0012001d00"
/* 60 to 199, and 65541 */
#define RUN_AND_ARRAY "3b3001000100008b000100000001003c008b000500"
/* 1, 65538, 131075, and 196608 to 262143 */
#define RUN_WITH_OFFSETS \
    "3b300300080000000001000000020000000300ffff2500000027000000290000002b0000000100020003000100" \
    "0000ffff"

enum { MOST_ROWS = 4 * 65536 };

static uint64_t bits[MOST_ROWS / 64];
static int64_t cardinality;

static lp_cursor from_hex(const char *hex)
{
    return value_of(&binary, hex).bytes;
}

/* Works on copies of the exact size, so that ASan sees any step outside them. */
static lp_status mark(lp_cursor vector, uint64_t rows)
{
    const size_t size = (rows + 63) / 64 * 8;
    uint64_t *exact = lp_alloc_zeroed(size, 1);
    uint8_t *input = lp_alloc(vector.len);
    expect(exact && input && vector.data);
    memcpy(input, vector.data, vector.len);
    const lp_status status =
        lp_deletion_vector_mark(lp_cursor_of(input, vector.len), exact, rows, &cardinality, &error);
    memset(bits, 0, sizeof bits);
    memcpy(bits, exact, size);
    lp_free(exact);
    lp_free(input);
    return status;
}

static int64_t count_bits(void)
{
    int64_t count = 0;
    for (size_t i = 0; i < LP_COUNT(bits); i++) {
        count += __builtin_popcountll(bits[i]);
    }
    return count;
}

static void expect_ranges(const char *ranges)
{
    lp_buffer found = {0};
    bool inside = false;
    for (int i = 0; i <= MOST_ROWS; i++) {
        if ((i < MOST_ROWS && (bits[i / 64] >> (i % 64) & 1)) != inside) {
            lp_buffer_format(&found, "%s%d%s", inside ? "," : "[", i, inside ? ")" : "");
            inside = !inside;
        }
    }
    expect_text(&found, ranges);
    assert_int_equal(cardinality, count_bits());
}

TEST(arrays_and_runs_give_their_positions)
{
    expect_ok(mark(from_hex(ONE_BUCKET ARRAY), 30));
    expect_ranges("[3,5)[7,8)[11,12)[18,19)[29,30)");
    expect_ok(mark(from_hex(ONE_BUCKET RUN_AND_ARRAY), 65542));
    expect_ranges("[60,200)[65541,65542)");
    expect_ok(mark(from_hex(ONE_BUCKET RUN_WITH_OFFSETS), MOST_ROWS));
    expect_ranges("[1,2)[65538,65539)[131075,131076)[196608,262144)");
    expect_ok(mark(from_hex(MAGIC "0000000000000000"), 0));
    expect_ranges("");
}

TEST(deltas_older_form_gives_the_same_positions)
{
    expect_ok(mark(from_hex("d0d33964010000001c000000" ARRAY), 30));
    expect_ranges("[3,5)[7,8)[11,12)[18,19)[29,30)");
    expect_failure(mark(from_hex("d0d33964010000001b000000" ARRAY), 30), LP_CORRUPT, "length");
}

TEST(a_dense_container_is_counted_and_bounded)
{
    /* The even numbers below 10,000. */
    const lp_cursor head = from_hex(ONE_BUCKET "3a300000010000000000871310000000");
    uint8_t vector[32 + 8192] = {0};
    expect(head.len == 32);
    memcpy(vector, head.data, head.len);
    memset(vector + 32, 0x55, 10000 / 8);
    expect_ok(mark(lp_cursor_of(vector, sizeof vector), 9999));
    assert_int_equal(cardinality, 5000);
    assert_memory_equal(bits, vector + 32, 8192);
    expect_failure(mark(lp_cursor_of(vector, sizeof vector), 9998), LP_CORRUPT, "position 9998");
    vector[32] = 0x57;
    expect_failure(mark(lp_cursor_of(vector, sizeof vector), 9999), LP_CORRUPT, "5001 values");
}

TEST(positions_join_those_already_marked)
{
    uint64_t word = 0xf;
    expect_ok(lp_deletion_vector_mark(from_hex(ONE_BUCKET ARRAY), &word, 64, &cardinality, &error));
    assert_int_equal(word, 0x2004089f);
    assert_int_equal(cardinality, 6);
}

TEST(each_inconsistency_is_corrupt)
{
    static const struct {
        const char *hex;
        uint64_t rows;
        const char *words;
    } cases[] = {
        {ONE_BUCKET ARRAY, 29, "position 29 is past the file's 29 rows"},
        {ONE_BUCKET RUN_AND_ARRAY, 199, "position 199"},
        {MAGIC "010000000000000001000000" ARRAY, 99, "position 4294967299"},
        {ONE_BUCKET ARRAY "00", 99, "1 bytes follow"},
        {"d2d33964", 99, "magic"},
        {ONE_BUCKET "3c300000", 99, "cookie"},
        {MAGIC "020000000000000000000000" ARRAY "00000000" ARRAY, 99, "keys are not"},
        {ONE_BUCKET "3b30010000010000000000000001000200", MOST_ROWS, "keys are not"},
        {ONE_BUCKET "3b300000000000010005000500", 99, "values are not"},
        {ONE_BUCKET "3b300000010000030002000100010002000100", 99, "runs are not"},
        {ONE_BUCKET "3b30000001000001000100ffff0100", MOST_ROWS, "leaves its container"},
        {ONE_BUCKET "3b3000000100000500010001000100", 99, "holds 2 values, but claims 6"},
        {ONE_BUCKET "3a3000000100000000000000110000000300", 99, "offset"},
    };
    for (size_t i = 0; i < LP_COUNT(cases); i++) {
        expect_failure(mark(from_hex(cases[i].hex), cases[i].rows), LP_CORRUPT, cases[i].words);
    }
}

TEST(no_cut_or_changed_bit_goes_out_of_bounds)
{
    const lp_cursor whole = from_hex(ONE_BUCKET RUN_WITH_OFFSETS);
    for (size_t at = 0; at < whole.len; at++) {
        assert_int_equal(mark(lp_cursor_of(whole.data, at), MOST_ROWS), LP_CORRUPT);
        for (int bit = 0; bit < 8; bit++) {
            char *changed = lp_arena_copy(&arena, whole);
            changed[at] ^= (char)(1 << bit);
            const lp_status status = mark(lp_cursor_of(changed, whole.len), MOST_ROWS);
            assert_true(status == LP_CORRUPT || cardinality == count_bits());
        }
    }
}

TEST(the_wrapping_guards_every_byte)
{
    const lp_cursor stored = from_hex("0000002c" ONE_BUCKET ARRAY "acd74a79");
    lp_cursor vector;
    expect_ok(lp_deletion_vector_unwrap(stored, &vector, &error));
    assert_true(lp_cursor_equal(vector, from_hex(ONE_BUCKET ARRAY)));
    for (size_t at = 0; at < stored.len; at++) {
        char *changed = lp_arena_copy(&arena, stored);
        changed[at] ^= 1;
        expect_failure(
            lp_deletion_vector_unwrap(lp_cursor_of(changed, stored.len), &vector, &error),
            LP_CORRUPT, "checksum");
        assert_int_equal(lp_deletion_vector_unwrap(lp_cursor_of(stored.data, at), &vector, &error),
                         LP_CORRUPT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_and_runs_give_their_positions),
        cmocka_unit_test(deltas_older_form_gives_the_same_positions),
        cmocka_unit_test(a_dense_container_is_counted_and_bounded),
        cmocka_unit_test(positions_join_those_already_marked),
        cmocka_unit_test(each_inconsistency_is_corrupt),
        cmocka_unit_test(no_cut_or_changed_bit_goes_out_of_bounds),
        cmocka_unit_test(the_wrapping_guards_every_byte),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
