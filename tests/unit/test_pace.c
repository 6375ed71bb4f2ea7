/*
 * Where files and row groups end.
 */
#include "expect.h"

#include "rewrite/pace.h"

static lp_pace pace_of(double input_done, double input_left)
{
    return (lp_pace){.target_size = 256,
                     .max_size = 460,
                     .row_group_size = 128,
                     .input_done = input_done,
                     .input_left = input_left};
}

TEST(goals_follow_the_bytes_written_and_not_the_input)
{
    const lp_pace pace = pace_of(100, 1948); /* which shrinks to a quarter: two files */
    const lp_goal goal = lp_pace_goal(&pace, 0, 25);
    assert_float_equal(goal.ratio, 0.25, 1e-6);
    assert_float_equal(goal.group_size, 128, 1e-3);
    assert_false(goal.ends_file);
}

TEST(a_small_remainder_is_spread_and_makes_no_runt)
{
    const lp_pace pace = pace_of(135, 135);
    const lp_goal goal = lp_pace_goal(&pace, 135, 0);
    assert_float_equal(goal.group_size, 135, 1e-3);
    assert_true(goal.takes_rest);
}

TEST(a_tight_maximum_makes_one_file_more)
{
    lp_pace pace = pace_of(0, 360);
    pace.row_group_size = 1000;
    assert_true(lp_pace_goal(&pace, 0, 0).takes_rest);
    pace.max_size = 300;
    const lp_goal goal = lp_pace_goal(&pace, 0, 0);
    assert_float_equal(goal.group_size, 180, 1e-3);
    assert_true(goal.ends_file && !goal.takes_rest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(goals_follow_the_bytes_written_and_not_the_input),
        cmocka_unit_test(a_small_remainder_is_spread_and_makes_no_runt),
        cmocka_unit_test(a_tight_maximum_makes_one_file_more),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
