#include "table/iceberg/manifest_list.h"

#include "base/units.h"
#include "catalog/metadata_file.h"
#include "table/iceberg/avro_layout.h"
#include "table/iceberg/field_ids.h"

void lp_ice_field_summary_encode(const lp_ice_field_summary *summary, lp_buffer *out)
{
    lp_avro_put_long(out, 1);
    lp_buffer_byte(out, summary->contains_null);
    if (lp_avro_put_optional(out, summary->contains_nan != LP_ICE_NONE)) {
        lp_buffer_byte(out, summary->contains_nan != 0);
    }
    if (lp_avro_put_optional(out, summary->has_lower)) {
        lp_avro_put_bytes(out, summary->lower);
    }
    if (lp_avro_put_optional(out, summary->has_upper)) {
        lp_avro_put_bytes(out, summary->upper);
    }
}

typedef struct {
    lp_store *store;
    lp_arena *arena;
    lp_buffer bytes;
    lp_avro_reader avro;
    lp_buffer summaries;
    lp_cursor location;
} reader;

/* Version 1 has no sequence numbers, which then read as zero. */
static lp_ice_manifest empty_manifest(void)
{
    return (lp_ice_manifest){
        .length = LP_ICE_NONE,
        .snapshot_id = LP_ICE_NONE,
        .first_row_id = LP_ICE_NONE,
        .files = {LP_ICE_NONE, LP_ICE_NONE, LP_ICE_NONE},
        .rows = {LP_ICE_NONE, LP_ICE_NONE, LP_ICE_NONE},
    };
}

static lp_ice_field_summary read_summary(lp_avro_decoder *in, const lp_avro_type *record)
{
    lp_ice_field_summary summary = {.contains_null = true, .contains_nan = LP_ICE_NONE};
    if (!lp_avro_expect(in, record, LP_AVRO_RECORD) || record->is_empty) {
        lp_avro_fail(in);
    }
    for (size_t i = 0; i < record->field_count; i++) {
        const lp_avro_type *type = lp_avro_branch(in, record->fields[i].type);
        switch (type->kind == LP_AVRO_NULL ? -1 : record->fields[i].id) {
        case LP_ICE_ID_CONTAINS_NULL:
            summary.contains_null = lp_avro_as_integer(in, type) != 0;
            break;
        case LP_ICE_ID_CONTAINS_NAN:
            summary.contains_nan = lp_avro_as_integer(in, type) != 0;
            break;
        case LP_ICE_ID_LOWER_BOUND:
            summary.has_lower = true;
            summary.lower = lp_avro_as_bytes(in, type);
            break;
        case LP_ICE_ID_UPPER_BOUND:
            summary.has_upper = true;
            summary.upper = lp_avro_as_bytes(in, type);
            break;
        default:
            lp_avro_skip(in, type);
        }
    }
    return summary;
}

static void read_summaries(lp_avro_decoder *in, const lp_avro_type *array, lp_buffer *out)
{
    lp_avro_expect(in, array, LP_AVRO_ARRAY);
    for (int64_t left = 0; lp_avro_next_item(in, &left);) {
        const lp_ice_field_summary summary = read_summary(in, lp_avro_branch(in, array->items));
        lp_ice_field_summary_encode(&summary, out);
    }
    lp_avro_put_long(out, 0);
}

/* Where a field that is a long goes, or NULL. */
static int64_t *find_number(lp_ice_manifest *manifest, int32_t id)
{
    switch (id) {
    case LP_ICE_ID_MANIFEST_LENGTH:
        return &manifest->length;
    case LP_ICE_ID_ADDED_SNAPSHOT:
        return &manifest->snapshot_id;
    case LP_ICE_ID_MANIFEST_SEQUENCE:
        return &manifest->sequence;
    case LP_ICE_ID_MIN_SEQUENCE:
        return &manifest->min_sequence;
    case LP_ICE_ID_MANIFEST_FIRST_ROW_ID:
        return &manifest->first_row_id;
    case LP_ICE_ID_ADDED_FILES:
        return &manifest->files[LP_ICE_ADDED];
    case LP_ICE_ID_EXISTING_FILES:
        return &manifest->files[LP_ICE_EXISTING];
    case LP_ICE_ID_DELETED_FILES:
        return &manifest->files[LP_ICE_DELETED];
    case LP_ICE_ID_ADDED_ROWS:
        return &manifest->rows[LP_ICE_ADDED];
    case LP_ICE_ID_EXISTING_ROWS:
        return &manifest->rows[LP_ICE_EXISTING];
    case LP_ICE_ID_DELETED_ROWS:
        return &manifest->rows[LP_ICE_DELETED];
    default:
        return NULL;
    }
}

static void read_field(reader *r, int32_t id, const lp_avro_type *type, lp_ice_manifest *manifest)
{
    lp_avro_decoder *in = &r->avro.in;
    int64_t *number = find_number(manifest, id);
    if (number) {
        *number = lp_avro_as_integer(in, type);
    } else if (id == LP_ICE_ID_MANIFEST_PATH) {
        r->location = lp_avro_as_bytes(in, type);
    } else if (id == LP_ICE_ID_SPEC) {
        manifest->spec_id = (int32_t)lp_avro_as_integer(in, type);
    } else if (id == LP_ICE_ID_MANIFEST_CONTENT) {
        manifest->holds_deletes = lp_avro_as_integer(in, type) != 0;
    } else if (id == LP_ICE_ID_MANIFEST_KEY_METADATA) {
        manifest->is_encrypted = lp_avro_as_bytes(in, type).len > 0;
    } else if (id == LP_ICE_ID_SUMMARIES) {
        read_summaries(in, type, &r->summaries);
    } else {
        lp_avro_skip(in, type);
    }
}

static lp_status read_manifest(reader *r, lp_ice_manifest *manifest, lp_error *err)
{
    lp_avro_decoder *in = &r->avro.in;
    const lp_avro_type *record = r->avro.schema;
    *manifest = empty_manifest();
    r->summaries.len = 0;
    r->location = (lp_cursor){0};
    lp_avro_expect(in, record, LP_AVRO_RECORD);
    for (size_t i = 0; i < record->field_count; i++) {
        const lp_avro_type *type = lp_avro_branch(in, record->fields[i].type);
        if (type->kind != LP_AVRO_NULL) {
            read_field(r, record->fields[i].id, type, manifest);
        }
    }
    LP_TRY(lp_avro_reader_check(&r->avro, err));
    LP_TRY(lp_buffer_check(&r->summaries, err));
    if (r->location.len == 0) {
        return lp_fail(err, LP_CORRUPT, "an entry has no manifest path");
    }
    const char *summaries = lp_arena_copy(r->arena, lp_buffer_bytes(&r->summaries));
    manifest->summaries = lp_cursor_of(summaries, r->summaries.len);
    manifest->location = lp_arena_copy(r->arena, r->location);
    return summaries && manifest->location ? LP_OK : lp_no_memory(err);
}

static lp_status open_file(reader *r, const char *location, lp_error *err)
{
    lp_avro_reader_close(&r->avro);
    r->bytes.len = 0;
    LP_TRY(r->store->ops->get(r->store, location, &r->bytes, err));
    return lp_avro_reader_open(&r->avro, lp_buffer_bytes(&r->bytes), err);
}

/* Whether Java's Avro writer, or Python's fastavro, would have ended a block at this record. */
static bool fills_block(size_t size_before, size_t size_after)
{
    enum { JAVA_BLOCK = 64000, PYTHON_BLOCK = 16000 };
    return (size_before < JAVA_BLOCK && size_after >= JAVA_BLOCK) ||
           (size_before < PYTHON_BLOCK && size_after >= PYTHON_BLOCK);
}

static lp_status check_total(const lp_ice_snapshot *snapshot, const lp_ice_manifests *manifests,
                             bool of_deletes, lp_error *err)
{
    int64_t listed = 0;
    for (size_t i = 0; i < manifests->count; i++) {
        const int64_t *files = manifests->items[i].files;
        if (files[LP_ICE_ADDED] == LP_ICE_NONE || files[LP_ICE_EXISTING] == LP_ICE_NONE) {
            return LP_OK;
        }
        if (manifests->items[i].holds_deletes == of_deletes) {
            lp_ice_add(&listed, files[LP_ICE_ADDED]);
            lp_ice_add(&listed, files[LP_ICE_EXISTING]);
        }
    }
    const char *key = of_deletes ? "total-delete-files" : "total-data-files";
    int64_t total;
    lp_error ignored;
    if (lp_parse_integer(lp_json_text_or(snapshot->summary, key, "0"), &total, &ignored) == LP_OK &&
        total > listed) {
        return lp_fail(err, LP_CORRUPT,
                       "it is cut short: it has %" PRId64 " of the snapshot's %" PRId64 " %s files",
                       listed, total, of_deletes ? "delete" : "data");
    }
    return LP_OK;
}

/*
 * A list cut after its header or after a block is valid Avro, and only the summary's totals tell.
 * Some writers get those wrong, so they count only if the list ends where such a cut would end it.
 */
static lp_status read_list(reader *r, const lp_ice_snapshot *snapshot, lp_ice_manifests *out,
                           lp_error *err)
{
    bool found;
    LP_TRY(open_file(r, snapshot->manifest_list, err));
    LP_TRY(lp_avro_reader_next(&r->avro, &found, err));
    bool may_be_cut = true;
    for (size_t filled = 0; found;) {
        const uint8_t *start = r->avro.in.at;
        lp_ice_manifest manifest;
        LP_TRY(read_manifest(r, &manifest, err));
        LP_TRY_ALLOC(LP_PUSH(r->arena, out, manifest), err);
        const size_t size = (size_t)(r->avro.in.at - start);
        may_be_cut = fills_block(filled, filled + size);
        filled = r->avro.records_left > 0 ? filled + size : 0;
        LP_TRY(lp_avro_reader_next(&r->avro, &found, err));
    }
    if (may_be_cut) {
        LP_TRY(check_total(snapshot, out, false, err));
        LP_TRY(check_total(snapshot, out, true, err));
    }
    return LP_OK;
}

/* Without a list, only a manifest's own header tells its spec. */
static lp_status describe_bare_manifest(reader *r, const char *location, lp_ice_manifest *manifest,
                                        lp_error *err)
{
    LP_TRY(open_file(r, location, err));
    const char *spec_text = lp_properties_get(&r->avro.header, "partition-spec-id");
    int64_t spec_id = 0;
    if (spec_text && lp_parse_integer(spec_text, &spec_id, err) != LP_OK) {
        return lp_fail(err, LP_CORRUPT, "its partition-spec-id is not a number");
    }
    *manifest = empty_manifest();
    manifest->spec_id = (int32_t)spec_id;
    manifest->length = (int64_t)r->bytes.len;
    LP_TRY_ALLOC(manifest->location = lp_arena_text(r->arena, location), err);
    return LP_OK;
}

static lp_status read_snapshot(reader *r, const lp_ice_snapshot *snapshot, lp_ice_manifests *out,
                               lp_error *err)
{
    if (lp_json_get(snapshot->json, "key-id")) {
        return lp_fail(err, LP_REFUSED,
                       "encrypted tables are not supported: a snapshot has a key-id");
    }
    if (snapshot->manifest_list) {
        LP_TRY_NOTE(read_list(r, snapshot, out, err), err, "reading the manifest list %s",
                    snapshot->manifest_list);
        return LP_OK;
    }
    lp_json *locations;
    LP_TRY_NOTE(lp_json_need(snapshot->json, "manifests", LP_JSON_ARRAY, &locations, err), err,
                "in snapshot %" PRId64 ", which has no manifest list", snapshot->id);
    for (size_t i = 0; i < lp_json_count(locations); i++) {
        const char *location = lp_json_as_text(lp_json_at(locations, i));
        lp_ice_manifest manifest;
        if (!location) {
            return lp_fail(err, LP_CORRUPT, "snapshot %" PRId64 " names a manifest wrongly",
                           snapshot->id);
        }
        LP_TRY_NOTE(describe_bare_manifest(r, location, &manifest, err), err,
                    "reading the manifest %s", location);
        LP_TRY_ALLOC(LP_PUSH(r->arena, out, manifest), err);
    }
    return LP_OK;
}

lp_status lp_ice_manifest_list_read(lp_store *store, const lp_ice_snapshot *snapshot,
                                    lp_arena *arena, lp_ice_manifests *out, lp_error *err)
{
    reader r = {.store = store, .arena = arena};
    const lp_status status = read_snapshot(&r, snapshot, out, err);
    lp_avro_reader_close(&r.avro);
    lp_buffer_release(&r.summaries);
    lp_buffer_release(&r.bytes);
    return status;
}

static void encode_counts(const int64_t *counts, int format_version, lp_buffer *out)
{
    static const lp_ice_status ORDER[] = {LP_ICE_ADDED, LP_ICE_EXISTING, LP_ICE_DELETED};
    for (size_t i = 0; i < LP_COUNT(ORDER); i++) {
        (format_version >= 2 ? lp_avro_put_long : lp_ice_put_number)(out, counts[ORDER[i]]);
    }
}

static void encode_manifest(const lp_ice_manifest *manifest, int format_version, lp_buffer *out)
{
    lp_avro_put_bytes(out, lp_cursor_of_text(manifest->location));
    lp_avro_put_long(out, manifest->length);
    lp_avro_put_long(out, manifest->spec_id);
    if (format_version >= 2) {
        lp_avro_put_long(out, manifest->holds_deletes);
        lp_avro_put_long(out, manifest->sequence);
        lp_avro_put_long(out, manifest->min_sequence);
    }
    lp_avro_put_long(out, manifest->snapshot_id);
    encode_counts(manifest->files, format_version, out);
    encode_counts(manifest->rows, format_version, out);
    lp_ice_put_encoded(out, manifest->summaries);
    lp_avro_put_optional(out, false); /* key_metadata */
    if (format_version >= 3) {
        lp_ice_put_number(out, manifest->first_row_id);
    }
}

typedef struct {
    int format_version;
    lp_arena arena;
    lp_properties header;
    lp_buffer schema;
    lp_buffer records;
    lp_buffer block;
    lp_avro_writer avro;
} writer;

static bool set_header_number(writer *w, const char *key, int64_t value)
{
    const char *text =
        value == LP_ICE_NONE ? "null" : lp_arena_format(&w->arena, "%" PRId64, value);
    return text && lp_properties_set(&w->header, &w->arena, key, text);
}

static lp_status encode_list(writer *w, const lp_ice_snapshot *snapshot, int64_t first_row_id,
                             const lp_ice_manifests *manifests, lp_error *err)
{
    const int version = w->format_version;
    LP_TRY_ALLOC(set_header_number(w, "format-version", version) &&
                     set_header_number(w, "snapshot-id", snapshot->id) &&
                     set_header_number(w, "parent-snapshot-id", snapshot->parent_id) &&
                     (version < 2 || set_header_number(w, "sequence-number", snapshot->sequence)) &&
                     (version < 3 || set_header_number(w, "first-row-id", first_row_id)),
                 err);
    lp_ice_format_list_schema(version, &w->schema);
    const char *schema = lp_buffer_string(&w->schema);
    LP_TRY(lp_buffer_check(&w->schema, err));
    LP_TRY(lp_avro_writer_start(&w->avro, schema, LP_ICE_AVRO_COMPRESSION.codec, &w->header, err));
    if (manifests->count == 0) {
        return LP_OK;
    }
    /* One block, so that no cut leaves a shorter list that looks whole. */
    for (size_t i = 0; i < manifests->count; i++) {
        encode_manifest(&manifests->items[i], version, &w->records);
    }
    LP_TRY(lp_buffer_check(&w->records, err));
    LP_TRY(lp_avro_pack(LP_ICE_AVRO_COMPRESSION, lp_buffer_bytes(&w->records), &w->block, err));
    return lp_avro_writer_add(&w->avro, manifests->count, lp_buffer_bytes(&w->block), err);
}

lp_status lp_ice_manifest_list_write(lp_store *store, int format_version,
                                     const lp_ice_snapshot *snapshot, int64_t first_row_id,
                                     const lp_ice_manifests *manifests, lp_error *err)
{
    writer w = {.format_version = format_version};
    lp_status status = encode_list(&w, snapshot, first_row_id, manifests, err);
    if (status == LP_OK) {
        status = lp_metadata_file_write_fresh(store, snapshot->manifest_list,
                                              lp_buffer_bytes(&w.avro.file), err);
    }
    lp_avro_writer_close(&w.avro);
    lp_buffer_release(&w.block);
    lp_buffer_release(&w.records);
    lp_buffer_release(&w.schema);
    lp_arena_release(&w.arena);
    return status;
}
