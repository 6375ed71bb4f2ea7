#include "ops/cluster/parcel.h"

#include <stdio.h>
#include <xxhash.h>

#include "base/ascii.h"
#include "base/input.h"
#include "codec/json_digest.h"
#include "model/spec_json.h"
#include "parquet/file.h"
#include "store/location.h"

enum { HASH_TEXT_SIZE = 17 };

static const char *format_hash(uint64_t hash, char text[HASH_TEXT_SIZE])
{
    snprintf(text, HASH_TEXT_SIZE, "%016" PRIx64, hash);
    return text;
}

lp_json *lp_parcel_hash(uint64_t hash, lp_arena *arena)
{
    char text[HASH_TEXT_SIZE];
    return lp_json_text(arena, format_hash(hash, text));
}

lp_json *lp_parcel_start(const char *kind, const char *plan_id, lp_arena *arena)
{
    lp_json *parcel = lp_json_object(arena);
    lp_json_set_text(arena, parcel, "kind", kind);
    lp_json_set_integer(arena, parcel, "plan_version", LP_PLAN_VERSION);
    lp_json_set_text(arena, parcel, "plan_id", plan_id);
    return parcel;
}

/* The checksum covers the parcel as it is with an empty text in the checksum's place. */
void lp_parcel_seal(lp_json *parcel, lp_arena *arena)
{
    lp_json_set_text(arena, parcel, "checksum", "");
    lp_json_set(arena, parcel, "checksum", lp_parcel_hash(lp_json_digest(parcel), arena));
}

static bool is_intact(lp_json *parcel)
{
    lp_json *checksum = lp_json_get(parcel, "checksum");
    if (!lp_json_as_text(checksum)) {
        return false;
    }
    const size_t length = checksum->length;
    char expected[HASH_TEXT_SIZE];
    checksum->length = 0;
    format_hash(lp_json_digest(parcel), expected);
    checksum->length = length;
    return strcmp(checksum->text, expected) == 0;
}

lp_status lp_parcel_check(lp_json *parcel, const char *kind, const char *plan_id, lp_error *err)
{
    const int64_t version = lp_json_integer_or(parcel, "plan_version", LP_PLAN_VERSION);
    const char *found_id = lp_json_text_or(parcel, "plan_id", "");
    if (version != LP_PLAN_VERSION) {
        return lp_fail(err, LP_REFUSED,
                       "the %s has plan version %" PRId64 ", and this lakepack reads version %d",
                       kind, version, LP_PLAN_VERSION);
    }
    if (strcmp(lp_json_text_or(parcel, "kind", ""), kind) != 0) {
        const char *failure = lp_json_text_or(lp_json_get(parcel, "error"), "message", NULL);
        return lp_fail(err, LP_REFUSED, "expected a %s, and found %s%s", kind,
                       failure ? "an error: " : "something else", failure ? failure : "");
    }
    if (!is_intact(parcel)) {
        return lp_fail(err, LP_REFUSED, "a %s was edited or damaged: its checksum is wrong", kind);
    }
    if (plan_id && strcmp(found_id, plan_id) != 0) {
        return lp_fail(err, LP_REFUSED, "a %s belongs to the plan %s, not to %s", kind, found_id,
                       plan_id);
    }
    return LP_OK;
}

typedef struct {
    lp_arena *arena;
    const char *list_key;
    lp_parcels *parcels;
} parcel_reader;

static lp_status keep_parcels(void *argument, lp_json *value, lp_error *err)
{
    const parcel_reader *reader = argument;
    lp_json *listed = reader->list_key ? lp_json_get(value, reader->list_key) : NULL;
    const lp_json *list = listed ? listed : value->kind == LP_JSON_ARRAY ? value : NULL;
    for (size_t i = 0; i < (list ? lp_json_count(list) : 1); i++) {
        lp_json *copy = lp_json_clone(reader->arena, list ? list->members.items[i].value : value);
        LP_TRY(lp_json_check(copy, err));
        LP_TRY_ALLOC(LP_PUSH(reader->arena, reader->parcels, copy), err);
    }
    return LP_OK;
}

lp_status lp_parcels_read(lp_call *call, const char *path, const char *list_key, lp_parcels *out,
                          lp_error *err)
{
    *out = (lp_parcels){0};
    parcel_reader reader = {&call->scratch, list_key, out};
    lp_buffer text = {0};
    lp_arena scratch = {0};
    lp_status status = lp_input_read(call->session->context, path, &text, err);
    if (status == LP_OK && lp_cursor_trim(lp_buffer_bytes(&text)).len > 0) {
        status = lp_json_parse_each(lp_buffer_bytes(&text), &scratch, keep_parcels, &reader, err);
    }
    if (status == LP_CORRUPT) {
        lp_error_note(err, "reading %s", strcmp(path, "-") == 0 ? "standard input" : path);
    }
    lp_arena_release(&scratch);
    lp_buffer_release(&text);
    return status == LP_CORRUPT ? LP_REFUSED : status;
}

lp_status lp_parcel_hash_spec(lp_table *table, lp_arena *arena, const char **out, lp_error *err)
{
    lp_write_spec spec;
    LP_TRY(table->ops->write_spec(table, &spec, err));
    if (spec.keeps_stored_form) {
        return lp_fail(
            err, LP_REFUSED,
            "%s is a plain folder, whose files are swapped by one process: run optimize, "
            "or convert it to a table",
            table->location);
    }
    const lp_json *json = lp_write_spec_to_json(&spec, arena);
    LP_TRY(lp_json_check(json, err));
    LP_TRY_ALLOC(*out = lp_json_as_text(lp_parcel_hash(lp_json_digest(json), arena)), err);
    return LP_OK;
}

/* The footer has every page's offset and every chunk's bounds. */
lp_status lp_parcel_hash_file(lp_store *store, const char *location, uint64_t *out, lp_error *err)
{
    enum { TRAILER_SIZE = 8 };
    lp_pq_file file = {0};
    const lp_status status = lp_pq_file_open(&file, store, location, LP_UNKNOWN, err);
    if (status == LP_OK) {
        const uint8_t *trailer = file.tail.data + file.tail.len - TRAILER_SIZE;
        const size_t length = lp_load_u32(trailer);
        *out = XXH64(trailer - length, length, (uint64_t)file.size);
    }
    lp_pq_file_close(&file);
    return status;
}

lp_status lp_call_anchor_table(lp_call *call, lp_error *err)
{
    const lp_table *table = call->table;
    const char *location = table->location;
    if (location[0] == '/' || lp_location_scheme(location).len > 0) {
        return LP_OK;
    }
    lp_table *anchored;
    LP_TRY(table->store->ops->resolve(table->store, location, &call->scratch, &location, err));
    LP_TRY(lp_table_open(table->context, table->store, location, &anchored, err));
    lp_table_close(call->table);
    call->table = anchored;
    lp_json_set_text(call->arena, call->result, "location", anchored->location);
    return LP_OK;
}
