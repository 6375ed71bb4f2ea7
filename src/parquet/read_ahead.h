/*
 * read_ahead.h: fetches a large remote file's row groups in long ranges, ahead of their readers,
 * so that no chunk needs a request of its own. Row groups must be taken in order. Those that memory
 * does not allow for are left to their readers, each of which keeps its next range on the way.
 *
 * Unless they say otherwise, these are for one thread at a time, while no reader of the file is at
 * work. They do nothing for a file that is not read ahead.
 */
#pragma once

#include "parquet/file.h"

/*
 * Starts fetching on `pool`, unless the file is local or in memory already. About `memory` bytes
 * are held, or what `hold` asks for if that is more. Closing the file ends it.
 */
lp_status lp_pq_read_ahead_start(lp_pq_file *file, lp_pool *pool, int64_t memory, lp_error *err);

/* Waits for a row group. */
lp_status lp_pq_read_ahead_hold(const lp_pq_file *file, size_t row_group, lp_error *err);

/* Frees the row groups before `end`, which no reader may use again, and fetches more. */
void lp_pq_read_ahead_pass(const lp_pq_file *file, size_t end);

/* The bytes from a chunk's start on, if its row group is held; else empty. For any thread. */
lp_cursor lp_pq_read_ahead_chunk(const lp_pq_file *file, size_t row_group, size_t leaf);

void lp_pq_read_ahead_stop(lp_pq_file *file);

/* Whether reading a row group's columns waits on a network. */
static inline bool lp_pq_group_waits(const lp_pq_file *file, size_t row_group)
{
    return lp_pq_file_waits(file) && file->footer.schema.leaf_count > 0 &&
           file->footer.row_groups[row_group].rows > 0 &&
           lp_pq_file_held_chunk(file, row_group, 0).len == 0;
}

/* One reader's next range, for that reader's thread. Zero is none. It may outlive its file. */
typedef struct {
    lp_pq_file file; /* only where it lies, and its size */
    int64_t offset;
    size_t length;
    lp_buffer bytes;
    lp_batch fetching;
} lp_pq_next_range;

void lp_pq_next_range_request(lp_pq_next_range *range, const lp_pq_file *file, int64_t offset,
                              size_t length);

/* Waits for the range, if there is one, and moves it to the end of `out`. */
lp_status lp_pq_next_range_take(lp_pq_next_range *range, lp_buffer *out, lp_error *err);

void lp_pq_next_range_drop(lp_pq_next_range *range);
