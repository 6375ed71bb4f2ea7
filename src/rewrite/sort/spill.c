/*
 * A block is stored as its parts, each a header and its compressed memory. No other process ever
 * reads the file, so structures are written as they are, under a checksum.
 */
#include "rewrite/sort/spill.h"

#include <xxhash.h>

#include "rewrite/sort/gather.h"

enum { MOST_RUNS_AT_ONCE = 1024, MOST_WRITERS = 8, PARALLEL_FROM = 256 * 1024 };

#define CODEC LP_CODEC_LZ4_RAW

typedef struct {
    lp_part_shape shape;
    size_t stored_size;
} part_header;

typedef struct {
    size_t first_row; /* among the rows being written */
    size_t rows;
    int64_t offset;
    size_t size;
    uint64_t checksum;
    size_t memory;
} extent;

typedef struct {
    lp_spill *spill;
    size_t next; /* extents */
    size_t end;
    size_t memory; /* of its largest block */
} spilled_run;

static extent *extents_of(const lp_spill *spill)
{
    return (void *)spill->extents.data;
}

static size_t extent_count(const lp_spill *spill)
{
    return spill->extents.len / sizeof(extent);
}

static spilled_run *runs_of(const lp_spill *spill)
{
    return (void *)spill->runs.data;
}

static size_t run_count(const lp_spill *spill)
{
    return spill->runs.len / sizeof(spilled_run);
}

/* ---- Writing ---- */

typedef struct {
    lp_spill *spill;
    const lp_row_ref *refs;
    extent *extents;
} writing;

static lp_status pack_block(const lp_block *block, const lp_block_set *set, lp_buffer *out,
                            lp_error *err)
{
    for (size_t i = 0; i <= set->leaf_count; i++) {
        const lp_part *part = &block->parts[i];
        const size_t start = out->len;
        LP_TRY_ALLOC(lp_buffer_extend(out, sizeof(part_header)), err);
        LP_TRY(lp_compress((lp_compression){.codec = CODEC}, lp_cursor_of(part->memory, part->size),
                           out, err));
        const part_header header = {part->shape, out->len - start - sizeof header};
        memcpy(out->data + start, &header, sizeof header);
    }
    return LP_OK;
}

static lp_status write_block(void *argument, size_t index, lp_error *err)
{
    const writing *self = argument;
    const lp_block_set *set = self->spill->set;
    extent *place = &self->extents[index];
    lp_block block;
    lp_buffer bytes = {0};
    LP_TRY(lp_check_cancelled(self->spill->context, err));
    lp_status status =
        lp_gather_block(set, self->refs + place->first_row, place->rows, &block, err);
    if (status == LP_OK) {
        status = pack_block(&block, set, &bytes, err);
    }
    if (status == LP_OK) {
        place->size = bytes.len;
        place->checksum = XXH3_64bits(bytes.data, bytes.len);
        place->memory = block.memory;
        status =
            lp_scratch_append(&self->spill->file, lp_buffer_bytes(&bytes), &place->offset, err);
    }
    lp_block_release(&block, set);
    lp_buffer_release(&bytes);
    return status;
}

/* An lp_row_consumer that lengthens the last run. */
static lp_status extend_run(void *argument, const lp_row_ref *refs, size_t count, lp_error *err)
{
    lp_spill *spill = argument;
    spilled_run *run = &runs_of(spill)[run_count(spill) - 1];
    for (size_t done = 0; done < count;) {
        size_t weight = spill->block_size;
        const extent next = {
            .first_row = done,
            .rows = lp_block_set_fit(spill->set, refs + done, LP_MIN(count - done, LP_BLOCK_ROWS),
                                     &weight),
        };
        lp_buffer_append(&spill->extents, &next, sizeof next);
        done += next.rows;
    }
    LP_TRY(lp_buffer_check(&spill->extents, err));
    if (count == 0) {
        return LP_OK;
    }
    writing blocks = {spill, refs, extents_of(spill) + run->end};
    lp_batch batch;
    lp_batch_start(&batch, spill->context->compute, extent_count(spill) - run->end, MOST_WRITERS,
                   write_block, &blocks);
    LP_TRY(lp_batch_wait(&batch, err));
    for (; run->end < extent_count(spill); run->end++) {
        run->memory = LP_MAX(run->memory, extents_of(spill)[run->end].memory);
    }
    return LP_OK;
}

static lp_status start_run(lp_spill *spill, lp_error *err)
{
    if (lp_spill_is_empty(spill)) {
        LP_TRY(lp_scratch_open(&spill->file, spill->context, err));
    }
    const spilled_run run = {.next = extent_count(spill), .end = extent_count(spill)};
    lp_buffer_append(&spill->runs, &run, sizeof run);
    return lp_buffer_check(&spill->runs, err);
}

lp_status lp_spill_add(lp_spill *spill, const lp_row_ref *refs, size_t count, lp_error *err)
{
    LP_TRY(start_run(spill, err));
    return extend_run(spill, refs, count, err);
}

/* ---- Reading ---- */

typedef struct {
    const lp_block_set *set;
    lp_block *block;
    const uint8_t **headers; /* one for each part */
} unpacking;

static lp_status unpack_part(void *argument, size_t index, lp_error *err)
{
    const unpacking *self = argument;
    lp_part *part = &self->block->parts[index];
    part_header header;
    memcpy(&header, self->headers[index], sizeof header);
    LP_TRY(lp_part_allocate(part, &self->set->columns[index], header.shape, err));

    /* The part's memory has exactly the room, so this buffer never grows. */
    lp_buffer into = {.data = part->memory, .capacity = part->size};
    return lp_decompress(CODEC,
                         lp_cursor_of(self->headers[index] + sizeof header, header.stored_size),
                         part->size, &into, err);
}

static lp_status unpack_block(const lp_spill *spill, const extent *place, const uint8_t *bytes,
                              lp_block *out, lp_error *err)
{
    const size_t parts = spill->set->leaf_count + 1;
    if (XXH3_64bits(bytes, place->size) != place->checksum) {
        return lp_fail(err, LP_IO, "a temporary file in %s did not keep what was written to it",
                       spill->file.directory);
    }
    LP_TRY(lp_block_start(out, spill->set, place->rows, err));
    unpacking self = {spill->set, out, (const uint8_t **)lp_alloc(parts * sizeof *self.headers)};
    LP_TRY_ALLOC(self.headers, err);
    for (size_t i = 0; i < parts; i++) {
        part_header header;
        memcpy(&header, bytes, sizeof header);
        self.headers[i] = bytes;
        bytes += sizeof header + header.stored_size;
    }
    lp_pool *pool = place->memory >= PARALLEL_FROM ? spill->context->compute : NULL;
    const lp_status status = lp_parallel_for(pool, parts, unpack_part, &self, err);
    lp_free((void *)self.headers);
    return status == LP_OK ? lp_block_weigh(out, spill->set, err) : status;
}

static lp_status read_block(void *state, lp_block *out, lp_error *err)
{
    spilled_run *run = state;
    if (run->next == run->end) {
        return LP_OK;
    }
    const extent *place = &extents_of(run->spill)[run->next++];
    uint8_t *bytes = lp_alloc(place->size);
    LP_TRY_ALLOC(bytes, err);
    lp_status status = lp_scratch_read(&run->spill->file, place->offset, place->size, bytes, err);
    if (status == LP_OK) {
        status = unpack_block(run->spill, place, bytes, out, err);
    }
    lp_free(bytes);
    return status;
}

static lp_status list_runs(lp_spill *spill, size_t first, size_t end, lp_buffer *out, lp_error *err)
{
    for (size_t i = first; i < end; i++) {
        runs_of(spill)[i].spill = spill;
        lp_buffer_append(out, &(lp_run){read_block, &runs_of(spill)[i]}, sizeof(lp_run));
    }
    return lp_buffer_check(out, err);
}

/* ---- More runs than can be read at once ---- */

/* Where the runs from `first` that fit in memory end. Two always do. */
static size_t end_of_group(const lp_spill *spill, size_t first)
{
    size_t end = first;
    for (size_t memory = 0; end < run_count(spill) && end - first < MOST_RUNS_AT_ONCE; end++) {
        memory += runs_of(spill)[end].memory;
        if (memory > spill->merge_memory && end - first >= 2) {
            break;
        }
    }
    return end;
}

static lp_status merge_groups(lp_spill *from, lp_spill *to, lp_buffer *runs, lp_error *err)
{
    for (size_t first = 0, end; first < run_count(from); first = end) {
        end = end_of_group(from, first);
        runs->len = 0;
        LP_TRY(list_runs(from, first, end, runs, err));
        LP_TRY(start_run(to, err));
        LP_TRY(lp_merge(from->set, (const void *)runs->data, end - first, from->merge_memory,
                        extend_run, to, err));
    }
    return LP_OK;
}

lp_status lp_spill_read(lp_spill *spill, lp_buffer *runs, lp_error *err)
{
    while (end_of_group(spill, 0) < run_count(spill)) {
        lp_spill fewer = {spill->context, spill->set, spill->block_size,
                          .merge_memory = spill->merge_memory};
        lp_buffer group = {0};
        const lp_status status = merge_groups(spill, &fewer, &group, err);
        lp_buffer_release(&group);
        lp_spill_close(spill);
        *spill = fewer;
        LP_TRY(status);
    }
    return list_runs(spill, 0, run_count(spill), runs, err);
}

void lp_spill_close(lp_spill *spill)
{
    lp_scratch_close(&spill->file);
    lp_buffer_release(&spill->extents);
    lp_buffer_release(&spill->runs);
}
