#include "expect.h"

#include <math.h>

#include "codec/json.h"

static lp_json *parse(const char *text)
{
    lp_json *value;
    expect_ok(lp_json_parse(lp_cursor_of_text(text), &arena, &value, &error));
    return value;
}

static void expect_json(const lp_json *value, lp_json_style style, const char *text)
{
    lp_buffer out = {0};
    expect_ok(lp_json_write(value, style, &out, &error));
    expect_text(&out, text);
}

static const char sample[] = "{\"z\":[1,{\"b\":[]},null,true],\"id\":9007199254740993,\"d\":"
                             "-99999999999999999999999999999999.999999,\"e\":1E400,\"\":{}}";

TEST(numbers_and_order_pass_through_unchanged)
{
    const lp_json *value = parse(sample);
    expect_json(value, LP_JSON_COMPACT, sample);
    expect_json(lp_json_clone(&arena, value), LP_JSON_COMPACT, sample);
    assert_int_equal(lp_json_integer_or(value, "id", 0), 9007199254740993);
    assert_int_equal(lp_json_integer_or(value, "d", 7), 7);
    int64_t number;
    assert_false(lp_json_as_integer(parse("9223372036854775808"), &number));
    assert_false(lp_json_as_integer(parse("1.5"), &number));
    assert_true(lp_json_as_integer(parse("-9223372036854775808"), &number) && number == INT64_MIN);
    static const int64_t edges[] = {0, -1, 10, 999999999999999999, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < LP_COUNT(edges); i++) {
        const lp_json *made = lp_json_integer(&arena, edges[i]);
        assert_string_equal(made->text, lp_arena_format(&arena, "%" PRId64, edges[i]));
        assert_true(lp_json_as_integer(made, &number) && number == edges[i]);
    }
}

TEST(strings_are_unescaped_and_escaped)
{
    const lp_json *value = parse("\"\\u00e9\\ud83d\\ude00\\u0000\\/\\\"\\\\\\n\\u001f\"");
    assert_true(
        lp_cursor_equal(lp_cursor_of(value->text, value->length), BYTES("é😀\0/\"\\\n\x1f")));
    expect_json(value, LP_JSON_COMPACT, "\"é😀\\u0000/\\\"\\\\\\n\\u001f\"");
    expect_json(parse("\"cut\xc3\""), LP_JSON_COMPACT, "\"cut\xef\xbf\xbd\"");
}

TEST(look_ups_chain_through_what_is_absent)
{
    lp_json *value = parse("\xef\xbb\xbf{\"a\":1,\r\n\"n\":null,\"a\":\"last\",\"t\":true}\r\n");
    assert_string_equal(lp_json_text_or(value, "a", ""), "last");
    assert_true(lp_json_boolean_or(value, "t", false));
    assert_null(lp_json_get(lp_json_at(lp_json_get(value, "n"), 3), "x"));
    assert_int_equal(lp_json_count(lp_json_get(value, "a")), 0);
    int64_t number;
    expect_failure(lp_json_need_integer(value, "n", &number, &error), LP_CORRUPT,
                   "\"n\" is missing");
    expect_failure(lp_json_need_integer(value, "a", &number, &error), LP_CORRUPT,
                   "\"a\" is a string, not a number");
    lp_json_remove(value, "a");
    expect_json(value, LP_JSON_COMPACT, "{\"n\":null,\"t\":true}");
}

TEST(a_parsed_tree_can_be_edited)
{
    lp_json *value = parse("{\"a\":1,\"list\":[1,2]}");
    lp_json_set_text(&arena, value, "a", NULL);
    lp_json_set(&arena, value, "empty", lp_json_object(&arena));
    lp_json *list = lp_json_get(value, "list");
    lp_json_push(&arena, list, lp_json_real(&arena, 0.1));
    lp_json_push(&arena, list, lp_json_real(&arena, NAN));
    lp_json_remove_at(list, 0);
    expect_json(value, LP_JSON_INDENTED,
                "{\n  \"a\": null,\n  \"list\": [\n    2,\n    0.1,\n    null\n  ],\n"
                "  \"empty\": {}\n}");
    lp_json_push(&arena, list, NULL);
    expect_failure(lp_json_check(value, &error), LP_NO_MEMORY, "out of memory");
}

TEST(faults_are_named_with_their_place)
{
    lp_json *value;
    expect_failure(lp_json_parse(BYTES("{\n \"é\": ?}"), &arena, &value, &error), LP_CORRUPT,
                   "line 2, column 7: invalid char");
    expect_failure(lp_json_parse(BYTES(" \n"), &arena, &value, &error), LP_CORRUPT, "empty");
    const char *const wrong[] = {"{} {}", "{} \"open", "[1,]", "{\"a\"}", "NaN", "01", "tru"};
    for (size_t i = 0; i < LP_COUNT(wrong); i++) {
        expect_failure(lp_json_parse(lp_cursor_of_text(wrong[i]), &arena, &value, &error),
                       LP_CORRUPT, "invalid JSON");
    }
    char deep[2000];
    memset(deep, '[', sizeof deep);
    expect_failure(lp_json_parse(lp_cursor_of(deep, sizeof deep), &arena, &value, &error),
                   LP_CORRUPT, "nested more than");
}

static lp_status add_up(void *argument, lp_json *value, lp_error *err)
{
    int64_t number;
    LP_TRY(lp_json_need_integer(value, "n", &number, err));
    *(int64_t *)argument += number;
    return LP_OK;
}

static lp_status sum_of(lp_cursor lines, int64_t *sum)
{
    lp_arena scratch = {0};
    *sum = 0;
    const lp_status status = lp_json_parse_each(lines, &scratch, add_up, sum, &error);
    lp_arena_release(&scratch);
    return status;
}

TEST(a_stream_is_visited_value_by_value)
{
    int64_t sum;
    expect_ok(sum_of(BYTES("{\"n\":1}\r\n\n{\"n\":20}{\"n\":300}"), &sum));
    assert_int_equal(sum, 321);
    expect_ok(sum_of(BYTES("\n"), &sum));
    assert_int_equal(sum, 0);
    expect_failure(sum_of(BYTES("{\"n\":1}\n{}\n{\"n\":5}"), &sum), LP_CORRUPT, "is missing");
    assert_int_equal(sum, 1);
}

TEST(a_stream_cut_inside_a_value_is_corrupt)
{
    static const char lines[] = "{\"n\":1}\n{\"n\":2,\"s\":[\"a\\n\",true,{}]}";
    int64_t sum;
    for (size_t length = strlen("{\"n\":1}\n{"); length < strlen(lines); length++) {
        expect_failure(sum_of(lp_cursor_of(lines, length), &sum), LP_CORRUPT, "line 2");
    }
    expect_failure(sum_of(BYTES("{\"n\":1}\n\0\0\0\0"), &sum), LP_CORRUPT, "line 2");
}

TEST(running_out_of_memory_anywhere_is_reported)
{
    lp_buffer text = {0};
    for (int i = 0; i < 50; i++) {
        lp_buffer_format(&text, "%c%s", i ? ',' : '[', sample);
    }
    lp_buffer_byte(&text, ']');
    lp_status status = LP_NO_MEMORY;
    for (size_t room = 0; status == LP_NO_MEMORY; room += 100) {
        lp_arena own = {0};
        lp_json *value = NULL;
        lp_memory_set_limit(lp_memory_used() + room);
        status = lp_json_parse(lp_buffer_bytes(&text), &own, &value, &error);
        lp_memory_set_limit(SIZE_MAX);
        if (status != LP_NO_MEMORY) {
            expect_json(value, LP_JSON_COMPACT, lp_buffer_string(&text));
        }
        lp_arena_release(&own);
    }
    lp_buffer_release(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_and_order_pass_through_unchanged),
        cmocka_unit_test(strings_are_unescaped_and_escaped),
        cmocka_unit_test(look_ups_chain_through_what_is_absent),
        cmocka_unit_test(a_parsed_tree_can_be_edited),
        cmocka_unit_test(faults_are_named_with_their_place),
        cmocka_unit_test(a_stream_is_visited_value_by_value),
        cmocka_unit_test(a_stream_cut_inside_a_value_is_corrupt),
        cmocka_unit_test(running_out_of_memory_anywhere_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
