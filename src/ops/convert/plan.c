/*
 * plan.c: the table that a folder becomes.
 */
#include "ops/convert/run.h"

#include "base/utf8.h"
#include "store/location.h"

/* Neither format records more by default, and all files' statistics are held at once. */
enum { MOST_COLUMNS_WITH_STATS = 100 };

/* ---- The schema ---- */

static lp_type table_type(const lp_convert_run *run, lp_type type)
{
    if (run->to_iceberg && (type.kind == LP_TYPE_INT8 || type.kind == LP_TYPE_INT16)) {
        return (lp_type){.kind = LP_TYPE_INT32};
    }
    return !run->to_iceberg && type.kind == LP_TYPE_FIXED ? (lp_type){.kind = LP_TYPE_BINARY}
                                                          : type;
}

/* Such as `dir0`: no reader of the folder has that column, so the table does not either. */
static bool is_plain_level(const lp_folder *folder, const lp_field *field)
{
    for (size_t i = 0; i < folder->layout.keys.count; i++) {
        if (folder->layout.keys.items[i].is_plain &&
            folder->base.spec->fields[i].source_id == field->id) {
            return true;
        }
    }
    return false;
}

/* Nothing but a map's key is required: a folder never promised that of the rows to come. */
static lp_status copy_children(lp_convert_run *run, const lp_field *from, lp_field *to,
                               lp_error *err)
{
    to->child_count = 0;
    LP_TRY_ALLOC(to->children = LP_NEW(&run->call->scratch, lp_field, from->child_count), err);
    for (size_t i = 0; i < from->child_count; i++) {
        const lp_field *source = &from->children[i];
        if (is_plain_level(run->folder, source)) {
            continue;
        }
        lp_field *copy = &to->children[to->child_count++];
        *copy = lp_field_named(source->name, source->id);
        copy->type = table_type(run, source->type);
        copy->required = from->type.kind == LP_TYPE_MAP && i == 0;
        run->fields[copy->id].field = copy;
        atomic_init(&run->fields[copy->id].stored_id, LP_NO_ID);
        LP_TRY(copy_children(run, source, copy, err));
    }
    return LP_OK;
}

static lp_status plan_schema(lp_convert_run *run, lp_error *err)
{
    const lp_field *schema = run->folder->base.schema;
    lp_field *root = LP_NEW(&run->call->scratch, lp_field, 1);
    run->last_id = lp_schema_highest_id(schema);
    run->fields = LP_NEW(&run->call->scratch, lp_converted_field, (size_t)run->last_id + 1);
    LP_TRY_ALLOC(root && run->fields, err);
    *root = *schema;
    run->definition.schema = root;
    return copy_children(run, schema, root, err);
}

static lp_status plan_spec(lp_convert_run *run, lp_error *err)
{
    const lp_partition_spec *found = run->folder->base.spec;
    lp_partition_spec *spec = LP_NEW(&run->call->scratch, lp_partition_spec, 1);
    lp_partition_field *fields =
        LP_NEW(&run->call->scratch, lp_partition_field, found->field_count);
    LP_TRY_ALLOC(spec && fields, err);
    spec->fields = fields;
    for (size_t i = 0; i < found->field_count; i++) {
        const lp_field *source = run->fields[found->fields[i].source_id].field;
        if (source) {
            lp_partition_field *field = &fields[spec->field_count];
            *field = found->fields[i];
            field->id = found->fields[spec->field_count++].id;
            field->type = field->source_type = source->type;
        }
    }
    run->definition.spec = spec;
    return LP_OK;
}

/* ---- The files ---- */

typedef struct {
    lp_convert_run *run;
    lp_value *values; /* room for one partition's */
} collector;

static const lp_column_stats *find_stats(const lp_data_file *file, int32_t id)
{
    for (size_t i = 0; i < file->column_count; i++) {
        if (file->columns[i].field_id == id) {
            return &file->columns[i];
        }
    }
    return NULL;
}

static bool holds_only(const lp_column_stats *stats, const lp_value *value)
{
    return value->kind == LP_VALUE_NULL
               ? stats->nulls == stats->values
               : stats->nulls == 0 && lp_value_compare(&stats->lower, value) == 0 &&
                     lp_value_compare(&stats->upper, value) == 0;
}

/* NULL if the table can give every row of the file the value that its path spells. */
static const char *find_partition_fault(const lp_convert_run *run, const lp_data_file *file,
                                        size_t index)
{
    const lp_partition_field *field = &file->partition->spec->fields[index];
    const lp_value *value = &file->partition->values[index];
    const lp_column_stats *stored = find_stats(file, field->source_id);
    if (field->transform.kind != LP_TRANSFORM_IDENTITY) {
        return "its path gives no value of that column's type";
    }
    if (field == lp_partition_find_bad_text(file->partition)) {
        return "its path spells a value that is not UTF-8";
    }
    if (stored && file->rows > 0 && !holds_only(stored, value)) {
        return "the file has that column too, and does not show that every row agrees with its "
               "path";
    }
    if (!run->to_iceberg && value->kind == LP_VALUE_BYTES && value->bytes.len == 0) {
        return "its value is the empty string, which Delta reads as null";
    }
    return NULL;
}

/* A month or an hour is padded to two digits. A longer one, such as zip=01234, may be a code. */
static bool loses_zeros(const lp_partition *partition, size_t index)
{
    const char *spelling = partition->spellings ? partition->spellings[index] : NULL;
    return spelling && spelling[0] == '0' && strlen(spelling) > 2 &&
           strspn(spelling, "0123456789") == strlen(spelling) &&
           partition->values[index].kind == LP_VALUE_INTEGER;
}

static lp_status find_partition(collector *c, const lp_data_file *file, const lp_partition **out,
                                lp_error *err)
{
    lp_convert_run *run = c->run;
    const lp_partition_spec *found = file->partition->spec;
    size_t count = 0;
    for (size_t i = 0; i < found->field_count; i++) {
        if (!run->fields[found->fields[i].source_id].field) {
            continue;
        }
        const char *fault = find_partition_fault(run, file, i);
        if (fault) {
            return lp_fail(err, LP_REFUSED, "%s cannot be partitioned by %s: %s", file->location,
                           found->fields[i].name, fault);
        }
        if (loses_zeros(file->partition, i)) {
            run->padded_number_file = file->location;
        }
        c->values[count++] = file->partition->values[i];
    }
    return lp_partition_intern(&run->partitions, run->definition.spec, c->values, NULL, out, err);
}

static lp_status keep_stats(lp_arena *arena, lp_data_file *file, lp_error *err)
{
    file->column_count = LP_MIN(file->column_count, MOST_COLUMNS_WITH_STATS);
    lp_column_stats *columns = LP_NEW(arena, lp_column_stats, file->column_count);
    LP_TRY_ALLOC(columns, err);
    for (size_t i = 0; i < file->column_count; i++) {
        lp_column_stats *stats = &columns[i];
        *stats = file->columns[i];
        /* A footer may give either zero for both, where the table's readers tell them apart. */
        if (stats->lower.kind == LP_VALUE_REAL && stats->upper.kind == LP_VALUE_REAL) {
            stats->lower.real = stats->lower.real == 0 ? -0.0 : stats->lower.real;
            stats->upper.real = stats->upper.real == 0 ? 0.0 : stats->upper.real;
        }
        LP_TRY_ALLOC(lp_value_keep(&stats->lower, arena) && lp_value_keep(&stats->upper, arena),
                     err);
    }
    file->columns = columns;
    return LP_OK;
}

static bool has_control_character(const char *text)
{
    for (; *text; text++) {
        if ((uint8_t)*text < ' ' || *text == '\x7f') {
            return true;
        }
    }
    return false;
}

static lp_status check_location(const lp_convert_run *run, const char *location, lp_error *err)
{
    const char *root = run->folder->base.location;
    if (!lp_location_below(root, location)) {
        return lp_fail(err, LP_REFUSED, "%s lies outside the folder %s", location, root);
    }
    const char *fault = !lp_utf8_is_valid(lp_cursor_of_text(location)) ? "is not UTF-8"
                        : !run->to_iceberg && has_control_character(location)
                            ? "has a control character"
                            : NULL;
    return fault ? lp_fail(err, LP_REFUSED,
                           "the path %s %s, so %s's readers would not find it; rename it", location,
                           fault, lp_convert_format_title(run))
                 : LP_OK;
}

static lp_status collect(void *argument, const lp_folder_file *found, lp_error *err)
{
    collector *c = argument;
    lp_convert_run *run = c->run;
    lp_arena *arena = &run->call->scratch;
    LP_TRY(check_location(run, found->file.location, err));
    lp_data_file *file = LP_NEW(arena, lp_data_file, 1);
    LP_TRY_ALLOC(file, err);
    *file = found->file;
    LP_TRY_ALLOC(file->location = lp_arena_text(arena, file->location), err);
    LP_TRY(find_partition(c, file, &file->partition, err));
    LP_TRY(keep_stats(arena, file, err));
    LP_TRY_ALLOC(LP_PUSH(arena, &run->definition.files, file), err);
    run->rows += file->rows;
    run->bytes += file->size;
    return LP_OK;
}

lp_status lp_convert_plan(lp_convert_run *run, lp_error *err)
{
    LP_TRY(plan_schema(run, err));
    LP_TRY(plan_spec(run, err));
    collector c = {run, LP_NEW(&run->call->scratch, lp_value, run->definition.spec->field_count)};
    LP_TRY_ALLOC(c.values, err);
    return lp_folder_scan(run->folder, &(lp_scan_options){.with_stats = true}, collect, &c, err);
}

/* ---- Field ids ---- */

static lp_status check_distinct(lp_convert_run *run, lp_map *by_id, int32_t *highest, lp_error *err)
{
    for (int32_t id = 1; id <= run->last_id; id++) {
        lp_converted_field *entry = &run->fields[id];
        if (!entry->numbered_in) {
            continue;
        }
        int32_t *stored = &entry->field->stored_id;
        *stored = entry->stored_id;
        *highest = LP_MAX(*highest, *stored);
        lp_map_entry *slot = lp_map_insert(by_id, lp_cursor_of(stored, sizeof *stored));
        LP_TRY_ALLOC(slot, err);
        const lp_converted_field *other = slot->value;
        if (other) {
            return lp_fail(err, LP_REFUSED,
                           "the field id %d is the column %s in %s, but %s in %s: Iceberg would "
                           "read them as one",
                           *stored, other->field->name, (const char *)other->numbered_in,
                           entry->field->name, (const char *)entry->numbered_in);
        }
        slot->value = entry;
    }
    return LP_OK;
}

/* Readers ignore the name mapping in a file that has ids, so the table must agree with those. */
lp_status lp_convert_adopt_ids(lp_convert_run *run, lp_error *err)
{
    lp_map by_id = {0};
    int32_t highest = 0;
    const lp_status status = check_distinct(run, &by_id, &highest, err);
    lp_map_release(&by_id);
    LP_TRY(status);
    for (int32_t id = 1; id <= run->last_id; id++) {
        lp_field *field = run->fields[id].field;
        if (field) {
            field->id = field->stored_id != LP_NO_ID ? field->stored_id : ++highest;
        }
    }
    /* The run made all of these, and has not shared them yet. */
    const lp_table_definition *definition = &run->definition;
    for (size_t i = 0; i < definition->spec->field_count; i++) {
        lp_partition_field *field = (lp_partition_field *)&definition->spec->fields[i];
        field->source_id = run->fields[field->source_id].field->id;
    }
    for (size_t f = 0; f < definition->files.count; f++) {
        const lp_data_file *file = definition->files.items[f];
        for (size_t i = 0; i < file->column_count; i++) {
            lp_column_stats *stats = (lp_column_stats *)&file->columns[i];
            stats->field_id = run->fields[stats->field_id].field->id;
        }
    }
    return LP_OK;
}
