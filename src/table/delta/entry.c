#include "table/delta/entry.h"

#include <xxhash.h>

#include "base/limit.h"
#include "parquet/records.h"
#include "store/location.h"
#include "table/delta/outline.h"
#include "table/delta/path.h"

typedef struct {
    lp_delta_reading reading;
    lp_json_visitor visit;
    void *argument;
    size_t actions;
    uint64_t fingerprint;
    lp_arena *outline_arena; /* unless NULL, plain files go to `outlined` and are not visited */
    lp_delta_file *outlined;
} action_stream;

static bool is_named(const lp_pq_node *node, const char *name)
{
    return node && strcmp(node->name, name) == 0;
}

/* The leaf's ancestor at `depth`, where a column of the file is at one; NULL if it has none. */
static const lp_pq_node *ancestor(const lp_pq_node *leaf, size_t depth)
{
    size_t own = 0;
    for (const lp_pq_node *node = leaf; node->parent; node = node->parent) {
        own++;
    }
    for (; own > depth; own--) {
        leaf = leaf->parent;
    }
    return own == depth ? leaf : NULL;
}

static bool wants_leaf(void *argument, const lp_pq_node *leaf)
{
    const action_stream *stream = argument;
    const lp_pq_node *action = ancestor(leaf, 1);
    const lp_pq_node *field = ancestor(leaf, 2);
    if (is_named(field, "partitionValues_parsed") || is_named(action, "commitInfo")) {
        return false;
    }
    if (stream->reading == LP_DELTA_READ_ADDS) {
        return is_named(action, "add");
    }
    if (is_named(field, "stats_parsed")) {
        return leaf->parent == field && is_named(leaf, "numRecords");
    }
    return !is_named(field, "tags") && !(is_named(action, "remove") && is_named(field, "stats"));
}

static lp_status pass_action(void *argument, lp_json *action, lp_error *err)
{
    action_stream *stream = argument;
    if (action->kind != LP_JSON_OBJECT) {
        return lp_fail(err, LP_CORRUPT, "action %zu is not an object", stream->actions + 1);
    }
    stream->actions++;
    return stream->visit(stream->argument, action, err);
}

/* Some writers fill a struct that should be null with nulls, zeros or empty strings. */
static bool is_hollow(const lp_json *value)
{
    if (value->kind == LP_JSON_STRING || value->kind == LP_JSON_NUMBER) {
        return value->length == 0 || (value->kind == LP_JSON_NUMBER && !strcmp(value->text, "0"));
    }
    bool hollow = !value->boolean;
    for (size_t i = 0; hollow && i < lp_json_count(value); i++) {
        hollow = is_hollow(value->members.items[i].value);
    }
    return hollow;
}

static lp_status pass_row(void *argument, lp_json *row, lp_error *err)
{
    for (size_t i = row->members.count; i-- > 0;) {
        lp_json *action = row->members.items[i].value;
        const lp_json *vector = lp_json_get(action, "deletionVector");
        if (is_hollow(action)) {
            lp_json_remove_at(row, i);
        } else if (vector && is_hollow(vector)) {
            lp_json_remove(action, "deletionVector");
        }
    }
    return pass_action(argument, row, err);
}

static lp_status stream_parquet(lp_store *store, const lp_delta_log_file *file,
                                action_stream *stream, lp_error *err)
{
    lp_pq_file parquet = {0};
    lp_status status = lp_pq_file_open(&parquet, store, file->location, file->size, err);
    if (status == LP_OK) {
        status = lp_pq_records_read(&parquet, wants_leaf, pass_row, stream, err);
    }
    lp_pq_file_close(&parquet);
    return status;
}

static lp_status stream_json(lp_store *store, const lp_delta_log_file *file, action_stream *stream,
                             lp_error *err)
{
    LP_TRY(lp_limit_check(file->location, (uint64_t)LP_MAX(file->size, 0), LP_LARGEST_WHOLE_FILE,
                          err));
    lp_buffer text = {0};
    lp_arena scratch = {0};
    if (stream->outline_arena) { /* it appends a newline, which must not move megabytes */
        LP_TRY_ALLOC(lp_buffer_reserve(&text, (size_t)file->size + 1), err);
    }
    lp_status status = store->ops->get(store, file->location, &text, err);
    if (status == LP_OK && stream->outline_arena) {
        status = lp_delta_outline_take(&text, file->version, stream->outline_arena,
                                       &stream->outlined, err);
    }
    if (status == LP_OK) {
        stream->fingerprint = XXH3_64bits(text.data, text.len);
        status = lp_json_parse_each(lp_buffer_bytes(&text), &scratch, pass_action, stream, err);
    }
    if (status == LP_OK && stream->actions == 0 && !stream->outlined) {
        status = lp_fail(err, LP_CORRUPT, "the log file is empty");
    }
    lp_arena_release(&scratch);
    lp_buffer_release(&text);
    return status;
}

static lp_status stream_file(lp_store *store, const lp_delta_log_file *file, action_stream *stream,
                             lp_error *err)
{
    const lp_status status = file->is_parquet ? stream_parquet(store, file, stream, err)
                                              : stream_json(store, file, stream, err);
    if (status != LP_OK && !strstr(err->message, file->location)) {
        lp_error_note(err, "reading %s", file->location);
    }
    return status;
}

lp_status lp_delta_actions_visit(lp_store *store, const lp_delta_log_file *file,
                                 lp_delta_reading reading, lp_json_visitor visit, void *argument,
                                 lp_error *err)
{
    action_stream stream = {.reading = reading, .visit = visit, .argument = argument};
    return stream_file(store, file, &stream, err);
}

lp_status lp_delta_fingerprint(lp_store *store, const char *location, uint64_t *out, lp_error *err)
{
    lp_buffer text = {0};
    const lp_status status = store->ops->get(store, location, &text, err);
    *out = XXH3_64bits(text.data, text.len);
    lp_buffer_release(&text);
    return status;
}

typedef struct {
    lp_delta_entry *entry;
    lp_delta_file_parser parser;
    lp_delta_file **tail;
} entry_builder;

static lp_status keep_file(entry_builder *builder, const lp_json *json, bool is_live, lp_error *err)
{
    LP_TRY(lp_delta_file_parse(&builder->parser, json, is_live, builder->tail, err));
    (*builder->tail)->version = builder->entry->file.version;
    builder->tail = &(*builder->tail)->next;
    return LP_OK;
}

static lp_status keep_json(lp_delta_entry *entry, const lp_json *json, lp_json **out, lp_error *err)
{
    LP_TRY_ALLOC(*out = lp_json_clone(&entry->arena, json), err);
    return lp_json_check(*out, err);
}

static lp_status keep_named(lp_delta_entry *entry, const lp_json *json, const char *name_key,
                            lp_delta_json_list *list, lp_error *err)
{
    const char *name;
    lp_json *copy;
    LP_TRY(lp_json_need_text(json, name_key, &name, err));
    LP_TRY(keep_json(entry, json, &copy, err));
    LP_TRY_ALLOC(LP_PUSH(&entry->arena, list, copy), err);
    return LP_OK;
}

/* Sidecars always lie in the log's own folder, so a path's name is enough, and survives a move. */
static lp_status keep_sidecar(lp_delta_entry *entry, const lp_json *json, lp_error *err)
{
    const char *path;
    LP_TRY(lp_json_need_text(json, "path", &path, err));
    const char *own = entry->file.location;
    lp_buffer location = {0};
    lp_buffer_append(&location, own, (size_t)(lp_location_name(own) - own));
    lp_buffer_text(&location, "_sidecars/");
    lp_delta_path_decode(lp_location_name(path), &location);
    const lp_delta_log_file sidecar = {
        .location =
            location.failed ? NULL : lp_arena_copy(&entry->arena, lp_buffer_bytes(&location)),
        .version = entry->file.version,
        .size = lp_json_integer_or(json, "sizeInBytes", 0),
        .modified_ms = lp_json_integer_or(json, "modificationTime", 0),
        .is_parquet = true};
    lp_buffer_release(&location);
    LP_TRY_ALLOC(sidecar.location && LP_PUSH(&entry->arena, &entry->sidecars, sidecar), err);
    return LP_OK;
}

static lp_status keep_change_file(lp_delta_entry *entry, const lp_json *json, lp_error *err)
{
    const char *path = lp_arena_text(&entry->arena, lp_json_text_or(json, "path", ""));
    LP_TRY_ALLOC(path && (!*path || LP_PUSH(&entry->arena, &entry->change_files, path)), err);
    return LP_OK;
}

static lp_status keep_commit_info(lp_delta_entry *entry, const lp_json *info, lp_error *err)
{
    LP_TRY(keep_json(entry, info, &entry->info, err));
    const char *id = lp_json_text_or(info, "txnId", NULL);
    if (id) {
        LP_TRY_ALLOC(entry->transaction_id = lp_arena_text(&entry->arena, id), err);
    }
    entry->in_commit_ms = lp_json_integer_or(info, "inCommitTimestamp", LP_UNKNOWN);
    entry->is_our_compaction =
        lp_starts_with(lp_json_text_or(info, "engineInfo", ""), "lakepack/") &&
        strcmp(lp_json_text_or(info, "operation", ""), "OPTIMIZE") == 0;
    return LP_OK;
}

/* Unknown actions are ignored, as the protocol asks: one that matters comes with a feature. */
static lp_status keep_member(entry_builder *builder, const char *name, const lp_json *json,
                             lp_error *err)
{
    lp_delta_entry *entry = builder->entry;
    if (strcmp(name, "add") == 0) {
        return keep_file(builder, json, true, err);
    }
    if (strcmp(name, "remove") == 0) {
        return keep_file(builder, json, false, err);
    }
    if (strcmp(name, "protocol") == 0) {
        return keep_json(entry, json, &entry->protocol, err);
    }
    if (strcmp(name, "metaData") == 0) {
        return keep_json(entry, json, &entry->metadata, err);
    }
    if (strcmp(name, "txn") == 0) {
        return keep_named(entry, json, "appId", &entry->transactions, err);
    }
    if (strcmp(name, "domainMetadata") == 0) {
        return keep_named(entry, json, "domain", &entry->domains, err);
    }
    if (strcmp(name, "cdc") == 0) {
        return keep_change_file(entry, json, err);
    }
    if (strcmp(name, "sidecar") == 0) {
        return keep_sidecar(entry, json, err);
    }
    return strcmp(name, "commitInfo") == 0 ? keep_commit_info(entry, json, err) : LP_OK;
}

static lp_status keep_action(void *argument, lp_json *action, lp_error *err)
{
    for (size_t i = 0; i < action->members.count; i++) {
        const lp_json_member *member = &action->members.items[i];
        if (member->value->kind != LP_JSON_NULL) {
            LP_TRY(keep_member(argument, member->key, member->value, err));
        }
    }
    return LP_OK;
}

static lp_status keep_first_action(void *argument, lp_json *action, lp_error *err)
{
    LP_TRY(keep_action(argument, action, err));
    return lp_fail(err, LP_CANCELLED, "the rest is not needed");
}

static lp_status build_entry(lp_store *store, lp_delta_entry *entry, lp_json_visitor keep,
                             lp_error *err)
{
    entry_builder builder = {
        .entry = entry, .parser = {.arena = &entry->arena}, .tail = &entry->files};
    action_stream stream = {.reading = LP_DELTA_READ_STATE, .visit = keep, .argument = &builder};
    stream.outline_arena = entry->is_outline ? &entry->arena : NULL;
    entry->in_commit_ms = LP_UNKNOWN;
    const lp_status status = stream_file(store, &entry->file, &stream, err);
    *builder.tail = stream.outlined;
    entry->fingerprint = stream.fingerprint;
    lp_delta_file_parser_release(&builder.parser);
    return keep == keep_first_action && status == LP_CANCELLED && stream.actions > 0 ? LP_OK
                                                                                     : status;
}

lp_status lp_delta_entry_read(lp_store *store, lp_delta_entry *entry, lp_error *err)
{
    return build_entry(store, entry, keep_action, err);
}

lp_status lp_delta_entry_read_info(lp_store *store, lp_delta_entry *entry, lp_error *err)
{
    return build_entry(store, entry, keep_first_action, err);
}

typedef struct {
    lp_context *context;
    lp_store *store;
    lp_delta_entry *entries;
} entry_batch;

static lp_status read_entry(void *argument, size_t index, lp_error *err)
{
    const entry_batch *batch = argument;
    LP_TRY(lp_check_cancelled(batch->context, err));
    return lp_delta_entry_read(batch->store, &batch->entries[index], err);
}

lp_status lp_delta_entries_read(lp_context *context, lp_store *store, lp_delta_entry *entries,
                                size_t count, lp_error *err)
{
    if (count == 0) {
        return LP_OK;
    }
    entry_batch batch = {context, store, entries};
    return lp_parallel_for(lp_store_pool(store, entries->file.location, context), count, read_entry,
                           &batch, err);
}

void lp_delta_entries_release(lp_delta_entry *entries, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lp_arena_release(&entries[i].arena);
    }
}
