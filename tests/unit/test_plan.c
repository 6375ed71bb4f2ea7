#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "plan/pack.h"

/* Small enough to read: files under 240 bytes are small, and those over 1,800 are oversized. */
enum { TARGET = 1000, ROWS = 100 };

static const lp_partition_field by_day = {
    .name = "day", .source_type = {.kind = LP_TYPE_INT32}, .type = {.kind = LP_TYPE_INT32}};
static const lp_partition_spec spec = {.fields = &by_day, .field_count = 1};

typedef struct {
    lp_arena arena;
    lp_partition_set partitions;
    lp_plan_rules rules;
    lp_file_list files;
    lp_selections selections;
    lp_planned_tasks tasks;
} fixture;

static int set_up(void **state)
{
    fixture *f = *state = lp_alloc_zeroed(1, sizeof *f);
    f->rules = (lp_plan_rules){.sizes = lp_sizes_complete(LP_SIZES_UNSET, TARGET),
                               .min_input_files = 5,
                               .purge_ratio = 0.3};
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    lp_partition_set_release(&f->partitions);
    lp_arena_release(&f->arena);
    lp_free(f);
    return 0;
}

/* Returns the last of them. */
static lp_data_file *add_files(fixture *f, int day, int count, int64_t size)
{
    const lp_value value = lp_value_integer(day);
    lp_data_file *file = NULL;
    lp_error err;
    for (int i = 0; i < count; i++) {
        file = LP_NEW(&f->arena, lp_data_file, 1);
        *file = (lp_data_file){.location = "file", .size = size, .rows = ROWS};
        assert_int_equal(
            lp_partition_intern(&f->partitions, &spec, &value, NULL, &file->partition, &err),
            LP_OK);
        assert_true(LP_PUSH(&f->arena, &f->files, file));
    }
    return file;
}

static void plan(fixture *f, double ratio)
{
    lp_error err;
    f->tasks = (lp_planned_tasks){0};
    assert_int_equal(lp_plan_select(&f->rules, &f->files, &f->arena, &f->selections, &err), LP_OK);
    for (size_t i = 0; i < f->selections.count; i++) {
        assert_int_equal(
            lp_plan_pack(&f->rules, &f->selections.items[i], ratio, &f->arena, &f->tasks, &err),
            LP_OK);
    }
}

static void assert_task(const fixture *f, size_t index, lp_task_reason reason, size_t inputs,
                        int64_t outputs)
{
    assert_true(index < f->tasks.count);
    assert_int_equal(f->tasks.items[index].task.reason, reason);
    assert_int_equal(f->tasks.items[index].task.inputs.count, inputs);
    assert_int_equal(f->tasks.items[index].expected_files, outputs);
}

static void assert_sizes(lp_file_sizes given, int64_t table_target, lp_file_sizes expected)
{
    lp_error err;
    assert_int_equal(lp_sizes_check(given, &err), LP_OK);
    const lp_file_sizes sizes = lp_sizes_complete(given, table_target);
    assert_int_equal(sizes.target, expected.target);
    assert_int_equal(sizes.min, expected.min);
    assert_int_equal(sizes.max, expected.max);
}

static void sizes_come_from_the_flag_then_the_table_then_the_default(void **state)
{
    (void)state;
    assert_sizes(LP_SIZES_UNSET, 0, (lp_file_sizes){256 * LP_MB, 64424509, 483183820});
    assert_sizes(LP_SIZES_UNSET, 1000, (lp_file_sizes){1000, 240, 1800});
    assert_sizes((lp_file_sizes){100, LP_UNKNOWN, LP_UNKNOWN}, 1000, (lp_file_sizes){100, 24, 180});
    assert_sizes((lp_file_sizes){LP_UNKNOWN, 0, 5000}, 1000, (lp_file_sizes){1000, 0, 5000});
}

static void a_target_that_was_not_given_moves_inside_the_bounds(void **state)
{
    (void)state;
    assert_sizes((lp_file_sizes){LP_UNKNOWN, LP_UNKNOWN, 150}, 1000, (lp_file_sizes){100, 24, 150});
    assert_sizes((lp_file_sizes){LP_UNKNOWN, 2000, LP_UNKNOWN}, 1000,
                 (lp_file_sizes){3000, 2000, 5400});
    assert_sizes((lp_file_sizes){LP_UNKNOWN, 100, 300}, 1000, (lp_file_sizes){200, 100, 300});
    const lp_file_sizes huge =
        lp_sizes_complete((lp_file_sizes){LP_UNKNOWN, INT64_MAX, LP_UNKNOWN}, 0);
    assert_true(0 < huge.min && huge.min < huge.target && huge.target < huge.max);
}

static void contradictory_sizes_are_usage_errors(void **state)
{
    (void)state;
    lp_error err;
    assert_int_equal(lp_sizes_check((lp_file_sizes){LP_UNKNOWN, 2, 1}, &err), LP_USAGE);
    assert_int_equal(lp_sizes_check((lp_file_sizes){1, 2, LP_UNKNOWN}, &err), LP_USAGE);
    assert_int_equal(lp_sizes_check((lp_file_sizes){2, LP_UNKNOWN, 1}, &err), LP_USAGE);
    assert_non_null(strstr(err.message, "the target size"));
    assert_int_equal(lp_sizes_check((lp_file_sizes){2, 2, 2}, &err), LP_OK);
}

static void each_partition_is_merged_or_given_a_reason(void **state)
{
    fixture *f = *state;
    add_files(f, 5, 5, 10);
    add_files(f, 4, 4, 10);
    add_files(f, 3, 1, 10);
    add_files(f, 2, 9, 510);
    add_files(f, 1, 1, 10)->format = LP_FILE_ORC;
    plan(f, 1);

    assert_int_equal(f->tasks.count, 1);
    assert_task(f, 0, LP_TASK_MERGE, 5, 1);
    const lp_selection *days = f->selections.items;
    assert_string_equal(days[0].skip_reason, "it has no Parquet file");
    assert_string_equal(days[1].skip_reason, "its files are already of a good size");
    assert_string_equal(days[2].skip_reason, "its one small file has no other to merge with");
    assert_string_equal(days[3].skip_reason, "it has 4 small files, and a merge needs 5");
    assert_null(days[4].skip_reason);
}

static void files_are_packed_in_arrival_order_then_scan_order(void **state)
{
    fixture *f = *state;
    const int64_t arrivals[] = {7, 3, 7, 1, 3};
    for (size_t i = 0; i < LP_COUNT(arrivals); i++) {
        add_files(f, 1, 1, 10)->arrival = arrivals[i];
    }
    plan(f, 1);
    const size_t expected[] = {3, 1, 4, 0, 2};
    for (size_t i = 0; i < LP_COUNT(expected); i++) {
        assert_ptr_equal(f->tasks.items[0].task.inputs.items[i], f->files.items[expected[i]]);
    }
}

static void other_formats_are_kept_and_are_no_company(void **state)
{
    fixture *f = *state;
    add_files(f, 1, 4, 10);
    add_files(f, 1, 1, 10)->format = LP_FILE_AVRO;
    add_files(f, 1, 1, 9000)->format = LP_FILE_ORC;
    plan(f, 1);
    assert_int_equal(f->tasks.count, 0);
    assert_int_equal(f->selections.items[0].kept.count, 2);
    assert_non_null(strstr(f->selections.items[0].kept.items[1].reason, "ORC"));

    f->rules.all = true;
    plan(f, 1);
    assert_int_equal(f->tasks.count, 1);
    assert_task(f, 0, LP_TASK_FORCED, 4, 1);
}

static void an_oversized_file_is_split_alone_unless_it_is_one_row(void **state)
{
    fixture *f = *state;
    add_files(f, 1, 1, 1800);
    add_files(f, 1, 1, 4200);
    add_files(f, 1, 1, 4200)->rows = 1;
    add_files(f, 1, 1, 10);
    plan(f, 1);
    assert_int_equal(f->tasks.count, 1);
    assert_task(f, 0, LP_TASK_SPLIT, 1, 4);
}

static void a_file_with_many_deleted_rows_needs_no_company(void **state)
{
    fixture *f = *state;
    add_files(f, 1, 1, TARGET)->deleted_rows = 29;
    add_files(f, 2, 1, TARGET)->deleted_rows = 30;
    add_files(f, 2, 3, 10);
    add_files(f, 3, 1, 10)->deleted_rows = ROWS;
    add_files(f, 3, 4, 10);
    add_files(f, 4, 1, 3000)->deleted_rows = 50;
    plan(f, 1);
    assert_int_equal(f->tasks.count, 3);
    assert_task(f, 0, LP_TASK_PURGE, 1, 1);
    assert_task(f, 1, LP_TASK_PURGE, 5, 1);
    assert_task(f, 2, LP_TASK_PURGE, 1, 3);
}

static void a_file_with_many_delete_files_is_rewritten(void **state)
{
    fixture *f = *state;
    const lp_delete_file equality = {.kind = LP_DELETE_EQUALITY, .rows = 1000};
    const lp_delete_file *deletes[LP_MANY_DELETE_FILES];
    for (size_t i = 0; i < LP_COUNT(deletes); i++) {
        deletes[i] = &equality;
    }
    lp_data_file *file = add_files(f, 1, 1, TARGET);
    file->deletes = deletes;
    file->delete_count = LP_MANY_DELETE_FILES - 1;
    plan(f, 1);
    assert_int_equal(f->tasks.count, 0);
    file->delete_count++;
    plan(f, 1);
    assert_task(f, 0, LP_TASK_PURGE, 1, 1);
}

static void shared_position_deletes_count_against_all_their_files(void **state)
{
    fixture *f = *state;
    lp_delete_file positions = {.kind = LP_DELETE_POSITIONS, .rows = 59};
    const lp_delete_file *deletes[] = {&positions};
    for (int i = 0; i < 2; i++) {
        lp_data_file *file = add_files(f, 1, 1, 400);
        file->deletes = deletes;
        file->delete_count = 1;
    }
    plan(f, 1);
    assert_int_equal(f->tasks.count, 0);
    positions.rows = 60;
    plan(f, 1);
    assert_task(f, 0, LP_TASK_PURGE, 2, 1);
}

static void files_are_never_swapped_for_as_many(void **state)
{
    fixture *f = *state;
    f->rules.sizes.min = TARGET;
    f->rules.min_input_files = 1;
    add_files(f, 1, 6, 950);
    add_files(f, 2, 1, 10);
    plan(f, 1);
    assert_int_equal(f->tasks.count, 0);
    assert_string_equal(f->selections.items[0].skip_reason,
                        "merging its small files would not make them fewer");
}

static void cuts_fall_after_whole_outputs_of_shrunken_data(void **state)
{
    fixture *f = *state;
    add_files(f, 1, 660, 10);
    plan(f, 0.5);
    assert_true(lp_plan_needs_ratio(&f->rules, &f->selections.items[0]));
    assert_int_equal(f->tasks.count, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_task(f, i, LP_TASK_MERGE, 220, 1);
    }
    plan(f, 0.02);
    assert_int_equal(f->tasks.count, 1);
    assert_task(f, 0, LP_TASK_MERGE, 660, 1);
}

static void a_little_over_the_target_is_one_task_and_needs_no_sample(void **state)
{
    fixture *f = *state;
    add_files(f, 1, 14, 100);
    plan(f, 1);
    assert_false(lp_plan_needs_ratio(&f->rules, &f->selections.items[0]));
    assert_int_equal(f->tasks.count, 1);
}

static void a_task_spans_several_outputs_where_its_files_do_not_divide(void **state)
{
    fixture *f = *state;
    f->rules.sizes.min = 750;
    add_files(f, 1, 9, 667);
    plan(f, 1);
    assert_int_equal(f->tasks.count, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_task(f, i, LP_TASK_MERGE, 3, 2);
    }
}

static uint32_t next_random(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(*seed >> 33);
}

static void random_plans_take_each_file_once_and_leave_no_runt(void **state)
{
    fixture *f = *state;
    for (uint64_t trial = 0, seed = 1; trial < 500; trial++) {
        f->files.count = 0;
        f->rules.all = trial % 2;
        const uint32_t largest = f->rules.all ? 1800 : 239;
        for (uint32_t count = 5 + next_random(&seed) % 200; count > 0; count--) {
            add_files(f, 1, 1, 1 + next_random(&seed) % largest);
        }
        const double ratio = (1 + next_random(&seed) % 100) / 100.0;
        plan(f, ratio);

        size_t taken = 0;
        for (size_t i = 0; i < f->tasks.count; i++) {
            const lp_planned_task *planned = &f->tasks.items[i];
            for (size_t j = 0; j < planned->task.inputs.count; j++) {
                assert_ptr_equal(planned->task.inputs.items[j], f->files.items[taken++]);
            }
            if (f->tasks.count > 1) {
                assert_in_range(planned->expected_bytes / planned->expected_files, TARGET * 6 / 10,
                                TARGET * 15 / 10);
            }
        }
        assert_int_equal(taken, f->files.count);
    }
}

static bool settles(fixture *f, int outputs, int64_t output_size)
{
    lp_task_result result = {.replaced = f->files};
    for (int i = 0; i < outputs; i++) {
        assert_true(LP_PUSH(&f->arena, &result.outputs, add_files(f, 1, 1, output_size)));
    }
    f->files.count = result.replaced.count;
    lp_aftermath aftermath = {0};
    lp_aftermath_add(&aftermath, &f->rules, &result);
    return lp_aftermath_is_settled(&aftermath, &f->rules, &f->selections.items[0]);
}

static void outputs_that_a_second_run_would_take_are_not_settled(void **state)
{
    fixture *f = *state;
    add_files(f, 1, 20, 10);
    plan(f, 1);
    assert_true(settles(f, 9, TARGET));
    assert_true(settles(f, 4, 20));
    assert_false(settles(f, 5, 20));
    assert_false(settles(f, 1, 1801));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(sizes_come_from_the_flag_then_the_table_then_the_default),
        TEST(a_target_that_was_not_given_moves_inside_the_bounds),
        TEST(contradictory_sizes_are_usage_errors),
        TEST(each_partition_is_merged_or_given_a_reason),
        TEST(files_are_packed_in_arrival_order_then_scan_order),
        TEST(other_formats_are_kept_and_are_no_company),
        TEST(an_oversized_file_is_split_alone_unless_it_is_one_row),
        TEST(a_file_with_many_deleted_rows_needs_no_company),
        TEST(a_file_with_many_delete_files_is_rewritten),
        TEST(shared_position_deletes_count_against_all_their_files),
        TEST(files_are_never_swapped_for_as_many),
        TEST(cuts_fall_after_whole_outputs_of_shrunken_data),
        TEST(a_little_over_the_target_is_one_task_and_needs_no_sample),
        TEST(a_task_spans_several_outputs_where_its_files_do_not_divide),
        TEST(random_plans_take_each_file_once_and_leave_no_runt),
        TEST(outputs_that_a_second_run_would_take_are_not_settled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
