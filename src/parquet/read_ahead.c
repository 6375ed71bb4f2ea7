#include "parquet/read_ahead.h"

/* Longer ranges would save little, and the first would come later. */
#define LONGEST_SPAN (16 * LP_MB)

/* Neighbouring row groups, which are fetched as one range. */
typedef struct {
    const lp_pq_file *file;
    size_t end_group;
    int64_t start;
    int64_t stop;
    enum { ABSENT, REQUESTED, HELD } state;
    lp_buffer bytes;
    lp_batch fetching;
} span;

struct lp_pq_read_ahead {
    lp_pool *pool;
    int64_t memory;
    int64_t used;
    LP_LIST(span) spans;
    size_t *span_of_group;
    size_t passed;    /* spans before this one are freed */
    size_t requested; /* spans before this one have been requested, or left to their readers */
};

/* Empty for a row group without rows, whose offsets were not checked. */
static span span_of(const lp_pq_file *file, size_t row_group)
{
    const lp_pq_row_group *group = &file->footer.row_groups[row_group];
    span found = {.file = file, .end_group = row_group + 1, .start = file->size};
    for (size_t leaf = 0; leaf < file->footer.schema.leaf_count && group->rows > 0; leaf++) {
        const lp_pq_chunk *chunk = &group->chunks[leaf];
        found.start = LP_MIN(found.start, chunk->offset);
        found.stop = LP_MAX(found.stop, chunk->offset + chunk->size + LP_PQ_UNCOUNTED_HEADER);
    }
    found.stop = LP_MIN(found.stop, file->size);
    return found;
}

static int64_t size_of(const span *s)
{
    return LP_MAX(s->stop - s->start, 0);
}

static lp_status plan_spans(lp_pq_file *file, lp_pq_read_ahead *self, lp_error *err)
{
    const int64_t longest = LP_MIN(self->memory / 2, LONGEST_SPAN);
    for (size_t group = 0; group < file->footer.row_group_count; group++) {
        const span own = span_of(file, group);
        span *last = self->spans.count > 0 ? &self->spans.items[self->spans.count - 1] : NULL;
        if (last && LP_MAX(last->stop, own.stop) - LP_MIN(last->start, own.start) <= longest) {
            last->start = LP_MIN(last->start, own.start);
            last->stop = LP_MAX(last->stop, own.stop);
            last->end_group = own.end_group;
        } else {
            LP_TRY_ALLOC(LP_PUSH(&file->arena, &self->spans, own), err);
        }
        self->span_of_group[group] = self->spans.count - 1;
    }
    return LP_OK;
}

static lp_status fetch(void *argument, size_t index, lp_error *err)
{
    (void)index;
    span *s = argument;
    return lp_pq_file_read(s->file, s->start, (size_t)size_of(s), &s->bytes, err);
}

/* The memory is taken at once, so that other tasks see it gone. */
static bool request(lp_pq_read_ahead *self, span *s)
{
    const int64_t size = size_of(s);
    if (size == 0 || size > self->memory || (size_t)size > lp_memory_available() / 4 ||
        !lp_buffer_reserve(&s->bytes, (size_t)size)) {
        lp_buffer_release(&s->bytes);
        return false;
    }
    s->state = REQUESTED;
    self->used += size;
    lp_batch_start_detached(&s->fetching, self->pool, 1, 1, fetch, s);
    return true;
}

static void request_more(lp_pq_read_ahead *self)
{
    for (; self->requested < self->spans.count; self->requested++) {
        span *next = &self->spans.items[self->requested];
        if (self->used + size_of(next) > self->memory || !request(self, next)) {
            return;
        }
    }
}

lp_status lp_pq_read_ahead_start(lp_pq_file *file, lp_pool *pool, int64_t memory, lp_error *err)
{
    if (!lp_pq_file_waits(file) || file->footer.row_group_count == 0) {
        return LP_OK;
    }
    lp_pq_read_ahead *self = LP_NEW(&file->arena, lp_pq_read_ahead, 1);
    size_t *span_of_group = LP_NEW(&file->arena, size_t, file->footer.row_group_count);
    LP_TRY_ALLOC(self && span_of_group, err);
    *self = (lp_pq_read_ahead){.pool = pool, .memory = memory, .span_of_group = span_of_group};
    LP_TRY(plan_spans(file, self, err));
    file->read_ahead = self;
    request_more(self);
    return LP_OK;
}

lp_status lp_pq_read_ahead_hold(const lp_pq_file *file, size_t row_group, lp_error *err)
{
    lp_pq_read_ahead *self = file->read_ahead;
    if (!self) {
        return LP_OK;
    }
    const size_t index = self->span_of_group[row_group];
    span *wanted = &self->spans.items[index];
    if (index >= self->requested) {
        request(self, wanted);
        self->requested = index + 1;
        request_more(self);
    }
    if (wanted->state == REQUESTED) {
        LP_TRY(lp_batch_wait(&wanted->fetching, err));
        wanted->state = HELD;
    }
    return LP_OK;
}

static void free_spans(lp_pq_read_ahead *self, size_t end_group)
{
    for (; self->passed < self->spans.count; self->passed++) {
        span *s = &self->spans.items[self->passed];
        if (s->end_group > end_group) {
            break;
        }
        lp_batch_abandon(&s->fetching);
        lp_buffer_release(&s->bytes);
        self->used -= s->state == ABSENT ? 0 : size_of(s);
        s->state = ABSENT;
    }
    self->requested = LP_MAX(self->requested, self->passed);
}

void lp_pq_read_ahead_pass(const lp_pq_file *file, size_t end)
{
    if (file->read_ahead) {
        free_spans(file->read_ahead, end);
        request_more(file->read_ahead);
    }
}

lp_cursor lp_pq_read_ahead_chunk(const lp_pq_file *file, size_t row_group, size_t leaf)
{
    const lp_pq_read_ahead *self = file->read_ahead;
    const span *s = self ? &self->spans.items[self->span_of_group[row_group]] : NULL;
    const lp_pq_row_group *group = &file->footer.row_groups[row_group];
    if (!s || s->state != HELD || group->rows == 0) {
        return (lp_cursor){0};
    }
    const size_t skipped = (size_t)(group->chunks[leaf].offset - s->start);
    return lp_cursor_of(s->bytes.data + skipped, s->bytes.len - skipped);
}

void lp_pq_read_ahead_stop(lp_pq_file *file)
{
    if (file->read_ahead) {
        free_spans(file->read_ahead, SIZE_MAX);
        file->read_ahead = NULL;
    }
}

static lp_status fetch_next_range(void *argument, size_t index, lp_error *err)
{
    (void)index;
    lp_pq_next_range *range = argument;
    return lp_pq_file_read(&range->file, range->offset, range->length, &range->bytes, err);
}

void lp_pq_next_range_request(lp_pq_next_range *range, const lp_pq_file *file, int64_t offset,
                              size_t length)
{
    const size_t share = lp_memory_available() / 4 / file->footer.schema.leaf_count;
    if (file->read_ahead && length <= share) {
        *range = (lp_pq_next_range){
            .file = {.store = file->store, .location = file->location, .size = file->size},
            .offset = offset,
            .length = length};
        lp_batch_start_detached(&range->fetching, file->read_ahead->pool, 1, 1, fetch_next_range,
                                range);
    }
}

lp_status lp_pq_next_range_take(lp_pq_next_range *range, lp_buffer *out, lp_error *err)
{
    if (range->length == 0) {
        return LP_OK;
    }
    LP_TRY(lp_batch_wait(&range->fetching, err));
    lp_buffer_append(out, range->bytes.data, range->bytes.len);
    lp_pq_next_range_drop(range);
    return lp_buffer_check(out, err);
}

void lp_pq_next_range_drop(lp_pq_next_range *range)
{
    if (range->length > 0) {
        lp_batch_abandon(&range->fetching);
        lp_buffer_release(&range->bytes);
        range->length = 0;
    }
}
