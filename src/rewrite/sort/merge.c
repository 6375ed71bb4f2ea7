#include "rewrite/sort/merge.h"

#include "rewrite/sort/key.h"

enum { BATCH_ROWS = 128 * 1024, MOST_SPENT = 4096 };

/* A run's next row. */
typedef struct {
    lp_uint128 head; /* the start of its key, which decides most comparisons */
    lp_row_ref ref;
    uint32_t run;
} front;

typedef struct {
    lp_block_set *set;
    const lp_run *runs;
    size_t spent_limit;
    lp_row_consumer consume;
    void *argument;

    front *heap; /* the least first */
    size_t live;
    lp_row_ref *batch;
    size_t batched;
    size_t *spent; /* slots of blocks that only the batch still needs */
    size_t spent_count;
    size_t spent_memory;
} merger;

static inline bool precedes(const lp_block_set *set, const front *a, const front *b)
{
    if (a->head != b->head) {
        return a->head < b->head;
    }
    const int order =
        lp_cursor_compare(lp_block_set_key(set, a->ref), lp_block_set_key(set, b->ref));
    return order ? order < 0 : a->run < b->run;
}

static void sift_down(merger *self, size_t at)
{
    front *heap = self->heap;
    const front moving = heap[at];
    for (size_t child = 2 * at + 1; child < self->live; child = 2 * at + 1) {
        child += child + 1 < self->live && precedes(self->set, &heap[child + 1], &heap[child]);
        if (!precedes(self->set, &heap[child], &moving)) {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = moving;
}

static void point_at(const merger *self, front *run, lp_row_ref ref)
{
    const lp_cursor key = lp_block_set_key(self->set, ref);
    run->head = (lp_uint128)lp_key_word(key, 0) << 64 | lp_key_word(key, sizeof(uint64_t));
    run->ref = ref;
}

/* Moves the heap's item to its run's next block; or, at the run's end, replaces it by the last. */
static lp_status next_block(merger *self, size_t at, lp_error *err)
{
    const lp_run *run = &self->runs[self->heap[at].run];
    lp_block block = {0};
    const lp_status status = run->next(run->state, &block, err);
    if (status != LP_OK || block.rows == 0) {
        lp_block_release(&block, self->set);
        self->heap[at] = self->heap[--self->live];
        return status;
    }
    size_t slot;
    LP_TRY(lp_block_set_add(self->set, &block, &slot, err));
    point_at(self, &self->heap[at], lp_row_ref_of(slot, 0));
    return LP_OK;
}

static lp_status flush(merger *self, lp_error *err)
{
    LP_TRY(self->consume(self->argument, self->batch, self->batched, err));
    self->batched = self->spent_memory = 0;
    while (self->spent_count > 0) {
        lp_block_set_drop(self->set, self->spent[--self->spent_count]);
    }
    return LP_OK;
}

static lp_status take_least(merger *self, lp_error *err)
{
    const lp_row_ref ref = self->heap[0].ref;
    const lp_block *block = &self->set->blocks[lp_row_ref_slot(ref)];
    self->batch[self->batched++] = ref;
    if (lp_row_ref_row(ref) + 1 < block->rows) {
        point_at(self, &self->heap[0], ref + 1);
        return self->batched == BATCH_ROWS ? flush(self, err) : LP_OK;
    }
    self->spent[self->spent_count++] = lp_row_ref_slot(ref);
    self->spent_memory += block->memory;
    if (self->batched == BATCH_ROWS || self->spent_count == MOST_SPENT ||
        self->spent_memory > self->spent_limit) {
        LP_TRY(flush(self, err));
    }
    return next_block(self, 0, err);
}

static lp_status merge_all(merger *self, size_t run_count, lp_error *err)
{
    LP_TRY_ALLOC(self->heap = lp_alloc(run_count * sizeof *self->heap), err);
    LP_TRY_ALLOC(self->batch = lp_alloc(BATCH_ROWS * sizeof *self->batch), err);
    LP_TRY_ALLOC(self->spent = lp_alloc(MOST_SPENT * sizeof *self->spent), err);
    for (size_t i = 0; i < run_count; i++) {
        self->heap[self->live++] = (front){.run = (uint32_t)i};
        LP_TRY(next_block(self, self->live - 1, err));
    }
    for (size_t i = self->live / 2; i > 0; i--) {
        sift_down(self, i - 1);
    }
    while (self->live > 0) {
        LP_TRY(take_least(self, err));
        sift_down(self, 0);
    }
    return flush(self, err);
}

lp_status lp_merge(lp_block_set *set, const lp_run *runs, size_t run_count, size_t spent_memory,
                   lp_row_consumer consume, void *argument, lp_error *err)
{
    merger self = {set, runs, spent_memory, consume, .argument = argument};
    const lp_status status = merge_all(&self, run_count, err);
    lp_free(self.heap);
    lp_free(self.batch);
    lp_free(self.spent);
    return status;
}
