/* The budget, and what draws on it: arenas, buffers and maps. */
#include "expect.h"

#include <stdalign.h>

#include "base/map.h"

static void leave_room(size_t bytes)
{
    lp_memory_set_limit(lp_memory_used() + bytes);
}

TEST(the_budget_follows_every_allocation)
{
    leave_room(1000);
    char *block = lp_alloc(600);
    expect(block);
    block[0] = 'x';
    assert_int_equal(lp_memory_available(), 400);
    assert_null(lp_alloc(401));
    assert_null(lp_realloc(block, 1001));
    block = lp_realloc(block, 100);
    expect(block && block[0] == 'x');
    assert_int_equal(lp_memory_available(), 900);
    lp_free(block);
    assert_int_equal(lp_memory_available(), 1000);
    expect_failure(lp_no_memory(&error), LP_NO_MEMORY, "--memory");
    lp_memory_set_limit(SIZE_MAX);
}

TEST(sizes_that_overflow_are_refused)
{
    lp_buffer buffer = {0};
    assert_null(lp_alloc(SIZE_MAX));
    assert_null(lp_alloc_zeroed(SIZE_MAX / 2 + 2, 2));
    assert_null(lp_arena_alloc(&arena, SIZE_MAX / 2 + 2, 2));
    assert_null(lp_arena_alloc(&arena, SIZE_MAX - 8, 1));
    assert_null(lp_buffer_resize(&buffer, SIZE_MAX / 2 + 2, 2));
    assert_true(buffer.failed);
}

TEST(arena_memory_is_zeroed_aligned_and_disjoint)
{
    lp_arena own = {0};
    uint8_t *blocks[60];
    assert_non_null(lp_arena_alloc(&own, 0, 8));
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < LP_COUNT(blocks); i++) {
            const size_t size = i * i * i * 3 + 1;
            assert_string_equal(lp_arena_text(&own, "odd"), "odd");
            expect(blocks[i] = lp_arena_alloc(&own, size, 1));
            assert_int_equal((uintptr_t)blocks[i] % alignof(max_align_t), 0);
            assert_int_equal(blocks[i][0] | blocks[i][size - 1], 0);
            memset(blocks[i], (int)i + 1, size);
        }
        for (size_t i = 0; i < LP_COUNT(blocks); i++) {
            assert_int_equal(blocks[i][0], i + 1);
            assert_int_equal(blocks[i][i * i * i * 3], i + 1);
        }
        lp_arena_reset(&own);
    }
    lp_arena_release(&own);
    lp_arena_release(&own);
}

TEST(adopted_memory_outlives_its_first_arena)
{
    lp_arena from = {0};
    const char *text = lp_arena_format(&from, "%s-%d", "part", 7);
    lp_arena_adopt(&arena, &from);
    lp_arena_release(&from);
    assert_string_equal(text, "part-7");
}

TEST(a_list_keeps_its_items_when_it_cannot_grow)
{
    lp_arena own = {0};
    LP_LIST(size_t) list = {0};
    leave_room(100000);
    while (LP_PUSH(&own, &list, list.count * 3)) {
    }
    lp_memory_set_limit(SIZE_MAX);
    expect(list.count >= 1024);
    for (size_t i = 0; i < list.count; i++) {
        assert_int_equal(list.items[i], i * 3);
    }
    lp_arena_release(&own);
}

TEST(a_buffer_remembers_that_it_failed)
{
    lp_buffer buffer = {0};
    leave_room(300);
    lp_buffer_text(&buffer, "a");
    assert_null(lp_buffer_extend(&buffer, 1000));
    lp_buffer_text(&buffer, "b");
    lp_memory_set_limit(SIZE_MAX);
    expect_failure(lp_buffer_check(&buffer, &error), LP_NO_MEMORY, "out of memory");
    expect_text(&buffer, "ab");
}

TEST(a_buffer_formats_text_of_any_length)
{
    for (int width = 120; width < 140; width++) {
        lp_buffer buffer = {0};
        lp_buffer_format(&buffer, "%0*d", width, 7);
        assert_int_equal(buffer.len, width);
        expect_text(&buffer, lp_arena_format(&arena, "%0*d", width, 7));
    }
}

TEST(varints_are_leb128)
{
    lp_buffer buffer = {0};
    lp_buffer_varint(&buffer, 624485);
    lp_buffer_varint(&buffer, UINT64_MAX);
    lp_cursor in = lp_buffer_bytes(&buffer);
    assert_true(lp_cursor_is(in, "\xe5\x8e\x26\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"));
    uint64_t value;
    expect_ok(lp_cursor_varint(&in, &value, &error));
    assert_int_equal(value, 624485);
    in.len--;
    expect_failure(lp_cursor_varint(&in, &value, &error), LP_CORRUPT, "does not end");
    lp_buffer_release(&buffer);
}

TEST(a_map_finds_every_key_and_keeps_their_order)
{
    lp_map map = {0};
    assert_null(lp_map_get(&map, "absent"));
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 5000; i++) {
            char *key = lp_arena_format(&arena, "%.0d", i); /* the first is empty */
            lp_map_entry *entry = lp_map_insert(&map, lp_cursor_of_text(key));
            expect(entry == &map.entries[i] && (entry->value != NULL) == (round == 1));
            entry->value = key;
        }
    }
    assert_int_equal(map.count, 5000);
    assert_string_equal(lp_map_get(&map, "4999"), "4999");
    assert_null(lp_map_get(&map, "5000"));
    lp_map_release(&map);
}

TEST(a_full_map_still_answers)
{
    static const char keys[] = "abcdefghi";
    lp_map map = {0};
    for (size_t length = 1; length <= 8; length++) {
        assert_non_null(lp_map_insert(&map, lp_cursor_of(keys, length)));
    }
    leave_room(300);
    assert_null(lp_map_insert(&map, BYTES("abcdefghi")));
    assert_ptr_equal(lp_map_insert(&map, BYTES("abc")), &map.entries[2]);
    lp_memory_set_limit(SIZE_MAX);
    lp_map_release(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_budget_follows_every_allocation),
        cmocka_unit_test(sizes_that_overflow_are_refused),
        cmocka_unit_test(arena_memory_is_zeroed_aligned_and_disjoint),
        cmocka_unit_test(adopted_memory_outlives_its_first_arena),
        cmocka_unit_test(a_list_keeps_its_items_when_it_cannot_grow),
        cmocka_unit_test(a_buffer_remembers_that_it_failed),
        cmocka_unit_test(a_buffer_formats_text_of_any_length),
        cmocka_unit_test(varints_are_leb128),
        cmocka_unit_test(a_map_finds_every_key_and_keeps_their_order),
        cmocka_unit_test(a_full_map_still_answers),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
