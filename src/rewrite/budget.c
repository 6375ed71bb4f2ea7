#include "rewrite/budget.h"

#define DEFAULT_ROW_GROUP (128 * LP_MB)
#define SMALLEST_ROW_GROUP (256 * LP_KB)

/* Large enough to make steps rare, and small enough to be in the cache still when it is used. */
#define FULL_WINDOW (4 * LP_MB)

/* Each step warms the cache for every column anew, so a wide table takes more at a time. */
#define WINDOW_PER_COLUMN (64 * LP_KB)
#define WIDEST_WINDOW (32 * LP_MB)

/* Holds any file that is small by the default sizes, or the requests of a few round trips. */
#define FULL_REMOTE_WINDOW (64 * LP_MB)

/* Two row groups of the usual size, which may overshoot. */
#define FULL_READ_AHEAD (320 * LP_MB)
#define PARTS_IN_FLIGHT (40 * LP_MB)

enum {
    FULL_PAGE_ROWS = 20000,
    FEWEST_PAGE_ROWS = 1024,
    ROWS_UNPACKED_AT_ONCE = 32, /* by readers, which are slower in pages that end in between */
    BYTES_PER_OPEN_ROW = 48, /* in each column: levels, an index, a dictionary entry, its slots */
};

static int64_t count_leaves(const lp_field *field)
{
    int64_t count = field->child_count == 0;
    for (size_t i = 0; i < field->child_count; i++) {
        count += count_leaves(&field->children[i]);
    }
    return count;
}

static int64_t full_row_group(const lp_write_spec *spec)
{
    return spec->row_group_size > 0 ? LP_MIN(spec->row_group_size, 64 * LP_GB) : DEFAULT_ROW_GROUP;
}

static int64_t full_window(const lp_write_spec *spec)
{
    const int64_t wanted = count_leaves(spec->schema) * WINDOW_PER_COLUMN;
    return LP_MIN(LP_MAX(wanted, FULL_WINDOW), WIDEST_WINDOW);
}

/* Half is the open row group, which may overshoot; the rest is open pages, inputs and scratch. */
int64_t lp_task_memory_wanted(const lp_write_spec *spec, int64_t input_bytes)
{
    const int64_t open_pages = count_leaves(spec->schema) * FULL_PAGE_ROWS * BYTES_PER_OPEN_ROW;
    return 2 * LP_MIN(full_row_group(spec), input_bytes) + LP_MIN(open_pages, 8 * input_bytes) +
           4 * LP_MIN(full_window(spec), LP_MAX(input_bytes, FULL_WINDOW));
}

lp_task_budget lp_task_budget_of(const lp_write_spec *spec, int64_t memory)
{
    int64_t rows = memory / 4 / (count_leaves(spec->schema) * BYTES_PER_OPEN_ROW);
    rows -= rows % ROWS_UNPACKED_AT_ONCE;
    return (lp_task_budget){
        .row_group_size = LP_MIN(full_row_group(spec), LP_MAX(memory / 2, SMALLEST_ROW_GROUP)),
        .window_size = LP_MIN(full_window(spec), memory / 16),
        .page_rows = spec->page_rows > 0 || rows >= FULL_PAGE_ROWS ? spec->page_rows
                                                                   : LP_MAX(rows, FEWEST_PAGE_ROWS),
        .key_memory = memory / 2,
    };
}

int64_t lp_task_memory_in_flight(int64_t input_bytes)
{
    return LP_MIN(FULL_REMOTE_WINDOW, 2 * input_bytes) + LP_MIN(PARTS_IN_FLIGHT, input_bytes);
}

void lp_task_budget_for_remote(lp_task_budget *budget, int64_t memory, int64_t input_bytes)
{
    const int64_t spare = memory - 2 * LP_MIN(budget->row_group_size, input_bytes);
    budget->window_size = LP_MAX(budget->window_size, LP_MIN(FULL_REMOTE_WINDOW, spare / 4));
    budget->read_ahead = LP_MIN(FULL_READ_AHEAD, spare / 4);
}
