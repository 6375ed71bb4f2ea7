/*
 * Rewriting under damage and under every memory limit: it ends in an error or in the same rows,
 * and leaves neither files nor memory behind. That the rows are right is for other engines to say.
 */
#include "expect.h"

#include <stdio.h>
#include <unistd.h>

#include "parquet/records.h"
#include "rewrite/digest.h"
#include "rewrite/output.h"
#include "rewrite/rewrite.h"

enum { FILES = 3, ROWS = 40 };

#define FIELD(text, number, ...) \
    { \
        .name = (text), .stored_name = (text), .id = (number), .stored_id = (number), __VA_ARGS__ \
    }

static lp_field element[] = {FIELD("element", 5, .type = {LP_TYPE_STRING})};
static lp_field columns[] = {
    FIELD("id", 1, .type = {LP_TYPE_INT64}, .required = true),
    FIELD("amount", 2, .type = {LP_TYPE_DOUBLE}, .bloom_rate = 0.01),
    FIELD("flag", 3, .type = {LP_TYPE_BOOLEAN}),
    FIELD("tags", 4, .type = {LP_TYPE_LIST}, .children = element, .child_count = 1),
};
static const lp_field schema =
    FIELD("", 0, .type = {LP_TYPE_STRUCT}, .children = columns, .child_count = LP_COUNT(columns));

static char folder[] = "/tmp/lakepack-test-XXXXXX";
static lp_context context;
static lp_store *store;
static lp_write_spec spec = {.schema = &schema,
                             .row_id_field = LP_NO_ID,
                             .row_version_field = LP_NO_ID,
                             .data_location = folder,
                             .page_rows = 16,
                             .bloom_size = 1024};
static lp_task task = {.reason = LP_TASK_FORCED, .target_size = LP_MB, .max_size = 2 * LP_MB};
static int64_t task_memory = 64 * LP_MB;
static lp_digest expected;

static const lp_data_file *write_file(int first)
{
    const lp_json *rows[ROWS];
    for (int i = 0; i < ROWS; i++) {
        const char *text = lp_arena_format(
            &arena, "{\"id\": %d, \"amount\": %d.5, \"flag\": %s, \"tags\": %s}", first + i, i % 7,
            i % 3 ? "true" : "null", i % 4 ? "[\"red\", null, \"green\"]" : "[]");
        lp_json *row;
        expect(text);
        expect_ok(lp_json_parse(lp_cursor_of_text(text), &arena, &row, &error));
        rows[i] = row;
    }
    lp_pq_schema layout;
    lp_output output;
    lp_data_file *file;
    expect_ok(lp_pq_schema_from_fields(&schema, &arena, &layout, &error));
    expect_ok(lp_output_open(&output, &context, store, &spec, &layout, NULL, (lp_compression){0},
                             &error));
    expect_ok(lp_pq_records_write(output.writer, rows, ROWS, &error));
    expect_ok(lp_output_finish(&output, NULL, &arena, &file, &error));
    lp_output_close(&output);
    return file;
}

static lp_status count_object(void *count, const lp_object *object, lp_error *err)
{
    (void)object;
    (void)err;
    ++*(size_t *)count;
    return LP_OK;
}

/* Runs the task within `memory` more bytes, and gives the digest of what it wrote. */
static lp_status rewrite(size_t memory, lp_digest *digest)
{
    const lp_rewriter rewriter = {&context, store, &spec, .verify = true, .memory = task_memory};
    const size_t used = lp_memory_used();
    lp_arena results = {0};
    lp_task_result result;
    lp_memory_set_limit(used + memory);
    const lp_status status = lp_rewrite_run(&rewriter, &task, &results, &result, &error);
    lp_memory_set_limit(SIZE_MAX);
    *digest = (lp_digest){0};
    if (status == LP_OK) {
        expect_ok(lp_digest_files(&context, store, &spec, &result.outputs, false, digest, &error));
        lp_rewrite_discard(store, &result);
    }
    lp_arena_release(&results);
    size_t objects = 0;
    lp_error listing;
    expect(store->ops->list(store, folder, true, count_object, &objects, &listing) == LP_OK);
    assert_int_equal(objects, FILES);
    assert_int_equal(lp_memory_used(), used);
    return status;
}

static void sweep_memory(size_t step)
{
    lp_digest digest;
    size_t memory = 0;
    for (lp_status status; (status = rewrite(memory, &digest)) != LP_OK; memory += step) {
        assert_int_equal(status, LP_NO_MEMORY);
        expect(memory < 4 * LP_MB);
    }
    expect(memory > 0);
    assert_memory_equal(&digest, &expected, sizeof digest);
}

TEST(every_memory_limit_gives_the_rows_or_a_clean_failure)
{
    sweep_memory(160);
}

/* In the least of these, every block spills, and runs are merged over several levels. */
TEST(every_memory_limit_gives_the_sorted_rows_or_a_clean_failure)
{
    static const lp_sort_key keys[] = {{.field_id = 1}, {.field_id = 2, .descending = true}};
    static const lp_order lexical = {LP_ORDER_LEXICAL, keys, LP_COUNT(keys)};
    static const lp_order curve = {LP_ORDER_HILBERT, keys, LP_COUNT(keys)};
    const int64_t task_memories[] = {32 * LP_KB, 64 * LP_MB};
    const lp_task unsorted = task;
    task.presorted = (lp_file_list){.items = task.inputs.items, .count = FILES - 1};
    for (size_t i = 0; i < 2 * LP_COUNT(task_memories); i++) {
        task.order = i % 2 ? &curve : &lexical;
        task_memory = task_memories[i / 2];
        sweep_memory(2000);
    }
    task = unsorted;
}

static void flip(const char *path, long offset, int bits)
{
    FILE *file = fopen(path, "r+b");
    expect(file && fseek(file, offset, SEEK_SET) == 0);
    const int byte = fgetc(file);
    expect(fseek(file, offset, SEEK_SET) == 0 && fputc(byte ^ bits, file) != EOF &&
           fclose(file) == 0);
}

/* A footer has no checksum, so damage there can turn one valid file into another. */
TEST(no_damaged_byte_changes_the_rows_of_a_page_or_goes_unnamed)
{
    const lp_data_file *victim = task.inputs.items[1];
    int64_t pages_end = 4;
    for (size_t i = 0; i < victim->column_count; i++) {
        pages_end += victim->columns[i].bytes;
    }
    int64_t failures = 0;
    for (long offset = 0; offset < victim->size; offset++) {
        lp_digest digest;
        char text[LP_ERROR_TEXT_SIZE];
        flip(victim->location, offset, 1 << offset % 8);
        if (rewrite(64 * LP_MB, &digest) != LP_OK) {
            failures++;
            if (!strstr(lp_error_text(&error, text), victim->location)) {
                stop_test("byte %ld: \"%s\" does not name the file", offset, text);
            }
        } else if (offset < pages_end && memcmp(&digest, &expected, sizeof digest) != 0) {
            stop_test("byte %ld changed the rows", offset);
        }
        flip(victim->location, offset, 1 << offset % 8);
    }
    expect(failures > pages_end / 2);
}

static int set_up(void **state)
{
    (void)state;
    expect(mkdtemp(folder));
    expect_ok(lp_store_open(NULL, NULL, &store, &error));
    for (int i = 0; i < FILES; i++) {
        expect(LP_PUSH(&arena, &task.inputs, write_file(i * ROWS)));
    }
    expect_ok(lp_digest_files(&context, store, &spec, &task.inputs, false, &expected, &error));
    assert_int_equal(expected.rows, FILES * ROWS);
    return 0;
}

static int tear_down(void **state)
{
    lp_rewrite_discard(store, &(lp_task_result){.outputs = task.inputs});
    store->ops->destroy(store);
    rmdir(folder);
    return check_for_leaks(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_memory_limit_gives_the_rows_or_a_clean_failure),
        cmocka_unit_test(every_memory_limit_gives_the_sorted_rows_or_a_clean_failure),
        cmocka_unit_test(no_damaged_byte_changes_the_rows_of_a_page_or_goes_unnamed),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
