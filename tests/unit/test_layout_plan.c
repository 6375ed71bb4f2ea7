#include <math.h>

#include "expect.h"
#include "plan/cluster.h"
#include "plan/depth.h"
#include "plan/dynamic.h"
#include "plan/mark.h"
#include "plan/migrate.h"

/* Files under 2,400 bytes are small. A row is a byte. */
enum { TARGET = 10000, MINIMUM = 2400, KEYS = 1000000, FINGERPRINT = 0xabc };

static lp_field column = {.name = "k", .stored_name = "k", .id = 1, .type.kind = LP_TYPE_INT64};
static const lp_field schema = {.type.kind = LP_TYPE_STRUCT, .children = &column, .child_count = 1};
static const lp_sort_key key = {.field_id = 1};
static const lp_order order = {LP_ORDER_LEXICAL, &key, 1};
static const lp_partition_spec unpartitioned;
static const lp_partition whole_table = {.spec = &unpartitioned};

/* A table whose rows are spread evenly within each file's bounds. */
typedef struct {
    lp_file_list files;
    lp_plan_rules rules;
    lp_budget budget;
    lp_planned_tasks tasks;
    lp_arranger arranger;
    lp_selection selection;
} model;

static model *new_model(void)
{
    model *m = LP_NEW(&arena, model, 1);
    expect(m);
    m->rules = (lp_plan_rules){.sizes = lp_sizes_complete(LP_SIZES_UNSET, TARGET),
                               .min_input_files = 5,
                               .purge_ratio = 0.3};
    m->arranger = (lp_arranger){&m->rules, &order, FINGERPRINT, &arena, &m->tasks, &m->budget};
    return m;
}

/* Both keys have the same bounds, until a test changes those of the second. */
static lp_data_file *add_file(model *m, int level, int64_t size, int64_t lower, int64_t upper)
{
    lp_data_file *file = LP_NEW(&arena, lp_data_file, 1);
    lp_column_stats *stats = LP_NEW(&arena, lp_column_stats, 2);
    expect(file && stats);
    stats[0] = stats[1] =
        (lp_column_stats){.lower = lp_value_integer(lower), .upper = lp_value_integer(upper)};
    const char *mark = level == LP_UNMARKED ? "" : lp_mark_format(FINGERPRINT, level, &arena);
    *file = (lp_data_file){.location = lp_arena_format(&arena, "t/k=%" PRId64 "/%sf", lower, mark),
                           .size = size,
                           .rows = size,
                           .partition = &whole_table,
                           .columns = stats,
                           .column_count = 2};
    expect(LP_PUSH(&arena, &m->files, file));
    return file;
}

static void add_run(model *m, int level, int64_t bytes, int64_t lower, int64_t upper)
{
    const int64_t count = lp_sizes_file_count(&m->rules.sizes, (double)bytes);
    const int64_t span = upper - lower + 1;
    for (int64_t i = 0; i < count; i++) {
        add_file(m, level, bytes / count, lower + span * i / count,
                 lower + span * (i + 1) / count - 1);
    }
}

static void select_everything(model *m)
{
    lp_plan_rules selecting = m->rules;
    lp_selections selections;
    selecting.all = true;
    expect_ok(lp_plan_select(&selecting, &m->files, &arena, &selections, &error));
    m->selection = selections.items[0];
    m->tasks = (lp_planned_tasks){0};
}

static const lp_task *plan(model *m, int levels)
{
    select_everything(m);
    expect_ok(lp_plan_cluster(&m->arranger, levels, &m->selection, &error));
    expect((m->tasks.count == 0) == (m->selection.skip_reason != NULL));
    return m->tasks.count > 0 ? &m->tasks.items[0].task : NULL;
}

static int level_of(const lp_task *task)
{
    return lp_mark_read(&(lp_data_file){.location = task->name_prefix}, FINGERPRINT);
}

/* Plans, and carries the plan out. Gives the bytes rewritten. */
static int64_t optimize(model *m, int levels)
{
    const lp_task *task = plan(m, levels);
    if (!task) {
        return 0;
    }
    int64_t lower = INT64_MAX;
    int64_t upper = INT64_MIN;
    for (size_t i = 0; i < task->inputs.count; i++) {
        const lp_data_file *input = task->inputs.items[i];
        lower = LP_MIN(lower, input->columns[0].lower.integer);
        upper = LP_MAX(upper, input->columns[0].upper.integer);
        size_t at = 0;
        while (m->files.items[at] != input) {
            at++;
        }
        m->files.items[at] = m->files.items[--m->files.count];
    }
    add_run(m, level_of(task), task->input_bytes, lower, upper);
    return task->input_bytes;
}

static lp_depth measure(const model *m, size_t key_count)
{
    lp_depth depth;
    lp_depth_measure(&m->files, key_count, &depth);
    return depth;
}

#define expect_near(value, wanted) expect(fabs((value) - (wanted)) < 0.02)

TEST(a_mark_is_read_back_only_for_its_own_order)
{
    model *m = new_model();
    assert_int_equal(lp_mark_read(add_file(m, 12, 1, 0, 0), FINGERPRINT), 12);
    assert_int_equal(lp_mark_read(m->files.items[0], FINGERPRINT + 1), LP_UNMARKED);
    assert_string_equal(lp_mark_format(FINGERPRINT, LP_STANDING_ALONE, &arena), "lp1-00000abc-v-");
    const char *const others[] = {"lp1-00000abc-0-/part", "lp1-00000abc--", "lp2-00000abc-0-",
                                  "lp1-00000abc-99999999999-"};
    for (size_t i = 0; i < LP_COUNT(others); i++) {
        assert_int_equal(lp_mark_read(&(lp_data_file){.location = others[i]}, FINGERPRINT),
                         LP_UNMARKED);
    }
}

/* Fingerprints are stored in file names: were one to change, every table would be sorted anew. */
TEST(fingerprints_never_change)
{
    assert_int_equal(lp_order_fingerprint(&order, &schema), 0x3a903156);
    assert_int_equal(lp_order_fingerprint(&(lp_order){LP_ORDER_HILBERT, &key, 1}, &schema),
                     lp_order_fingerprint(&order, &schema));
    assert_int_equal(lp_dynamic_fingerprint(&order, &schema), 0xcff72176);
}

TEST(new_rows_over_all_keys_cost_little_and_keep_the_depth)
{
    enum { BASE = 1000 * TARGET, STEP = BASE / 100 };
    model *m = new_model();
    add_run(m, 0, BASE, 0, KEYS);
    int64_t rewritten = 0;
    for (int round = 1; round <= 200; round++) {
        add_file(m, LP_UNMARKED, STEP, 0, KEYS);
        rewritten += optimize(m, LP_CLUSTERING_LEVELS);
        expect(!plan(m, LP_CLUSTERING_LEVELS));
        expect(round % 10 != 0 || measure(m, 1).greatest_depth <= 3);
        expect(round != 50 || rewritten <= INT64_C(9) * 50 * STEP);
    }
    expect(rewritten <= INT64_C(12) * 200 * STEP);
}

TEST(a_tiny_append_sets_off_no_large_merge)
{
    model *m = new_model();
    add_run(m, 0, 100 * TARGET, 0, KEYS);
    add_run(m, 1, 10 * TARGET, 0, KEYS);
    add_file(m, LP_UNMARKED, 1, 0, KEYS);
    assert_int_equal(optimize(m, LP_CLUSTERING_LEVELS), 1);
}

TEST(only_overlapped_files_are_rewritten)
{
    model *m = new_model();
    add_run(m, 0, 10 * TARGET, 0, 999);
    add_file(m, LP_UNMARKED, TARGET, 150, 250);
    assert_int_equal(optimize(m, LP_SORT_LEVELS), 3 * TARGET);
    add_file(m, LP_UNMARKED, TARGET, 999, 2000);
    assert_int_equal(optimize(m, LP_SORT_LEVELS), TARGET);
    expect(!plan(m, LP_SORT_LEVELS));
    m->rules.all = true;
    assert_int_equal(plan(m, LP_SORT_LEVELS)->inputs.count, m->files.count);
}

TEST(a_file_without_bounds_overlaps_everything)
{
    model *m = new_model();
    add_run(m, 0, 4 * TARGET, 0, 999);
    add_file(m, LP_UNMARKED, 10, 0, 0)->columns = &(lp_column_stats){.nulls = LP_UNKNOWN};
    assert_int_equal(plan(m, LP_SORT_LEVELS)->inputs.count, 5);
}

TEST(rows_that_arrive_in_order_leave_no_trail_of_small_files)
{
    model *m = new_model();
    for (int64_t i = 0; i < 100; i++) {
        add_file(m, LP_UNMARKED, 100, 10 * i, 10 * i + 9);
        optimize(m, LP_CLUSTERING_LEVELS);
        expect(!plan(m, LP_CLUSTERING_LEVELS));
    }
    expect(m->files.count <= 8);
}

TEST(another_writers_sorted_files_are_kept_unless_they_overlap)
{
    model *m = new_model();
    add_file(m, LP_UNMARKED, TARGET, 0, 9)->order = &order;
    add_file(m, LP_UNMARKED, TARGET, 10, 19)->order = &order;
    expect(!plan(m, LP_SORT_LEVELS));
    add_file(m, LP_UNMARKED, TARGET, 15, 30);
    const lp_task *task = plan(m, LP_SORT_LEVELS);
    assert_int_equal(task->inputs.count, 2);
    assert_int_equal(task->presorted.count, 1);
}

TEST(limited_runs_converge)
{
    enum { LIMIT = 20 * TARGET };
    model *m = new_model();
    for (int i = 0; i < 200; i++) {
        add_file(m, LP_UNMARKED, TARGET, 0, KEYS);
    }
    int runs = 0;
    do {
        m->budget = (lp_budget){.is_limited = true, .left = LIMIT};
        const int64_t bytes = optimize(m, LP_CLUSTERING_LEVELS);
        expect(bytes > 0 && bytes <= LIMIT && ++runs < 100);
        m->budget = (lp_budget){0};
    } while (plan(m, LP_CLUSTERING_LEVELS));
    expect(measure(m, 1).greatest_depth <= 3);
}

TEST(depth_counts_overlaps_and_not_shared_ends)
{
    model *m = new_model();
    add_file(m, 0, TARGET, 0, 5);
    add_file(m, 0, TARGET, 5, 5);
    add_file(m, 0, TARGET, 5, 5);
    add_file(m, 0, TARGET, 5, 10);
    assert_int_equal(measure(m, 1).greatest_depth, 1);

    m = new_model();
    add_run(m, 0, 4 * TARGET, 0, KEYS);
    expect_near(measure(m, 1).skipped[0], 0.75);
    add_file(m, LP_UNMARKED, 1, 0, KEYS / 2);
    expect_near(measure(m, 1).depth, 1.5);
    add_file(m, LP_UNMARKED, 1, 0, 0)->columns = &(lp_column_stats){.nulls = LP_UNKNOWN};
    expect_near(measure(m, 1).depth, 2.5);
}

TEST(depth_on_two_keys_counts_boxes)
{
    model *m = new_model();
    for (int64_t cell = 0; cell < 4; cell++) {
        const lp_data_file *file = add_file(m, 0, TARGET, cell / 2 * 100, cell / 2 * 100 + 99);
        lp_column_stats *second = (lp_column_stats *)&file->columns[1];
        second->lower.integer = cell % 2 * 100;
        second->upper.integer = cell % 2 * 100 + 99;
    }
    expect_near(measure(m, 1).depth, 2);
    expect_near(measure(m, 2).depth, 1);
    expect_near(measure(m, 2).skipped[1], 0.5);
}

/* Whether the value 7 stands alone, given that the chosen files hold that many bytes of it. */
static bool stands_alone_with(model *m, int64_t bytes)
{
    lp_dynamic_plan dynamic;
    lp_value_count count = {lp_value_integer(7), bytes, bytes};
    select_everything(m);
    expect_ok(lp_plan_dynamic_inputs(&m->arranger, &m->selection, &dynamic, &error));
    expect(dynamic.inputs.count > 0);
    expect_ok(lp_plan_dynamic_task(&m->arranger, &m->selection, &dynamic,
                                   &(lp_write_spec){.schema = &schema},
                                   &(lp_value_counts){&count, 1, 1}, &error));
    lp_dynamic_plan_release(&dynamic);
    expect(m->tasks.count == 1);
    return m->tasks.items[0].task.dynamic->standing_count == 1;
}

TEST(a_value_is_promoted_at_the_minimum_size_and_folded_at_half)
{
    model *m = new_model();
    add_file(m, LP_UNMARKED, TARGET, 0, 99);
    expect(!stands_alone_with(m, MINIMUM - 1));
    expect(stands_alone_with(m, MINIMUM));

    lp_data_file *own = add_file(m, LP_STANDING_ALONE, MINIMUM / 2, 7, 7);
    expect(stands_alone_with(m, 1));
    assert_int_equal(m->tasks.items[0].task.inputs.count, 1);

    own->deleted_rows = 10;
    expect(!stands_alone_with(m, MINIMUM / 2 - 1));
    assert_int_equal(m->tasks.items[0].task.inputs.count, 2);
    expect(stands_alone_with(m, MINIMUM / 2));
}

TEST(a_value_of_narrow_rows_does_not_fold_back)
{
    model *m = new_model();
    lp_dynamic_plan dynamic;
    add_file(m, 0, TARGET, 0, 99);
    add_file(m, LP_STANDING_ALONE, 100, 7, 7)->rows = MINIMUM;
    select_everything(m);
    expect_ok(lp_plan_dynamic_inputs(&m->arranger, &m->selection, &dynamic, &error));
    assert_int_equal(dynamic.inputs.count, 0);
    lp_dynamic_plan_release(&dynamic);
}

static const lp_partition *time_partition(int32_t spec_id, lp_transform_kind kind, int64_t value)
{
    static lp_partition_field fields[2];
    static lp_partition_spec specs[2];
    fields[spec_id] = (lp_partition_field){.source_id = 1, .transform.kind = kind};
    specs[spec_id] = (lp_partition_spec){spec_id, &fields[spec_id], 1};
    lp_partition *partition = LP_NEW(&arena, lp_partition, 1);
    lp_value *values = LP_NEW(&arena, lp_value, 1);
    expect(partition && values);
    values[0] = lp_value_integer(value);
    *partition = (lp_partition){.spec = &specs[spec_id], .values = values};
    return partition;
}

TEST(a_migration_gathers_what_may_meet_in_a_new_partition)
{
    model *m = new_model();
    const int64_t hours[] = {-24, -1, 0, 23};
    for (size_t i = 0; i < LP_COUNT(hours); i++) {
        add_file(m, LP_UNMARKED, TARGET, hours[i], hours[i])->partition =
            time_partition(0, LP_TRANSFORM_HOUR, hours[i]);
    }
    add_file(m, LP_UNMARKED, 10, 100, 100)->partition = time_partition(1, LP_TRANSFORM_DAY, -1);
    add_file(m, LP_UNMARKED, TARGET, 101, 101)->partition = time_partition(1, LP_TRANSFORM_DAY, 0);
    add_file(m, LP_UNMARKED, 10, 102, 102)->partition = time_partition(1, LP_TRANSFORM_DAY, 9);
    lp_repartition repartition = {.spec = m->files.items[4]->partition->spec};
    expect_ok(lp_plan_migration(&m->arranger, &repartition, true, &m->files, &error));
    assert_int_equal(m->tasks.count, 2);
    assert_int_equal(m->tasks.items[0].task.inputs.count, 3);
    assert_int_equal(level_of(&m->tasks.items[0].task), 0);
    assert_int_equal(m->tasks.items[1].task.inputs.count, 2);
    assert_null(m->tasks.items[1].task.name_prefix);
    assert_int_equal(m->files.count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mark_is_read_back_only_for_its_own_order),
        cmocka_unit_test(fingerprints_never_change),
        cmocka_unit_test(new_rows_over_all_keys_cost_little_and_keep_the_depth),
        cmocka_unit_test(a_tiny_append_sets_off_no_large_merge),
        cmocka_unit_test(only_overlapped_files_are_rewritten),
        cmocka_unit_test(a_file_without_bounds_overlaps_everything),
        cmocka_unit_test(rows_that_arrive_in_order_leave_no_trail_of_small_files),
        cmocka_unit_test(another_writers_sorted_files_are_kept_unless_they_overlap),
        cmocka_unit_test(limited_runs_converge),
        cmocka_unit_test(depth_counts_overlaps_and_not_shared_ends),
        cmocka_unit_test(depth_on_two_keys_counts_boxes),
        cmocka_unit_test(a_value_is_promoted_at_the_minimum_size_and_folded_at_half),
        cmocka_unit_test(a_value_of_narrow_rows_does_not_fold_back),
        cmocka_unit_test(a_migration_gathers_what_may_meet_in_a_new_partition),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
