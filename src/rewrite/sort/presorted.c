#include "rewrite/sort/presorted.h"

#include <stdlib.h>

#include "parquet/read_ahead.h"

enum { MOST_CHAINS = 1024 };

typedef struct lp_sorted_file {
    lp_shelved_source source;
    size_t number; /* in the order of the inputs */
    lp_cursor first_key;
    lp_cursor last_key;
    size_t memory; /* while it is read */
    const struct lp_sorted_file *next;
} sorted_file;

typedef struct lp_chain {
    const lp_presorted *owner;
    const sorted_file *next; /* to be opened */
    sorted_file *last;
    int64_t bytes;
    size_t memory;
    lp_source source;
    lp_intake intake;
} chain;

lp_status lp_shelved_source_open(const lp_shelved_source *shelved, lp_context *context,
                                 lp_store *store, lp_source *out, lp_error *err)
{
    out->binding = shelved->binding;
    out->deleted = shelved->deleted;
    LP_TRY(lp_source_open(out, store, shelved->entry, err));
    return lp_pq_read_ahead_start(&out->file, context->io, LP_PQ_SMALL_FILE, err);
}

/* ---- Checking ---- */

typedef struct {
    lp_intake intake;
    lp_block block;
    lp_buffer first_key;
    lp_buffer last_key; /* both empty until there is a row */
    bool is_sorted;
} check;

static void check_block(check *self)
{
    const lp_block_set *set = self->intake.set;
    lp_cursor last = lp_buffer_bytes(&self->last_key);
    if (last.len == 0) {
        last = lp_block_key(&self->block, set, 0);
        lp_buffer_append(&self->first_key, last.data, last.len);
    }
    for (size_t row = 0; row < self->block.rows; row++) {
        const lp_cursor key = lp_block_key(&self->block, set, row);
        self->is_sorted &= lp_cursor_compare(last, key) <= 0;
        last = key;
    }
    self->last_key.len = 0;
    lp_buffer_append(&self->last_key, last.data, last.len);
}

static lp_status check_source(check *self, const lp_arrangement *arrangement,
                              const lp_source *source, lp_outline *outline, lp_error *err)
{
    const lp_block_set *set = self->intake.set;
    LP_TRY(lp_intake_add(&self->intake, source, err));
    LP_TRY(lp_intake_next(&self->intake, &self->block, err));
    while (self->block.rows > 0) {
        LP_TRY(lp_arrangement_add_keys(arrangement, set, &self->block, err));
        LP_TRY(lp_outline_add(outline, set, &self->block, err));
        check_block(self);
        lp_block_release(&self->block, set);
        LP_TRY(lp_intake_next(&self->intake, &self->block, err));
    }
    LP_TRY(lp_buffer_check(&self->first_key, err));
    return lp_buffer_check(&self->last_key, err);
}

static lp_cursor keep_key(lp_arena *arena, const lp_buffer *key)
{
    return lp_cursor_of(lp_arena_copy(arena, lp_buffer_bytes(key)), key->len);
}

static lp_status shelve(lp_presorted *self, const lp_source *source, const check *result,
                        lp_error *err)
{
    const lp_shelved_source shelved = {source->entry, source->binding, source->deleted};
    if (!result->is_sorted) {
        LP_TRY_ALLOC(LP_PUSH(&self->arena, &self->rejected, shelved), err);
        return LP_OK;
    }
    const size_t readers = lp_intake_reader_memory(source, self->intake.set->leaf_count);
    const size_t held = lp_pq_file_waits(&source->file) ? LP_PQ_SMALL_FILE : source->file.tail.len;
    const sorted_file file = {
        .source = shelved,
        .number = self->files.count,
        .first_key = keep_key(&self->arena, &result->first_key),
        .last_key = keep_key(&self->arena, &result->last_key),
        .memory = held + readers + LP_MIN(self->intake.block_size, 4 * readers),
    };
    LP_TRY_ALLOC(file.first_key.data && file.last_key.data &&
                     LP_PUSH(&self->arena, &self->files, file),
                 err);
    return LP_OK;
}

lp_status lp_presorted_add(lp_presorted *presorted, const lp_source *source, lp_outline *outline,
                           lp_error *err)
{
    check self = {.intake = presorted->intake, .is_sorted = true};
    self.intake.wanted = presorted->arrangement->is_key;
    lp_status status = check_source(&self, presorted->arrangement, source, outline, err);
    if (status == LP_OK && self.last_key.len > 0) {
        status = shelve(presorted, source, &self, err);
    }
    lp_block_release(&self.block, self.intake.set);
    lp_intake_close(&self.intake);
    lp_buffer_release(&self.first_key);
    lp_buffer_release(&self.last_key);
    return status;
}

/* ---- Chains ---- */

static int by_first_key(const void *left, const void *right)
{
    const sorted_file *a = left;
    const sorted_file *b = right;
    const int order = lp_cursor_compare(a->first_key, b->first_key);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

static lp_status link_file(lp_presorted *self, sorted_file *file, lp_error *err)
{
    size_t at = 0;
    while (at < self->chains.count &&
           lp_cursor_compare(self->chains.items[at].last->last_key, file->first_key) > 0) {
        at++;
    }
    if (at == MOST_CHAINS) {
        LP_TRY_ALLOC(LP_PUSH(&self->arena, &self->rejected, file->source), err);
        return LP_OK;
    }
    if (at == self->chains.count) {
        const chain fresh = {.owner = self, .next = file, .intake = self->intake};
        LP_TRY_ALLOC(LP_PUSH(&self->arena, &self->chains, fresh), err);
    } else {
        self->chains.items[at].last->next = file;
    }
    chain *longer = &self->chains.items[at];
    longer->last = file;
    longer->bytes += file->source.entry->size;
    longer->memory = LP_MAX(longer->memory, file->memory);
    return LP_OK;
}

static int largest_first(const void *left, const void *right)
{
    const chain *a = left;
    const chain *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes)
                                : by_first_key(a->next, b->next);
}

static lp_status keep_affordable(lp_presorted *self, size_t memory, lp_error *err)
{
    size_t kept = 0;
    qsort(self->chains.items, self->chains.count, sizeof(chain), largest_first);
    for (size_t i = 0; i < self->chains.count; i++) {
        const chain *next = &self->chains.items[i];
        if (next->memory <= memory) {
            memory -= next->memory;
            self->chains.items[kept++] = *next;
            continue;
        }
        for (const sorted_file *file = next->next; file; file = file->next) {
            LP_TRY_ALLOC(LP_PUSH(&self->arena, &self->rejected, file->source), err);
        }
    }
    self->chains.count = kept;
    return LP_OK;
}

lp_status lp_presorted_link(lp_presorted *presorted, size_t memory, lp_error *err)
{
    if (presorted->files.count == 0) {
        return LP_OK;
    }
    qsort(presorted->files.items, presorted->files.count, sizeof(sorted_file), by_first_key);
    for (size_t i = 0; i < presorted->files.count; i++) {
        LP_TRY(link_file(presorted, &presorted->files.items[i], err));
    }
    return keep_affordable(presorted, memory, err);
}

static lp_status read_chain(void *state, lp_block *out, lp_error *err)
{
    chain *self = state;
    LP_TRY(lp_intake_next(&self->intake, out, err));
    while (out->rows == 0 && self->next) {
        LP_TRY(lp_shelved_source_open(&self->next->source, self->intake.context, self->owner->store,
                                      &self->source, err));
        self->next = self->next->next;
        LP_TRY(lp_intake_add(&self->intake, &self->source, err));
        LP_TRY(lp_intake_next(&self->intake, out, err));
    }
    return out->rows > 0
               ? lp_arrangement_add_keys(self->owner->arrangement, self->intake.set, out, err)
               : LP_OK;
}

void lp_presorted_list_runs(lp_presorted *presorted, lp_buffer *runs)
{
    for (size_t i = 0; i < presorted->chains.count; i++) {
        lp_buffer_append(runs, &(lp_run){read_chain, &presorted->chains.items[i]}, sizeof(lp_run));
    }
}

void lp_presorted_close(lp_presorted *presorted)
{
    for (size_t i = 0; i < presorted->chains.count; i++) {
        lp_intake_close(&presorted->chains.items[i].intake);
        lp_source_close(&presorted->chains.items[i].source);
    }
    lp_arena_release(&presorted->arena);
}
