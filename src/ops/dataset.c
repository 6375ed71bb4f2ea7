#include "ops/dataset.h"

#include <assert.h>
#include <stdlib.h>

#include "base/clock.h"
#include "model/predicate.h"
#include "store/location.h"
#include "table/folder/folder.h"

typedef struct {
    const lp_session *session;
    const lp_target *target;
    const lp_dataset_request *request;
    lp_open_dataset *out;
    lp_whereabouts found;
    bool is_damaged; /* what is saved, as an earlier opening found */

    lp_saved_dataset *saved; /* until something takes it */
    lp_dataset record;       /* what will be saved */
} opener;

/* ---- The state database ---- */

static lp_status tolerate(opener *self, lp_status status, lp_error *err)
{
    if (status == LP_OK || status == LP_NO_MEMORY || self->request->mode == LP_DATASET_REFRESH) {
        return status;
    }
    LP_TRY_ALLOC(self->out->trouble = lp_arena_text(&self->out->arena, err->message), err);
    return LP_OK;
}

static lp_status name_dataset(opener *self, const char *location, lp_error *err)
{
    lp_store *store = self->session->store;
    lp_arena *arena = &self->out->arena;
    LP_TRY_ALLOC(location = lp_location_trim(arena, location), err);
    return store->ops->resolve(store, location, arena, &self->out->location, err);
}

static lp_status locate(opener *self, lp_error *err)
{
    const lp_catalog *catalog = self->target->catalog;
    lp_open_dataset *out = self->out;
    *out = (lp_open_dataset){.refreshed_ms = LP_UNKNOWN, .expire_after_ms = LP_DEFAULT_EXPIRY_MS};
    if (catalog) {
        out->alias = lp_arena_format(&out->arena, "%s in %s", self->target->name, catalog->label);
        LP_TRY_ALLOC(out->alias, err);
    }
    LP_TRY(lp_target_locate(self->session, self->target, &out->arena, &self->found, err));
    const char *location = self->found.location;
    return location && location[0] ? name_dataset(self, location, err) : LP_OK;
}

/* Loads what is saved, and starts the next record from it. */
static lp_status load(opener *self, lp_error *err)
{
    const lp_dataset_request *request = self->request;
    lp_dataset *record = &self->record;
    lp_dataset_close(self->saved);
    *record = (lp_dataset){.location = self->out->location,
                           .is_declared = self->found.declaration != NULL,
                           .alias = self->out->alias,
                           .expire_after_ms = LP_UNKNOWN};
    LP_TRY(tolerate(self, lp_dataset_load(record->location, record->is_declared, &self->saved, err),
                    err));
    if (self->saved) {
        record->generation = self->saved->dataset.generation;
        record->expire_after_ms = self->saved->dataset.expire_after_ms;
    }
    if (request->expire_after_ms) {
        record->expire_after_ms = *request->expire_after_ms;
    }
    if (record->expire_after_ms >= 0) {
        self->out->expire_after_ms = record->expire_after_ms;
    }
    return LP_OK;
}

static bool has_saved(const opener *self, const char *stamp)
{
    return self->saved && self->saved->dataset.outline.len > 0 &&
           strcmp(self->saved->dataset.stamp, stamp) == 0;
}

static lp_saved_dataset *take_saved(opener *self)
{
    lp_saved_dataset *saved = self->saved;
    self->saved = NULL;
    return saved;
}

/* Saving skips the pages that are there, so damaged ones must go first. */
static lp_status discard_saved(opener *self, lp_error *err)
{
    bool was_known;
    lp_dataset_close(take_saved(self));
    return tolerate(self, lp_dataset_forget(self->out->location, NULL, &was_known, err), err);
}

/* ---- Folders ---- */

/* One bucket's name means different things at different endpoints. */
static const char *endpoint_of(lp_store *store, const char *location)
{
    if (!lp_starts_with(location, "s3")) {
        return "";
    }
    const char *endpoint = store->ops->setting(store, location, "s3.endpoint");
    endpoint = endpoint ? endpoint : getenv("AWS_ENDPOINT_URL_S3");
    endpoint = endpoint ? endpoint : getenv("AWS_ENDPOINT_URL");
    return endpoint ? endpoint : "";
}

static void pack_declared_text(const lp_declaration *declaration, lp_buffer *out)
{
    const lp_declared_syntax *syntax = &declaration->syntax;
    const int64_t settings[] = {syntax->delimiter,
                                syntax->quote,
                                syntax->escape,
                                syntax->comment,
                                syntax->header_rows,
                                syntax->footer_rows,
                                syntax->escapes_in_quotes_only,
                                syntax->quotes_hold_lines,
                                syntax->skips_blank_lines};
    lp_buffer_append(out, settings, sizeof settings);
    lp_pack_schema(out, declaration->columns);
}

/* NULL when out of memory. Only text is read by its declared columns; others get them afresh. */
static const char *folder_stamp(const opener *self)
{
    const lp_declaration *declaration = self->found.declaration;
    lp_buffer source = {0};
    lp_pack_text(&source, endpoint_of(self->session->store, self->out->location));
    if (declaration) {
        lp_pack_text(&source, self->out->alias);
        lp_pack_integer(&source, declaration->format);
        lp_pack_schema(&source, declaration->keys);
    }
    if (lp_declares_text(declaration)) {
        pack_declared_text(declaration, &source);
    }
    const char *stamp = lp_arena_format(&self->out->arena, "folder %016" PRIx64,
                                        lp_dataset_hash(lp_buffer_bytes(&source)));
    stamp = source.failed ? NULL : stamp;
    lp_buffer_release(&source);
    return stamp;
}

static bool is_young(const opener *self)
{
    const lp_dataset *saved = &self->saved->dataset;
    const int64_t *max_age = self->request->max_age_ms;
    const int64_t age = lp_clock_now_ms() - saved->refreshed_ms;
    return !self->is_damaged && !saved->is_stale && saved->refreshed_ms > 0 && age >= 0 &&
           age < (max_age ? *max_age : self->out->expire_after_ms);
}

static lp_status load_inventory(opener *self, lp_inventory *out, lp_error *err)
{
    assert(self->saved);
    *out = (lp_inventory){.pages.saved = take_saved(self)};
    return lp_inventory_unpack(out->pages.saved->dataset.outline, out, err);
}

static lp_status open_saved_folder(opener *self, lp_error *err)
{
    lp_inventory inventory;
    self->out->refreshed_ms = self->saved->dataset.refreshed_ms;
    const lp_status status = load_inventory(self, &inventory, err);
    if (status != LP_OK) {
        lp_inventory_release(&inventory);
        return status;
    }
    return lp_folder_adopt(self->session->context, self->session->store, self->out->location,
                           self->found.declaration, &inventory, &self->out->table, err);
}

static lp_status read_folder(opener *self, const lp_inventory *previous,
                             const lp_file_format *chosen, lp_error *err)
{
    const lp_dataset_request *request = self->request;
    lp_open_dataset *out = self->out;
    const lp_gather_options options = {.declaration = self->found.declaration,
                                       .format = request->format ? request->format : chosen,
                                       .may_be_empty = request->where != NULL,
                                       .previous = previous,
                                       .force = request->force,
                                       .where = request->where,
                                       .counts = &out->counts};
    out->counts = (lp_gather_counts){0};
    out->was_gathered = true;
    if (!request->where) {
        self->record.refreshed_ms = lp_clock_now_ms();
    } else {
        self->record.refreshed_ms = previous ? previous->pages.saved->dataset.refreshed_ms : 0;
        self->record.is_stale = previous && previous->pages.saved->dataset.is_stale;
    }
    out->refreshed_ms = self->record.refreshed_ms > 0 ? self->record.refreshed_ms : LP_UNKNOWN;
    return lp_folder_read(self->session->context, self->session->store, out->location, &options,
                          &out->table, err);
}

static lp_status read_folder_anew(opener *self, lp_error *err)
{
    if (!has_saved(self, self->record.stamp)) {
        return read_folder(self, NULL, NULL, err);
    }
    lp_inventory previous;
    lp_status status = load_inventory(self, &previous, err);
    if (status == LP_OK) {
        status = read_folder(self, &previous, NULL, err);
    }
    const lp_file_format format = previous.format;
    const bool is_chosen = previous.is_format_chosen;
    lp_inventory_release(&previous);
    if (status == LP_CORRUPT) { /* a damaged data file is no failure, so it is what we saved */
        LP_TRY(discard_saved(self, err));
        return read_folder(self, NULL, is_chosen ? &format : NULL, err);
    }
    return status;
}

static lp_status gather_folder(opener *self, lp_error *err)
{
    lp_open_dataset *out = self->out;
    LP_TRY(lp_target_add_partitions(self->target, self->found.declaration, &out->arena, err));
    LP_TRY(read_folder_anew(self, err));
    lp_dataset_close(take_saved(self));
    if (out->trouble || self->request->saves_nothing) {
        return LP_OK;
    }
    return tolerate(
        self, lp_inventory_save(&lp_folder_of(out->table)->inventory, self->record, err), err);
}

/* ---- Iceberg and Delta ---- */

static lp_status note_location(void *argument, const lp_data_file *file, lp_error *err)
{
    const uint64_t hash = lp_dataset_hash(lp_cursor_of_text(file->location));
    lp_buffer_append(argument, &hash, sizeof hash);
    return lp_buffer_check(argument, err);
}

static int compare_hashes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

/* Counts the hashes that only the one or the other has. */
static void count_difference(lp_buffer *before, lp_buffer *after, lp_gather_counts *out)
{
    const size_t before_count = before->len / sizeof(uint64_t);
    int64_t shared = 0;
    if (before_count > 0) {
        qsort(before->data, before_count, sizeof(uint64_t), compare_hashes);
    }
    for (size_t at = 0; before_count > 0 && at < after->len; at += sizeof(uint64_t)) {
        shared += bsearch(after->data + at, before->data, before_count, sizeof(uint64_t),
                          compare_hashes) != NULL;
    }
    out->added = (int64_t)(after->len / sizeof(uint64_t)) - shared;
    out->removed = LP_MAX((int64_t)before_count - shared, 0);
}

static lp_status list_saved_files(opener *self, lp_buffer *hashes, lp_error *err)
{
    if (!self->saved || !lp_starts_with(self->saved->dataset.stamp, "table ")) {
        return LP_OK;
    }
    lp_mirror earlier;
    lp_status status = lp_mirror_load(NULL, take_saved(self), &earlier, err);
    if (status == LP_OK) {
        status = lp_mirror_scan(&earlier, &(lp_scan_options){0}, note_location, hashes, err);
    }
    lp_mirror_release(&earlier);
    return status == LP_CORRUPT ? discard_saved(self, err) : status;
}

static lp_status count_changes(opener *self, lp_error *err)
{
    lp_buffer before = {0};
    lp_buffer after = {0};
    lp_status status = list_saved_files(self, &before, err);
    if (status == LP_OK) {
        status =
            lp_mirror_scan(&self->out->mirror, &(lp_scan_options){0}, note_location, &after, err);
    }
    count_difference(&before, &after, &self->out->counts);
    lp_buffer_release(&before);
    lp_buffer_release(&after);
    return status;
}

static lp_status mirror_table(opener *self, lp_error *err)
{
    lp_open_dataset *out = self->out;
    const bool is_refresh = self->request->mode == LP_DATASET_REFRESH;
    LP_TRY(name_dataset(self, out->table->location, err));
    LP_TRY(load(self, err));
    if (!self->saved && !is_refresh) {
        out->trouble = NULL; /* nothing was to be saved */
        return LP_OK;
    }
    LP_TRY_ALLOC(self->record.stamp = lp_mirror_stamp(out->table, &out->arena), err);
    LP_TRY(self->is_damaged ? discard_saved(self, err) : LP_OK);
    out->has_mirror = true;
    if (has_saved(self, self->record.stamp) && !self->request->force) {
        out->refreshed_ms = self->saved->dataset.refreshed_ms;
        return lp_mirror_load(out->table, take_saved(self), &out->mirror, err);
    }
    out->was_gathered = true;
    out->refreshed_ms = self->record.refreshed_ms = lp_clock_now_ms();
    LP_TRY(lp_mirror_make(out->table, &out->mirror, err));
    LP_TRY(is_refresh ? count_changes(self, err) : LP_OK);
    lp_dataset_close(take_saved(self));
    return tolerate(self, lp_mirror_save(&out->mirror, self->record, err), err);
}

/* ---- Either ---- */

static lp_status open_dataset(opener *self, lp_error *err)
{
    lp_open_dataset *out = self->out;
    lp_store *store = self->session->store;
    const lp_dataset_mode mode = self->request->mode;
    LP_TRY(locate(self, err));
    const char *stamp = out->location ? folder_stamp(self) : "";
    LP_TRY_ALLOC(stamp, err);
    /* To ask a remote store whether the folder has become a table would take listings. */
    if (mode == LP_DATASET_SAVED && out->location && store->ops->is_remote(store, out->location)) {
        LP_TRY(load(self, err));
        if (has_saved(self, stamp) && is_young(self)) {
            return open_saved_folder(self, err);
        }
    }
    LP_TRY(lp_target_open_versioned(self->session, self->target, &self->found, &out->table, err));
    if (out->table) {
        out->trouble = NULL;
        return mode == LP_DATASET_CURRENT || self->request->saves_nothing ? LP_OK
                                                                          : mirror_table(self, err);
    }
    LP_TRY(load(self, err));
    self->record.stamp = stamp;
    return mode == LP_DATASET_SAVED && has_saved(self, stamp) && is_young(self)
               ? open_saved_folder(self, err)
               : gather_folder(self, err);
}

static lp_status pass_file(void *argument, const lp_data_file *file, lp_error *err)
{
    (void)argument, (void)file, (void)err;
    return LP_OK;
}

static lp_status pass_skipped(void *argument, const lp_folder_file *file, lp_error *err)
{
    (void)argument, (void)file, (void)err;
    return LP_OK;
}

/* A scan may print as it goes, and cannot start again. So the pages that it needs are read first.
 */
static bool has_damaged_page(const opener *self)
{
    lp_open_dataset *out = self->out;
    lp_folder *folder = lp_folder_of(out->table);
    lp_scan_options options = {0};
    lp_error ignored; /* the scan itself will meet any other failure */
    if (out->was_gathered || !(folder || out->has_mirror) ||
        lp_filter_compile(self->request->scanned, out->table->schema, &out->arena, &options.filter,
                          &ignored) != LP_OK) {
        return false;
    }
    return lp_dataset_scan(out, &options, pass_file, NULL, &ignored) == LP_CORRUPT ||
           (folder && lp_folder_scan_skipped(folder, pass_skipped, NULL, &ignored) == LP_CORRUPT);
}

static lp_status open_and_mend(opener *self, lp_error *err)
{
    LP_TRY(open_dataset(self, err));
    if (!has_damaged_page(self)) {
        return LP_OK;
    }
    lp_table *table = self->out->table;
    lp_open_dataset_release(self->out);
    lp_table_close(table);
    self->is_damaged = true;
    return open_dataset(self, err);
}

lp_status lp_dataset_open(const lp_session *session, const lp_target *target,
                          const lp_dataset_request *request, lp_open_dataset *out, lp_error *err)
{
    opener self = {.session = session, .target = target, .request = request, .out = out};
    const lp_status status = open_and_mend(&self, err);
    lp_dataset_close(self.saved);
    if (status == LP_NOT_FOUND && out->location && !request->saves_nothing) {
        lp_dataset_expire(out->location); /* or the next question would get the files of before */
    }
    return status;
}

lp_status lp_dataset_identify(const lp_session *session, const lp_target *target,
                              lp_open_dataset *out, lp_error *err)
{
    opener self = {.session = session, .target = target, .out = out};
    lp_table *table = NULL;
    lp_status status = locate(&self, err);
    if (status == LP_OK && !self.found.location) {
        status = lp_target_open_versioned(session, target, &self.found, &table, err);
    }
    if (status == LP_OK && table) {
        status = name_dataset(&self, table->location, err);
        lp_table_close(table);
    }
    return status;
}

lp_status lp_dataset_scan(const lp_open_dataset *dataset, const lp_scan_options *options,
                          lp_file_visitor visit, void *argument, lp_error *err)
{
    return dataset->has_mirror
               ? lp_mirror_scan(&dataset->mirror, options, visit, argument, err)
               : dataset->table->ops->scan(dataset->table, options, visit, argument, err);
}

void lp_open_dataset_release(lp_open_dataset *dataset)
{
    lp_mirror_release(&dataset->mirror);
    lp_arena_release(&dataset->arena);
    *dataset = (lp_open_dataset){0};
}
