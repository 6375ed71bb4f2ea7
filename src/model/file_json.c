#include "model/file_json.h"

#include "codec/json_digest.h"
#include "model/record.h"
#include "model/spec_json.h"

static const char *const FORMATS[] = {"parquet", "orc", "avro", "other", "csv", "json", NULL};
static const char *const DELETE_KINDS[] = {"vector", "positions", "equality", NULL};

static const lp_member DATA_FILE[] = {
    {LP_MEMBER(lp_data_file, location, TEXT)},
    {LP_MEMBER(lp_data_file, format, ENUM), .names = FORMATS},
    {LP_MEMBER(lp_data_file, size, INT64)},
    {LP_MEMBER(lp_data_file, rows, INT64)},
    {LP_MEMBER(lp_data_file, first_row_id, INT64)},
    {LP_MEMBER(lp_data_file, row_version, INT64)},
    {LP_MEMBER(lp_data_file, deleted_rows, INT64)},
    {LP_MEMBER(lp_data_file, is_ordered, BOOLEAN)},
    {0},
};

static const lp_member DELETE_FILE[] = {
    {LP_MEMBER(lp_delete_file, kind, ENUM), .names = DELETE_KINDS},
    {LP_MEMBER(lp_delete_file, format, ENUM), .names = FORMATS},
    {LP_MEMBER(lp_delete_file, location, TEXT)},
    {LP_MEMBER(lp_delete_file, size, INT64)},
    {LP_MEMBER(lp_delete_file, rows, INT64)},
    {LP_MEMBER(lp_delete_file, offset, INT64)},
    {LP_MEMBER(lp_delete_file, length, INT64)},
    {LP_MEMBER(lp_delete_file, inline_vector, BYTES)},
    {0},
};

static const lp_member COLUMN[] = {
    {LP_MEMBER(lp_column_stats, field_id, INT32)}, {LP_MEMBER(lp_column_stats, bytes, INT64)},
    {LP_MEMBER(lp_column_stats, values, INT64)},   {LP_MEMBER(lp_column_stats, nulls, INT64)},
    {LP_MEMBER(lp_column_stats, nans, INT64)},     {LP_MEMBER(lp_column_stats, lower, VALUE)},
    {LP_MEMBER(lp_column_stats, upper, VALUE)},    {0},
};

/* ---- Writing ---- */

/* Objects that files share, each written when its address is first met. */
typedef struct {
    lp_map places;
    lp_json *list;
} shared_list;

typedef struct {
    lp_arena *arena;
    shared_list specs;
    shared_list partitions;
    shared_list deletes;
    bool failed;
} list_writer;

/* `holder` keeps the address, and must outlive the writer. It is new if the list is no longer. */
static size_t find_place(list_writer *writer, shared_list *shared, const void *holder)
{
    const lp_map_entry *entry = lp_map_insert(&shared->places, lp_cursor_of(holder, sizeof holder));
    writer->failed |= !entry;
    return entry ? (size_t)(entry - shared->places.entries) : 0;
}

static lp_json *values_to_json(const lp_partition *partition, lp_arena *arena)
{
    return lp_members_write(LP_MEMBER_VALUE, partition->values, partition->spec->field_count,
                            arena);
}

static size_t add_partition(list_writer *writer, const lp_data_file *file)
{
    lp_arena *arena = writer->arena;
    const lp_partition *partition = file->partition;
    const size_t place = find_place(writer, &writer->partitions, (const void *)&file->partition);
    if (place < lp_json_count(writer->partitions.list)) {
        return place;
    }
    const size_t spec = find_place(writer, &writer->specs, (const void *)&partition->spec);
    if (spec == lp_json_count(writer->specs.list)) {
        lp_json_push(arena, writer->specs.list, lp_partition_spec_to_json(partition->spec, arena));
    }
    lp_json *json = lp_json_push(arena, writer->partitions.list, lp_json_object(arena));
    lp_json_set_integer(arena, json, "spec", (int64_t)spec);
    lp_json_set(arena, json, "values", values_to_json(partition, arena));
    if (partition->spellings) {
        lp_json_set(arena, json, "spellings",
                    lp_members_write(LP_MEMBER_TEXT, (const void *)partition->spellings,
                                     partition->spec->field_count, arena));
    }
    return place;
}

static lp_json *delete_to_json(const lp_delete_file *file, lp_arena *arena)
{
    lp_json *json = lp_record_write(DELETE_FILE, file, arena);
    if (file->key_count > 0) {
        lp_json_set(arena, json, "key_ids",
                    lp_members_write(LP_MEMBER_INT32, file->key_ids, file->key_count, arena));
    }
    return json;
}

static lp_json *add_deletes(list_writer *writer, const lp_data_file *file)
{
    lp_arena *arena = writer->arena;
    lp_json *places = lp_json_array(arena);
    for (size_t i = 0; i < file->delete_count; i++) {
        const size_t place = find_place(writer, &writer->deletes, (const void *)&file->deletes[i]);
        if (place == lp_json_count(writer->deletes.list)) {
            lp_json_push(arena, writer->deletes.list, delete_to_json(file->deletes[i], arena));
        }
        lp_json_push(arena, places, lp_json_integer(arena, (int64_t)place));
    }
    return places;
}

static lp_json *file_to_json(list_writer *writer, const lp_data_file *file, bool as_output)
{
    lp_arena *arena = writer->arena;
    lp_json *json = lp_record_write(DATA_FILE, file, arena);
    const size_t partition = add_partition(writer, file);
    if (partition > 0) {
        lp_json_set_integer(arena, json, "partition", (int64_t)partition);
    }
    if (file->delete_count > 0) {
        lp_json_set(arena, json, "deletes", add_deletes(writer, file));
    }
    if (as_output) {
        lp_json_set(arena, json, "columns",
                    lp_records_write(COLUMN, file->columns, file->column_count,
                                     sizeof *file->columns, arena));
        lp_json_set(
            arena, json, "split_offsets",
            lp_members_write(LP_MEMBER_INT64, file->split_offsets, file->split_count, arena));
    }
    return json;
}

lp_json *lp_files_to_json(const lp_file_list *files, bool as_outputs, lp_arena *arena)
{
    lp_json *json = lp_json_object(arena);
    list_writer writer = {.arena = arena};
    writer.specs.list = lp_json_set(arena, json, "specs", lp_json_array(arena));
    writer.partitions.list = lp_json_set(arena, json, "partitions", lp_json_array(arena));
    writer.deletes.list = lp_json_set(arena, json, "deletes", lp_json_array(arena));
    lp_json *list = lp_json_set(arena, json, "files", lp_json_array(arena));
    for (size_t i = 0; i < files->count; i++) {
        lp_json_push(arena, list, file_to_json(&writer, files->items[i], as_outputs));
    }
    lp_map_release(&writer.specs.places);
    lp_map_release(&writer.partitions.places);
    lp_map_release(&writer.deletes.places);
    return writer.failed ? NULL : json;
}

lp_status lp_file_fingerprint(const lp_data_file *file, lp_arena *scratch, uint64_t *out,
                              lp_error *err)
{
    lp_arena_reset(scratch);
    lp_json *json = lp_record_write(DATA_FILE, file, scratch);
    lp_json_set_integer(scratch, json, "spec", file->partition->spec->id);
    lp_json_set(scratch, json, "values", values_to_json(file->partition, scratch));
    LP_TRY(lp_json_check(json, err));
    *out = lp_json_digest(json);
    for (size_t i = 0; i < file->delete_count; i++) {
        LP_TRY(lp_json_check(json = delete_to_json(file->deletes[i], scratch), err));
        *out += lp_json_digest(json);
    }
    return LP_OK;
}

/* ---- Reading ---- */

lp_status lp_file_reader_find_spec(lp_file_reader *reader, const lp_json *json,
                                   const lp_partition_spec **out, lp_error *err)
{
    lp_partition_spec *spec = LP_NEW(reader->arena, lp_partition_spec, 1);
    LP_TRY_ALLOC(spec, err);
    LP_TRY(lp_partition_spec_from_json(json, reader->arena, spec, err));
    for (size_t i = 0; i < reader->specs.count; i++) {
        *out = reader->specs.items[i];
        if ((*out)->id == spec->id && (*out)->field_count == spec->field_count) {
            return LP_OK;
        }
    }
    LP_TRY_ALLOC(LP_PUSH(reader->arena, &reader->specs, *out = spec), err);
    return LP_OK;
}

typedef struct {
    lp_file_reader *reader;
    LP_LIST(const lp_partition *) partitions;
    lp_delete_file *deletes;
    size_t delete_count;
} list_reader;

static lp_status check_place(int64_t place, size_t count, lp_error *err)
{
    return place >= 0 && (size_t)place < count
               ? LP_OK
               : lp_fail(err, LP_CORRUPT, "a file refers to item %" PRId64 " of %zu", place, count);
}

static lp_status read_partition(list_reader *list, const lp_json *specs, const lp_json *json,
                                lp_error *err)
{
    lp_file_reader *reader = list->reader;
    const lp_partition_spec *spec;
    const lp_partition *partition;
    void *values;
    void *spellings;
    size_t count;
    size_t spelled;
    LP_TRY(lp_file_reader_find_spec(
        reader, lp_json_at(specs, (size_t)lp_json_integer_or(json, "spec", 0)), &spec, err));
    LP_TRY(lp_members_read(LP_MEMBER_VALUE, lp_json_get(json, "values"), reader->arena, &values,
                           &count, err));
    LP_TRY(lp_members_read(LP_MEMBER_TEXT, lp_json_get(json, "spellings"), reader->arena,
                           &spellings, &spelled, err));
    if (count != spec->field_count || (spelled > 0 && spelled != count)) {
        return lp_fail(err, LP_CORRUPT, "a partition does not fit its spec");
    }
    LP_TRY(lp_partition_intern(reader->partitions, spec, values,
                               spelled > 0 ? (const char *const *)spellings : NULL, &partition,
                               err));
    LP_TRY_ALLOC(LP_PUSH(reader->arena, &list->partitions, partition), err);
    return LP_OK;
}

static lp_status read_delete_files(list_reader *list, const lp_json *array, lp_error *err)
{
    lp_arena *arena = list->reader->arena;
    void *items;
    LP_TRY(lp_records_read(DELETE_FILE, array, sizeof(lp_delete_file), arena, &items,
                           &list->delete_count, err));
    list->deletes = items;
    for (size_t i = 0; i < list->delete_count; i++) {
        LP_TRY(lp_members_read(LP_MEMBER_INT32, lp_json_get(lp_json_at(array, i), "key_ids"), arena,
                               &items, &list->deletes[i].key_count, err));
        list->deletes[i].key_ids = items;
    }
    return LP_OK;
}

static lp_status read_deletes_of(const list_reader *list, const lp_json *places, lp_data_file *file,
                                 lp_error *err)
{
    file->delete_count = lp_json_count(places);
    const lp_delete_file **deletes =
        LP_NEW(list->reader->arena, const lp_delete_file *, file->delete_count);
    LP_TRY_ALLOC(file->deletes = deletes, err);
    for (size_t i = 0; i < file->delete_count; i++) {
        int64_t place = -1;
        lp_json_as_integer(lp_json_at(places, i), &place);
        LP_TRY(check_place(place, list->delete_count, err));
        deletes[i] = &list->deletes[place];
    }
    return LP_OK;
}

static lp_status read_file(const list_reader *list, const lp_json *json, lp_data_file *file,
                           lp_error *err)
{
    lp_arena *arena = list->reader->arena;
    const int64_t partition = lp_json_integer_or(json, "partition", 0);
    void *items;
    LP_TRY(lp_record_read(DATA_FILE, json, arena, file, err));
    LP_TRY(lp_json_need_text(json, "location", &file->location, err));
    LP_TRY(check_place(partition, list->partitions.count, err));
    file->partition = list->partitions.items[partition];
    LP_TRY(lp_records_read(COLUMN, lp_json_get(json, "columns"), sizeof(lp_column_stats), arena,
                           &items, &file->column_count, err));
    file->columns = items;
    LP_TRY(lp_members_read(LP_MEMBER_INT64, lp_json_get(json, "split_offsets"), arena, &items,
                           &file->split_count, err));
    file->split_offsets = items;
    return read_deletes_of(list, lp_json_get(json, "deletes"), file, err);
}

lp_status lp_files_from_json(lp_file_reader *reader, const lp_json *json, lp_file_list *out,
                             lp_error *err)
{
    list_reader list = {.reader = reader};
    lp_json *files;
    const lp_json *partitions = lp_json_get(json, "partitions");
    LP_TRY(lp_json_need(json, "files", LP_JSON_ARRAY, &files, err));
    for (size_t i = 0; i < lp_json_count(partitions); i++) {
        LP_TRY(read_partition(&list, lp_json_get(json, "specs"), lp_json_at(partitions, i), err));
    }
    LP_TRY(read_delete_files(&list, lp_json_get(json, "deletes"), err));
    lp_data_file *entries = LP_NEW(reader->arena, lp_data_file, lp_json_count(files));
    LP_TRY_ALLOC(entries, err);
    *out = (lp_file_list){0};
    for (size_t i = 0; i < lp_json_count(files); i++) {
        LP_TRY(read_file(&list, lp_json_at(files, i), &entries[i], err));
        entries[i].arrival = (int64_t)i;
        LP_TRY_ALLOC(LP_PUSH(reader->arena, out, &entries[i]), err);
    }
    return LP_OK;
}
