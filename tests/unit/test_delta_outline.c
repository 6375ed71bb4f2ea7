#include "expect.h"

#include "table/delta/outline.h"

static lp_delta_file *outline(const char *line, const char *left)
{
    lp_buffer text = {0};
    lp_delta_file *files;
    lp_buffer_text(&text, line);
    expect_ok(lp_delta_outline_take(&text, 7, &arena, &files, &error));
    expect_text(&text, left);
    return files;
}

TEST(plain_adds_and_removes_are_taken_and_other_lines_stay_in_place)
{
    const lp_delta_file *add = outline(
        "{\"add\":{\"path\":\"a%20b\",\"deletionVector\":null,\"stats\":\"{\\\"n\\\":1}\"}}\n"
        "{\"cdc\":{\"path\":\"c\"}}\n"
        "{\"remove\":{\"path\":\"r\",\"deletionTimestamp\":1234}}",
        "\n{\"cdc\":{\"path\":\"c\"}}\n\n");
    expect(add && add->next && !add->next->next);
    assert_string_equal(add->path, "a%20b");
    expect(add->is_live && add->version == 7);
    assert_string_equal(add->next->path, "r");
    expect(!add->next->is_live && add->next->time_ms == 1234);
}

TEST(spaces_after_colons_are_usual_too)
{
    const lp_delta_file *add =
        outline("{\"add\": {\"path\": \" a\", \"size\": 1}}\n"
                "{\"remove\": {\"path\": \"r\", \"deletionTimestamp\": 1234, \"size\": 1}}",
                "\n\n");
    expect(add && add->next && add->is_live);
    assert_string_equal(add->path, " a");
    expect(!add->next->is_live && add->next->time_ms == 1234);
}

TEST(whatever_is_unusual_is_left_to_the_parser)
{
    static const char *const lines[] = {
        "",
        "{\"add\":{\"path\":\"a\\u0041\"}}",
        "{\"add\":{\"path\":\"\"}}",
        "{\"add\": {\"path\": null}}",
        "{\"add\":{\"path\":\"a\",\"size\":1",
        "{\"add\":{\"path\":\"a}}",
        "{\"add\":{\"path\":\"a\",\"deletionVector\": {\"offset\":1}}}",
        "{\"remove\":{\"path\":\"r\"}}",
        "{\"remove\":{\"path\":\"r\",\"deletionTimestamp\":1e12}}",
        "{\"remove\":{\"path\":\"r\",\"deletionTimestamp\":99999999999999999999}}",
        "{\"remove\":{\"path\":\"r\",\"tags\":{\"deletionTimestamp\":\"1\"}}}",
    };
    for (size_t i = 0; i < LP_COUNT(lines); i++) {
        assert_null(outline(lines[i], lp_arena_format(&arena, "%s\n", lines[i])));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_adds_and_removes_are_taken_and_other_lines_stay_in_place),
        cmocka_unit_test(spaces_after_colons_are_usual_too),
        cmocka_unit_test(whatever_is_unusual_is_left_to_the_parser),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
