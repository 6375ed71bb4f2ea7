#include "sql/metadata_tables.h"

#include <math.h>
#include <strings.h>

#include "sql/step.h"

const lp_metadata_table *const lp_metadata_tables[] = {
    &lp_files_table,      &lp_data_files_table, &lp_delete_files_table,
    &lp_partitions_table, &lp_manifests_table,  &lp_snapshots_table,
    &lp_history_table,    &lp_refs_table,       NULL,
};

const lp_metadata_table *lp_metadata_table_find(const char *name)
{
    const lp_metadata_table *const *kind = lp_metadata_tables;
    while (*kind && strcasecmp((*kind)->name, name) != 0) {
        kind++;
    }
    return *kind;
}

bool lp_metadata_column_is_nested(const char *name)
{
    for (size_t i = 0; lp_metadata_tables[i]; i++) {
        for (const lp_metadata_column *column = lp_metadata_tables[i]->columns; column->name;
             column++) {
            if (strcasecmp(column->name, name) == 0 &&
                strcmp(column->type, LP_SQL_JSON_TYPE) == 0) {
                return true;
            }
        }
    }
    return false;
}

void lp_load_known(lp_row_loader *rows, int64_t number)
{
    rows->filled++;
    if (number != LP_UNKNOWN) {
        sqlite3_bind_int64(rows->insert, rows->filled, number);
    }
}

static void load_bytes(lp_row_loader *rows, lp_cursor text)
{
    rows->failed |= sqlite3_bind_text64(rows->insert, ++rows->filled, (const char *)text.data,
                                        text.len, SQLITE_TRANSIENT, SQLITE_UTF8) != SQLITE_OK;
}

void lp_load_text(lp_row_loader *rows, const char *text)
{
    if (text) {
        load_bytes(rows, lp_cursor_of_text(text));
    } else {
        rows->filled++;
    }
}

void lp_load_time(lp_row_loader *rows, int64_t milliseconds)
{
    rows->text.len = 0;
    lp_sql_format_time((lp_int128)milliseconds * 1000000, &rows->text);
    lp_load_text(rows, milliseconds == LP_UNKNOWN ? NULL : lp_buffer_string(&rows->text));
}

void lp_load_json(lp_row_loader *rows, const lp_json *value)
{
    lp_error unused;
    rows->text.len = 0;
    rows->failed |= !value || lp_json_write(value, LP_JSON_COMPACT, &rows->text, &unused) != LP_OK;
    lp_load_text(rows,
                 !value || value->kind == LP_JSON_NULL ? NULL : lp_buffer_string(&rows->text));
}

lp_json *lp_load_value(lp_row_loader *rows, const lp_type *type, const lp_value *value)
{
    lp_arena *arena = &rows->row_arena;
    if (value->kind == LP_VALUE_NULL) {
        return lp_json_null(arena);
    }
    if (type->kind == LP_TYPE_BOOLEAN) {
        return lp_json_boolean(arena, value->integer != 0);
    }
    rows->text.len = 0;
    if (type->kind == LP_TYPE_TIMESTAMP) {
        lp_sql_format_time((lp_int128)value->integer * lp_type_unit_nanos(type), &rows->text);
    } else {
        lp_value_format(type, value, &rows->text);
    }
    const bool is_number =
        type->kind <= LP_TYPE_DECIMAL && (value->kind != LP_VALUE_REAL || isfinite(value->real));
    if (rows->text.failed) {
        return NULL;
    }
    return is_number ? lp_json_number(arena, lp_buffer_string(&rows->text))
                     : lp_json_string(arena, lp_buffer_bytes(&rows->text));
}

lp_status lp_load_end_row(lp_row_loader *rows, lp_error *err)
{
    LP_TRY(lp_check_cancelled(rows->table->context, err));
    const bool is_stored =
        !rows->failed && !rows->text.failed && sqlite3_step(rows->insert) == SQLITE_DONE;
    sqlite3_reset(rows->insert);
    sqlite3_clear_bindings(rows->insert);
    lp_arena_reset(&rows->row_arena);
    rows->filled = 0;
    /* SQLite's memory is its own, but must fit in what the budget has left. */
    return is_stored && (size_t)sqlite3_memory_used() <= lp_memory_available() ? LP_OK
                                                                               : lp_no_memory(err);
}

static bool has_partitions(const lp_table *table)
{
    for (size_t i = 0; i < table->specs.count; i++) {
        if (table->specs.items[i]->field_count > 0) {
            return true;
        }
    }
    return table->spec->field_count > 0;
}

static void write_statements(const lp_metadata_table *kind, bool is_partitioned, const char *name,
                             lp_buffer *create, lp_buffer *insert)
{
    const char *separator = "";
    lp_buffer_format(create, "CREATE TABLE %s (", name);
    lp_buffer_format(insert, "INSERT INTO %s VALUES (", name);
    for (size_t i = 0; kind->columns[i].name; i++) {
        const lp_metadata_column *column = &kind->columns[i];
        if (is_partitioned || column->presence != LP_SHOWN_IF_PARTITIONED) {
            lp_buffer_format(create, "%s\"%s\" %s", separator, column->name, column->type);
            lp_buffer_format(insert, "%s?%zu", separator, i + 1);
            separator = ", ";
        }
    }
    lp_buffer_text(create, ")");
    lp_buffer_text(insert, ")");
}

lp_status lp_metadata_table_create(const lp_metadata_table *kind, lp_table *table,
                                   bool with_details, sqlite3 *database, const char *name,
                                   lp_error *err)
{
    lp_buffer create = {0};
    lp_buffer insert = {0};
    lp_row_loader rows = {.table = table, .with_details = with_details};
    write_statements(kind, !table || has_partitions(table), name, &create, &insert);
    const bool is_ready =
        sqlite3_exec(database, lp_buffer_string(&create), NULL, NULL, NULL) == SQLITE_OK &&
        sqlite3_prepare_v2(database, lp_buffer_string(&insert), -1, &rows.insert, NULL) ==
            SQLITE_OK &&
        !create.failed && !insert.failed;
    const lp_status status = !is_ready ? lp_no_memory(err) : table ? kind->load(&rows, err) : LP_OK;
    sqlite3_finalize(rows.insert);
    lp_arena_release(&rows.arena);
    lp_arena_release(&rows.row_arena);
    lp_buffer_release(&rows.text);
    lp_buffer_release(&create);
    lp_buffer_release(&insert);
    return status;
}
