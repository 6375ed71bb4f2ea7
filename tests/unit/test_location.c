#include "expect.h"

#include "store/location.h"

TEST(only_a_colon_before_a_slash_ends_a_scheme)
{
    assert_true(lp_cursor_is(lp_location_scheme("s3a://bucket/key"), "s3a"));
    assert_true(lp_cursor_is(lp_location_scheme("file:/t"), "file"));
    assert_int_equal(lp_location_scheme("backup:2026/t").len, 0);
    assert_int_equal(lp_location_scheme("./a://b").len, 0);
}

TEST(local_paths_are_never_decoded)
{
    const char *const spellings[] = {"/t/a%20b", "file:/t/a%20b", "FILE:///t/a%20b",
                                     "file://localhost/t/a%20b"};
    for (size_t i = 0; i < LP_COUNT(spellings); i++) {
        assert_string_equal(lp_location_local_path(spellings[i]), "/t/a%20b");
    }
    assert_null(lp_location_local_path("file://host/t"));
    assert_null(lp_location_local_path("s3://bucket/t"));
}

TEST(parents_stop_at_the_root)
{
    static const char *const cases[][2] = {
        {"/a/b//", "/a"},
        {"/a", "/"},
        {"/", "/"},
        {"a/b", "a"},
        {"a", "."},
        {"file:///a", "file:///"},
        {"file:/a/b", "file:/a"},
        {"s3://b/k", "s3://b"},
        {"s3://b", "s3://b"},
    };
    for (size_t i = 0; i < LP_COUNT(cases); i++) {
        assert_string_equal(lp_location_parent(&arena, cases[i][0]), cases[i][1]);
    }
    assert_string_equal(lp_location_trim(&arena, "orders//"), "orders");
    assert_string_equal(lp_location_trim(&arena, "/"), "/");
}

TEST(joining_leaves_one_slash)
{
    assert_string_equal(lp_location_join(&arena, "s3://b/t//", "/x/y"), "s3://b/t/x/y");
    assert_string_equal(lp_location_join(&arena, "/", "x"), "/x");
    assert_string_equal(lp_location_join(&arena, "file:///", "x"), "file:///x");
    assert_string_equal(lp_location_name("s3://b/t/x"), "x");
}

TEST(a_longer_name_is_not_below_a_folder)
{
    assert_string_equal(lp_location_below("/t/orders/", "/t/orders/a/b"), "a/b");
    assert_null(lp_location_below("/t/orders", "/t/orders2/a"));
    assert_null(lp_location_below("/t/orders", "/t/orders"));
    assert_null(lp_location_below("/t/orders", "/t/orders/"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_colon_before_a_slash_ends_a_scheme),
        cmocka_unit_test(local_paths_are_never_decoded),
        cmocka_unit_test(parents_stop_at_the_root),
        cmocka_unit_test(joining_leaves_one_slash),
        cmocka_unit_test(a_longer_name_is_not_below_a_folder),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
