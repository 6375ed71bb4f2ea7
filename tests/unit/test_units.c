/* What people type and read: numbers, dates, sizes, durations, UUIDs and mistyped names. */
#include "expect.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/random.h"
#include "base/suggest.h"
#include "base/units.h"

static int64_t parsed(lp_status (*parse)(const char *, int64_t *, lp_error *), const char *text)
{
    int64_t value;
    expect_ok(parse(text, &value, &error));
    return value;
}

TEST(sizes_and_durations_need_a_known_unit)
{
    assert_int_equal(parsed(lp_parse_size, "256MB"), 268435456);
    assert_int_equal(parsed(lp_parse_size, "1g"), 1073741824);
    assert_int_equal(parsed(lp_parse_size, " 1.5 GiB "), 1610612736);
    assert_int_equal(parsed(lp_parse_size, "0b"), 0);
    assert_int_equal(parsed(lp_parse_duration, "168h"), 604800000);
    assert_int_equal(parsed(lp_parse_duration, "2 Weeks"), 1209600000);
    assert_int_equal(parsed(lp_parse_duration, "0.5m"), 30000);
    int64_t value;
    expect_failure(lp_parse_size("256", &value, &error), LP_USAGE, "needs a unit");
    expect_failure(lp_parse_size("8192PB", &value, &error), LP_USAGE, "too large");
    const char *const wrong[] = {"", "MB", "-1MB", "1,5GB", "1.2.3k", "1 MBs", "1e3k", "7d"};
    for (size_t i = 0; i < LP_COUNT(wrong); i++) {
        expect_failure(lp_parse_size(wrong[i], &value, &error), LP_USAGE, "is not a size");
    }
    expect_failure(lp_parse_duration("1 month", &value, &error), LP_USAGE, "is not a duration");
}

TEST(integers_are_whole_and_fit)
{
    assert_true(parsed(lp_parse_integer, "-9223372036854775808") == INT64_MIN);
    assert_true(parsed(lp_parse_integer, "9223372036854775807") == INT64_MAX);
    int64_t value;
    expect_failure(lp_parse_integer("9223372036854775808", &value, &error), LP_USAGE, "too large");
    const char *const wrong[] = {"", "-", "1.0", "1e3", "12x", " 1", "0x10"};
    for (size_t i = 0; i < LP_COUNT(wrong); i++) {
        expect_failure(lp_parse_integer(wrong[i], &value, &error), LP_USAGE, "not a whole");
    }
}

TEST(amounts_are_shown_in_a_fitting_unit)
{
    char text[LP_UNIT_TEXT_SIZE];
    assert_string_equal(lp_format_size(1023, text), "1023 B");
    assert_string_equal(lp_format_size(LP_MB - 1, text), "1 MB");
    assert_string_equal(lp_format_size(3 * LP_GB / 2, text), "1.5 GB");
    assert_string_equal(lp_format_duration(0, text), "0 ms");
    assert_string_equal(lp_format_duration(2310, text), "2.3 s");
    assert_string_equal(lp_format_duration(604800000, text), "7 days");
    assert_string_equal(lp_format_count(10000, text), "10,000");
    assert_string_equal(lp_format_count(-100, text), "-100");
    assert_string_equal(lp_format_count(INT64_MIN, text), "-9,223,372,036,854,775,808");
}

TEST(numbers_round_down_and_say_so)
{
    static const struct {
        const char *text;
        int scale;
        lp_number_fit fit;
        int64_t value;
    } cases[] = {
        {"12.50", 1, LP_NUMBER_EXACT, 125},     {"12.55", 1, LP_NUMBER_ROUNDED, 125},
        {"-12.55", 1, LP_NUMBER_ROUNDED, -126}, {"1E-8", 8, LP_NUMBER_EXACT, 1},
        {".5e+3", 0, LP_NUMBER_EXACT, 500},     {"0E99999999999999999999", 0, LP_NUMBER_EXACT, 0},
        {"-1e-400", 0, LP_NUMBER_ROUNDED, -1},  {"1e", 0, LP_NUMBER_MALFORMED, 0},
        {".", 0, LP_NUMBER_MALFORMED, 0},
    };
    for (size_t i = 0; i < LP_COUNT(cases); i++) {
        lp_int128 value = 0;
        assert_int_equal(lp_number_parse(lp_cursor_of_text(cases[i].text), cases[i].scale, &value),
                         cases[i].fit);
        assert_true(value == cases[i].value);
    }
    lp_int128 huge;
    assert_int_equal(lp_number_parse(BYTES("-1e400"), 0, &huge), LP_NUMBER_ROUNDED);
    assert_true(huge == -lp_power_of_ten(38));
}

TEST(the_calendar_agrees_with_counting_days)
{
    lp_date date = {.year = -401, .month = 1, .day = 1};
    for (int64_t day = lp_date_to_days(date); date.year < 2401; day++) {
        const lp_date found = lp_date_from_days(day);
        expect(found.year == date.year && found.month == date.month && found.day == date.day);
        expect(lp_date_to_days(date) == day);
        if (date.day++ == lp_days_in_month(date.year, date.month)) {
            date.day = 1;
            date = lp_date_add_months(date, 1);
        }
    }
    assert_int_equal(lp_date_to_days((lp_date){1970, 1, 1}), 0);
    assert_int_equal(lp_date_to_days((lp_date){1582, 10, 4}), -141438);
    assert_int_equal(lp_date_add_months((lp_date){2024, 3, 31}, -1).day, 29);
}

TEST(the_clock_can_be_moved)
{
    const int64_t day = 86400000;
    const int64_t before = lp_clock_now_ms();
    lp_clock_set_offset_ms(10 * day);
    assert_in_range(lp_clock_now_ms() - before, 9 * day, 11 * day);
    lp_clock_set_offset_ms(0);
    const double start = lp_clock_elapsed();
    lp_clock_back_off(1000, 1, 4);
    assert_true(lp_clock_elapsed() - start >= 0.002);
}

TEST(uuids_are_fresh_and_of_version_four)
{
    char first[LP_UUID_TEXT_SIZE];
    char second[LP_UUID_TEXT_SIZE];
    uint8_t bytes[16];
    assert_string_not_equal(lp_uuid_new(first), lp_uuid_new(second));
    assert_true(first[14] == '4' && strchr("89ab", first[19]));
    expect(lp_uuid_parse("F79C3E09-677c-4bbd-a479-3f349cb785e7", bytes));
    assert_string_equal(lp_uuid_format(bytes, first), "f79c3e09-677c-4bbd-a479-3f349cb785e7");
    assert_false(lp_uuid_parse("f79c3e09-677c-4bbd-a479-3f349cb785e", bytes));
    assert_false(lp_uuid_parse("f79c3e09-677c-4bbd-a479-3f349cb785e70", bytes));
    assert_false(lp_uuid_parse("f79c3e09", bytes));
}

TEST(only_near_names_are_suggested)
{
    const char *const names[] = {"describe", "optimize", "files", "target-size", "id"};
    assert_string_equal(lp_suggest("optimise", names, LP_COUNT(names)), "optimize");
    assert_string_equal(lp_suggest("FLIES", names, LP_COUNT(names)), "files");
    assert_string_equal(lp_suggest("target", names, LP_COUNT(names)), "target-size");
    assert_null(lp_suggest("vacuum", names, LP_COUNT(names)));
    assert_null(lp_suggest("x", names, LP_COUNT(names)));
    assert_null(lp_suggest("", names, LP_COUNT(names)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_and_durations_need_a_known_unit),
        cmocka_unit_test(integers_are_whole_and_fit),
        cmocka_unit_test(amounts_are_shown_in_a_fitting_unit),
        cmocka_unit_test(numbers_round_down_and_say_so),
        cmocka_unit_test(the_calendar_agrees_with_counting_days),
        cmocka_unit_test(the_clock_can_be_moved),
        cmocka_unit_test(uuids_are_fresh_and_of_version_four),
        cmocka_unit_test(only_near_names_are_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
