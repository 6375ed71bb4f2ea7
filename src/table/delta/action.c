#include "table/delta/action.h"

#include "table/delta/path.h"

static const char STORED_NUL[] = "\xC0\x80";

static void append_spelling(lp_cursor value, lp_buffer *out)
{
    for (const uint8_t *nul; value.len > 0 && (nul = memchr(value.data, 0, value.len));) {
        const size_t before = (size_t)(nul - value.data);
        lp_buffer_append(out, value.data, before);
        lp_buffer_text(out, STORED_NUL);
        value = lp_cursor_of(nul + 1, value.len - before - 1);
    }
    lp_buffer_append(out, value.data, value.len);
}

lp_json *lp_delta_spelling_json(const char *spelling, lp_arena *arena)
{
    if (!spelling || !strstr(spelling, STORED_NUL)) {
        return lp_json_text(arena, spelling);
    }
    char *bytes = lp_arena_text(arena, spelling);
    size_t length = 0;
    for (const char *at = spelling; bytes && *at; at++) {
        const bool is_nul = lp_starts_with(at, STORED_NUL);
        bytes[length++] = (char)(is_nul ? '\0' : *at);
        at += is_nul;
    }
    return bytes ? lp_json_string(arena, lp_cursor_of(bytes, length)) : NULL;
}

/* Each member becomes its key and a NUL, then '=' and its spelling unless null, and a NUL. */
static lp_status pack_partition(const lp_json *json, lp_buffer *out, lp_error *err)
{
    out->len = 0;
    for (size_t i = 0; i < json->members.count; i++) {
        const lp_json_member *member = &json->members.items[i];
        const lp_json *value = member->value;
        lp_buffer_append(out, member->key, strlen(member->key) + 1);
        if (value->kind == LP_JSON_STRING || value->kind == LP_JSON_NUMBER) {
            lp_buffer_byte(out, '=');
            append_spelling(lp_cursor_of(value->text, value->length), out);
        } else if (value->kind == LP_JSON_BOOLEAN) {
            lp_buffer_text(out, value->boolean ? "=true" : "=false");
        } else if (value->kind != LP_JSON_NULL) {
            return lp_fail(err, LP_CORRUPT, "the partition value of %s is not text", member->key);
        }
        lp_buffer_byte(out, '\0');
    }
    return lp_buffer_check(out, err);
}

static lp_delta_partition_values *unpack_partition(const char *packed, size_t count,
                                                   lp_arena *arena)
{
    lp_delta_partition_values *values = LP_NEW(arena, lp_delta_partition_values, 1);
    lp_property *texts = LP_NEW(arena, lp_property, count);
    if (!values || !texts) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const char *value = packed + strlen(packed) + 1;
        texts[i] = (lp_property){packed, *value ? value + 1 : NULL};
        packed = value + strlen(value) + 1;
    }
    values->texts = (lp_properties){texts, count, count};
    return values;
}

static lp_status parse_partition(lp_delta_file_parser *parser, const lp_json *json,
                                 lp_delta_partition_values **out, lp_error *err)
{
    if (json->kind != LP_JSON_OBJECT) {
        return lp_fail(err, LP_CORRUPT, "partitionValues is not a map");
    }
    LP_TRY(pack_partition(json, &parser->key, err));
    const lp_cursor key = lp_buffer_bytes(&parser->key);
    lp_map_entry *entry = lp_map_insert(&parser->partitions, key);
    LP_TRY_ALLOC(entry, err);
    if (!entry->value) {
        const char *packed = lp_arena_copy(parser->arena, key);
        LP_TRY_ALLOC(packed, err);
        entry->key = lp_cursor_of(packed, key.len);
        entry->value = unpack_partition(packed, json->members.count, parser->arena);
        LP_TRY_ALLOC(entry->value, err);
    }
    *out = entry->value;
    return LP_OK;
}

/* Nearly every writer puts the count first, which saves parsing the bounds of every file. */
static int64_t count_in_stats(const char *stats)
{
    static const char start[] = "{\"numRecords\":";
    if (lp_starts_with(stats, start)) {
        const char *digits = stats + strlen(start);
        digits += *digits == ' ';
        const char *at = digits;
        int64_t count = 0;
        for (; *at >= '0' && *at <= '9' && count < INT64_MAX / 100; at++) {
            count = count * 10 + (*at - '0');
        }
        if (at > digits && (*at == ',' || *at == '}')) {
            return count;
        }
    }
    lp_arena scratch = {0};
    lp_json *json;
    lp_error ignored;
    const bool parsed = lp_json_parse(lp_cursor_of_text(stats), &scratch, &json, &ignored) == LP_OK;
    const int64_t count = parsed ? lp_json_integer_or(json, "numRecords", LP_UNKNOWN) : LP_UNKNOWN;
    lp_arena_release(&scratch);
    return count;
}

static int64_t count_rows(const lp_json *add)
{
    const char *stats = lp_json_text_or(add, "stats", NULL);
    int64_t count = stats ? count_in_stats(stats) : LP_UNKNOWN;
    if (count < 0) {
        count = lp_json_integer_or(lp_json_get(add, "stats_parsed"), "numRecords", LP_UNKNOWN);
    }
    return LP_MAX(count, LP_UNKNOWN);
}

static lp_status parse_details(lp_delta_file_parser *parser, const lp_json *json,
                               lp_delta_file *file, lp_error *err)
{
    static const lp_json unpartitioned = {.kind = LP_JSON_OBJECT};
    const lp_json *partition = lp_json_get(json, "partitionValues");
    const lp_json *vector = lp_json_get(json, "deletionVector");
    file->time_ms =
        lp_json_integer_or(json, file->is_live ? "modificationTime" : "deletionTimestamp", 0);
    file->size = lp_json_integer_or(json, "size", LP_UNKNOWN);
    file->rows = file->is_live ? count_rows(json) : LP_UNKNOWN;
    file->base_row_id = lp_json_integer_or(json, "baseRowId", LP_UNKNOWN);
    file->row_version = lp_json_integer_or(json, "defaultRowCommitVersion", LP_UNKNOWN);
    if (file->is_live && file->size < 0) {
        return lp_fail(err, LP_CORRUPT, "an add action has no size");
    }
    if (partition || file->is_live) {
        LP_TRY(
            parse_partition(parser, partition ? partition : &unpartitioned, &file->partition, err));
    }
    return vector ? lp_delta_vector_parse(vector, parser->arena, &file->vector, err) : LP_OK;
}

lp_status lp_delta_file_parse(lp_delta_file_parser *parser, const lp_json *json, bool is_live,
                              lp_delta_file **out, lp_error *err)
{
    const char *path;
    LP_TRY(lp_json_need_text(json, "path", &path, err));
    if (!*path) {
        return lp_fail(err, LP_CORRUPT, "an action has an empty path");
    }
    lp_delta_file *file = LP_NEW(parser->arena, lp_delta_file, 1);
    LP_TRY_ALLOC(file && (file->path = lp_arena_text(parser->arena, path)), err);
    file->is_live = is_live;
    file->changes_data = lp_json_boolean_or(json, "dataChange", true);
    LP_TRY_NOTE(parse_details(parser, json, file, err), err, "in the action for %s", path);
    *out = file;
    return LP_OK;
}

void lp_delta_file_parser_release(lp_delta_file_parser *parser)
{
    lp_map_release(&parser->partitions);
    lp_buffer_release(&parser->key);
}

lp_cursor lp_delta_file_key(const char *path, const lp_delta_vector *vector, lp_arena *arena)
{
    const char *key = lp_delta_path_key(path);
    if (vector) {
        key = lp_arena_format(arena, "%s\n%c%s@%" PRId64, key, vector->storage, vector->text,
                              vector->offset);
    }
    return key ? lp_cursor_of_text(key) : (lp_cursor){0};
}

static void set_if_known(lp_arena *arena, lp_json *object, const char *key, int64_t value)
{
    if (value != LP_UNKNOWN) {
        lp_json_set_integer(arena, object, key, value);
    }
}

lp_json *lp_delta_remove_json(const lp_delta_file *file, int64_t time_ms, bool data_change,
                              lp_arena *arena)
{
    lp_json *json = lp_json_object(arena);
    lp_json_set_text(arena, json, "path", file->path);
    lp_json_set_integer(arena, json, "deletionTimestamp", time_ms);
    lp_json_set_boolean(arena, json, "dataChange", data_change);
    lp_json_set_boolean(arena, json, "extendedFileMetadata",
                        file->partition && file->size != LP_UNKNOWN);
    if (file->partition) {
        lp_json *values = lp_json_set(arena, json, "partitionValues", lp_json_object(arena));
        for (size_t i = 0; i < file->partition->texts.count; i++) {
            const lp_property *text = &file->partition->texts.items[i];
            lp_json_set(arena, values, text->key, lp_delta_spelling_json(text->value, arena));
        }
    }
    set_if_known(arena, json, "size", file->size);
    if (file->vector) {
        lp_json_set(arena, json, "deletionVector", lp_delta_vector_json(file->vector, arena));
    }
    set_if_known(arena, json, "baseRowId", file->base_row_id);
    set_if_known(arena, json, "defaultRowCommitVersion", file->row_version);
    return json;
}

lp_json *lp_delta_action(const char *name, lp_json *value, lp_arena *arena)
{
    lp_json *action = lp_json_object(arena);
    lp_json_set(arena, action, name, value);
    return action;
}

lp_status lp_delta_action_write(const char *name, lp_json *value, lp_arena *arena, lp_buffer *out,
                                lp_error *err)
{
    const lp_json *action = lp_delta_action(name, value, arena);
    LP_TRY_ALLOC(action, err);
    LP_TRY(lp_json_write(action, LP_JSON_COMPACT, out, err));
    lp_buffer_byte(out, '\n');
    return lp_buffer_check(out, err);
}
