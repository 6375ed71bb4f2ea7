/*
 * restore_definition.c: the protocol and the metadata after a restore. The schema and the
 * properties go back; the protocol and whatever counts upwards do not.
 */
#include "table/delta/history.h"

static const char IDENTITY_MARK[] = "delta.identity.highWaterMark";
static const char LAST_COLUMN_ID[] = "delta.columnMapping.maxColumnId";

/* They describe the log, which a restore adds to and does not rewind. */
static const char *const LOG_PROPERTIES[] = {
    "delta.enableInCommitTimestamps",
    "delta.inCommitTimestampEnablementVersion",
    "delta.inCommitTimestampEnablementTimestamp",
    "delta.requireCheckpointProtectionBeforeVersion",
};

static bool tracks_rows(const lp_delta_metadata *metadata)
{
    return lp_delta_is_enabled(metadata, "rowTracking", "delta.enableRowTracking");
}

static lp_status check_compatible(const lp_delta_metadata *now, const lp_delta_metadata *past,
                                  lp_error *err)
{
    if (past->mapping != now->mapping) {
        return lp_fail(err, LP_REFUSED, "delta.columnMapping.mode has changed since");
    }
    if (tracks_rows(now) && !tracks_rows(past)) {
        return lp_fail(err, LP_REFUSED, "delta.enableRowTracking has been switched on since");
    }
    if (past->spec.field_count > 0 && lp_delta_protocol_has(&now->protocol, "clustering")) {
        return lp_fail(err, LP_REFUSED, "it is partitioned, and the table is now clustered");
    }
    return LP_OK;
}

static lp_status carry_properties(const lp_properties *now, const lp_properties *past,
                                  lp_json *metadata, lp_arena *arena, lp_error *err)
{
    lp_json *configuration = lp_json_set(arena, metadata, "configuration", lp_json_object(arena));
    LP_TRY_ALLOC(configuration, err);
    for (size_t i = 0; i < past->count; i++) {
        lp_json_set_text(arena, configuration, past->items[i].key, past->items[i].value);
    }
    for (size_t i = 0; i < LP_COUNT(LOG_PROPERTIES); i++) {
        const char *value = lp_properties_get(now, LOG_PROPERTIES[i]);
        if (value) {
            lp_json_set_text(arena, configuration, LOG_PROPERTIES[i], value);
        } else {
            lp_json_remove(configuration, LOG_PROPERTIES[i]);
        }
    }
    int64_t last_now = -1;
    int64_t last_then = -1;
    LP_TRY(lp_properties_integer(now, LAST_COLUMN_ID, &last_now, err));
    LP_TRY(lp_properties_integer(past, LAST_COLUMN_ID, &last_then, err));
    if (last_now > last_then) {
        lp_json_set_text(arena, configuration, LAST_COLUMN_ID,
                         lp_properties_get(now, LAST_COLUMN_ID));
    }
    return LP_OK;
}

static const char *stored_name(const lp_json *field)
{
    return lp_json_text_or(lp_json_get(field, "metadata"), "delta.columnMapping.physicalName",
                           lp_json_text_or(field, "name", ""));
}

/* A column that was made anew keeps only its name. */
static const lp_json *find_successor(const lp_json *fields, const lp_json *field)
{
    const lp_json *namesake = NULL;
    for (size_t i = 0; i < lp_json_count(fields); i++) {
        const lp_json *other = lp_json_at(fields, i);
        if (strcmp(stored_name(other), stored_name(field)) == 0) {
            return other;
        }
        if (strcmp(lp_json_text_or(other, "name", ""), lp_json_text_or(field, "name", "")) == 0) {
            namesake = other;
        }
    }
    return namesake;
}

/* Returns whether the field changed. */
static bool carry_identity_mark(const lp_json *fields_now, lp_json *field, lp_arena *arena)
{
    lp_json *then = lp_json_get(field, "metadata");
    const int64_t step = lp_json_integer_or(then, "delta.identity.step", 0);
    if (step == 0) {
        return false;
    }
    const lp_json *now = lp_json_get(find_successor(fields_now, field), "metadata");
    int64_t mark_now;
    int64_t mark_then;
    if (!lp_json_as_integer(lp_json_get(now, IDENTITY_MARK), &mark_now) ||
        (lp_json_as_integer(lp_json_get(then, IDENTITY_MARK), &mark_then) &&
         (step > 0 ? mark_then >= mark_now : mark_then <= mark_now))) {
        return false;
    }
    lp_json_set_integer(arena, then, IDENTITY_MARK, mark_now);
    return true;
}

static lp_status parse_schema(const lp_json *metadata, lp_arena *arena, lp_json **out,
                              lp_error *err)
{
    return lp_json_parse(lp_cursor_of_text(lp_json_text_or(metadata, "schemaString", "")), arena,
                         out, err);
}

static lp_status carry_identity_marks(const lp_json *now, lp_json *metadata, lp_arena *arena,
                                      lp_error *err)
{
    lp_json *schema_now;
    lp_json *schema;
    LP_TRY(parse_schema(now, arena, &schema_now, err));
    LP_TRY(parse_schema(metadata, arena, &schema, err));
    const lp_json *fields = lp_json_get(schema, "fields");
    bool changed = false;
    for (size_t i = 0; i < lp_json_count(fields); i++) {
        changed |=
            carry_identity_mark(lp_json_get(schema_now, "fields"), lp_json_at(fields, i), arena);
    }
    if (!changed) {
        return LP_OK;
    }
    lp_buffer text = {0};
    const lp_status status = lp_json_write(schema, LP_JSON_COMPACT, &text, err);
    lp_json_set(arena, metadata, "schemaString", lp_json_string(arena, lp_buffer_bytes(&text)));
    lp_buffer_release(&text);
    return status;
}

lp_status lp_delta_definition_restore(const lp_delta_table *table, lp_delta_definition past,
                                      lp_arena *arena, lp_delta_definition *out, lp_error *err)
{
    const lp_delta_metadata *now = &table->metadata;
    lp_delta_metadata then;
    LP_TRY(lp_delta_metadata_parse(past.protocol, past.metadata, arena, &then, err));
    LP_TRY(check_compatible(now, &then, err));

    out->protocol = lp_delta_protocol_covers(&now->protocol, &then.protocol)
                        ? table->snapshot.protocol
                        : lp_delta_protocol_merge(&now->protocol, &then.protocol, arena);
    out->metadata = lp_json_clone(arena, past.metadata);
    LP_TRY_ALLOC(out->protocol && out->metadata, err);
    if (now->id) {
        lp_json_set_text(arena, out->metadata, "id", now->id);
    }
    LP_TRY(carry_properties(&now->properties, &then.properties, out->metadata, arena, err));
    LP_TRY(carry_identity_marks(table->snapshot.metadata, out->metadata, arena, err));
    LP_TRY(lp_json_check(out->protocol, err));
    return lp_json_check(out->metadata, err);
}
