#include "table/receipt.h"

#include "base/ascii.h"
#include "base/random.h"
#include "store/location.h"

enum { FORMAT_VERSION = 1 };

static const char IDENTITY_PREFIX[] = "_id-";
static const char RECEIPT_PREFIX[] = "_receipt-";

/* The upper half counts drains. The lower is random, since rivals count from the same number. */
int64_t lp_receipt_number_after(int64_t after)
{
    return (int64_t)((((uint64_t)after >> 32) + 1) << 32 | (uint32_t)lp_random_u64());
}

static const char *locate(const char *root, int64_t number, lp_arena *arena)
{
    return lp_arena_format(arena, "%s/" LP_RECEIPT_FOLDER "/%s%" PRId64 ".json", root,
                           RECEIPT_PREFIX, number);
}

bool lp_is_receipt(const char *location)
{
    static const char FOLDER[] = "/" LP_RECEIPT_FOLDER "/";
    const char *name = lp_location_name(location);
    return lp_starts_with(name, RECEIPT_PREFIX) && lp_ends_with(name, ".json") &&
           (size_t)(name - location) >= strlen(FOLDER) &&
           lp_starts_with(name - strlen(FOLDER), FOLDER);
}

/* ---- Reading ---- */

static lp_status parse_file(const lp_json *json, lp_taken_file *out, lp_error *err)
{
    *out = (lp_taken_file){.modified_ms = lp_json_integer_or(json, "modified_ms", LP_UNKNOWN),
                           .fingerprint = lp_json_text_or(json, "fingerprint", NULL)};
    LP_TRY(lp_json_need_text(json, "path", &out->path, err));
    return lp_json_need_integer(json, "size", &out->size, err);
}

static lp_status parse(lp_cursor text, lp_arena *arena, lp_receipt *out, lp_error *err)
{
    lp_json *json;
    lp_json *files;
    int64_t version;
    LP_TRY(lp_json_parse(text, arena, &json, err));
    LP_TRY(lp_json_need_integer(json, "format_version", &version, err));
    if (version > FORMAT_VERSION) {
        return lp_fail(err, LP_REFUSED,
                       "a newer lakepack left a receipt of format version %" PRId64
                       "; let that release finish the drain",
                       version);
    }
    *out = (lp_receipt){
        .table_id = lp_json_text_or(json, "table_id", NULL),
        .staging_id = lp_json_text_or(json, "staging_id", NULL),
        .staging_version = lp_json_integer_or(json, "staging_version", LP_VERSION_NONE),
    };
    LP_TRY(lp_json_need_integer(json, "number", &out->number, err));
    LP_TRY(lp_json_need_integer(json, "after", &out->after, err));
    LP_TRY(lp_json_need_text(json, "stamp", &out->stamp, err));
    LP_TRY(lp_json_need_text(json, "table_location", &out->table_location, err));
    LP_TRY(lp_json_need(json, "files", LP_JSON_ARRAY, &files, err));
    for (size_t i = 0; i < lp_json_count(files); i++) {
        lp_taken_file file;
        LP_TRY(parse_file(lp_json_at(files, i), &file, err));
        LP_TRY_ALLOC(LP_PUSH(arena, &out->files, file), err);
    }
    return LP_OK;
}

/* One that has been closed since it was listed is passed over. */
static lp_status add_receipt(lp_store *store, const char *location, lp_arena *arena,
                             lp_receipts *out, lp_error *err)
{
    lp_buffer text = {0};
    lp_receipt receipt;
    lp_status status = store->ops->get(store, location, &text, err);
    if (status == LP_OK) {
        status = parse(lp_buffer_bytes(&text), arena, &receipt, err);
    }
    lp_buffer_release(&text);
    if (status == LP_NOT_FOUND) {
        return LP_OK;
    }
    LP_TRY_NOTE(status, err, "reading the receipt %s", location);
    return LP_PUSH(arena, &out->open, receipt) ? LP_OK : lp_no_memory(err);
}

typedef struct {
    lp_arena *arena;
    const char *identity;
    lp_texts receipts;
} contents;

static lp_status note_entry(void *argument, const lp_object *object, lp_error *err)
{
    contents *found = argument;
    const char *name = lp_location_name(object->location);
    if (lp_is_receipt(object->location)) {
        const char *location = lp_arena_text(found->arena, object->location);
        LP_TRY_ALLOC(location && LP_PUSH(found->arena, &found->receipts, location), err);
    } else if (lp_starts_with(name, IDENTITY_PREFIX)) {
        const char *identity = name + strlen(IDENTITY_PREFIX);
        if (!found->identity || strcmp(identity, found->identity) < 0) {
            LP_TRY_ALLOC(found->identity = lp_arena_text(found->arena, identity), err);
        }
    }
    return LP_OK;
}

lp_status lp_receipts_load(lp_store *store, const char *root, lp_arena *arena, lp_receipts *out,
                           lp_error *err)
{
    contents found = {.arena = arena};
    const char *folder = lp_location_join(arena, root, LP_RECEIPT_FOLDER);
    LP_TRY_ALLOC(folder, err);
    LP_TRY(store->ops->list(store, folder, false, note_entry, &found, err));
    *out = (lp_receipts){.identity = found.identity};
    for (size_t i = 0; i < found.receipts.count; i++) {
        LP_TRY(add_receipt(store, found.receipts.items[i], arena, out, err));
    }
    return LP_OK;
}

lp_status lp_receipt_is_open(lp_store *store, const char *root, int64_t number, bool *out,
                             lp_error *err)
{
    lp_arena scratch = {0};
    lp_object object;
    const char *location = locate(root, number, &scratch);
    const lp_status status =
        location ? store->ops->stat(store, location, &object, err) : lp_no_memory(err);
    lp_arena_release(&scratch);
    *out = status == LP_OK;
    return status == LP_NOT_FOUND ? LP_OK : status;
}

lp_status lp_receipts_check_none(lp_table *staging, lp_error *err)
{
    int64_t taken = 0;
    if (staging->ops->read_stamp) {
        /* A drain that stamps the table after this version is a conflict for the commit. */
        LP_TRY(staging->ops->read_stamp(staging, LP_STAMP_TAKEN, &taken, err));
        if (taken == 0) {
            return LP_OK;
        }
    }
    lp_arena scratch = {0};
    lp_receipts receipts;
    lp_status status =
        lp_receipts_load(staging->store, staging->location, &scratch, &receipts, err);
    if (status == LP_OK && receipts.open.count > 0) {
        status = lp_fail(err, LP_REFUSED,
                         "a drain of %s into %s has a receipt open, so its files must stay as they "
                         "are; wait for that drain, or run it again to finish it",
                         staging->location, receipts.open.items[0].table_location);
    }
    lp_arena_release(&scratch);
    return status;
}

/* ---- Writing ---- */

static lp_json *to_json(const lp_receipt *receipt, lp_arena *arena)
{
    lp_json *json = lp_json_object(arena);
    lp_json_set_integer(arena, json, "format_version", FORMAT_VERSION);
    lp_json_set_integer(arena, json, "number", receipt->number);
    lp_json_set_integer(arena, json, "after", receipt->after);
    lp_json_set_text(arena, json, "stamp", receipt->stamp);
    lp_json_set_text(arena, json, "table_location", receipt->table_location);
    lp_json_set_text(arena, json, "table_id", receipt->table_id);
    lp_json_set_text(arena, json, "staging_id", receipt->staging_id);
    lp_json_set_integer(arena, json, "staging_version", receipt->staging_version);
    lp_json *files = lp_json_set(arena, json, "files", lp_json_array(arena));
    for (size_t i = 0; i < receipt->files.count; i++) {
        const lp_taken_file *file = &receipt->files.items[i];
        lp_json *item = lp_json_push(arena, files, lp_json_object(arena));
        lp_json_set_text(arena, item, "path", file->path);
        lp_json_set_integer(arena, item, "size", file->size);
        if (file->fingerprint) {
            lp_json_set_integer(arena, item, "modified_ms", file->modified_ms);
            lp_json_set_text(arena, item, "fingerprint", file->fingerprint);
        }
    }
    return json;
}

/* Each name here is its writer's alone, so one that is taken is our own write, sent twice. */
static lp_status create_own(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    LP_TRY_ALLOC(location, err);
    const lp_status status = store->ops->create(store, location, body, err);
    if (status == LP_CONFLICT) {
        lp_object object;
        return store->ops->stat(store, location, &object, err);
    }
    return status;
}

lp_status lp_receipts_identify(lp_store *store, const char *root, const char *identity,
                               lp_error *err)
{
    lp_arena scratch = {0};
    const char *location =
        lp_arena_format(&scratch, "%s/" LP_RECEIPT_FOLDER "/%s%s", root, IDENTITY_PREFIX, identity);
    const lp_status status = create_own(store, location, lp_cursor_of_text(""), err);
    lp_arena_release(&scratch);
    return status;
}

lp_status lp_receipt_open(lp_store *store, const char *root, const lp_receipt *receipt,
                          lp_error *err)
{
    lp_arena scratch = {0};
    lp_buffer text = {0};
    lp_status status = lp_json_write(to_json(receipt, &scratch), LP_JSON_COMPACT, &text, err);
    if (status == LP_OK) {
        status =
            create_own(store, locate(root, receipt->number, &scratch), lp_buffer_bytes(&text), err);
    }
    lp_buffer_release(&text);
    lp_arena_release(&scratch);
    return status;
}

lp_status lp_receipt_close(lp_store *store, const char *root, int64_t number, lp_error *err)
{
    lp_arena scratch = {0};
    const char *location = locate(root, number, &scratch);
    const lp_status status =
        location ? store->ops->remove(store, &location, 1, NULL, err) : lp_no_memory(err);
    lp_arena_release(&scratch);
    return status;
}
