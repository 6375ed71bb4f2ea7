/*
 * pages.h: runs of packed records, held in memory up to a share of the budget and on disk beyond
 * it. A page is known by the hash of its bytes, so one that has not changed need not be saved
 * again.
 */
#pragma once

#include "base/arena.h"
#include "base/scratch_file.h"
#include "state/datasets.h"

/* A page ends with the record that takes it past this size. */
enum { LP_PAGE_SIZE = 64 * 1024 };

typedef struct {
    uint64_t hash;
    size_t length;
    const uint8_t *held; /* or NULL */
    int64_t offset;      /* in the scratch file, if it is not held */
} lp_page;

/* Zero, with a context or a saved dataset, is empty. It is used by one thread at a time. */
typedef struct {
    lp_context *context;
    lp_saved_dataset *saved; /* owned; if set, it has every page */

    lp_arena held;
    size_t held_bytes;
    lp_scratch_file spilled;
} lp_pages;

lp_status lp_pages_add(lp_pages *pages, lp_cursor bytes, lp_page *out, lp_error *err);

/* `*out` lasts as long as both `pages` and the contents of `room`, which it may replace. */
lp_status lp_pages_read(const lp_pages *pages, const lp_page *page, lp_buffer *room, lp_cursor *out,
                        lp_error *err);

typedef LP_LIST(lp_page) lp_page_list;

/* Saves a dataset whose outline names these pages. */
lp_status lp_pages_save(const lp_pages *pages, const lp_page_list *list, const lp_dataset *dataset,
                        lp_error *err);

void lp_pages_release(lp_pages *pages);
