/* Work items only count: cmocka's assertions belong to the main thread. */
#include "expect.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/pool.h"

enum { THREADS = 4, ITEMS = 200, FAN_OUT = 6 };

typedef struct {
    lp_pool *pool;
    atomic_int runs[ITEMS];
    atomic_int started;
    atomic_int running;
    atomic_bool too_wide;
    int width;
    size_t failing;
    int depth;
    atomic_int *leaves;
} tally;

static lp_pool *new_pool(size_t threads)
{
    lp_pool *pool = NULL;
    if (threads > 0) {
        expect_ok(lp_pool_create(threads, &pool, &error));
    }
    return pool;
}

static lp_status count_run(void *argument, size_t index, lp_error *err)
{
    tally *t = argument;
    t->started++;
    if (++t->running > t->width) {
        t->too_wide = true;
    }
    sched_yield();
    t->runs[index]++;
    t->running--;
    return index == t->failing ? lp_fail(err, LP_IO, "item %zu broke", index) : LP_OK;
}

TEST(every_item_runs_once_within_the_width)
{
    for (size_t threads = 0; threads <= THREADS; threads++) {
        lp_pool *pool = new_pool(threads);
        for (int width = 1; width <= THREADS; width++) {
            tally t = {.width = width, .failing = SIZE_MAX};
            lp_batch batch;
            lp_batch_start(&batch, pool, ITEMS, (size_t)width, count_run, &t);
            expect_ok(lp_batch_wait(&batch, &error));
            assert_false(t.too_wide);
            for (size_t i = 0; i < ITEMS; i++) {
                assert_int_equal(t.runs[i], 1);
            }
        }
        lp_pool_destroy(pool);
    }
}

static lp_status meet(void *argument, size_t index, lp_error *err)
{
    (void)index;
    (void)err;
    tally *t = argument;
    t->started++;
    while (t->started < THREADS) {
        sched_yield();
    }
    return LP_OK;
}

TEST(all_threads_work_at_once)
{
    lp_pool *pool = new_pool(THREADS);
    tally t = {0};
    expect_ok(lp_parallel_for(pool, THREADS, meet, &t, &error));
    assert_int_equal(t.started, THREADS);
    lp_pool_destroy(pool);
}

static lp_status branch(void *argument, size_t index, lp_error *err)
{
    const tally *outer = argument;
    if (outer->depth == 0) {
        ++*outer->leaves;
        return index == outer->failing ? lp_fail(err, LP_CORRUPT, "a leaf broke") : LP_OK;
    }
    tally inner = {.pool = outer->pool,
                   .depth = outer->depth - 1,
                   .leaves = outer->leaves,
                   .failing = outer->failing};
    return lp_parallel_for(outer->pool, FAN_OUT, branch, &inner, err);
}

TEST(batches_nest_deeper_than_there_are_threads)
{
    for (size_t threads = 0; threads <= THREADS; threads++) {
        atomic_int leaves = 0;
        tally t = {.pool = new_pool(threads), .depth = 4, .leaves = &leaves, .failing = SIZE_MAX};
        expect_ok(branch(&t, 0, &error));
        assert_int_equal(leaves, FAN_OUT * FAN_OUT * FAN_OUT * FAN_OUT);
        t.failing = 3;
        expect_failure(branch(&t, 0, &error), LP_CORRUPT, "a leaf broke");
        lp_pool_destroy(t.pool);
    }
}

static lp_status visit(void *argument, size_t index, lp_error *err)
{
    tally *t = argument;
    return lp_parallel_for(t->pool, 1 + index % FAN_OUT, count_run, t, err);
}

TEST(guests_from_a_wider_pool_add_no_threads)
{
    lp_pool *wide = new_pool(4 * (size_t)THREADS);
    for (int threads = 1; threads <= THREADS; threads++) {
        tally t = {.pool = new_pool((size_t)threads), .width = threads, .failing = SIZE_MAX};
        expect_ok(lp_parallel_for(wide, ITEMS, visit, &t, &error));
        assert_false(t.too_wide);
        assert_int_equal(t.runs[0], ITEMS);
        lp_pool_destroy(t.pool);
    }
    lp_pool_destroy(wide);
}

static lp_status cross_over(void *argument, size_t index, lp_error *err)
{
    (void)index;
    const tally *here = argument;
    if (here->depth == 0) {
        ++*here->leaves;
        return LP_OK;
    }
    return lp_parallel_for(here->pool, FAN_OUT, cross_over, (tally *)argument + 1, err);
}

TEST(batches_nest_back_and_forth_between_pools)
{
    lp_pool *wide = new_pool(4 * (size_t)THREADS);
    for (size_t threads = 1; threads <= THREADS; threads++) {
        lp_pool *narrow = new_pool(threads);
        atomic_int leaves = 0;
        tally levels[] = {{.pool = wide, .depth = 4},
                          {.pool = narrow, .depth = 3},
                          {.pool = wide, .depth = 2},
                          {.pool = narrow, .depth = 1},
                          {.leaves = &leaves}};
        expect_ok(cross_over(levels, 0, &error));
        assert_int_equal(leaves, FAN_OUT * FAN_OUT * FAN_OUT * FAN_OUT);
        lp_pool_destroy(narrow);
    }
    lp_pool_destroy(wide);
}

TEST(a_failure_skips_the_rest_and_leaves_the_pool_usable)
{
    for (size_t threads = 0; threads <= THREADS; threads++) {
        lp_pool *pool = new_pool(threads);
        tally t = {.width = 1, .failing = 10};
        lp_batch batch;
        lp_batch_start(&batch, pool, ITEMS, 1, count_run, &t);
        expect_failure(lp_batch_wait(&batch, &error), LP_IO, "item 10 broke");
        assert_int_equal(t.started, 11);
        expect_ok(lp_parallel_for(pool, 10, count_run, &t, &error));
        assert_int_equal(t.started, 21);
        lp_pool_destroy(pool);
    }
}

static lp_status linger(void *argument, size_t index, lp_error *err)
{
    return count_run(argument, index % ITEMS, err);
}

TEST(abandoning_waits_for_running_items_and_starts_no_more)
{
    lp_pool *pool = new_pool(THREADS);
    tally t = {.width = THREADS, .failing = SIZE_MAX};
    lp_batch batch;
    lp_batch_start(&batch, pool, SIZE_MAX, THREADS, linger, &t);
    while (t.started < 20) {
        sched_yield();
    }
    lp_batch_abandon(&batch);
    assert_int_equal(t.running, 0);
    const int started = t.started;
    expect_ok(lp_batch_wait(&batch, &error));
    lp_pool_destroy(pool);
    assert_int_equal(t.started, started);
}

TEST(without_threads_an_abandoned_batch_never_runs)
{
    tally t = {0};
    lp_batch batch = {0};
    lp_batch_abandon(&batch);
    lp_batch_start(&batch, NULL, ITEMS, 1, count_run, &t);
    lp_batch_abandon(&batch);
    expect_ok(lp_batch_wait(&batch, &error));
    assert_int_equal(t.started, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_item_runs_once_within_the_width),
        cmocka_unit_test(all_threads_work_at_once),
        cmocka_unit_test(batches_nest_deeper_than_there_are_threads),
        cmocka_unit_test(guests_from_a_wider_pool_add_no_threads),
        cmocka_unit_test(batches_nest_back_and_forth_between_pools),
        cmocka_unit_test(a_failure_skips_the_rest_and_leaves_the_pool_usable),
        cmocka_unit_test(abandoning_waits_for_running_items_and_starts_no_more),
        cmocka_unit_test(without_threads_an_abandoned_batch_never_runs),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
