/*
 * file.h: an open Parquet file. A small one is fetched whole, in one request; of a large one only
 * the footer is held, and readers fetch ranges. Once open, it may be read by several threads.
 */
#pragma once

#include "parquet/footer.h"
#include "store/store.h"

/* Files up to this size are fetched whole. */
#define LP_PQ_SMALL_FILE (8 * LP_MB)

typedef struct lp_pq_read_ahead lp_pq_read_ahead;

/* parquet-mr up to 1.2.8 left the dictionary page's header out of the chunk's size. */
enum { LP_PQ_UNCOUNTED_HEADER = 100 };

/* Zero is closed. Opening it again reuses its memory. */
typedef struct {
    lp_store *store;
    const char *location; /* borrowed */
    int64_t size;         /* the true one */
    lp_pq_footer footer;
    lp_buffer tail;               /* the file's last bytes: the footer at least */
    lp_pq_read_ahead *read_ahead; /* see read_ahead.h */
    lp_arena arena;
} lp_pq_file;

/*
 * `expected_size` only decides how much is fetched at first: it may be wrong, or negative to fetch
 * little more than the footer. Errors name the file.
 */
lp_status lp_pq_file_open(lp_pq_file *file, lp_store *store, const char *location,
                          int64_t expected_size, lp_error *err);

/* The same, but a file of up to `most_held` bytes is fetched whole. */
lp_status lp_pq_file_open_holding(lp_pq_file *file, lp_store *store, const char *location,
                                  int64_t expected_size, int64_t most_held, lp_error *err);
void lp_pq_file_close(lp_pq_file *file);

/* Whether reading its columns waits on a network. */
static inline bool lp_pq_file_waits(const lp_pq_file *file)
{
    return (int64_t)file->tail.len < file->size &&
           file->store->ops->is_remote(file->store, file->location);
}

/* The bytes from a chunk's start to its end or beyond, if they are in memory. Else empty. */
lp_cursor lp_pq_file_held_chunk(const lp_pq_file *file, size_t row_group, size_t leaf);

/* Appends exactly that range. It fails if the file is no longer the one that was opened. */
lp_status lp_pq_file_read(const lp_pq_file *file, int64_t offset, size_t length, lp_buffer *out,
                          lp_error *err);
