/* A lease over time. Its thread comes from pthread_create, so this also runs under TSan. */
#include "expect.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "store/lock.h"

enum { MINUTE_MS = 60 * 1000, PAUSE_MS = 20, MOST_PAUSES = 2000 };

/* A store with room for the holder's lease alone, whose writes can be made to fail. */
static char lease[256];
static atomic_int attempts;
static atomic_bool is_down;

static lp_status replace(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    (void)store;
    (void)body;
    const bool fails = is_down;
    if (attempts++ == 0) {
        snprintf(lease, sizeof lease, "%s", location);
    }
    return fails ? lp_fail(err, LP_IO, "the store is down") : LP_OK;
}

static lp_status list(lp_store *store, const char *folder, bool recursive, lp_object_visitor visit,
                      void *argument, lp_error *err)
{
    (void)store;
    (void)folder;
    (void)recursive;
    return visit(argument, &(lp_object){.location = lease, .modified_ms = lp_clock_now_ms()}, err);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static lp_status remove_all(lp_store *store, const char *const *names, size_t count, bool *removed,
                            lp_error *err)
{
    (void)store;
    (void)removed;
    (void)err;
    if (count == 1 && strcmp(names[0], lease) == 0) {
        lease[0] = '\0';
    }
    return LP_OK;
}

static lp_lock *take(void)
{
    static const lp_store_ops ops = {.replace = replace, .list = list, .remove = remove_all};
    static lp_store store = {&ops};
    lp_lock *lock;
    attempts = 0;
    is_down = false;
    lp_clock_set_offset_ms(0);
    expect_ok(lp_lock_take(&store, "s3://lake/work", &lock, &error));
    return lock;
}

static void go_to_minute(int64_t minute)
{
    lp_clock_set_offset_ms(minute * MINUTE_MS);
}

static void wait_a_little(int *pauses)
{
    expect(++*pauses < MOST_PAUSES);
    lp_clock_back_off(0, PAUSE_MS, PAUSE_MS);
}

TEST(a_lease_is_renewed_and_outlasts_a_write_that_failed)
{
    int pauses = 0;
    lp_lock *lock = take();
    is_down = true;
    go_to_minute(4);
    while (attempts < 2) {
        wait_a_little(&pauses);
    }
    is_down = false;
    while (attempts < 3) {
        wait_a_little(&pauses);
    }
    go_to_minute(8);
    while (lp_lock_check(lock, &error) != LP_OK) {
        wait_a_little(&pauses);
    }
    lp_lock_release(lock);
    assert_string_equal(lease, "");
}

TEST(a_lease_that_may_have_lapsed_is_given_up_for_good)
{
    lp_lock *lock = take();
    go_to_minute(6);
    expect_failure(lp_lock_check(lock, &error), LP_CONFLICT, "could not be renewed in time");
    for (const double end = lp_clock_elapsed() + 1.2; lp_clock_elapsed() < end;) {
        lp_clock_back_off(0, PAUSE_MS, PAUSE_MS);
    }
    assert_int_equal(attempts, 1);
    expect_failure(lp_lock_check(lock, &error), LP_CONFLICT, "could not be renewed in time");
    lp_lock_release(lock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lease_is_renewed_and_outlasts_a_write_that_failed),
        cmocka_unit_test(a_lease_that_may_have_lapsed_is_given_up_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
