#include "rewrite/pass.h"

#include "rewrite/budget.h"
#include "rewrite/calendar_marks.h"
#include "rewrite/deletes.h"
#include "rewrite/loader.h"
#include "rewrite/sort/sorter.h"
#include "rewrite/splicer.h"
#include "rewrite/stored_form.h"

typedef struct {
    const lp_rewriter *rewriter;
    const lp_task *task;
    const lp_file_list *inputs;
    lp_arena *arena;
    lp_pass_result *result;

    lp_arena scratch;
    lp_write_spec spec;
    lp_deleted_rows *deleted;
    lp_loader loader;
    lp_splicer splicer;
    lp_stored_form candidate;

    /* Set by the first input that is merged. */
    lp_pq_schema target;
    lp_map bindings; /* by the bytes of a file's schema */
    lp_calendar_marks calendar;
    lp_properties marks;
    lp_stored_form form; /* these two in place of the bindings and the calendar, if it is kept */
    lp_binding as_stored;
    lp_sorter *sorter; /* takes the splicer's place in a task that arranges rows */
} pass;

/* ---- The codec ---- */

typedef struct {
    double bytes[LP_CODEC_COUNT];
} ballot;

static void vote(ballot *votes, const lp_pq_file *file, double weight)
{
    for (size_t group = 0; group < file->footer.row_group_count; group++) {
        const lp_pq_row_group *row_group = &file->footer.row_groups[group];
        for (size_t i = 0; i < file->footer.schema.leaf_count && row_group->rows > 0; i++) {
            votes->bytes[row_group->chunks[i].codec] += (double)row_group->chunks[i].size * weight;
        }
    }
}

enum { POLLS = 15 };

typedef struct {
    lp_store *store;
    const char *location;
    int weight;
    ballot votes;
} footer_poll;

static lp_status poll_footer(void *argument, size_t index, lp_error *err)
{
    footer_poll *poll = (footer_poll *)argument + index;
    lp_pq_file file = {0};
    const lp_status status = lp_pq_file_open(&file, poll->store, poll->location, LP_UNKNOWN, err);
    if (status == LP_OK) {
        vote(&poll->votes, &file, poll->weight / (double)file.size);
    }
    lp_pq_file_close(&file);
    return status;
}

/* Reads the footers found at even steps through the inputs' bytes. */
static lp_status poll_inputs(pass *self, ballot *votes, lp_error *err)
{
    double total = 0;
    for (size_t i = 0; i < self->inputs->count; i++) {
        total += (double)LP_MAX(self->inputs->items[i]->size, 1);
    }
    footer_poll polls[POLLS];
    size_t count = 0;
    double passed = 0;
    for (size_t i = 0, polled = 0; i < self->inputs->count && count < POLLS; i++) {
        const lp_data_file *entry = self->inputs->items[i];
        passed += (double)LP_MAX(entry->size, 1);
        const size_t due = (size_t)(passed / total * POLLS + 0.5) - polled;
        if (due > 0) {
            polls[count++] = (footer_poll){
                .store = self->rewriter->store, .location = entry->location, .weight = (int)due};
            polled += due;
        }
    }
    LP_TRY(lp_parallel_for(self->loader.pool, count, poll_footer, polls, err));
    for (size_t i = 0; i < count; i++) {
        for (size_t codec = 0; codec < LP_CODEC_COUNT; codec++) {
            votes->bytes[codec] += polls[i].votes.bytes[codec];
        }
    }
    return LP_OK;
}

/* The codec of most input bytes: that is the one whose pages can be reused. */
static lp_status choose_compression(pass *self, const lp_window *first, lp_error *err)
{
    if (self->spec.has_compression) {
        self->splicer.compression = self->spec.compression;
        return LP_OK;
    }
    ballot votes = {0};
    if (first->count < self->inputs->count) {
        LP_TRY(poll_inputs(self, &votes, err));
    } else {
        for (size_t i = 0; i < first->count; i++) {
            vote(&votes, &first->sources[i].file, 1);
        }
    }
    votes.bytes[LP_CODEC_ZSTD] += votes.bytes[LP_CODEC_NONE];
    votes.bytes[LP_CODEC_LZ4_RAW] += votes.bytes[LP_CODEC_LZ4_HADOOP];
    static const lp_codec written[] = {LP_CODEC_SNAPPY, LP_CODEC_GZIP, LP_CODEC_BROTLI,
                                       LP_CODEC_LZ4_RAW};
    lp_codec winner = LP_CODEC_ZSTD;
    for (size_t i = 0; i < LP_COUNT(written); i++) {
        winner = votes.bytes[written[i]] > votes.bytes[winner] ? written[i] : winner;
    }
    self->splicer.compression = (lp_compression){.codec = winner};
    return LP_OK;
}

/* ---- Admitting a source ---- */

static lp_status bind_source(pass *self, lp_source *source, lp_error *err)
{
    const lp_pq_footer *footer = &source->file.footer;
    if (self->result->merged.replaced.count == 0) {
        lp_map_release(&self->bindings);
        LP_TRY(lp_target_schema(&self->spec, &footer->schema, &self->scratch, &self->target, err));
    }
    lp_map_entry *known = lp_map_insert(&self->bindings, footer->encoded_schema);
    LP_TRY_ALLOC(known, err);
    if (!known->value) {
        known->key.data = (const uint8_t *)lp_arena_copy(&self->scratch, footer->encoded_schema);
        known->value = LP_NEW(&self->scratch, lp_binding, 1);
        LP_TRY_ALLOC(known->key.data && known->value, err);
        LP_TRY(lp_bind(&self->spec, &self->target, &footer->schema, &self->scratch, known->value,
                       err));
    }
    source->binding = known->value;
    return LP_OK;
}

/* The first source whose calendar matters sets it for the pass. */
static lp_status adopt_calendar(pass *self, const lp_calendar_marks *marks, lp_error *err)
{
    if (self->calendar.kind == LP_CALENDAR_IRRELEVANT && marks->kind != LP_CALENDAR_IRRELEVANT) {
        self->calendar.kind = marks->kind;
        self->calendar.time_zone =
            lp_arena_text(&self->scratch, marks->time_zone ? marks->time_zone : "");
        LP_TRY_ALLOC(self->calendar.time_zone, err);
        LP_TRY_ALLOC(lp_calendar_marks_write(marks, &self->scratch, &self->marks), err);
    }
    return LP_OK;
}

/* Why no pass can rewrite the source, or NULL. */
static const char *obstacle_of(const pass *self, const lp_source *source,
                               const lp_calendar_marks *marks)
{
    if (source->binding->has_shredded_variant && !self->spec.shredded_variants) {
        return "it holds shredded variants, which the table no longer allows in new files";
    }
    if (marks->kind == LP_CALENDAR_MIXED) {
        return "its old dates and timestamps are in calendars that one new file cannot state";
    }
    if (marks->kind == LP_CALENDAR_HYBRID && !self->spec.spark_calendars) {
        return "its old dates and timestamps are in Spark's legacy calendar, which the table's "
               "readers do not know";
    }
    if (!source->binding->fits && self->result->merged.replaced.count == 0) {
        return "one of its variants has two fields of one name";
    }
    return NULL;
}

/* `*fits`: the source can join those before it. Else it has an obstacle, or waits for a pass. */
static lp_status admit_to_table(pass *self, lp_source *source, bool *fits, const char **obstacle,
                                lp_error *err)
{
    LP_TRY(bind_source(self, source, err));
    lp_calendar_marks marks = {0};
    const lp_write_spec *as_read = self->spec.origin ? self->spec.origin : &self->spec;
    if (as_read->spark_calendars && source->binding->fits) {
        marks = lp_calendar_marks_of(source, self->target.leaf_count);
    }
    *obstacle = obstacle_of(self, source, &marks);
    *fits = !*obstacle && source->binding->fits && lp_calendar_marks_agree(&self->calendar, &marks);
    return *fits ? adopt_calendar(self, &marks, err) : LP_OK;
}

static lp_status admit_as_stored(pass *self, lp_source *source, bool *fits, const char **obstacle,
                                 lp_error *err)
{
    const lp_pq_footer *footer = &source->file.footer;
    const bool is_first = self->result->merged.replaced.count == 0;
    lp_stored_form *form = is_first ? &self->form : &self->candidate;
    LP_TRY(lp_stored_form_read(form, footer, err));
    *obstacle = form->keys.obstacle;
    *fits = !*obstacle &&
            lp_cursor_equal(lp_buffer_bytes(&form->meaning), lp_buffer_bytes(&self->form.meaning));
    source->binding = &self->as_stored;
    if (!is_first || !*fits) {
        return LP_OK;
    }
    self->marks = form->keys.carried;
    self->spec.writer_prefix = form->writer_prefix;
    return lp_stored_form_bind(self->spec.schema, footer, &self->scratch, &self->target,
                               &self->as_stored, err);
}

static lp_status sort_source(pass *self, const lp_source *source, lp_error *err)
{
    if (!self->sorter) {
        const lp_sort_job job = {
            .rewriter = self->rewriter,
            .sink = self->splicer.sink,
            .task = self->task,
            .inputs = self->inputs,
            .deleted = self->deleted,
            .spec = &self->spec,
            .target = &self->target,
            .compression = self->splicer.compression,
            .marks = &self->marks,
            .arena = self->arena,
        };
        LP_TRY(lp_sorter_create(&job, &self->sorter, err));
    }
    return lp_sorter_add(self->sorter, source, err);
}

static lp_status take_source(pass *self, lp_source *source, lp_error *err)
{
    lp_task_result *merged = &self->result->merged;
    const lp_data_file *entry = source->entry;
    lp_kept_file kept = {.file = entry};
    bool fits;
    LP_TRY_NOTE(self->spec.keeps_stored_form
                    ? admit_as_stored(self, source, &fits, &kept.reason, err)
                    : admit_to_table(self, source, &fits, &kept.reason, err),
                err, "reading %s", entry->location);
    if (!fits) {
        self->splicer.pace.input_left -= lp_splicer_weight(entry, &source->deleted);
        LP_TRY_ALLOC(kept.reason ? LP_PUSH(self->arena, &merged->kept, kept)
                                 : LP_PUSH(self->arena, &self->result->deferred, entry),
                     err);
        return LP_OK;
    }
    LP_TRY_ALLOC(LP_PUSH(self->arena, &merged->replaced, entry), err);
    merged->rows_deleted += source->deleted.count;
    merged->rows_written += source->file.footer.rows - source->deleted.count;
    return lp_task_arranges_rows(self->task) ? sort_source(self, source, err)
                                             : lp_splicer_add(&self->splicer, source, err);
}

/* ---- The pass ---- */

static lp_status merge(pass *self, const lp_task_budget *budget, lp_error *err)
{
    const lp_rewriter *rewriter = self->rewriter;
    const lp_delete_reader deletes = {rewriter->context, rewriter->store, &self->spec,
                                      budget->key_memory};
    LP_TRY(lp_deletes_resolve(&deletes, self->inputs, &self->scratch, &self->deleted, err));
    for (size_t i = 0; i < self->inputs->count; i++) {
        self->splicer.pace.input_left +=
            lp_splicer_weight(self->inputs->items[i], &self->deleted[i]);
    }
    LP_TRY(lp_loader_start(&self->loader, rewriter->context, rewriter->store, self->inputs, budget,
                           err));
    for (size_t taken = 0; taken < self->inputs->count;) {
        lp_window *window;
        LP_TRY(lp_loader_next(&self->loader, &window, err));
        if (taken == 0) {
            LP_TRY(choose_compression(self, window, err));
        }
        for (size_t i = 0; i < window->count; i++) {
            window->sources[i].deleted = self->deleted[taken++];
            LP_TRY(take_source(self, &window->sources[i], err));
        }
        LP_TRY(self->sorter ? lp_sorter_drain(self->sorter, err)
                            : lp_splicer_drain(&self->splicer, err));
    }
    lp_loader_close(&self->loader);
    return self->sorter ? lp_sorter_finish(self->sorter, err)
                        : lp_splicer_finish(&self->splicer, err);
}

/* Files without rows still tell readers their columns, which nothing else records. */
static lp_status keep_columns(pass *self, lp_error *err)
{
    lp_task_result *merged = &self->result->merged;
    if (!self->spec.keeps_stored_form || merged->outputs.count > 0 || merged->replaced.count == 0) {
        return LP_OK;
    }
    lp_data_file *file = NULL;
    LP_TRY_ALLOC(LP_PUSH(self->arena, &merged->outputs, file), err);
    lp_output output;
    lp_status status =
        lp_output_open(&output, self->rewriter->context, self->splicer.sink, &self->spec,
                       &self->target, self->task->partition, self->splicer.compression, err);
    if (status == LP_OK) {
        status = lp_output_finish(&output, &self->marks, self->arena, &file, err);
    }
    lp_output_close(&output);
    if (status == LP_OK) {
        file->is_ordered = self->task->order != NULL;
    }
    merged->outputs.items[0] = file;
    merged->outputs.count = status == LP_OK;
    return status;
}

static lp_status attempt(const lp_rewriter *rewriter, lp_store *sink, const lp_task *task,
                         const lp_file_list *inputs, lp_arena *arena, lp_pass_result *out,
                         bool *must_decode, lp_error *err)
{
    *out = (lp_pass_result){0};
    const int64_t memory = lp_rewriter_memory(rewriter);
    lp_task_budget budget = lp_task_arranges_rows(task) ? lp_sorter_budget(rewriter->spec, memory)
                                                        : lp_task_budget_of(rewriter->spec, memory);
    if (lp_rewriter_waits(rewriter, task)) {
        /* A sort needs its memory for rows. */
        lp_task_budget_for_remote(&budget, lp_task_arranges_rows(task) ? memory / 4 : memory,
                                  lp_task_arranges_rows(task) ? 0 : task->input_bytes);
        /* At first only the keys of a presorted file are read. */
        budget.read_ahead = task->presorted.count > 0 ? 0 : budget.read_ahead;
    }
    pass self = {.rewriter = rewriter,
                 .task = task,
                 .inputs = inputs,
                 .arena = arena,
                 .result = out,
                 .spec = *rewriter->spec};
    self.spec.page_rows = budget.page_rows;
    self.splicer = (lp_splicer){
        .rewriter = rewriter,
        .sink = sink,
        .spec = &self.spec,
        .target = &self.target,
        .partition = task->partition,
        .marks = &self.marks,
        .pace = {task->target_size, task->max_size, .row_group_size = budget.row_group_size},
        .arena = arena,
    };
    lp_status status = merge(&self, &budget, err);
    out->merged.outputs = self.sorter ? lp_sorter_outputs(self.sorter) : self.splicer.outputs;
    out->merged.pages = self.splicer.pages;
    if (status == LP_OK) {
        status = keep_columns(&self, err);
    }
    *must_decode = lp_splicer_reused_half_a_row(&self.splicer);
    lp_sorter_destroy(self.sorter);
    lp_splicer_close(&self.splicer);
    lp_loader_close(&self.loader);
    lp_map_release(&self.bindings);
    lp_stored_form_release(&self.form);
    lp_stored_form_release(&self.candidate);
    lp_arena_release(&self.scratch);
    return status;
}

/*
 * A version 2 page, or an offset index, promises pages of whole rows. Several writers have broken
 * that promise, which shows only in the page after one that was reused. The pass then starts again.
 */
lp_status lp_pass_run(const lp_rewriter *rewriter, lp_store *sink, const lp_task *task,
                      const lp_file_list *inputs, lp_arena *arena, lp_pass_result *out,
                      lp_error *err)
{
    bool must_decode;
    const lp_status status = attempt(rewriter, sink, task, inputs, arena, out, &must_decode, err);
    if (!must_decode) {
        return status;
    }
    if (sink) {
        lp_rewrite_discard(sink, &out->merged);
    }
    lp_rewriter decoding = *rewriter;
    decoding.decode_all = true;
    return attempt(&decoding, sink, task, inputs, arena, out, &must_decode, err);
}
