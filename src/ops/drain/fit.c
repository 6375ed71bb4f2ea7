#include "ops/drain/fit.h"

#include <stdarg.h>
#include <stdio.h>

#include "model/carry.h"
#include "model/sql_literal.h"
#include "model/typed_literal.h"
#include "table/folder/folder.h"

typedef struct {
    lp_table *staging;
    const lp_table *table;
    const lp_write_spec *origin;
    lp_arena *arena;
    lp_error *err;
} fitter;

lp_status lp_refuse_column(const lp_field *schema, int32_t id, lp_error *err, const char *format,
                           ...)
{
    char reason[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    lp_buffer path = {0};
    lp_schema_format_path(schema, id, &path);
    lp_error_set(err, "the column %s %s", lp_buffer_string(&path), reason);
    lp_buffer_release(&path);
    return LP_REFUSED;
}

static lp_status refuse_type(const fitter *self, const lp_field *field)
{
    lp_buffer theirs = {0};
    lp_buffer ours = {0};
    lp_field_format_type(field->origin, &theirs);
    lp_field_format_type(field, &ours);
    const lp_status status =
        lp_refuse_column(self->table->schema, field->id, self->err,
                         "is %s in staging and %s in the table, which could change its values",
                         lp_buffer_string(&theirs), lp_buffer_string(&ours));
    lp_buffer_release(&theirs);
    lp_buffer_release(&ours);
    return status;
}

/* ---- Columns that staging lacks ---- */

static lp_status read_constant(const fitter *self, const char *text, lp_field *field)
{
    lp_lexer lexer;
    lp_literal literal;
    lp_typed_literal typed;
    LP_TRY(lp_lexer_start(&lexer, lp_cursor_of_text(text), self->arena, self->err));
    LP_TRY(lp_literal_read(&lexer, &literal, self->err));
    LP_TRY(lp_literal_convert(&literal, &field->type, self->arena, &typed, self->err));
    field->initial_default = typed.value;
    return typed.side == 0 && lp_lexer_peek(&lexer, 0)->kind == LP_TOKEN_END ? LP_OK : LP_USAGE;
}

static lp_status read_default(const fitter *self, const lp_row_rule *rule, lp_field *field)
{
    lp_status status = LP_USAGE;
    if (rule->text && lp_type_value_kind(&field->type) != LP_VALUE_NULL) {
        status = rule->kind == LP_RULE_DEFAULT
                     ? read_constant(self, rule->text, field)
                     : lp_value_parse(&field->type, lp_cursor_of_text(rule->text), self->arena,
                                      &field->initial_default, self->err);
    }
    field->has_default = field->initial_default.kind != LP_VALUE_NULL;
    if (status != LP_USAGE) {
        return status;
    }
    return lp_refuse_column(self->table->schema, field->id, self->err,
                            "is not in staging, and its default cannot be evaluated: %s",
                            rule->text ? rule->text : "it is nested");
}

static lp_status fit_absent(const fitter *self, lp_field *field)
{
    const lp_row_rules *rules = &self->table->rules;
    for (size_t i = 0; i < rules->count; i++) {
        const lp_row_rule *rule = &rules->items[i];
        if (rule->field_id == field->id &&
            (rule->kind == LP_RULE_DEFAULT || rule->kind == LP_RULE_DEFAULT_VALUE)) {
            LP_TRY(read_default(self, rule, field));
        }
    }
    if (field->required && !field->has_default) {
        return lp_refuse_column(self->table->schema, field->id, self->err,
                                "is NOT NULL in the table, and is not in staging");
    }
    return LP_OK;
}

/* ---- Columns that it has ---- */

static lp_status fit_field(const fitter *self, lp_field *field, const lp_field *staged);

/* NULL unless the column is one that only the names of a folder's directories hold. */
static const lp_folder_key *key_of(const fitter *self, const lp_field *staged)
{
    const lp_folder *folder = lp_folder_of(self->staging);
    for (size_t i = 0; folder && i < folder->layout.keys.count; i++) {
        if (folder->base.spec->fields[i].source_id == staged->id &&
            !folder->layout.keys.items[i].stored) {
            return &folder->layout.keys.items[i];
        }
    }
    return NULL;
}

static lp_status check_all_placed(const fitter *self, const lp_field *field, const lp_field *staged)
{
    for (size_t i = 0; i < staged->child_count; i++) {
        const lp_field *theirs = &staged->children[i];
        const lp_field *ours = lp_field_child(field, theirs->name);
        const lp_folder_key *key = key_of(self, theirs);
        if (theirs->type.kind != LP_TYPE_VOID && !(key && key->is_plain) &&
            (!ours || !ours->origin || ours->origin->id != theirs->id)) {
            return lp_refuse_column(self->staging->schema, theirs->id, self->err,
                                    "of staging is not in the table, so its values would be lost; "
                                    "add it to the table");
        }
    }
    return LP_OK;
}

/* An exact match elsewhere comes before one without regard to case. */
static const lp_field *namesake(const lp_field *parent, const lp_field *child,
                                const lp_field *staged)
{
    const lp_field *found = lp_field_child(staged, child->name);
    return found && lp_field_child(parent, found->name) == child ? found : NULL;
}

static lp_status fit_children(const fitter *self, lp_field *field, const lp_field *staged)
{
    const bool is_struct = field->type.kind == LP_TYPE_STRUCT;
    lp_field *children = LP_NEW(self->arena, lp_field, field->child_count);
    LP_TRY_ALLOC(children, self->err);
    for (size_t i = 0; i < field->child_count; i++) {
        children[i] = field->children[i];
    }
    field->children = children;
    for (size_t i = 0; i < field->child_count; i++) {
        LP_TRY(fit_field(self, &children[i],
                         is_struct ? namesake(field, &children[i], staged) : &staged->children[i]));
    }
    return is_struct ? check_all_placed(self, field, staged) : LP_OK;
}

static lp_status fit_field(const fitter *self, lp_field *field, const lp_field *staged)
{
    /* The table's initial default is for its old rows, and these are new. */
    field->has_default = false;
    field->initial_default = (lp_value){0};
    if (!staged) {
        return fit_absent(self, field);
    }
    if (staged->type.kind == LP_TYPE_VOID) {
        return LP_OK;
    }
    const lp_field *as_stored = lp_schema_find_id(self->origin->schema, staged->id);
    field->origin = as_stored ? as_stored : staged;
    /* The type of a directory's name is only a guess, so its text decides, file by file. */
    const bool fits = key_of(self, staged) ? lp_type_value_kind(&field->type) != LP_VALUE_NULL
                                           : lp_type_carries(&staged->type, &field->type);
    if (!fits) {
        return refuse_type(self, field);
    }
    return lp_field_is_nested(field) ? fit_children(self, field, staged) : LP_OK;
}

/* ---- The whole schema ---- */

/* New rows have no lineage yet. Columns that only partitions hold go last. */
static lp_status list_columns(const fitter *self, lp_fit *fit)
{
    const lp_field *stored = fit->spec.schema;
    const lp_field *all = self->table->schema;
    lp_field *columns = LP_NEW(self->arena, lp_field, all->child_count);
    size_t count = 0;
    LP_TRY_ALLOC(columns, self->err);
    for (size_t i = 0; i < stored->child_count; i++) {
        const int32_t id = stored->children[i].id;
        if (id != fit->spec.row_id_field && id != fit->spec.row_version_field) {
            columns[count++] = stored->children[i];
        }
    }
    const size_t stored_count = count;
    for (size_t i = 0; count < all->child_count && i < all->child_count; i++) {
        const lp_field *column = &all->children[i];
        if (column->type.kind != LP_TYPE_VOID && !lp_schema_find_id(stored, column->id)) {
            columns[count++] = *column;
        }
    }
    fit->schema = *stored;
    fit->schema.children = columns;
    fit->schema.child_count = count;
    fit->spec.schema = &fit->schema;
    fit->spec.unstored_columns = count - stored_count;
    fit->spec.row_id_field = fit->spec.row_version_field = LP_NO_ID;
    return LP_OK;
}

lp_status lp_fit_make(lp_table *staging, lp_table *table, lp_arena *arena, lp_fit *out,
                      lp_error *err)
{
    const fitter self = {staging, table, &out->origin, arena, err};
    if (lp_folder_of(staging)) {
        out->origin = (lp_write_spec){
            .schema = staging->schema, .matching = LP_MATCH_BY_NAME, .spark_calendars = true};
    } else {
        LP_TRY(staging->ops->write_spec(staging, &out->origin, err));
    }
    LP_TRY(table->ops->write_spec(table, &out->spec, err));
    out->spec.origin = &out->origin;
    LP_TRY(list_columns(&self, out));
    return fit_children(&self, &out->schema, staging->schema);
}
