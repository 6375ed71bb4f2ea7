#include "expect.h"

#include "base/clock.h"
#include "model/predicate.h"
#include "sample_types.h"

#define NONE LP_ROWS_NONE
#define SOME LP_ROWS_SOME
#define ALL LP_ROWS_ALL

enum { COLUMN_ID = 1 };

static lp_field device_fields[] = {{"os", .id = 7, .type = {.kind = LP_TYPE_STRING}}};
static lp_field columns[] = {
    {"c", .id = COLUMN_ID}, /* each test sets its type */
    {"country", .id = 2, .type = {.kind = LP_TYPE_STRING}},
    {"date", .id = 3, .type = {.kind = LP_TYPE_DATE}},
    {"größe `x`", .id = 4, .type = {.kind = LP_TYPE_INT32}},
    {"geo.city", .id = 5, .type = {.kind = LP_TYPE_STRING}},
    {"device", .id = 6, .type = {.kind = LP_TYPE_STRUCT}, .children = device_fields,
     .child_count = 1},
};
static const lp_field schema = {
    .type = {.kind = LP_TYPE_STRUCT}, .children = columns, .child_count = LP_COUNT(columns)};

static const lp_filter *compile(const lp_type *type, const char *text)
{
    const lp_filter *filter;
    columns[0].type = *type;
    expect_ok(lp_filter_compile(text, &schema, &arena, &filter, &error));
    return filter;
}

/* Tests the partition into which a row falls whose `c` is `value`. */
static lp_rows_matched test_partition_of(const lp_filter *filter, const char *transform,
                                         const lp_value *value)
{
    lp_partition_field field = {"p", .source_id = COLUMN_ID,
                                .transform = lp_transform_parse(transform),
                                .source_type = columns[0].type};
    field.type = lp_transform_result_type(field.transform, &field.source_type);
    const lp_value result = lp_transform_apply(field.transform, &field.source_type, value);
    const lp_partition partition = {.spec = &(lp_partition_spec){0, &field, 1}, .values = &result};
    return lp_filter_test_partition(filter, &partition);
}

typedef struct {
    const char *predicate;
    lp_rows_matched expected;
} verdict;

static void expect_verdict(verdict wanted, lp_rows_matched found)
{
    if (found != wanted.expected) {
        stop_test("%s gives %d, not %d", wanted.predicate, found, wanted.expected);
    }
}

static void check_partition(const char *transform, const lp_type *type, const char *text,
                            const verdict *verdicts)
{
    const lp_value value = value_of(type, text);
    for (; verdicts->predicate; verdicts++) {
        const lp_filter *filter = compile(type, verdicts->predicate);
        expect_verdict(*verdicts, test_partition_of(filter, transform, &value));
    }
}

#define PARTITION(transform, type, text, ...) \
    check_partition(transform, type, text, (verdict[]){__VA_ARGS__, {0}})

typedef struct {
    const char *lower;
    const char *upper;
    int64_t values;
    int64_t nulls;
    int64_t nans;
} statistics;

static void check_file(const lp_type *type, statistics given, const verdict *verdicts)
{
    const lp_column_stats stats = {.field_id = COLUMN_ID,
                                   .values = given.values,
                                   .nulls = given.nulls,
                                   .nans = given.nans,
                                   .lower = value_of(type, given.lower),
                                   .upper = value_of(type, given.upper)};
    const lp_data_file file = {.rows = 10, .columns = &stats, .column_count = 1};
    for (; verdicts->predicate; verdicts++) {
        expect_verdict(*verdicts, lp_filter_test_file(compile(type, verdicts->predicate), &file));
    }
}

#define TEN_ROWS(type, lower, upper, values, nulls, nans, ...) \
    check_file(type, (statistics){lower, upper, values, nulls, nans}, (verdict[]){__VA_ARGS__, {0}})

TEST(operators_mean_what_they_do_in_sql)
{
    PARTITION("identity", &int32, "5", {"c = 5", ALL}, {"c == '5'", ALL}, {"c <> 5", NONE},
              {"c != -5", ALL}, {"6 > c", ALL}, {"5 < c", NONE}, {"5 <= c", ALL},
              {"c IN (9, 5, 1)", ALL}, {"c NOT IN (9, 1)", ALL}, {"c BETWEEN 5 AND 5", ALL},
              {"c NOT BETWEEN 1 AND 4 AND c > 5", NONE}, {"c = 5 OR c = 6 AND c = 7", ALL},
              {"(c = 5 OR c = 6) AND c = 7", NONE}, {"NOT c = 6 AND c = 7", NONE},
              {"NOT (c = 6 AND c = 7)", ALL}, {"NOT NOT c = 5", ALL}, {"1 = 1 AND TRUE", ALL},
              {"2 < 1 OR FALSE", NONE}, {"NOT TRUE", NONE}, {"c = 5 AND country = 'us'", SOME},
              {"c = 5 OR country = 'us'", ALL});
    PARTITION("identity", &boolean, "false", {"c", NONE}, {"NOT c", ALL}, {"c IS NOT TRUE", ALL},
              {"c = 'false'", ALL});
}

TEST(null_is_neither_true_nor_false)
{
    PARTITION("identity", &int32, NULL, {"c = 5", NONE}, {"NOT c = 5", NONE}, {"NOT c < 5", NONE},
              {"c NOT IN (1)", NONE}, {"c NOT BETWEEN 1 AND 2", NONE}, {"c IS NULL", ALL},
              {"NOT c IS NULL", NONE}, {"c = NULL", NONE}, {"c <=> NULL", ALL},
              {"c IS DISTINCT FROM 5", ALL}, {"NOT c <=> 5", ALL});
    PARTITION("identity", &int32, "5", {"c IN (5, NULL)", ALL}, {"c NOT IN (6, NULL)", NONE},
              {"NOT c > NULL", NONE}, {"c NOT BETWEEN NULL AND 4", ALL},
              {"c IS NOT DISTINCT FROM 5", ALL});
    PARTITION("void", &int32, "5", {"c = 5", SOME}, {"c IS NULL", SOME});
    PARTITION("zorder", &int32, "5", {"c = 5", SOME}, {"c IS NULL", SOME});
}

TEST(constants_are_never_rounded)
{
    PARTITION("identity", &int64, "9007199254740993", {"c = 9007199254740992", NONE},
              {"c = 9007199254740993.0", ALL}, {"c < 9007199254740993.1", ALL},
              {"c >= 9007199254740993.1", NONE});
    PARTITION("identity", &int32, "-2147483648", {"c > -2147483649", ALL}, {"c <= -1e99", NONE},
              {"c = 2147483648", NONE}, {"c != 0.5", ALL}, {"c < 1e99", ALL},
              {"c > -2147483648.5", ALL});
    PARTITION("identity", &money, "10.65", {"c = 10.650", ALL}, {"c = 10.651", NONE},
              {"c > 10.649", ALL}, {"c < 1065e-2", NONE});
    PARTITION("identity", &float32, "0.1", {"c = 0.1", ALL});
    PARTITION("identity", &date, "1969-12-31", {"c = '1969-12-31 00:00:01'", NONE},
              {"c < TIMESTAMP '1969-12-31 00:00:01'", ALL});
    PARTITION("identity", &timestamp, "1970-01-01", {"c < '1970-01-01 00:00:00.000000001'", ALL});
    PARTITION("identity", &timestamp_ns, "2026-10-01", {"c < DATE '9999-12-31'", ALL});
    PARTITION("identity", &time_of_day, "12:00", {"c > TIME '11:59:59.5'", ALL});
    PARTITION("identity", &binary, "6162", {"c = x'6162'", ALL}, {"c = 'ab'", ALL});
}

TEST(intervals_move_dates_and_the_clock)
{
    const lp_value noon = value_of(&instant, "2024-03-31 12:00");
    lp_clock_set_offset_ms(noon.integer / 1000 - lp_clock_now_ms());
    PARTITION("identity", &date, "2024-02-29", {"c = current_date - INTERVAL 1 MONTH", ALL},
              {"c = CURRENT_DATE() - 31", ALL}, {"c = current_date + interval '-31' day", ALL},
              {"c = current_date - INTERVAL '4 weeks 3 days'", ALL},
              {"c = DATE '2024-03-01' - INTERVAL 23 HOURS 60 MINUTES", ALL},
              {"c = '2020-02-29' + INTERVAL 4 YEARS", ALL},
              {"c > current_timestamp - INTERVAL 31 DAYS - INTERVAL 13 HOURS", ALL},
              {"c > now() - INTERVAL 31.25 DAYS", NONE});
    lp_clock_set_offset_ms(0);
}

TEST(periods_hold_their_first_and_last_instant)
{
    PARTITION("day", &instant, "2026-10-01 12:00", {"c >= '2026-10-01'", ALL},
              {"c > '2026-10-01'", SOME}, {"c < '2026-10-01'", NONE}, {"c < '2026-10-02'", ALL},
              {"c >= '2026-10-01 23:59:59.999999'", SOME},
              {"c > '2026-10-01 23:59:59.999999'", NONE}, {"c = '2026-10-02 01:00+02:00'", SOME},
              {"c != '2026-10-01'", SOME}, {"c IS NOT NULL", ALL});
    PARTITION("hour", &timestamp_ns, "1969-12-31 23:30", {"c < '1970-01-01'", ALL},
              {"c = '1969-12-31 23:59:59.999999999'", SOME}, {"c < '1969-12-31 23:00'", NONE});
    PARTITION("month", &date, "2024-02-10", {"c BETWEEN '2024-02-01' AND '2024-02-29'", ALL},
              {"c <= '2024-02-28'", SOME});
    PARTITION("year", &timestamp_ns, "2262-01-01", {"c >= '2262-01-01'", ALL},
              {"c > '2262-04-11'", SOME});
}

TEST(buckets_and_truncations_prune_what_they_can)
{
    /* Of 16 buckets, the hash of 34 gives 3 and that of "iceberg" 9. */
    PARTITION("bucket[16]", &int64, "34", {"c = 34", SOME}, {"c != 34", SOME}, {"c > 99", SOME},
              {"c IS NULL", NONE}, {"c = 34.5", NONE});
    PARTITION("bucket[16]", &binary, "2200000000000000", {"c = 'iceberg'", NONE},
              {"c IN ('iceberg', x'2200000000000000')", SOME});
    PARTITION("truncate[10]", &int32, "-1", {"c BETWEEN -10 AND -1", ALL}, {"c IN (-11, 0)", NONE});
    PARTITION("truncate[10]", &int32, "-2147483648", {"c < 0", SOME});
    PARTITION("truncate[50]", &money, "10.65", {"c >= 10.99", SOME}, {"c > 10.99", NONE});
    PARTITION("truncate[3]", &string, "iceberg", {"c = 'ice'", SOME}, {"c > 'icezzz'", SOME},
              {"c >= 'icf'", NONE}, {"c < 'ice'", NONE}, {"c LIKE 'ic%'", ALL},
              {"c LIKE 'iceb%'", SOME}, {"c LIKE 'id%'", NONE}, {"c NOT LIKE 'ice%'", NONE},
              {"c NOT LIKE 'iceb%'", SOME});
    PARTITION("truncate[3]", &string, "éé", {"c = 'éé'", ALL}, {"c LIKE 'éé_'", NONE});
}

TEST(like_counts_characters_and_obeys_escapes)
{
    PARTITION("identity", &string, "é_50%", {"c LIKE '_____'", ALL}, {"c LIKE '______'", NONE},
              {"c LIKE '%5%%'", ALL}, {"c LIKE '%\\_50\\%'", ALL}, {"c LIKE '\\_%'", NONE},
              {"c LIKE '%!%' ESCAPE '!'", ALL}, {"c LIKE 'É%'", NONE}, {"c LIKE ''", NONE},
              {"c NOT LIKE NULL", NONE});
}

TEST(missing_statistics_prove_nothing)
{
    TEN_ROWS(&int32, "10", "20", 10, 0, -1, {"c >= 10", ALL}, {"c < 10", NONE}, {"c = 20", SOME},
             {"c IN (9, 21)", NONE}, {"c IS NULL", NONE});
    TEN_ROWS(&int32, "10", "20", -1, -1, -1, {"c >= 10", SOME}, {"c IS NULL", SOME},
             {"c > 20", NONE});
    TEN_ROWS(&int32, "10", NULL, 10, 0, -1, {"c > 99", SOME}, {"c < 10", NONE});
    TEN_ROWS(&int32, NULL, NULL, -1, 10, -1, {"c IS NULL", ALL}, {"c != 1", NONE});
    TEN_ROWS(&int32, "10", "20", 8, 0, -1, {"c IS NULL", SOME});
    TEN_ROWS(&int32, "20", "10", 10, 0, -1, {"c = 15", SOME});
}

TEST(nan_and_negative_zero_are_never_pruned_away)
{
    TEN_ROWS(&float64, "1", "2", 10, 0, 0, {"c > 2", NONE}, {"c = 'NaN'", NONE}, {"c < 3", ALL});
    TEN_ROWS(&float64, "1", "2", 10, 0, -1, {"c > 2", SOME}, {"c = 'NaN'", SOME}, {"c < 1", NONE},
             {"c < 3", SOME}, {"NOT c < 3", SOME}, {"NOT c > 0", SOME}, {"c = 3", NONE});
    TEN_ROWS(&float64, "1", "1", 10, 0, 1, {"c != 1", SOME});
    TEN_ROWS(&float64, NULL, NULL, 10, 0, 10, {"c < 5", NONE}, {"c IS NOT NULL", ALL});
    TEN_ROWS(&float64, "NaN", "NaN", 10, 0, -1, {"c = 1.5", SOME});
    TEN_ROWS(&float64, "-1", "-0.0", 10, 0, 0, {"c >= 0", SOME}, {"c = 0", SOME}, {"c > 0", NONE});
    PARTITION("identity", &float64, "NaN", {"c = 'NaN'", SOME}, {"c = 1", NONE}, {"c != 1", ALL});
}

TEST(text_is_taken_as_people_write_it)
{
    PARTITION("identity", &string, "it's -- /* \\", {"c = 'it''s -- /* \\'", ALL},
              {"\"c\" = \"it's -- /* \\\"", ALL},
              {"\xef\xbb\xbf -- note\r\n`C`\tiS /* not\n 'so' */ NoT\xc2\xa0null;\r\n", ALL},
              {"WHERE c IS NULL", NONE},
              {"date = DATE '2026-10-01' AND `größe ``x```>=.5 AND Device.\"os\"='x'", SOME},
              {"geo.city = 'Oslo' AND device IS NULL", SOME});
}

TEST(a_syntax_error_shows_the_line_and_a_caret)
{
    const lp_predicate *predicate;
    assert_int_equal(lp_predicate_parse("a = 1\r\nAND\té = = 2\r\n", &arena, &predicate, &error),
                     LP_USAGE);
    assert_string_equal(error.message, "line 2, column 9: expected a value, found '='\n"
                                       "    AND é = = 2\n"
                                       "            ^");
}

TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"", "expected a column, found the end"},
        {"contry = 'us'", "there is no column 'contry'; did you mean 'country'?"},
        {"device.oss = 'x'", "did you mean 'device.os'?"},
        {"nothing = 1", "the table has c, country, date"},
        {"country.code = 1", "'country' is not a struct"},
        {"country = us", "text goes in 'quotes'"},
        {"country = 5", "column 'country': type string cannot be compared with a number"},
        {"country = \"date\"", "two columns"},
        {"country 'us'", "expected a comparison"},
        {"country = ‘us’", "curly quote"},
        {"country = 'us", "never closed"},
        {"country = '\xe9'", "not UTF-8"},
        {"c = 1 /* note", "never closed"},
        {"date = 2026-10-01", "write a date in quotes"},
        {"date = '01/10/2026'", "'01/10/2026' is not a valid date (YYYY-MM-DD)"},
        {"date = DATE '2026-02-30'", "expected a date"},
        {"date > current_date - INTERVAL 7", "expected an interval"},
        {"date > current_date - INTERVAL 1.5 MONTHS", "expected an interval"},
        {"date > current_date - INTERVAL 99999999999 YEARS", "expected an interval"},
        {"year(date) = 2026", "functions are not supported"},
        {"device = 1", "type struct cannot be compared"},
        {"c LIKE '1%'", "LIKE needs a string"},
        {"c = 'one'", "not a valid int"},
        {"c IN ()", "expected a value"},
        {"(c = 1", "expected ')'"},
        {"c = 1 c = 2", "expected AND, OR or the end"},
        {"c = 1 AND", "expected a column"},
    };
    columns[0].type = int32;
    for (size_t i = 0; i < LP_COUNT(cases); i++) {
        const lp_filter *filter;
        expect_failure(lp_filter_compile(cases[i][0], &schema, &arena, &filter, &error), LP_USAGE,
                       cases[i][1]);
    }
}

static const char *repeated(const char *text, int times)
{
    lp_buffer out = {0};
    while (times-- > 0) {
        lp_buffer_text(&out, text);
    }
    const char *result = lp_arena_copy(&arena, lp_buffer_bytes(&out));
    lp_buffer_release(&out);
    return result;
}

TEST(depth_is_limited_and_length_is_not)
{
    const lp_predicate *predicate;
    PARTITION("identity", &int32, "5",
              {lp_arena_format(&arena, "%sc = 5%s", repeated("(", 200), repeated(")", 200)), ALL},
              {lp_arena_format(&arena, "%sc = 5", repeated("(c = 1) OR ", 20000)), ALL});
    expect_failure(lp_predicate_parse(repeated("(", 201), &arena, &predicate, &error), LP_USAGE,
                   "nested more than 200 deep");
    expect_failure(lp_predicate_parse(repeated("NOT ", 99999), &arena, &predicate, &error),
                   LP_USAGE, "nested more than 200 deep");
}

TEST(a_statement_goes_on_after_its_predicate)
{
    lp_lexer lexer;
    const lp_predicate *predicate;
    expect_ok(
        lp_lexer_start(&lexer, BYTES("(date = '2025-10-01') (MIN_INPUT_FILES=2)"), &arena, &error));
    expect_ok(lp_predicate_read(&lexer, &predicate, &error));
    expect_ok(lp_lexer_expect(&lexer, "(", &error));
    assert_true(lp_lexer_accept(&lexer, "min_input_files"));
}

TEST(only_partition_sources_select_partitions)
{
    const lp_partition_field fields[] = {
        {"os", .source_id = 7},
        {"country", .source_id = 2, .transform = {.kind = LP_TRANSFORM_VOID}},
        {"month", .source_id = 3, .transform = {.kind = LP_TRANSFORM_MONTH}},
    };
    const lp_partition_spec *const specs[] = {&(lp_partition_spec){0, fields, 1},
                                              &(lp_partition_spec){1, fields + 1, 2}};
    const lp_filter *good = compile(&int32, "device.os = 'x' OR NOT date > '2026-01-01'");
    const lp_filter *bad = compile(&int32, "device.os = 'x' AND (TRUE OR country = NULL)");
    expect_ok(lp_filter_check_partition_columns(good, specs, 2, &error));
    expect_ok(lp_filter_check_partition_columns(NULL, specs, 0, &error));
    expect_failure(lp_filter_check_partition_columns(bad, specs, 2, &error), LP_USAGE,
                   "'country' is not a partition column");
    assert_non_null(strstr(error.message, "partitioned by date, device.os"));
    expect_failure(lp_filter_check_partition_columns(good, specs, 0, &error), LP_USAGE,
                   "not partitioned");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_mean_what_they_do_in_sql),
        cmocka_unit_test(null_is_neither_true_nor_false),
        cmocka_unit_test(constants_are_never_rounded),
        cmocka_unit_test(intervals_move_dates_and_the_clock),
        cmocka_unit_test(periods_hold_their_first_and_last_instant),
        cmocka_unit_test(buckets_and_truncations_prune_what_they_can),
        cmocka_unit_test(like_counts_characters_and_obeys_escapes),
        cmocka_unit_test(missing_statistics_prove_nothing),
        cmocka_unit_test(nan_and_negative_zero_are_never_pruned_away),
        cmocka_unit_test(text_is_taken_as_people_write_it),
        cmocka_unit_test(a_syntax_error_shows_the_line_and_a_caret),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(depth_is_limited_and_length_is_not),
        cmocka_unit_test(a_statement_goes_on_after_its_predicate),
        cmocka_unit_test(only_partition_sources_select_partitions),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
