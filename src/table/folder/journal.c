#include "table/folder/journal.h"

#include <stdlib.h>

#include "base/ascii.h"
#include "base/utf8.h"
#include "store/location.h"
#include "store/url.h"

enum { FORMAT_VERSION = 1, VERSION_DIGITS = 18, LONGEST_KEPT_NAME = 240 };

/* ---- Names ---- */

static lp_status note_version(void *argument, const lp_object *object, lp_error *err)
{
    (void)err;
    int64_t *head = argument;
    const char *name = lp_location_name(object->location);
    if (strspn(name, "0123456789") == VERSION_DIGITS &&
        strcmp(name + VERSION_DIGITS, ".json") == 0) {
        *head = LP_MAX(*head, strtoll(name, NULL, 10));
    }
    return LP_OK;
}

lp_status lp_journal_head(const lp_workplace *place, int64_t *out, lp_error *err)
{
    *out = 0;
    return place->root ? place->store->ops->list(place->store, place->journal, false, note_version,
                                                 out, err)
                       : LP_OK;
}

const char *lp_journal_location(const lp_workplace *place, int64_t version, lp_arena *arena)
{
    return lp_arena_format(arena, "%s/%0*" PRId64 ".json", place->journal, VERSION_DIGITS, version);
}

/* The ending keeps it from a reader of "*.parquet" in a folder further up. */
const char *lp_journal_kept_location(const lp_workplace *place, int64_t version,
                                     const lp_swap *swap, size_t leaving, lp_arena *arena)
{
    const char *name = swap->leaving.items[leaving].name;
    const char *slash = swap->folder[0] ? "/" : "";
    return strlen(name) > LONGEST_KEPT_NAME
               ? lp_arena_format(arena, "%s/%" PRId64 "/%s%s%zu.long", place->replaced, version,
                                 swap->folder, slash, leaving)
               : lp_arena_format(arena, "%s/%" PRId64 "/%s%s%s.old", place->replaced, version,
                                 swap->folder, slash, name);
}

/* ---- Writing ---- */

/* JSON holds only Unicode, and a name may be any bytes. */
static void put_path(lp_json *object, const char *path, lp_arena *arena)
{
    const lp_cursor bytes = lp_cursor_of_text(path);
    if (lp_utf8_is_valid(bytes)) {
        lp_json_set_text(arena, object, "path", path);
        return;
    }
    lp_buffer escaped = {0};
    lp_url_encode_path(bytes, &escaped);
    lp_json_set(arena, object, "escaped_path",
                escaped.failed ? NULL : lp_json_string(arena, lp_buffer_bytes(&escaped)));
    lp_buffer_release(&escaped);
}

static lp_json *encode_files(const lp_workplace *place, const lp_swapped_files *files,
                             lp_arena *arena)
{
    /* A local stamp would not survive a backup of the disk. */
    const bool with_stamps = place->store->ops->is_remote(place->store, place->root);
    lp_json *list = lp_json_array(arena);
    for (size_t i = 0; i < files->count; i++) {
        const lp_swapped_file *file = &files->items[i];
        lp_json *item = lp_json_push(arena, list, lp_json_object(arena));
        put_path(item, file->name, arena);
        lp_json_set_integer(arena, item, "size", file->size);
        lp_json_set_integer(arena, item, "modified_ms", file->modified_ms);
        if (file->rows != LP_UNKNOWN) {
            lp_json_set_integer(arena, item, "rows", file->rows);
        }
        if (with_stamps && file->stamp != 0) {
            lp_json_set_integer(arena, item, "stamp", file->stamp);
        }
        const char *kept = file->source ? lp_location_below(place->replaced, file->source) : NULL;
        if (kept) {
            put_path(lp_json_set(arena, item, "from", lp_json_object(arena)), kept, arena);
        }
    }
    return list;
}

static lp_json *encode(const lp_workplace *place, const lp_journal_entry *entry, lp_arena *arena)
{
    lp_json *json = lp_json_object(arena);
    lp_json_set_integer(arena, json, "format_version", FORMAT_VERSION);
    lp_json_set_integer(arena, json, "version", entry->version);
    lp_json_set_text(arena, json, "id", entry->id);
    lp_json_set_integer(arena, json, "time_ms", entry->time_ms);
    lp_json_set_text(arena, json, "operation", entry->operation);
    lp_json_set_text(arena, json, "engine", entry->engine);
    lp_json_set(arena, json, "parameters", entry->parameters);
    lp_json *swaps = lp_json_set(arena, json, "swaps", lp_json_array(arena));
    for (size_t i = 0; i < entry->swaps.count; i++) {
        const lp_swap *swap = &entry->swaps.items[i];
        lp_json *item = lp_json_push(arena, swaps, lp_json_object(arena));
        put_path(item, swap->folder, arena);
        lp_json_set(arena, item, "leaving", encode_files(place, &swap->leaving, arena));
        lp_json_set(arena, item, "entering", encode_files(place, &swap->entering, arena));
    }
    return json;
}

lp_status lp_journal_write(const lp_workplace *place, const char *location,
                           const lp_journal_entry *entry, lp_error *err)
{
    lp_arena arena = {0};
    lp_buffer text = {0};
    const lp_json *json = encode(place, entry, &arena);
    lp_status status = json ? lp_json_write(json, LP_JSON_COMPACT, &text, err) : lp_no_memory(err);
    lp_arena_release(&arena);
    if (status == LP_OK) {
        status = place->store->ops->replace(place->store, location, lp_buffer_bytes(&text), err);
    }
    lp_buffer_release(&text);
    return status;
}

/* ---- Reading. What is read here decides what is deleted, so no path may lead elsewhere. ---- */

static bool climbs(const char *path)
{
    return path[0] == '/' || strcmp(path, "..") == 0 || lp_starts_with(path, "../") ||
           lp_ends_with(path, "/..") || strstr(path, "/../");
}

static lp_status decode_path(const lp_json *object, lp_arena *arena, const char **out,
                             lp_error *err)
{
    const char *escaped = lp_json_text_or(object, "escaped_path", NULL);
    if (escaped) {
        LP_TRY_ALLOC(*out = lp_url_decode(arena, lp_cursor_of_text(escaped), false), err);
    } else {
        LP_TRY(lp_json_need_text(object, "path", out, err));
    }
    return climbs(*out) ? lp_fail(err, LP_CORRUPT, "the path %s leaves the dataset", *out) : LP_OK;
}

static lp_status decode_files(const lp_workplace *place, const lp_json *swap, const char *key,
                              lp_arena *arena, lp_swapped_files *out, lp_error *err)
{
    lp_json *list;
    LP_TRY(lp_json_need(swap, key, LP_JSON_ARRAY, &list, err));
    for (size_t i = 0; i < lp_json_count(list); i++) {
        const lp_json *item = lp_json_at(list, i);
        lp_swapped_file file = {.rows = lp_json_integer_or(item, "rows", LP_UNKNOWN),
                                .stamp = (uint32_t)lp_json_integer_or(item, "stamp", 0)};
        LP_TRY(decode_path(item, arena, &file.name, err));
        LP_TRY(lp_json_need_integer(item, "size", &file.size, err));
        LP_TRY(lp_json_need_integer(item, "modified_ms", &file.modified_ms, err));
        if (!file.name[0] || strchr(file.name, '/')) {
            return lp_fail(err, LP_CORRUPT, "'%s' is not a file's name", file.name);
        }
        const lp_json *from = lp_json_get(item, "from");
        if (from) {
            const char *kept;
            LP_TRY(decode_path(from, arena, &kept, err));
            LP_TRY_ALLOC(file.source = lp_location_join(arena, place->replaced, kept), err);
        }
        LP_TRY_ALLOC(LP_PUSH(arena, out, file), err);
    }
    return LP_OK;
}

static lp_status decode(const lp_workplace *place, lp_cursor text, lp_arena *arena,
                        lp_journal_entry *out, lp_error *err)
{
    lp_json *json;
    lp_json *swaps;
    int64_t format;
    LP_TRY(lp_json_parse(text, arena, &json, err));
    LP_TRY(lp_json_need_integer(json, "format_version", &format, err));
    if (format > FORMAT_VERSION) {
        return lp_fail(err, LP_REFUSED,
                       "a newer lakepack wrote the folder's journal, in format %" PRId64, format);
    }
    *out = (lp_journal_entry){.engine = lp_json_text_or(json, "engine", NULL)};
    LP_TRY(lp_json_need_integer(json, "version", &out->version, err));
    LP_TRY(lp_json_need_text(json, "id", &out->id, err));
    LP_TRY(lp_json_need_integer(json, "time_ms", &out->time_ms, err));
    LP_TRY(lp_json_need_text(json, "operation", &out->operation, err));
    LP_TRY(lp_json_need(json, "parameters", LP_JSON_OBJECT, &out->parameters, err));
    LP_TRY(lp_json_need(json, "swaps", LP_JSON_ARRAY, &swaps, err));
    for (size_t i = 0; i < lp_json_count(swaps); i++) {
        const lp_json *item = lp_json_at(swaps, i);
        lp_swap swap = {0};
        LP_TRY(decode_path(item, arena, &swap.folder, err));
        LP_TRY(decode_files(place, item, "leaving", arena, &swap.leaving, err));
        LP_TRY(decode_files(place, item, "entering", arena, &swap.entering, err));
        LP_TRY_ALLOC(LP_PUSH(arena, &out->swaps, swap), err);
    }
    return LP_OK;
}

lp_status lp_journal_read(const lp_workplace *place, const char *location, lp_arena *arena,
                          lp_journal_entry *out, lp_error *err)
{
    lp_buffer text = {0};
    lp_status status = place->store->ops->get(place->store, location, &text, err);
    if (status == LP_OK &&
        (status = decode(place, lp_buffer_bytes(&text), arena, out, err)) != LP_OK) {
        lp_error_note(err, "reading %s", location);
    }
    lp_buffer_release(&text);
    return status;
}

lp_status lp_journal_read_version(const lp_workplace *place, int64_t version, lp_arena *arena,
                                  lp_journal_entry *out, lp_error *err)
{
    const char *location = lp_journal_location(place, version, arena);
    LP_TRY_ALLOC(location, err);
    LP_TRY(lp_journal_read(place, location, arena, out, err));
    if (out->version != version) {
        return lp_fail(err, LP_CORRUPT, "%s holds version %" PRId64, location, out->version);
    }
    size_t count = 0;
    for (size_t i = 0; i < out->swaps.count; i++) {
        if (lp_folder_path_is_within(place->scope, out->swaps.items[i].folder)) {
            out->swaps.items[count++] = out->swaps.items[i];
        }
    }
    out->swaps.count = count;
    return LP_OK;
}
