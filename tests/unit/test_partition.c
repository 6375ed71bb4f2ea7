/* Transforms, with the values of the Iceberg specification, and the partitions that they give. */
#include "expect.h"

#include <math.h>

#include "codec/murmur.h"
#include "model/partition.h"
#include "sample_types.h"

static lp_value apply(const char *name, const lp_type *type, const char *text)
{
    const lp_transform transform = lp_transform_parse(name);
    expect(lp_transform_fits(transform, type));
    const lp_value value = value_of(type, text);
    return lp_transform_apply(transform, type, &value);
}

TEST(buckets_follow_the_specifications_hashes)
{
    static const struct {
        const lp_type *type;
        const char *text;
        int32_t hash;
    } cases[] = {
        {&int32, "34", 2017239379},
        {&int64, "34", 2017239379},
        {&money, "14.20", -500754589},
        {&date, "2017-11-16", -653330422},
        {&time_of_day, "22:31:08", -662762989},
        {&timestamp, "2017-11-16T22:31:08", -2047944441},
        {&instant, "2017-11-16T14:31:08.000001-08:00", -1207196810},
        {&timestamp_ns, "2017-11-16T22:31:08.000001001", -1207196810},
        {&string, "iceberg", 1210000089},
        {&uuid, "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
        {&binary, "00010203", -188683207},
    };
    for (size_t i = 0; i < LP_COUNT(cases); i++) {
        const int32_t positive = cases[i].hash & INT32_MAX;
        assert_int_equal(apply("bucket[2147483647]", cases[i].type, cases[i].text).integer,
                         positive);
        assert_int_equal(apply("bucket[7]", cases[i].type, cases[i].text).integer, positive % 7);
    }
    assert_int_equal(apply("bucket[999]", &timestamp_ns, "1969-12-31T23:59:59.999999999").integer,
                     apply("bucket[999]", &int64, "-1").integer);
}

TEST(murmur_agrees_with_mmh3_at_every_tail_length)
{
    const int32_t hashes[] = {0, 1009084850, -1681926305, -1277324294, 1139631978, -392455434};
    for (size_t length = 0; length < LP_COUNT(hashes); length++) {
        assert_int_equal((int32_t)lp_murmur3(lp_cursor_of("abcde", length)), hashes[length]);
    }
    assert_int_equal(lp_murmur3(BYTES("\xff\xfe\x80")), 315318047);
}

TEST(times_before_1970_round_down)
{
    const char *const periods[] = {"year", "month", "day", "hour"};
    const int64_t in_2017[] = {47, 574, 17486, 419686};
    for (size_t i = 0; i < LP_COUNT(periods); i++) {
        assert_int_equal(apply(periods[i], &instant, "1969-12-31T23:59:59").integer, -1);
        assert_int_equal(apply(periods[i], &timestamp_ns, "1969-12-31T23:59:59.999999999").integer,
                         -1);
        assert_int_equal(apply(periods[i], &timestamp, "1970-01-01").integer, 0);
        assert_int_equal(apply(periods[i], &timestamp_ns, "2017-11-16T22:31:08").integer,
                         in_2017[i]);
        assert_int_equal(apply(periods[i], &timestamp, NULL).kind, LP_VALUE_NULL);
    }
    assert_int_equal(apply("month", &date, "1969-01-01").integer, -12);
    assert_int_equal(apply("year", &date, "1969-01-01").integer, -1);
}

TEST(truncation_rounds_down_and_counts_characters)
{
    assert_int_equal(apply("truncate[10]", &int32, "1").integer, 0);
    assert_int_equal(apply("truncate[10]", &int64, "-1").integer, -10);
    assert_int_equal(apply("truncate[10]", &int32, "-2147483648").integer, 2147483646);
    assert_true(apply("truncate[50]", &money, "10.65").decimal == 1050);
    assert_true(apply("truncate[50]", &money, "-0.05").decimal == -50);
    assert_true(lp_cursor_is(apply("truncate[3]", &string, "iceberg").bytes, "ice"));
    assert_true(lp_cursor_is(apply("truncate[2]", &string, "é😀x").bytes, "é😀"));
    assert_true(lp_cursor_is(apply("truncate[3]", &binary, "0102030405").bytes, "\1\2\3"));
    assert_int_equal(apply("void", &int32, "1").kind, LP_VALUE_NULL);
}

TEST(what_is_not_understood_is_unknown)
{
    const char *const names[] = {"zorder",     "bucket", "bucket[0]", "bucket[-1]",
                                 "bucket[4]x", "day[1]", "",          "bucket[2147483648]"};
    for (size_t i = 0; i < LP_COUNT(names); i++) {
        assert_int_equal(lp_transform_parse(names[i]).kind, LP_TRANSFORM_UNKNOWN);
    }
    lp_buffer out = {0};
    lp_transform_format(lp_transform_parse("TRUNCATE[16]"), &out);
    expect_text(&out, "truncate[16]");
    assert_false(lp_transform_fits(lp_transform_parse("hour"), &date));
    assert_false(lp_transform_fits(lp_transform_parse("bucket[4]"), &float64));
}

static const lp_partition *intern(lp_partition_set *set, const lp_partition_spec *spec, lp_value a,
                                  lp_value b)
{
    const lp_partition *partition;
    expect_ok(lp_partition_intern(set, spec, (lp_value[]){a, b}, NULL, &partition, &error));
    return partition;
}

TEST(a_partition_is_its_spec_and_typed_values)
{
    const lp_partition_field fields[] = {{"a", .type = string}, {"b", .type = string}};
    const lp_partition_spec old = {0, fields, 2};
    const lp_partition_spec current = {1, fields, 2};
    const lp_value null = {0};
    const lp_value empty = value_of(&string, "");
    const lp_value word = value_of(&string, "null");
    lp_partition_set set = {0};
    const lp_partition *ascending[] = {
        intern(&set, &old, null, null),     intern(&set, &old, empty, word),
        intern(&set, &old, word, null),     intern(&set, &old, word, empty),
        intern(&set, &current, null, null),
    };
    assert_int_equal(set.by_key.count, LP_COUNT(ascending));
    for (size_t i = 1; i < LP_COUNT(ascending); i++) {
        assert_true(lp_partition_compare(ascending[i - 1], ascending[i]) < 0);
    }
    const lp_partition *again = intern(&set, &old, value_of(&string, "null"), null);
    assert_ptr_equal(again, set.by_key.entries[again->index].value);
    assert_ptr_not_equal(again->values[0].bytes.data, word.bytes.data);
    assert_ptr_equal(again, ascending[2]);
    const lp_partition *nan = intern(&set, &old, lp_value_real(NAN), null);
    assert_ptr_equal(intern(&set, &old, lp_value_real(-NAN), null), nan);
    lp_partition_set_release(&set);
}

TEST(periods_are_shown_as_dates)
{
    const lp_partition_field fields[] = {
        {"y", .transform = {.kind = LP_TRANSFORM_YEAR}, .type = int32},
        {"m", .transform = {.kind = LP_TRANSFORM_MONTH}, .type = int32},
        {"d", .transform = {.kind = LP_TRANSFORM_DAY}, .type = date},
        {"h", .transform = {.kind = LP_TRANSFORM_HOUR}, .type = int32},
    };
    const lp_value before = lp_value_integer(-1);
    const lp_partition partition = {.spec = &(lp_partition_spec){0, fields, 4},
                                    .values = (lp_value[]){before, before, before, before}};
    lp_buffer out = {0};
    lp_partition_format(&partition, &out);
    expect_text(&out, "y=1969/m=1969-12/d=1969-12-31/h=1969-12-31-23");
}

TEST(no_value_can_leave_or_overflow_its_folder)
{
    const lp_partition_field fields[] = {
        {"a/b", .type = string}, {"n", .type = string}, {"t", .type = instant}};
    lp_value values[] = {value_of(&string, "../é =%"), {0}, lp_value_integer(0)};
    const lp_partition partition = {.spec = &(lp_partition_spec){0, fields, 3},
                                    .values = values,
                                    .spellings = (const char *[]){NULL, NULL, "1970-01-01 00:00"}};
    lp_buffer out = {0};
    lp_partition_format_folders(&partition, "__NULL__", &out);
    expect_text(&out, "a%2Fb=..%2F%C3%A9%20%3D%25/n=__NULL__/t=1970-01-01%2000%3A00/");

    values[0] = value_of(&string, lp_arena_format(&arena, "%0145dé%0300d", 0, 0));
    lp_partition_format_folders(&partition, "null", &out);
    expect_text(&out, lp_arena_format(&arena, "a%%2Fb=%0145d/n=null/t=1970-01-01%%2000%%3A00/", 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_follow_the_specifications_hashes),
        cmocka_unit_test(murmur_agrees_with_mmh3_at_every_tail_length),
        cmocka_unit_test(times_before_1970_round_down),
        cmocka_unit_test(truncation_rounds_down_and_counts_characters),
        cmocka_unit_test(what_is_not_understood_is_unknown),
        cmocka_unit_test(a_partition_is_its_spec_and_typed_values),
        cmocka_unit_test(periods_are_shown_as_dates),
        cmocka_unit_test(no_value_can_leave_or_overflow_its_folder),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
