#include "base/iso8601.h"
#include "expect.h"
#include "service/cron.h"

static int64_t moment(const char *text)
{
    lp_int128 nanos;
    expect(lp_iso_parse_timestamp(lp_cursor_of_text(text), &nanos));
    return (int64_t)(nanos / 1000000);
}

TEST(finds_the_next_time)
{
    static const char *const cases[][3] = {
        {"* * * * *", "2026-10-01 12:00:00", "2026-10-01 12:01"},
        {"30 2 * * *", "2026-10-01 02:29:59", "2026-10-01 02:30"},
        {" 30\t2  * * * ", "2026-10-01 02:30", "2026-10-02 02:30"},
        {"*/20 9-17/4 * * *", "2026-10-01 13:40", "2026-10-01 17:00"},
        {"5/30 0,12 * * *", "2026-10-01 00:05", "2026-10-01 00:35"},
        {"0 0 * * MON-fri", "2026-10-02 08:00", "2026-10-05 00:00"},
        {"0 0 * * sat-sun", "2026-10-03 08:00", "2026-10-04 00:00"},
        {"0 0 * * 7", "2026-10-01 00:00", "2026-10-04 00:00"},
        {"0 0 13 * fri", "2026-10-09 00:00", "2026-10-13 00:00"},
        {"0 0 31 * *", "2026-10-31 00:00", "2026-12-31 00:00"},
        {"0 0 29 feb *", "2026-10-01 00:00", "2028-02-29 00:00"},
        {"@monthly", "2026-12-25 00:00", "2027-01-01 00:00"},
    };
    for (size_t i = 0; i < LP_COUNT(cases); i++) {
        lp_cron cron;
        expect_ok(lp_cron_parse(cases[i][0], &cron, &error));
        assert_int_equal(lp_cron_next(&cron, moment(cases[i][1])), moment(cases[i][2]));
    }
}

TEST(names_what_is_wrong)
{
    static const char *const cases[][2] = {
        {"", "five fields"},
        {"0 0 0 * * *", "five fields"},
        {"60 * * * *", "'60' is no minute"},
        {"*/0 * * * *", "is no minute"},
        {"1, * * * *", "is no minute"},
        {"99999999999999999999 * * * *", "is no minute"},
        {"* 5-3 * * *", "is no hour"},
        {"* * 0 * *", "is no day of the month"},
        {"* * * janu *", "is no month"},
        {"0 0 30 2 *", "never comes"},
    };
    for (size_t i = 0; i < LP_COUNT(cases); i++) {
        lp_cron cron;
        expect_failure(lp_cron_parse(cases[i][0], &cron, &error), LP_USAGE, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_next_time),
        cmocka_unit_test(names_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
