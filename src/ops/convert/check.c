/*
 * check.c: whether a table's readers will find in each file what the folder's did.
 *
 * No file is rewritten, so a type is accepted only where the format's specification, or all of its
 * main readers, take the stored form for it.
 */
#include "ops/convert/run.h"

#include "base/ascii.h"
#include "parquet/fields.h"
#include "rewrite/calendar_marks.h"

/* Iceberg reserves the highest ids, and the columns without one need room above the others. */
enum { HIGHEST_FIELD_ID = 1 << 30 };

typedef struct {
    lp_convert_run *run;
    const lp_data_file *entry;
    lp_pq_file file;
    const lp_field *schema;    /* the file's own */
    const lp_pq_node **leaves; /* by its ids */
    bool has_ids;
    lp_error *err;
} checker;

static lp_status refuse(checker *c, const lp_field *own, const char *fault)
{
    lp_buffer path = {0};
    lp_schema_format_path(c->schema, own->id, &path);
    lp_error_set(c->err, "%s cannot take the column %s of %s: %s", lp_convert_format_title(c->run),
                 lp_buffer_string(&path), c->entry->location, fault);
    lp_buffer_release(&path);
    return LP_REFUSED;
}

static lp_status refuse_mismatch(checker *c, const lp_field *own, const lp_field *field)
{
    lp_buffer text = {0};
    lp_buffer_text(&text, "it is ");
    lp_type_format(&own->type, &text);
    lp_buffer_text(&text, " there, but other files make it ");
    lp_type_format(&field->type, &text);
    const lp_status status = refuse(c, own, lp_buffer_string(&text));
    lp_buffer_release(&text);
    return status;
}

/* ---- Leaves ---- */

/* NULL if the format's readers know this stored form. */
static const char *find_leaf_fault(bool to_iceberg, const lp_pq_node *leaf, const lp_type *type)
{
    const lp_pq_logical *logical = &leaf->logical;
    switch (logical->kind) {
    case LP_PQ_TIMESTAMP:
        return type->nanos ? "its timestamps are in nanoseconds, and the table's would be in "
                             "microseconds"
                           : NULL;
    case LP_PQ_TIME:
        return !to_iceberg                     ? "the format has no time of day"
               : logical->unit != LP_PQ_MICROS ? "its times are not in microseconds"
                                               : NULL;
    case LP_PQ_INTEGER:
        return to_iceberg && logical->is_unsigned
                   ? "it is unsigned, which Iceberg's readers reject or take as signed"
                   : NULL;
    case LP_PQ_DECIMAL:
        return type->kind != LP_TYPE_DECIMAL ? "its precision is more than 38 digits" : NULL;
    case LP_PQ_UUID:
        return to_iceberg ? NULL : "the format has no UUID type";
    case LP_PQ_NULL:
        return "it has no type, since its writer saw only nulls";
    case LP_PQ_FLOAT16:
        return "the format has no 16-bit floats";
    case LP_PQ_INTERVAL:
        return "the format has no intervals";
    case LP_PQ_GEOMETRY:
    case LP_PQ_GEOGRAPHY:
        return "converting geospatial columns is not supported";
    case LP_PQ_UNRECOGNISED:
        return "its logical type is not known";
    default:
        return NULL;
    }
}

/* Iceberg's readers widen as its schema evolution does. Delta's need not widen at all. */
static bool is_read_as(bool to_iceberg, const lp_type *own, const lp_type *wanted)
{
    if (own->kind == wanted->kind) {
        return own->scale == wanted->scale && own->length == wanted->length &&
               own->utc == wanted->utc && (to_iceberg || own->precision == wanted->precision);
    }
    if (!to_iceberg) {
        return own->kind == LP_TYPE_FIXED && wanted->kind == LP_TYPE_BINARY;
    }
    return (own->kind >= LP_TYPE_INT8 && own->kind < wanted->kind &&
            wanted->kind <= LP_TYPE_INT64) ||
           (own->kind == LP_TYPE_FLOAT && wanted->kind == LP_TYPE_DOUBLE);
}

static lp_status check_leaf(checker *c, const lp_field *own, const lp_field *field)
{
    lp_convert_run *run = c->run;
    const lp_pq_node *leaf = c->leaves[own->id];
    const char *fault = leaf ? find_leaf_fault(run->to_iceberg, leaf, &own->type)
                             : "converting variants is not supported";
    if (fault) {
        return refuse(c, own, fault);
    }
    if (!is_read_as(run->to_iceberg, &own->type, &field->type)) {
        return refuse_mismatch(c, own, field);
    }
    if (!run->to_iceberg || !lp_calendar_may_be_hybrid(&c->file.footer, leaf)) {
        return LP_OK;
    }
    /* INT96 has no bounds, so a refusal would shut out all that Spark 2 ever wrote. */
    if (leaf->physical == LP_PQ_INT96) {
        run->hybrid_int96_file = c->entry->location;
        return LP_OK;
    }
    return refuse(c, own, "it may hold old dates in Spark's Julian calendar, which would shift");
}

/* ---- Fields ---- */

static lp_status check_id(checker *c, const lp_field *own, const lp_field *field)
{
    if (own->stored_id < 0 || own->stored_id > HIGHEST_FIELD_ID) {
        return refuse(c, own, "it has no valid field id, though the file uses them");
    }
    lp_converted_field *entry = &c->run->fields[field->id];
    int32_t first = LP_NO_ID;
    if (atomic_compare_exchange_strong(&entry->stored_id, &first, own->stored_id)) {
        entry->numbered_in = c->entry->location;
    } else if (first != own->stored_id) {
        return refuse(c, own, "other files give it another field id");
    }
    return LP_OK;
}

static lp_status check_children(checker *c, const lp_field *own, const lp_field *field);

static lp_status check_field(checker *c, const lp_field *own, const lp_field *field)
{
    LP_TRY(c->has_ids && c->run->to_iceberg ? check_id(c, own, field) : LP_OK);
    if (!lp_field_is_nested(own)) {
        return check_leaf(c, own, field);
    }
    if (own->type.kind != field->type.kind) {
        return refuse_mismatch(c, own, field);
    }
    return own->child_count > 0 ? check_children(c, own, field)
                                : refuse(c, own, "it is a struct without fields");
}

/* Looks first where it nearly always is, so that wide files take linear time. */
static const lp_field *find_child(const lp_field *field, const char *name, size_t likely)
{
    return likely < field->child_count && strcmp(field->children[likely].name, name) == 0
               ? &field->children[likely]
               : lp_field_child(field, name);
}

static lp_status check_children(checker *c, const lp_field *own, const lp_field *field)
{
    size_t likely = 0;
    for (size_t i = 0; i < own->child_count; i++) {
        const lp_field *child = &own->children[i];
        const lp_field *match = find_child(field, child->name, likely);
        if (!match) {
            return refuse(c, child, "the folder's schema has no such column");
        }
        if (strcmp(match->name, child->name) != 0) {
            return refuse(c, child, "other files spell its name in another case");
        }
        likely = (size_t)(match - field->children) + 1;
        LP_TRY(check_field(c, child, match));
    }
    return LP_OK;
}

/* ---- Layout ---- */

static lp_status refuse_node(checker *c, const lp_pq_node *node, const char *fault)
{
    char path[LP_PQ_PATH_SIZE];
    return lp_fail(c->err, LP_REFUSED, "%s cannot take the column %s of %s: %s",
                   lp_convert_format_title(c->run), lp_pq_node_path(node, path), c->entry->location,
                   fault);
}

static lp_status check_names(checker *c, const lp_pq_node *group, lp_map *seen)
{
    for (size_t i = 0; i < group->child_count; i++) {
        char *folded = lp_arena_text(&c->file.arena, group->children[i].name);
        LP_TRY_ALLOC(folded, c->err);
        for (char *at = folded; *at; at++) {
            *at = (char)lp_to_lower(*at);
        }
        LP_TRY_ALLOC(lp_map_insert(seen, lp_cursor_of_text(folded)), c->err);
        if (seen->count == i) {
            return refuse_node(c, &group->children[i],
                               "another has the same name, if case is ignored as engines do");
        }
    }
    return LP_OK;
}

static lp_status check_layout(checker *c, const lp_pq_node *group)
{
    lp_map seen = {0};
    const lp_status status = group->child_count > 1 ? check_names(c, group, &seen) : LP_OK;
    lp_map_release(&seen);
    LP_TRY(status);
    const lp_pq_node *entries = group->parent ? lp_pq_map_entries(group) : NULL;
    if (entries && entries->child_count == 1) {
        return refuse_node(c, group, "it is a map without values");
    }
    for (size_t i = 0; i < group->child_count; i++) {
        const lp_pq_node *node = &group->children[i];
        if (c->run->to_iceberg && node->repetition == LP_PQ_REPEATED && !entries &&
            (group->logical.kind != LP_PQ_LIST || lp_pq_list_element(group) == node)) {
            return refuse_node(
                c, node,
                "it is a list in Parquet's old layout, on which Spark fails in an Iceberg table");
        }
        c->has_ids |= node->field_id != LP_NO_ID;
        LP_TRY(check_layout(c, node));
    }
    return LP_OK;
}

/* ---- Files ---- */

static lp_status read_schema(checker *c)
{
    const lp_pq_schema *stored = &c->file.footer.schema;
    lp_arena *arena = &c->file.arena;
    const lp_field **fields = LP_NEW(arena, const lp_field *, stored->leaf_count);
    LP_TRY_ALLOC(fields, c->err);
    LP_TRY(lp_pq_schema_to_fields(stored, arena, &c->schema, fields, c->err));
    const size_t count = (size_t)lp_schema_highest_id(c->schema) + 1;
    LP_TRY_ALLOC(c->leaves = LP_NEW(arena, const lp_pq_node *, count), c->err);
    for (size_t i = 0; i < stored->leaf_count; i++) {
        if (fields[i]) {
            c->leaves[fields[i]->id] = stored->leaves[i];
        }
    }
    return LP_OK;
}

static lp_status check_open_file(checker *c)
{
    const lp_data_file *entry = c->entry;
    const lp_status status =
        lp_pq_file_open(&c->file, c->run->folder->base.store, entry->location, LP_UNKNOWN, c->err);
    if (status == LP_NOT_FOUND || status == LP_CORRUPT ||
        (status == LP_OK && (c->file.size != entry->size || c->file.footer.rows != entry->rows))) {
        return lp_fail(c->err, LP_CONFLICT, "%s was changed or removed meanwhile", entry->location);
    }
    LP_TRY(status);
    LP_TRY(check_layout(c, c->file.footer.schema.root));
    LP_TRY(read_schema(c));
    return check_children(c, c->schema, c->run->definition.schema);
}

static lp_status check_file(void *argument, size_t index, lp_error *err)
{
    lp_convert_run *run = argument;
    checker c = {.run = run, .entry = run->definition.files.items[index], .err = err};
    LP_TRY(lp_check_cancelled(run->folder->base.context, err));
    const lp_status status = check_open_file(&c);
    lp_pq_file_close(&c.file);
    return status;
}

lp_status lp_convert_check(lp_convert_run *run, lp_error *err)
{
    const lp_table *folder = &run->folder->base;
    return lp_parallel_for(lp_store_pool(folder->store, folder->location, folder->context),
                           run->definition.files.count, check_file, run, err);
}
