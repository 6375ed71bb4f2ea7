#include "table/delta/vector.h"

#include "base/random.h"
#include "table/delta/path.h"

enum {
    UUID_Z85_LENGTH = 20,
    FIRST_OFFSET = 1, /* after the file's version byte */
    FRAME_SIZE = 8,   /* the length before a stored bitmap, and the checksum after it */
};

lp_status lp_delta_vector_parse(const lp_json *json, lp_arena *arena, lp_delta_vector **out,
                                lp_error *err)
{
    const char *storage;
    const char *text;
    lp_delta_vector *vector = LP_NEW(arena, lp_delta_vector, 1);
    LP_TRY_ALLOC(vector, err);
    LP_TRY(lp_json_need_text(json, "storageType", &storage, err));
    LP_TRY(lp_json_need_text(json, "pathOrInlineDv", &text, err));
    LP_TRY(lp_json_need_integer(json, "sizeInBytes", &vector->size, err));
    LP_TRY(lp_json_need_integer(json, "cardinality", &vector->cardinality, err));
    vector->offset = lp_json_integer_or(json, "offset", LP_UNKNOWN);
    if (strlen(storage) != 1 || !strchr("upi", storage[0])) {
        return lp_fail(err, LP_REFUSED, "deletion vectors of storage type '%s' are not supported",
                       storage);
    }
    if (vector->size < 0 || vector->size > INT32_MAX || vector->cardinality < 0 ||
        vector->offset < LP_UNKNOWN || vector->offset > INT32_MAX) {
        return lp_fail(err, LP_CORRUPT, "a deletion vector's size, offset or count is impossible");
    }
    vector->storage = storage[0];
    LP_TRY_ALLOC(vector->text = lp_arena_text(arena, text), err);
    *out = vector;
    return LP_OK;
}

lp_json *lp_delta_vector_json(const lp_delta_vector *vector, lp_arena *arena)
{
    lp_json *json = lp_json_object(arena);
    lp_json_set_text(arena, json, "storageType", (char[]){vector->storage, '\0'});
    lp_json_set_text(arena, json, "pathOrInlineDv", vector->text);
    if (vector->offset != LP_UNKNOWN) {
        lp_json_set_integer(arena, json, "offset", vector->offset);
    }
    lp_json_set_integer(arena, json, "sizeInBytes", vector->size);
    lp_json_set_integer(arena, json, "cardinality", vector->cardinality);
    return json;
}

/* Z85 (ZeroMQ RFC 32): five characters give four bytes. */
static bool z85_decode(const char *text, size_t length, uint8_t *out)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                 ".-:+=^!/*?&<>()[]{}@%$#";
    for (size_t start = 0; start + 5 <= length; start += 5, out += 4) {
        uint64_t word = 0;
        for (size_t i = start; i < start + 5; i++) {
            const char *digit = strchr(digits, text[i]);
            if (!digit) {
                return false;
            }
            word = word * 85 + (uint64_t)(digit - digits);
        }
        if (word > UINT32_MAX) {
            return false;
        }
        lp_store_u32(out, __builtin_bswap32((uint32_t)word));
    }
    return length % 5 == 0;
}

static lp_status resolve_inline(const lp_delta_vector *vector, lp_arena *arena, lp_delete_file *out,
                                lp_error *err)
{
    const size_t length = strlen(vector->text);
    uint8_t *bytes = LP_NEW(arena, uint8_t, length);
    LP_TRY_ALLOC(bytes, err);
    if (!z85_decode(vector->text, length, bytes) || (size_t)vector->size > length / 5 * 4) {
        return lp_fail(err, LP_CORRUPT, "an inline deletion vector is not %" PRId64 " bytes of Z85",
                       vector->size);
    }
    out->inline_vector = lp_cursor_of(bytes, (size_t)vector->size);
    out->length = vector->size;
    return LP_OK;
}

static lp_status locate_by_uuid(const char *text, const char *root, lp_buffer *out, lp_error *err)
{
    const size_t length = strlen(text);
    const size_t folder = length - UUID_Z85_LENGTH;
    uint8_t bytes[16];
    char uuid[LP_UUID_TEXT_SIZE];
    if (length < UUID_Z85_LENGTH || !z85_decode(text + folder, UUID_Z85_LENGTH, bytes)) {
        return lp_fail(err, LP_CORRUPT, "the deletion vector '%s' does not end in a UUID", text);
    }
    lp_buffer_format(out, "%s/%.*s%sdeletion_vector_%s.bin", root, (int)folder, text,
                     folder > 0 && text[folder - 1] != '/' ? "/" : "", lp_uuid_format(bytes, uuid));
    return LP_OK;
}

static lp_status resolve_stored(const lp_delta_vector *vector, const char *root, lp_arena *arena,
                                lp_delete_file *out, lp_error *err)
{
    lp_buffer location = {0};
    lp_status status = LP_OK;
    if (vector->storage == 'u') {
        status = locate_by_uuid(vector->text, root, &location, err);
    } else {
        lp_delta_path_locate(root, vector->text, &location);
    }
    out->location = location.failed ? NULL : lp_arena_copy(arena, lp_buffer_bytes(&location));
    out->offset = vector->offset == LP_UNKNOWN ? FIRST_OFFSET : vector->offset;
    out->length = vector->size + FRAME_SIZE;
    lp_buffer_release(&location);
    return status == LP_OK && !out->location ? lp_no_memory(err) : status;
}

lp_status lp_delta_vector_resolve(lp_delta_vector *vector, const char *root, lp_arena *arena,
                                  lp_error *err)
{
    if (vector->resolved) {
        return LP_OK;
    }
    lp_delete_file *file = LP_NEW(arena, lp_delete_file, 1);
    LP_TRY_ALLOC(file, err);
    *file = (lp_delete_file){.kind = LP_DELETE_VECTOR,
                             .format = LP_FILE_OTHER,
                             .size = LP_UNKNOWN,
                             .rows = vector->cardinality};
    LP_TRY(vector->storage == 'i' ? resolve_inline(vector, arena, file, err)
                                  : resolve_stored(vector, root, arena, file, err));
    vector->resolved = file;
    return LP_OK;
}
