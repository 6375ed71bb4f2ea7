/* Values, their bounds, and the schemas and properties around them. */
#include "expect.h"

#include <math.h>

#include "model/bounds.h"
#include "model/properties.h"
#include "model/schema.h"
#include "sample_types.h"

static void expect_spelling(const lp_type *type, lp_value value, const char *text)
{
    lp_buffer out = {0};
    lp_value_format(type, &value, &out);
    expect_text(&out, text);
    const lp_value back = value_of(type, text);
    assert_int_equal(lp_value_compare(&back, &value), 0);
}

TEST(times_are_spelled_in_every_year)
{
    expect_spelling(&date, lp_value_integer(-719162), "0001-01-01");
    expect_spelling(&date, lp_value_integer(-719469), "0000-02-29");
    expect_spelling(&date, lp_value_integer(-719529), "-0001-12-31");
    expect_spelling(&date, lp_value_integer(2932897), "+10000-01-01");
    expect_spelling(&date, lp_value_integer(INT32_MAX), "+5881580-07-11");
    expect_spelling(&date, lp_value_integer(INT32_MIN), "-5877641-06-23");
    expect_spelling(&time_of_day, lp_value_integer(81068500000), "22:31:08.5");
    expect_spelling(&instant, lp_value_integer(-1), "1969-12-31T23:59:59.999999+00:00");
    expect_spelling(&timestamp, lp_value_integer(INT64_MAX), "+294247-01-10T04:00:54.775807");
    expect_spelling(&timestamp, lp_value_integer(INT64_MIN), "-290308-12-21T19:59:05.224192");
    expect_spelling(&timestamp_ns, lp_value_integer(INT64_MAX), "2262-04-11T23:47:16.854775807");
}

TEST(one_instant_has_many_spellings)
{
    const char *const spellings[] = {
        "1970-01-02",          "1970-01-02 00:00",          "1970-1-2T00:00:00.000000000000Z",
        "1970-01-02 01:00+01", "1970-01-01T16:00:00-08:00", "1970-01-02 05:30:00 +0530",
        "1970-01-02 0:00 UTC",
    };
    for (size_t i = 0; i < LP_COUNT(spellings); i++) {
        assert_int_equal(value_of(&instant, spellings[i]).integer, 86400000000);
    }
}

TEST(numbers_and_bytes_are_spelled_exactly)
{
    const lp_type widest = {.kind = LP_TYPE_DECIMAL, .precision = 38, .scale = 6};
    expect_spelling(&widest, lp_value_decimal(1 - lp_power_of_ten(38)),
                    "-99999999999999999999999999999999.999999");
    expect_spelling(&money, lp_value_decimal(-5), "-0.05");
    expect_spelling(&money, lp_value_decimal(0), "0.00");
    expect_spelling(&(lp_type){.kind = LP_TYPE_DECIMAL, .precision = 5}, lp_value_decimal(120),
                    "120");
    expect_spelling(&int64, lp_value_integer(INT64_MIN), "-9223372036854775808");
    expect_spelling(&boolean, lp_value_integer(1), "true");
    expect_spelling(&float32, lp_value_real(0.1F), "0.1");
    expect_spelling(&float64, lp_value_real(0.1 + 0.2), "0.30000000000000004");
    expect_spelling(&float64, lp_value_real(-0.0), "-0.0");
    expect_spelling(&float64, lp_value_real(5e-324), "5e-324");
    expect_spelling(&float64, lp_value_real(NAN), "NaN");
    expect_spelling(&float32, lp_value_real(-INFINITY), "-Infinity");
    expect_spelling(&binary, lp_value_bytes(BYTES("\0\xff")), "00ff");
    expect_spelling(&string, lp_value_bytes(BYTES(" null ")), " null ");
    expect_spelling(&uuid, lp_value_bytes(BYTES("0123456789abcdef")),
                    "30313233-3435-3637-3839-616263646566");
}

TEST(text_that_does_not_fit_is_never_rounded)
{
    const struct {
        const lp_type *type;
        const char *text;
    } cases[] = {
        {&int32, "2147483648"},
        {&int32, "1.5"},
        {&int64, ""},
        {&money, "0.001"},
        {&money, "10000000"},
        {&float32, "1e39"},
        {&float64, "0x10"},
        {&boolean, "yes"},
        {&date, "2026-02-29"},
        {&date, "26-10-01"},
        {&date, "5881580-07-12"},
        {&time_of_day, "24:00:00"},
        {&timestamp_ns, "2263-01-01"},
        {&timestamp, "2026-10-01 00:00:00.0000001"},
        {&binary, "abc"},
        {&instant, "2026-10-01 00:00 CET"},
        {&uuid, "0123"},
        {&(lp_type){.kind = LP_TYPE_FIXED, .length = 2}, "00"},
    };
    for (size_t i = 0; i < LP_COUNT(cases); i++) {
        lp_value value;
        const lp_cursor text = lp_cursor_of_text(cases[i].text);
        expect_failure(lp_value_parse(cases[i].type, text, &arena, &value, &error), LP_USAGE,
                       lp_arena_format(&arena, "'%s' is not a valid", cases[i].text));
    }
}

TEST(reals_have_a_total_order)
{
    const lp_value ascending[] = {
        {0},
        lp_value_real(-INFINITY),
        lp_value_real(-0.0),
        lp_value_real(0.0),
        lp_value_real(INFINITY),
        lp_value_real(-NAN),
    };
    for (size_t i = 0; i < LP_COUNT(ascending); i++) {
        for (size_t j = 0; j < LP_COUNT(ascending); j++) {
            assert_int_equal(lp_value_compare(&ascending[i], &ascending[j]), (i > j) - (i < j));
        }
    }
}

TEST(decimals_are_big_endian_twos_complement)
{
    uint8_t bytes[18] = {0xff, 0xff};
    lp_int128 value;
    lp_decimal_to_bytes(-129, 16, bytes + 2);
    assert_memory_equal(bytes + 15, "\xff\xff\x7f", 3);
    assert_true(lp_decimal_from_bytes(lp_cursor_of(bytes, 18), &value) && value == -129);
    assert_true(lp_decimal_from_bytes(BYTES("\x00\x80"), &value) && value == 128);
    bytes[0] = bytes[1] = 0;
    assert_false(lp_decimal_from_bytes(lp_cursor_of(bytes, 18), &value));
    assert_false(lp_decimal_from_bytes(BYTES(""), &value));
    assert_int_equal(lp_decimal_shortest_length(-128), 1);
    assert_int_equal(lp_decimal_shortest_length(128), 2);
    assert_int_equal(lp_decimal_length_for_precision(9), 4);
    assert_int_equal(lp_decimal_length_for_precision(19), 9);
    assert_int_equal(lp_decimal_length_for_precision(38), 16);
}

TEST(shortened_bounds_still_enclose_the_value)
{
    static const struct {
        const char *value;
        lp_cut how;
        size_t limit;
        const char *lower;
        const char *upper;
    } cases[] = {
        {"abc", LP_CUT_CHARACTERS, 3, "abc", "abc"},
        {"ééé", LP_CUT_CHARACTERS, 3, "ééé", "ééé"},
        {"aéz", LP_CUT_CHARACTERS, 2, "aé", "aê"},
        {"aéz", LP_CUT_TEXT_BYTES, 2, "a", "b"},
        {"a\x7fz", LP_CUT_TEXT_BYTES, 2, "a\x7f", "b"},
        {"a\x7fz", LP_CUT_CHARACTERS, 2, "a\x7f", "a\xc2\x80"},
        {"\uD7FFz", LP_CUT_CHARACTERS, 1, "\uD7FF", "\uE000"},
        {"a\U0010FFFFz", LP_CUT_CHARACTERS, 2, "a\U0010FFFF", "b"},
        {"\U0010FFFF\U0010FFFF", LP_CUT_CHARACTERS, 1, "\U0010FFFF", NULL},
        {"\xffzz", LP_CUT_TEXT_BYTES, 2, "\xffz", NULL},
        {"a\xffz", LP_CUT_BYTES, 2, "a\xff", "b"},
        {"\xff\xffz", LP_CUT_BYTES, 2, "\xff\xff", NULL},
    };
    for (size_t i = 0; i < LP_COUNT(cases); i++) {
        const lp_cursor value = lp_cursor_of_text(cases[i].value);
        lp_buffer upper = {0};
        expect(
            lp_cursor_is(lp_bound_cut_lower(value, cases[i].how, cases[i].limit), cases[i].lower));
        assert_int_equal(lp_bound_cut_upper(value, cases[i].how, cases[i].limit, &upper),
                         cases[i].upper != NULL);
        expect_text(&upper, cases[i].upper ? cases[i].upper : "");
    }
    assert_false(lp_utf8_is_valid(BYTES("\xc0\x80")));
    assert_false(lp_utf8_is_valid(BYTES("\xed\xa0\x80")));
    assert_false(lp_utf8_is_valid(BYTES("\xf4\x90\x80\x80")));
}

TEST(fields_are_found_by_id_and_by_name)
{
    lp_field pair[] = {{"Aa", .id = 3, .type = money}, {"aA", .id = 4, .type = timestamp_ns}};
    lp_field element = {"element", .id = 2, .type = {.kind = LP_TYPE_STRUCT}, .children = pair,
                        .child_count = 2};
    lp_field list = {"items", .id = 1, .type = {.kind = LP_TYPE_LIST}, .children = &element,
                     .child_count = 1};
    const lp_field schema = {.type = {.kind = LP_TYPE_STRUCT}, .children = &list, .child_count = 1};
    assert_ptr_equal(lp_schema_find_id(&schema, 4), &pair[1]);
    assert_null(lp_schema_find_id(&schema, 0));
    assert_ptr_equal(lp_field_child(&schema, "ITEMS"), &list);
    assert_ptr_equal(lp_field_child(&element, "aA"), &pair[1]);
    assert_null(lp_field_child(&element, "aa"));
    lp_buffer out = {0};
    assert_false(lp_schema_format_path(&schema, 9, &out));
    assert_true(lp_schema_format_path(&schema, 4, &out));
    expect_text(&out, "items.element.aA");
    lp_field_format_type(&list, &out);
    expect_text(&out, "list<struct<Aa: decimal(9,2), aA: timestamp_ns>>");
}

TEST(an_unreadable_property_never_stands_for_the_default)
{
    lp_properties properties = {0};
    int64_t size = 7;
    bool flag = false;
    expect_ok(lp_properties_size(&properties, "size", &size, &error));
    assert_int_equal(size, 7);
    expect(lp_properties_set(&properties, &arena, "size", "1024"));
    expect_ok(lp_properties_size(&properties, "size", &size, &error));
    assert_int_equal(size, 1024);
    expect(lp_properties_set(&properties, &arena, "size", "100mb"));
    expect_ok(lp_properties_size(&properties, "size", &size, &error));
    assert_int_equal(size, 104857600);
    expect(lp_properties_set(&properties, &arena, "flag", "TRUE"));
    expect_ok(lp_properties_boolean(&properties, "flag", &flag, &error));
    assert_true(flag);
    assert_int_equal(properties.count, 2);
    expect_failure(lp_properties_boolean(&properties, "size", &flag, &error), LP_REFUSED,
                   "size is '100mb'");
    expect_failure(lp_properties_integer(&properties, "size", &size, &error), LP_REFUSED, "whole");
    expect_failure(lp_properties_size(&properties, "flag", &size, &error), LP_REFUSED, "a size");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_spelled_in_every_year),
        cmocka_unit_test(one_instant_has_many_spellings),
        cmocka_unit_test(numbers_and_bytes_are_spelled_exactly),
        cmocka_unit_test(text_that_does_not_fit_is_never_rounded),
        cmocka_unit_test(reals_have_a_total_order),
        cmocka_unit_test(decimals_are_big_endian_twos_complement),
        cmocka_unit_test(shortened_bounds_still_enclose_the_value),
        cmocka_unit_test(fields_are_found_by_id_and_by_name),
        cmocka_unit_test(an_unreadable_property_never_stands_for_the_default),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
