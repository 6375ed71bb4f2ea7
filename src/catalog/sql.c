#include "catalog/sql.h"

#include <strings.h>

#include "catalog/metadata_file.h"
#include "catalog/pointer.h"

/* The columns that select_tables gives. */
enum { CATALOG, NAMESPACE, TABLE, NAME, FULL_NAME, LOCATION, COLUMNS };

/* The tables that answer to `name`, or all for NULL, in order of name. */
static lp_status select_tables(const lp_sql_catalog *catalog, const char *catalog_name,
                               const char *name, lp_arena *arena, lp_texts *cells, lp_error *err)
{
    const char *text = lp_arena_format(
        arena,
        "SELECT catalog_name, table_namespace, table_name, dotted, catalog_name || '.' || dotted,"
        " metadata_location FROM (SELECT *,"
        " CASE table_namespace WHEN '' THEN '' ELSE table_namespace || '.' END || table_name"
        " AS dotted FROM iceberg_tables) AS named"
        " WHERE ($1 IS NULL OR catalog_name = $1)"
        " AND ($2 IS NULL OR $2 IN (dotted, catalog_name || '.' || dotted))%s"
        " ORDER BY dotted, catalog_name",
        catalog->has_type_column ? " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : "");
    LP_TRY_ALLOC(text, err);
    const char *const arguments[] = {catalog_name, name};
    lp_catalog_query statement = {text, arguments, LP_COUNT(arguments), .arena = arena};
    LP_TRY(catalog->run(catalog, &statement, err));
    *cells = statement.cells;
    return LP_OK;
}

/* Each row's full name, or the shortest that tells it from the others. */
static lp_status add_names(const lp_texts *cells, bool in_full, lp_arena *arena, lp_texts *names,
                           lp_error *err)
{
    for (size_t i = 0; i < cells->count; i += COLUMNS) {
        const char *const *row = cells->items + i;
        const bool is_shared =
            (i > 0 && strcmp(row[NAME - COLUMNS], row[NAME]) == 0) ||
            (i + COLUMNS < cells->count && strcmp(row[NAME + COLUMNS], row[NAME]) == 0);
        LP_TRY_ALLOC(LP_PUSH(arena, names, row[in_full || is_shared ? FULL_NAME : NAME]), err);
    }
    return LP_OK;
}

lp_status lp_sql_catalog_list(lp_catalog *catalog, const char *prefix, lp_arena *arena,
                              lp_texts *names, lp_error *err)
{
    const lp_sql_catalog *self = (lp_sql_catalog *)catalog;
    lp_texts cells;
    LP_TRY(select_tables(self, self->catalog_name, NULL, arena, &cells, err));
    (void)prefix;
    return add_names(&cells, false, arena, names, err);
}

lp_status lp_sql_catalog_list_heads(lp_catalog *catalog, lp_arena *arena, lp_texts *names,
                                    lp_texts *heads, lp_error *err)
{
    const lp_sql_catalog *self = (lp_sql_catalog *)catalog;
    lp_texts cells;
    LP_TRY(select_tables(self, self->catalog_name, NULL, arena, &cells, err));
    for (size_t i = 0; i < cells.count; i += COLUMNS) {
        LP_TRY_ALLOC(LP_PUSH(arena, heads, cells.items[i + LOCATION]), err);
    }
    return add_names(&cells, false, arena, names, err);
}

static lp_status report_absent(const lp_sql_catalog *catalog, const char *name, lp_arena *arena,
                               lp_error *err)
{
    const char *chosen = catalog->catalog_name;
    lp_texts cells;
    lp_texts names = {0};
    LP_TRY(select_tables(catalog, chosen, NULL, arena, &cells, err));
    const bool looks_at_others = chosen && cells.count == 0;
    LP_TRY(looks_at_others ? select_tables(catalog, NULL, NULL, arena, &cells, err) : LP_OK);
    LP_TRY(add_names(&cells, looks_at_others, arena, &names, err));
    lp_error_set(err, "there is no table %s%s%s in %s", name, chosen ? " under catalog_name " : "",
                 chosen ? chosen : "", catalog->base.label);
    lp_names_note("it holds", name, names.items, names.count, err);
    return LP_NOT_FOUND;
}

lp_status lp_sql_catalog_load(lp_catalog *catalog, const char *name, lp_arena *arena,
                              lp_catalog_table *out, lp_error *err)
{
    const lp_sql_catalog *self = (lp_sql_catalog *)catalog;
    lp_texts cells;
    LP_TRY(select_tables(self, self->catalog_name, name, arena, &cells, err));
    if (cells.count == 0) {
        return report_absent(self, name, arena, err);
    }
    if (cells.count > COLUMNS) {
        lp_texts names = {0};
        LP_TRY(add_names(&cells, true, arena, &names, err));
        lp_error_set(err, "%s holds several tables named %s", catalog->label, name);
        lp_names_note("add ?catalog_name=NAME to the URI, or name one of", NULL, names.items,
                      names.count, err);
        return LP_USAGE;
    }
    const char *const *row = cells.items;
    if (!row[LOCATION][0]) {
        return lp_fail(err, LP_CORRUPT, "the catalog has no metadata location for %s", name);
    }
    *out = (lp_catalog_table){
        .name = row[FULL_NAME], .metadata_location = row[LOCATION], .handle = row};
    return lp_metadata_file_read(catalog->store, row[LOCATION], arena, &out->metadata, err);
}

static lp_status swap(lp_catalog *catalog, const lp_catalog_table *base,
                      const lp_catalog_table *next, lp_error *err)
{
    const lp_sql_catalog *self = (lp_sql_catalog *)catalog;
    const char *const *row = base->handle;
    const char *const arguments[] = {next->metadata_location, row[LOCATION], row[CATALOG],
                                     row[NAMESPACE], row[TABLE]};
    lp_catalog_query statement = {
        "UPDATE iceberg_tables SET metadata_location = $1, previous_metadata_location = $2"
        " WHERE metadata_location = $2 AND catalog_name = $3 AND table_namespace = $4"
        " AND table_name = $5",
        arguments, LP_COUNT(arguments), .is_write = true};
    LP_TRY(self->run(self, &statement, err));
    if (statement.rows_changed == 0) {
        return lp_fail(err, LP_CONFLICT, "another writer changed %s", row[NAME]);
    }
    return LP_OK;
}

lp_status lp_sql_catalog_commit(lp_catalog *catalog, const lp_catalog_table *base,
                                const lp_catalog_change *change, lp_error *err)
{
    return lp_pointer_commit(catalog, base, change, swap, err);
}

/* Given by URI alone, a database that holds one catalog stands for that one. */
static lp_status choose_catalog_name(const lp_sql_catalog *catalog, lp_arena *arena,
                                     const char **out, lp_error *err)
{
    lp_catalog_query held = {"SELECT catalog_name FROM iceberg_tables UNION"
                             " SELECT catalog_name FROM iceberg_namespace_properties ORDER BY 1",
                             .arena = arena};
    *out = catalog->catalog_name;
    if (*out) {
        return LP_OK;
    }
    LP_TRY(catalog->run(catalog, &held, err));
    if (held.cells.count != 1) {
        return lp_fail(err, LP_USAGE,
                       "%s holds %zu catalogs: add ?catalog_name=NAME to the URI, to say which one "
                       "gets the table",
                       catalog->base.label, held.cells.count);
    }
    *out = held.cells.items[0];
    return LP_OK;
}

lp_status lp_sql_catalog_register(lp_catalog *catalog, const char *name,
                                  const lp_catalog_entry *entry, lp_arena *arena, lp_error *err)
{
    const lp_sql_catalog *self = (lp_sql_catalog *)catalog;
    const char *catalog_name;
    const char *dot = strrchr(name, '.');
    if (!dot || dot == name || !dot[1]) {
        return lp_fail(err, LP_USAGE, "'%s' is not of the form namespace.table", name);
    }
    LP_TRY(choose_catalog_name(self, arena, &catalog_name, err));
    const char *const arguments[] = {catalog_name,
                                     lp_arena_copy(arena, lp_cursor_of(name, (size_t)(dot - name))),
                                     dot + 1, entry->metadata_location};
    LP_TRY_ALLOC(arguments[1], err);
    /* The primary key turns down a name that is taken. */
    lp_catalog_query statement = {
        self->has_type_column
            ? "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name,"
              " metadata_location, iceberg_type) VALUES ($1, $2, $3, $4, 'TABLE')"
            : "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name,"
              " metadata_location) VALUES ($1, $2, $3, $4)",
        arguments, LP_COUNT(arguments), .is_write = true};
    return self->run(self, &statement, err);
}

lp_status lp_sql_catalog_read_query(lp_sql_catalog *catalog, const char *query, const char **others,
                                    lp_error *err)
{
    static const char KEY[] = "catalog_name=";
    lp_arena *arena = &catalog->base.arena;
    *others = "";
    for (const char *at = query; *at;) {
        const char *parameter = at + 1;
        const int length = (int)strcspn(parameter, "&");
        at = parameter + length;
        if (lp_starts_with(parameter, KEY)) {
            const char *name = parameter + strlen(KEY);
            catalog->catalog_name = lp_arena_copy(arena, lp_cursor_of(name, (size_t)(at - name)));
            LP_TRY_ALLOC(catalog->catalog_name, err);
        } else {
            *others = lp_arena_format(arena, "%s%c%.*s", *others, **others ? '&' : '?', length,
                                      parameter);
            LP_TRY_ALLOC(*others, err);
        }
    }
    return LP_OK;
}

/* pyiceberg stores the name as it was typed, and finds its settings in any case. */
static lp_status adopt_configured_name(lp_sql_catalog *catalog, lp_error *err)
{
    const char *name = catalog->base.config.name;
    lp_catalog_query held = {"SELECT DISTINCT catalog_name FROM iceberg_tables ORDER BY 1",
                             .arena = &catalog->base.arena};
    LP_TRY(catalog->run(catalog, &held, err));
    for (size_t i = 0; i < held.cells.count; i++) {
        const char *stored = held.cells.items[i];
        if (strcmp(stored, name) == 0 || (!catalog->catalog_name && !strcasecmp(stored, name))) {
            catalog->catalog_name = stored;
        }
    }
    if (!catalog->catalog_name && held.cells.count > 0) {
        lp_error_set(err, "%s has no tables under the name '%s'", catalog->base.label, name);
        lp_names_note("set catalog-name to one that it holds:", name, held.cells.items,
                      held.cells.count, err);
        return LP_NOT_FOUND;
    }
    catalog->catalog_name = catalog->catalog_name ? catalog->catalog_name : name;
    return LP_OK;
}

lp_status lp_sql_catalog_start(lp_sql_catalog *catalog, const char *columns_statement,
                               lp_error *err)
{
    lp_catalog_query columns = {columns_statement, .arena = &catalog->base.arena};
    LP_TRY(catalog->run(catalog, &columns, err));
    if (columns.cells.count == 0) {
        return lp_fail(err, LP_NOT_FOUND,
                       "%s is not an Iceberg catalog: it has no table iceberg_tables",
                       catalog->base.label);
    }
    for (size_t i = 0; i < columns.cells.count; i++) {
        catalog->has_type_column |= strcmp(columns.cells.items[i], "iceberg_type") == 0;
    }
    if (!catalog->catalog_name) {
        catalog->catalog_name = lp_catalog_setting(&catalog->base, "catalog-name");
    }
    return catalog->catalog_name || !catalog->base.config.name
               ? LP_OK
               : adopt_configured_name(catalog, err);
}
