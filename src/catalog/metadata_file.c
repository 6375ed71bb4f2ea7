#include "catalog/metadata_file.h"

#include <strings.h>

#include "codec/compress.h"
#include "store/location.h"

static lp_status parse(lp_cursor bytes, lp_arena *arena, lp_json **out, lp_error *err)
{
    const bool is_gzipped = bytes.len >= 2 && bytes.data[0] == 0x1f && bytes.data[1] == 0x8b;
    if (!is_gzipped) {
        return lp_json_parse(bytes, arena, out, err);
    }
    lp_buffer text = {0};
    lp_status status = lp_decompress_unsized(LP_CODEC_GZIP, bytes, &text, err);
    if (status == LP_OK) {
        status = lp_json_parse(lp_buffer_bytes(&text), arena, out, err);
    }
    lp_buffer_release(&text);
    return status;
}

lp_status lp_metadata_file_read(lp_store *store, const char *location, lp_arena *arena,
                                lp_json **out, lp_error *err)
{
    lp_buffer bytes = {0};
    lp_status status = store->ops->get(store, location, &bytes, err);
    if (status == LP_OK) {
        status = parse(lp_buffer_bytes(&bytes), arena, out, err);
        if (status != LP_OK) {
            lp_error_note(err, "reading %s", location);
        }
    }
    lp_buffer_release(&bytes);
    return status;
}

static const char *property(const lp_json *metadata, const char *key, const char *fallback)
{
    return lp_json_text_or(lp_json_get(metadata, "properties"), key, fallback);
}

static bool wants_gzip(const lp_json *metadata)
{
    return strcasecmp(property(metadata, "write.metadata.compression-codec", ""), "gzip") == 0;
}

lp_status lp_metadata_file_encode(const lp_json *metadata, lp_buffer *out, lp_error *err)
{
    if (!wants_gzip(metadata)) {
        return lp_json_write(metadata, LP_JSON_COMPACT, out, err);
    }
    lp_buffer text = {0};
    lp_status status = lp_json_write(metadata, LP_JSON_COMPACT, &text, err);
    if (status == LP_OK) {
        status =
            lp_compress((lp_compression){.codec = LP_CODEC_GZIP}, lp_buffer_bytes(&text), out, err);
    }
    lp_buffer_release(&text);
    return status;
}

const char *lp_metadata_file_suffix(const lp_json *metadata)
{
    return wants_gzip(metadata) ? ".gz.metadata.json" : ".metadata.json";
}

static bool is_suffix(const char *text)
{
    return strcmp(text, ".metadata.json") == 0 || strcmp(text, ".gz.metadata.json") == 0 ||
           strcmp(text, ".metadata.json.gz") == 0;
}

lp_metadata_name lp_metadata_file_classify(const char *location, int64_t *version)
{
    const char *name = lp_location_name(location);
    *version = -1;
    if (name[0] == '.' ||
        !(lp_ends_with(name, ".metadata.json") || lp_ends_with(name, ".metadata.json.gz"))) {
        return LP_METADATA_NAME_OTHER;
    }
    const char *number = name + (name[0] == 'v');
    const size_t digits = strspn(number, "0123456789");
    const bool is_counted = name[0] == 'v' && is_suffix(number + digits);
    /* A Hadoop table's unfinished commit is named by a UUID, whose first part may be all digits. */
    const bool is_uuid = strcspn(name, ".") == 36 && digits == 8;
    if (digits == 0 || digits > 18 || is_uuid || !(is_counted || number[digits] == '-')) {
        return LP_METADATA_NAME_CATALOG;
    }
    *version = 0;
    for (size_t i = 0; i < digits; i++) {
        *version = *version * 10 + (number[i] - '0');
    }
    return is_counted ? LP_METADATA_NAME_COUNTED : LP_METADATA_NAME_CATALOG;
}

const char *lp_metadata_file_locate(const lp_json *metadata, const char *name, lp_arena *arena)
{
    const char *folder = property(metadata, "write.metadata.path", NULL);
    if (!folder) {
        folder = lp_location_join(arena, lp_json_text_or(metadata, "location", ""), "metadata");
    }
    return folder && name ? lp_location_join(arena, folder, name) : NULL;
}

lp_status lp_metadata_file_write_fresh(lp_store *store, const char *location, lp_cursor body,
                                       lp_error *err)
{
    const lp_status status = store->ops->create(store, location, body, err);
    if (status == LP_CONFLICT) {
        return LP_OK; /* nobody else knows the name: the store retried, and met its own write */
    }
    return status == LP_OUTCOME_UNKNOWN ? LP_IO : status;
}

void lp_metadata_file_discard(lp_store *store, const char *const *locations, size_t count)
{
    lp_error ignored;
    if (count > 0) {
        (void)store->ops->remove(store, locations, count, NULL, &ignored);
    }
}

bool lp_is_metadata_file(const char *location)
{
    int64_t version;
    return lp_metadata_file_classify(location, &version) != LP_METADATA_NAME_OTHER;
}
