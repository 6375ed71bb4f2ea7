#include "table/iceberg/manifest_reader.h"

#include "base/random.h"
#include "table/iceberg/field_ids.h"

enum { UUID_SIZE = 16 };

typedef struct {
    lp_avro_reader avro;
    const lp_ice_manifest *manifest;
    const lp_partition_spec *spec;
    int64_t next_row_id;

    lp_value *partition;
    uint8_t *uuids;                     /* room for each value that was stored as text */
    const lp_avro_type *partition_type; /* the record that `places` was made for */
    size_t *places; /* for each of its fields, the place in the spec, or SIZE_MAX */

    /* Room for collections that have to be brought into our layout. */
    lp_buffer recoded[LP_ICE_METRIC_COUNT + 2];
    bool out_of_memory;
} reader;

static size_t find_place(const lp_partition_spec *spec, int32_t id)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].id == id) {
            return i;
        }
    }
    return SIZE_MAX;
}

/* By id. Early writers numbered a spec's fields anew each time; their order then decides. */
static void match_partition_fields(reader *r, const lp_avro_type *record)
{
    const lp_partition_spec *spec = r->spec;
    r->places = LP_NEW(&r->avro.arena, size_t, record->field_count);
    if (!r->places) {
        r->out_of_memory = true;
        lp_avro_fail(&r->avro.in);
        return;
    }
    r->partition_type = record;
    size_t missing = 0;
    for (size_t i = 0; i < spec->field_count; i++) {
        missing += spec->fields[i].transform.kind != LP_TRANSFORM_VOID;
    }
    for (size_t i = 0; i < record->field_count; i++) {
        const size_t place = find_place(spec, record->fields[i].id);
        r->places[i] = place;
        missing -= place != SIZE_MAX && spec->fields[place].transform.kind != LP_TRANSFORM_VOID;
    }
    if (missing > 0 && record->field_count != spec->field_count) {
        lp_avro_fail(&r->avro.in);
    }
    for (size_t i = 0; missing > 0 && i < record->field_count; i++) {
        r->places[i] = i;
    }
}

static lp_value read_uuid(lp_avro_decoder *in, lp_cursor stored, uint8_t *room)
{
    char text[LP_UUID_TEXT_SIZE] = "";
    if (stored.len == UUID_SIZE) {
        return lp_value_bytes(stored);
    }
    if (stored.len == sizeof text - 1) {
        memcpy(text, stored.data, stored.len);
    }
    if (!lp_uuid_parse(text, room)) {
        lp_avro_fail(in);
    }
    return lp_value_bytes(lp_cursor_of(room, UUID_SIZE));
}

static lp_value read_partition_value(reader *r, const lp_avro_type *type, size_t place)
{
    lp_avro_decoder *in = &r->avro.in;
    const lp_partition_field *field = &r->spec->fields[place];
    const uint8_t *start = in->at;
    lp_int128 unscaled = 0;
    if (field->transform.kind == LP_TRANSFORM_UNKNOWN) {
        lp_avro_skip(in, type);
        return lp_value_bytes(lp_avro_since(in, start));
    }
    switch (lp_type_value_kind(&field->type)) {
    case LP_VALUE_INTEGER:
        return lp_value_integer(lp_avro_as_integer(in, type));
    case LP_VALUE_REAL:
        return lp_value_real(lp_avro_as_real(in, type));
    case LP_VALUE_DECIMAL:
        if (!lp_decimal_from_bytes(lp_avro_as_bytes(in, type), &unscaled)) {
            lp_avro_fail(in);
        }
        return lp_value_decimal(unscaled);
    case LP_VALUE_BYTES:
        break;
    default:
        lp_avro_skip(in, type);
        return (lp_value){0};
    }
    const lp_cursor bytes = lp_avro_as_bytes(in, type);
    if (field->type.kind == LP_TYPE_FIXED && bytes.len != (size_t)field->type.length) {
        lp_avro_fail(in);
    }
    return field->type.kind == LP_TYPE_UUID ? read_uuid(in, bytes, r->uuids + place * UUID_SIZE)
                                            : lp_value_bytes(bytes);
}

static void read_partition(reader *r, const lp_avro_type *record)
{
    lp_avro_decoder *in = &r->avro.in;
    if (lp_avro_expect(in, record, LP_AVRO_RECORD) && record != r->partition_type) {
        match_partition_fields(r, record);
    }
    memset(r->partition, 0, r->spec->field_count * sizeof *r->partition);
    for (size_t i = 0; i < record->field_count && !in->failed; i++) {
        const lp_avro_type *type = lp_avro_branch(in, record->fields[i].type);
        if (r->places[i] == SIZE_MAX || type->kind == LP_AVRO_NULL) {
            lp_avro_skip(in, type);
        } else {
            r->partition[r->places[i]] = read_partition_value(r, type, r->places[i]);
        }
    }
}

static bool is_integer(const lp_avro_type *type)
{
    return type->kind == LP_AVRO_INT || type->kind == LP_AVRO_LONG;
}

static bool is_key(const lp_avro_field *field)
{
    return strcmp(field->name, "key") == 0;
}

/* Appends one pair as a block of its own. One with a null in it says nothing, and is left out. */
static void recode_pair(lp_avro_decoder *in, const lp_avro_type *pair, bool is_bound,
                        lp_buffer *out)
{
    int64_t key = 0;
    int64_t count = 0;
    lp_cursor bound = {0};
    bool is_whole = lp_avro_expect(in, pair, LP_AVRO_RECORD) && pair->field_count == 2;
    for (size_t i = 0; i < pair->field_count; i++) {
        const lp_avro_type *type = lp_avro_branch(in, pair->fields[i].type);
        if (type->kind == LP_AVRO_NULL) {
            is_whole = false;
        } else if (is_key(&pair->fields[i])) {
            key = lp_avro_as_integer(in, type);
        } else if (is_bound) {
            bound = lp_avro_as_bytes(in, type);
        } else {
            count = lp_avro_as_integer(in, type);
        }
    }
    if (is_whole) {
        lp_avro_put_long(out, 1);
        lp_avro_put_long(out, key);
        is_bound ? lp_avro_put_bytes(out, bound) : lp_avro_put_long(out, count);
    }
}

static lp_cursor finish_recoding(reader *r, lp_buffer *out)
{
    lp_avro_put_long(out, 0);
    r->out_of_memory |= out->failed;
    return lp_buffer_bytes(out);
}

static lp_cursor read_metric(reader *r, const lp_avro_type *array, lp_ice_metric metric)
{
    lp_avro_decoder *in = &r->avro.in;
    const uint8_t *start = in->at;
    if (array->kind != LP_AVRO_ARRAY || array->items->is_empty) {
        lp_avro_skip(in, array); /* a file is right without statistics */
        return (lp_cursor){0};
    }
    const lp_avro_type *pair = array->items;
    const bool is_bound = metric >= LP_ICE_LOWER_BOUNDS;
    const bool is_our_layout =
        pair->kind == LP_AVRO_RECORD && pair->field_count == 2 && is_key(&pair->fields[0]) &&
        is_integer(pair->fields[0].type) &&
        (is_bound ? pair->fields[1].type->kind == LP_AVRO_BYTES : is_integer(pair->fields[1].type));
    if (is_our_layout) {
        for (int64_t left = 0; lp_avro_next_item(in, &left);) {
            lp_avro_long(in);
            const int64_t value = lp_avro_long(in);
            lp_avro_fixed(in, is_bound ? value : 0);
        }
        return lp_avro_since(in, start);
    }
    lp_buffer *out = &r->recoded[metric];
    out->len = 0;
    for (int64_t left = 0; lp_avro_next_item(in, &left);) {
        recode_pair(in, lp_avro_branch(in, pair), is_bound, out);
    }
    return finish_recoding(r, out);
}

static lp_cursor read_integers(reader *r, const lp_avro_type *array, lp_buffer *out)
{
    lp_avro_decoder *in = &r->avro.in;
    lp_avro_expect(in, array, LP_AVRO_ARRAY);
    out->len = 0;
    for (int64_t left = 0; lp_avro_next_item(in, &left);) {
        lp_avro_put_long(out, 1);
        lp_avro_put_long(out, lp_avro_as_integer(in, lp_avro_branch(in, array->items)));
    }
    return finish_recoding(r, out);
}

static void read_file_field(reader *r, int32_t id, const lp_avro_type *type, lp_ice_entry *entry)
{
    lp_avro_decoder *in = &r->avro.in;
    for (int metric = 0; metric < LP_ICE_METRIC_COUNT; metric++) {
        if (id == LP_ICE_METRIC_FIELDS[metric].id) {
            entry->metrics[metric] = read_metric(r, type, (lp_ice_metric)metric);
            return;
        }
    }
    switch (id) {
    case LP_ICE_ID_CONTENT:
        entry->content = (lp_ice_content)lp_avro_as_integer(in, type);
        break;
    case LP_ICE_ID_FILE_PATH:
        entry->location = lp_avro_as_bytes(in, type);
        break;
    case LP_ICE_ID_FILE_FORMAT:
        entry->format = lp_avro_as_bytes(in, type);
        break;
    case LP_ICE_ID_PARTITION:
        read_partition(r, type);
        entry->partition = r->partition;
        break;
    case LP_ICE_ID_RECORD_COUNT:
        entry->rows = lp_avro_as_integer(in, type);
        break;
    case LP_ICE_ID_FILE_SIZE:
        entry->size = lp_avro_as_integer(in, type);
        break;
    case LP_ICE_ID_KEY_METADATA:
        entry->is_encrypted = lp_avro_as_bytes(in, type).len > 0;
        break;
    case LP_ICE_ID_SPLIT_OFFSETS:
        entry->split_offsets = read_integers(r, type, &r->recoded[LP_ICE_METRIC_COUNT]);
        break;
    case LP_ICE_ID_EQUALITY_IDS:
        entry->equality_ids = read_integers(r, type, &r->recoded[LP_ICE_METRIC_COUNT + 1]);
        break;
    case LP_ICE_ID_SORT_ORDER:
        entry->sort_order_id = lp_avro_as_integer(in, type);
        break;
    case LP_ICE_ID_FIRST_ROW_ID:
        entry->first_row_id = lp_avro_as_integer(in, type);
        break;
    case LP_ICE_ID_REFERENCED_FILE:
        entry->referenced_file = lp_avro_as_bytes(in, type);
        break;
    case LP_ICE_ID_CONTENT_OFFSET:
        entry->content_offset = lp_avro_as_integer(in, type);
        break;
    case LP_ICE_ID_CONTENT_SIZE:
        entry->content_size = lp_avro_as_integer(in, type);
        break;
    default:
        lp_avro_skip(in, type);
    }
}

typedef void (*field_reader)(reader *r, int32_t id, const lp_avro_type *type, lp_ice_entry *entry);

static void read_record(reader *r, const lp_avro_type *record, field_reader read_field,
                        lp_ice_entry *entry)
{
    lp_avro_decoder *in = &r->avro.in;
    lp_avro_expect(in, record, LP_AVRO_RECORD);
    for (size_t i = 0; i < record->field_count && !in->failed; i++) {
        const lp_avro_type *type = lp_avro_branch(in, record->fields[i].type);
        if (type->kind != LP_AVRO_NULL) {
            read_field(r, record->fields[i].id, type, entry);
        }
    }
}

static void read_entry_field(reader *r, int32_t id, const lp_avro_type *type, lp_ice_entry *entry)
{
    lp_avro_decoder *in = &r->avro.in;
    switch (id) {
    case LP_ICE_ID_STATUS:
        entry->status = (lp_ice_status)lp_avro_as_integer(in, type);
        break;
    case LP_ICE_ID_SNAPSHOT:
        entry->snapshot_id = lp_avro_as_integer(in, type);
        break;
    case LP_ICE_ID_SEQUENCE:
        entry->sequence = lp_avro_as_integer(in, type);
        break;
    case LP_ICE_ID_FILE_SEQUENCE:
        entry->file_sequence = lp_avro_as_integer(in, type);
        break;
    case LP_ICE_ID_DATA_FILE:
        read_record(r, type, read_file_field, entry);
        break;
    default:
        lp_avro_skip(in, type);
    }
}

/* "Sequence Number Inheritance" and "First Row ID Inheritance". */
static void inherit(reader *r, lp_ice_entry *entry)
{
    const lp_ice_manifest *manifest = r->manifest;
    if (entry->snapshot_id == LP_ICE_NONE) {
        entry->snapshot_id = manifest->snapshot_id;
    }
    if (entry->status == LP_ICE_ADDED || manifest->sequence == 0) {
        if (entry->sequence == LP_ICE_NONE) {
            entry->sequence = manifest->sequence;
        }
        if (entry->file_sequence == LP_ICE_NONE) {
            entry->file_sequence = manifest->sequence;
        }
    }
    if (manifest->first_row_id < 0 || entry->content != LP_ICE_DATA) {
        entry->first_row_id = LP_ICE_NONE;
    } else if (entry->first_row_id == LP_ICE_NONE && entry->status != LP_ICE_DELETED) {
        entry->first_row_id = r->next_row_id;
        if (__builtin_add_overflow(r->next_row_id, entry->rows, &r->next_row_id)) {
            lp_avro_fail(&r->avro.in);
        }
    }
}

static const char *find_fault(const reader *r, const lp_ice_entry *entry)
{
    if ((unsigned)entry->status >= LP_ICE_STATUS_COUNT) {
        return "has no valid status";
    }
    if (entry->location.len == 0 || memchr(entry->location.data, 0, entry->location.len)) {
        return "has no valid file path";
    }
    if ((unsigned)entry->content > LP_ICE_EQUALITY_DELETES ||
        (entry->content != LP_ICE_DATA) != r->manifest->holds_deletes) {
        return "is not of the manifest's kind of content";
    }
    if (!entry->partition) {
        return "has no partition";
    }
    return entry->sequence < 0 && entry->status != LP_ICE_DELETED ? "has no sequence number" : NULL;
}

static lp_status read_entry(reader *r, lp_ice_entry *entry, lp_error *err)
{
    *entry = lp_ice_entry_empty();
    entry->status = LP_ICE_STATUS_COUNT;
    entry->partition = r->spec->field_count == 0 ? r->partition : NULL;
    read_record(r, r->avro.schema, read_entry_field, entry);
    inherit(r, entry);
    LP_TRY_ALLOC(!r->out_of_memory, err);
    LP_TRY(lp_avro_reader_check(&r->avro, err));
    const char *fault = find_fault(r, entry);
    return fault ? lp_fail(err, LP_CORRUPT, "an entry %s", fault) : LP_OK;
}

static lp_status open_reader(reader *r, lp_cursor bytes, lp_error *err)
{
    LP_TRY(lp_avro_reader_open(&r->avro, bytes, err));
    r->partition = LP_NEW(&r->avro.arena, lp_value, r->spec->field_count);
    r->uuids = lp_arena_alloc(&r->avro.arena, r->spec->field_count, UUID_SIZE);
    return r->partition && r->uuids ? LP_OK : lp_no_memory(err);
}

/* A file cut between two blocks is still valid Avro. Recorded lengths alone are often wrong. */
static lp_status check_whole(const lp_ice_manifest *manifest, size_t length, int64_t entries,
                             lp_error *err)
{
    lp_int128 recorded = 0;
    bool is_counted = true;
    for (int status = 0; status < LP_ICE_STATUS_COUNT; status++) {
        recorded += manifest->files[status];
        is_counted = is_counted && manifest->files[status] >= 0;
    }
    if ((int64_t)length < manifest->length && (!is_counted || entries < recorded)) {
        return lp_fail(err, LP_CORRUPT, "the file is cut short: it has %zu of %" PRId64 " bytes",
                       length, manifest->length);
    }
    return LP_OK;
}

static lp_status visit_entries(reader *r, lp_cursor bytes, lp_ice_entry_visitor visit,
                               void *argument, lp_error *err)
{
    const char *location = r->manifest->location;
    LP_TRY_NOTE(open_reader(r, bytes, err), err, "reading the manifest %s", location);
    for (int64_t entries = 0;; entries++) {
        bool found;
        lp_ice_entry entry;
        lp_status status = lp_avro_reader_next(&r->avro, &found, err);
        if (status == LP_OK) {
            status = found ? read_entry(r, &entry, err)
                           : check_whole(r->manifest, bytes.len, entries, err);
        }
        LP_TRY_NOTE(status, err, "reading the manifest %s", location);
        if (!found) {
            return LP_OK;
        }
        LP_TRY(visit(argument, &entry, err));
    }
}

lp_status lp_ice_manifest_decode(lp_cursor bytes, const lp_ice_manifest *manifest,
                                 const lp_partition_spec *spec, lp_ice_entry_visitor visit,
                                 void *argument, lp_error *err)
{
    reader r = {.manifest = manifest, .spec = spec, .next_row_id = manifest->first_row_id};
    const lp_status status = visit_entries(&r, bytes, visit, argument, err);
    for (size_t i = 0; i < LP_COUNT(r.recoded); i++) {
        lp_buffer_release(&r.recoded[i]);
    }
    lp_avro_reader_close(&r.avro);
    return status;
}

lp_status lp_ice_manifest_read(lp_store *store, const lp_ice_manifest *manifest,
                               const lp_partition_spec *spec, lp_ice_entry_visitor visit,
                               void *argument, int64_t *length, lp_error *err)
{
    lp_buffer bytes = {0};
    lp_status status = store->ops->get(store, manifest->location, &bytes, err);
    if (length) {
        *length = (int64_t)bytes.len;
    }
    if (status == LP_OK) {
        status =
            lp_ice_manifest_decode(lp_buffer_bytes(&bytes), manifest, spec, visit, argument, err);
    }
    lp_buffer_release(&bytes);
    return status;
}
