#include "rewrite/column.h"

#include "model/carry.h"
#include "parquet/kernels.h"

enum { SYNTHETIC_ROWS = 16384 }; /* at a time, for a column that is read from nowhere */

/* ---- Columns that the file lacks ---- */

/* The identity partition value, else the initial default, else null. A folder spells its value. */
static lp_value filler_of(const lp_field *field, const lp_partition *partition,
                          const char **spelling)
{
    for (size_t i = 0; partition && i < partition->spec->field_count; i++) {
        const lp_partition_field *candidate = &partition->spec->fields[i];
        if (candidate->source_id == field->id &&
            candidate->transform.kind == LP_TRANSFORM_IDENTITY) {
            *spelling = partition->spellings ? partition->spellings[i] : NULL;
            return partition->values[i];
        }
    }
    return field->has_default ? field->initial_default : (lp_value){0};
}

static lp_status store_filler(lp_column_reader *reader, lp_arena *scratch, lp_error *err)
{
    const lp_pq_node *target = reader->column->target;
    const lp_field *field = target->field;
    const lp_partition *partition = reader->source->entry->partition;
    const char *spelling = NULL;
    lp_value filler;
    if (reader->spec->origin && field->origin) {
        const lp_value theirs = filler_of(field->origin, partition, &spelling);
        LP_TRY(lp_value_carry(field, &theirs, spelling, scratch, &filler, err));
    } else {
        filler = filler_of(field, reader->spec->origin ? NULL : partition, &spelling);
    }
    return filler.kind == LP_VALUE_NULL
               ? LP_OK
               : lp_value_to_stored(target, &filler, &reader->dictionary_space, err);
}

static lp_status prepare_filler(lp_column_reader *reader, lp_error *err)
{
    const lp_pq_node *target = reader->column->target;
    lp_pq_value_buffer_clear(&reader->dictionary_space, lp_pq_value_width(target));
    if (reader->column->takes_filler && target->field) {
        lp_arena scratch = {0};
        const lp_status status = store_filler(reader, &scratch, err);
        lp_arena_release(&scratch);
        LP_TRY(status);
    }
    reader->dictionary_id = lp_pq_new_dictionary_id();
    return lp_pq_value_buffer_view(&reader->dictionary_space, &reader->dictionary, err);
}

/* Under column mapping, the stored name would mean nothing to the user. */
static lp_status refuse_null(const lp_column_reader *reader, lp_error *err)
{
    const lp_pq_node *target = reader->column->target;
    char stored[LP_PQ_PATH_SIZE];
    lp_buffer path = {0};
    const bool is_named =
        target->field && lp_schema_format_path(reader->spec->schema, target->field->id, &path);
    lp_error_set(err, "the table requires a value for %s, and a row has none",
                 is_named ? lp_buffer_string(&path) : lp_pq_node_path(target, stored));
    lp_buffer_release(&path);
    return LP_REFUSED;
}

/* Turns the neighbour's entries, or bare rows, into the absent column's. */
static lp_status fill_in(lp_column_reader *reader, lp_pq_vector *vector, lp_error *err)
{
    const lp_column_binding *column = reader->column;
    const lp_pq_node *target = column->target;
    lp_vector_space *space = &reader->translated;
    uint8_t *repetition = lp_buffer_resize(&space->repetition, vector->entries, 1);
    uint8_t *definition = lp_buffer_resize(&space->definition, vector->entries, 1);
    uint32_t *indices = lp_buffer_resize(&space->indices, vector->entries, sizeof *indices);
    LP_TRY_ALLOC(repetition && definition && indices, err);

    const uint8_t enclosed =
        reader->dictionary.count ? target->definition_level : column->null_level;
    size_t entries = 0;
    if (column->leaf == LP_NO_LEAF) {
        entries = vector->entries;
        memset(repetition, 0, entries);
        memset(definition, enclosed, entries);
    } else {
        for (size_t i = 0; i < vector->entries; i++) {
            const uint8_t level = vector->definition[i];
            repetition[entries] = vector->repetition ? vector->repetition[i] : 0;
            definition[entries] = level < column->enclosed_from ? column->levels[level] : enclosed;
            entries += repetition[entries] <= column->enclosed_repetition;
        }
    }
    const lp_pq_kernel_set *kernels = lp_pq_kernels();
    if (kernels->count_level(definition, entries, LP_FORBIDDEN_LEVEL) > 0) {
        return refuse_null(reader, err);
    }
    const size_t present = kernels->count_level(definition, entries, target->definition_level);
    *vector = (lp_pq_vector){
        .entries = entries,
        .rows = vector->rows,
        .present = present,
        .repetition = target->repetition_level ? repetition : NULL,
        .definition = target->definition_level ? definition : NULL,
        .values = reader->dictionary,
        .indices = memset(indices, 0, present * sizeof *indices),
        .dictionary_id = reader->dictionary_id,
    };
    return LP_OK;
}

/* ---- Columns whose type has changed ---- */

static lp_status translate_levels(lp_column_reader *reader, lp_pq_vector *vector, lp_error *err)
{
    const uint8_t *levels = reader->column->levels;
    uint8_t *definition = lp_buffer_resize(&reader->translated.definition, vector->entries, 1);
    LP_TRY_ALLOC(definition, err);
    if (vector->present == vector->entries) {
        memset(definition, reader->column->target->definition_level, vector->entries);
    } else {
        for (size_t i = 0; i < vector->entries; i++) {
            definition[i] = levels[vector->definition[i]];
        }
        if (lp_pq_kernels()->count_level(definition, vector->entries, LP_FORBIDDEN_LEVEL) > 0) {
            return refuse_null(reader, err);
        }
    }
    vector->definition = reader->column->target->definition_level ? definition : NULL;
    return LP_OK;
}

/* A dictionary is converted once, and its indices stay as they are. */
static lp_status convert_values(lp_column_reader *reader, lp_pq_vector *vector, lp_error *err)
{
    const lp_conversion *conversion = &reader->column->conversion;
    const lp_pq_values stored = vector->values;
    if (!vector->indices) {
        return lp_convert(conversion, &stored, &reader->translated.values, &vector->values, err);
    }
    if (reader->converted_from != vector->dictionary_id) {
        LP_TRY(
            lp_convert(conversion, &stored, &reader->dictionary_space, &reader->dictionary, err));
        reader->converted_from = vector->dictionary_id;
        reader->dictionary_id = lp_pq_new_dictionary_id();
    }
    vector->values = reader->dictionary;
    vector->dictionary_id = reader->dictionary_id;
    return LP_OK;
}

static lp_status translate(lp_column_reader *reader, lp_pq_vector *vector, lp_error *err)
{
    if (reader->column->levels) {
        vector->stored = NULL;
        LP_TRY(translate_levels(reader, vector, err));
    }
    if (reader->column->conversion.kind != LP_CONVERT_NOTHING) {
        vector->stored = NULL;
        vector->encoding = LP_PQ_PLAIN;
        LP_TRY(convert_values(reader, vector, err));
    }
    return LP_OK;
}

/* ---- Row lineage ---- */

/* A null row id is the file's first id plus the row's position; a null version is the file's. */
static lp_status inherit_lineage(lp_column_reader *reader, lp_pq_vector *vector, lp_error *err)
{
    const lp_pq_node *target = reader->column->target;
    const lp_data_file *entry = reader->source->entry;
    const int32_t id = target->field ? target->field->id : LP_NO_ID;
    if (id == LP_NO_ID || vector->present == vector->entries ||
        (id != reader->spec->row_id_field && id != reader->spec->row_version_field)) {
        return LP_OK;
    }
    const bool is_row_id = id == reader->spec->row_id_field;
    const int64_t base = is_row_id ? entry->first_row_id : entry->row_version;
    if (base == LP_UNKNOWN) {
        return LP_OK;
    }
    lp_vector_space *space = &reader->inherited;
    uint8_t *values = lp_buffer_resize(&space->values.data, vector->entries, sizeof(int64_t));
    uint8_t *definition = lp_buffer_resize(&space->definition, vector->entries, 1);
    LP_TRY_ALLOC(values && definition, err);
    for (size_t i = 0, stored = 0; i < vector->entries; i++) {
        const uint64_t inherited =
            (uint64_t)base + (is_row_id ? (uint64_t)reader->position + i : 0);
        lp_store_u64(values + i * sizeof(int64_t),
                     vector->definition[i] ? lp_load_u64(lp_pq_vector_value(vector, stored++).data)
                                           : inherited);
    }
    *vector = (lp_pq_vector){
        .entries = vector->entries,
        .rows = vector->entries,
        .present = vector->entries,
        .definition = memset(definition, 1, vector->entries),
        .values = {.count = vector->entries, .width = sizeof(int64_t), .data = values},
    };
    return LP_OK;
}

/* ---- Deleted rows ---- */

static lp_status drop_deleted(lp_column_reader *reader, lp_pq_vector *vector, lp_error *err)
{
    const lp_deleted_rows *deleted = &reader->source->deleted;
    const bool mid_row = vector->repetition && vector->repetition[0] != 0;
    vector->filtered = true;
    if (lp_count_deleted(deleted, reader->position - mid_row, (int64_t)vector->rows + mid_row) ==
        0) {
        return LP_OK;
    }
    lp_vector_space *space = &reader->filtered;
    uint8_t *repetition = lp_buffer_resize(&space->repetition, vector->entries, 1);
    uint8_t *definition = lp_buffer_resize(&space->definition, vector->entries, 1);
    uint32_t *chosen = lp_buffer_resize(&space->indices, vector->present, sizeof *chosen);
    LP_TRY_ALLOC(repetition && definition && chosen, err);

    const lp_pq_vector in = *vector;
    const uint8_t defined = reader->column->target->definition_level;
    size_t entries = 0;
    size_t rows = 0;
    size_t present = 0;
    int64_t row = reader->position - 1;
    for (size_t i = 0, value = 0; i < in.entries; i++) {
        const uint8_t repeats = in.repetition ? in.repetition[i] : 0;
        const uint8_t level = in.definition ? in.definition[i] : 0;
        row += repeats == 0;
        const bool lives = !lp_row_is_deleted(deleted, row);
        repetition[entries] = repeats;
        definition[entries] = level;
        chosen[present] = in.indices ? in.indices[value] : (uint32_t)value;
        entries += lives;
        rows += lives & (repeats == 0);
        present += lives & (level == defined);
        value += level == defined;
    }
    vector->entries = entries;
    vector->rows = rows;
    vector->present = present;
    vector->repetition = in.repetition ? repetition : NULL;
    vector->definition = in.definition ? definition : NULL;
    vector->stored = NULL;
    if (in.indices) {
        vector->indices = chosen;
        return LP_OK;
    }
    lp_pq_value_buffer_clear(&space->values, in.values.width);
    lp_pq_value_buffer_gather(&space->values, &in.values, chosen, present);
    return lp_pq_value_buffer_view(&space->values, &vector->values, err);
}

/* ---- Reading ---- */

lp_status lp_column_start(lp_column_reader *reader, const lp_write_spec *spec,
                          const lp_source *source, size_t row_group, int64_t first_row, size_t leaf,
                          lp_error *err)
{
    const int64_t rows = source->file.footer.row_groups[row_group].rows;
    reader->spec = spec;
    reader->source = source;
    reader->column = &source->binding->columns[leaf];
    reader->position = first_row;
    reader->has_deletes = lp_count_deleted(&source->deleted, first_row, rows) > 0;
    if (!reader->column->is_stored) {
        LP_TRY_NOTE(prepare_filler(reader, err), err, "reading %s", source->file.location);
    }
    if (reader->column->leaf != LP_NO_LEAF) {
        if (!reader->pages) {
            LP_TRY(lp_pq_reader_create(&reader->pages, err));
        }
        lp_pq_reader_start(reader->pages, &source->file, row_group, reader->column->leaf);
    }
    return LP_OK;
}

static lp_status adapt(lp_column_reader *reader, lp_pq_vector *vector, lp_error *err)
{
    const bool is_stored = reader->column->is_stored;
    const bool was_page = is_stored && vector->stored;
    LP_TRY(is_stored ? translate(reader, vector, err) : fill_in(reader, vector, err));
    LP_TRY(inherit_lineage(reader, vector, err));
    if (reader->has_deletes && vector->entries > 0) {
        LP_TRY(drop_deleted(reader, vector, err));
    }
    reader->converted_pages += was_page && !vector->stored;
    return LP_OK;
}

lp_status lp_column_read(lp_column_reader *reader, int64_t rows, lp_vector_visitor visit,
                         void *argument, lp_error *err)
{
    for (;;) {
        lp_pq_vector vector = {0};
        if (reader->column->leaf == LP_NO_LEAF) {
            vector.entries = vector.rows = (size_t)LP_MIN(rows, SYNTHETIC_ROWS);
        } else {
            LP_TRY(lp_pq_reader_next(reader->pages, (size_t)rows, &vector, err));
        }
        if (vector.entries == 0) {
            return LP_OK;
        }
        const int64_t read = (int64_t)vector.rows;
        LP_TRY_NOTE(adapt(reader, &vector, err), err, "reading %s", reader->source->file.location);
        if (vector.entries > 0) {
            LP_TRY(visit(argument, &vector, err));
        }
        reader->position += read;
        rows -= read;
    }
}

static void release_space(lp_vector_space *space)
{
    lp_buffer_release(&space->repetition);
    lp_buffer_release(&space->definition);
    lp_buffer_release(&space->indices);
    lp_pq_value_buffer_release(&space->values);
}

void lp_column_release(lp_column_reader *reader)
{
    lp_pq_reader_destroy(reader->pages);
    lp_pq_value_buffer_release(&reader->dictionary_space);
    release_space(&reader->translated);
    release_space(&reader->inherited);
    release_space(&reader->filtered);
    *reader = (lp_column_reader){0};
}
