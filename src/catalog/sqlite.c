#include "catalog/sqlite.h"

#include <sqlite3.h>

#include "catalog/metadata_file.h"
#include "catalog/pointer.h"

enum { BUSY_TIMEOUT_MS = 30000, NAMES_SHOWN = 10 };

static const char JDBC_PREFIX[] = "jdbc:sqlite:";
static const char NAME_PARAMETER[] = "catalog_name=";

typedef struct {
    lp_catalog base;
    lp_arena arena;
    const char *path;
    const char *catalog_name; /* NULL for any */
    bool has_type_column;     /* the second schema version, which also holds views */
} sqlite_catalog;

/* A row of iceberg_tables. */
typedef struct {
    const char *catalog_name;
    const char *namespace_name;
    const char *table_name;
    const char *name; /* "namespace.table" */
    const char *full_name;
    const char *metadata_location;
} table_row;

typedef LP_LIST(table_row) table_rows;

/* Each call has a connection of its own, so calls may run concurrently. */
typedef struct {
    const sqlite_catalog *catalog;
    sqlite3 *database;
    sqlite3_stmt *statement;
} query;

static lp_status query_fail(const query *q, lp_status status, lp_error *err)
{
    return lp_fail(err, status, "cannot use the catalog %s: %s", q->catalog->path,
                   sqlite3_errmsg(q->database));
}

static lp_status query_start(query *q, const char *sql, const char *const *arguments, size_t count,
                             lp_error *err)
{
    /* Without SQLITE_OPEN_CREATE, a mistyped path is an error and not a new, empty catalog. */
    if (sqlite3_open_v2(q->catalog->path, &q->database, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK) {
        return query_fail(q, LP_IO, err);
    }
    sqlite3_busy_timeout(q->database, BUSY_TIMEOUT_MS);
    int code = sqlite3_prepare_v2(q->database, sql, -1, &q->statement, NULL);
    for (size_t i = 0; i < count && code == SQLITE_OK; i++) {
        code = sqlite3_bind_text(q->statement, (int)i + 1, arguments[i], -1, SQLITE_STATIC);
    }
    return code == SQLITE_OK ? LP_OK : query_fail(q, LP_IO, err);
}

static void query_finish(query *q)
{
    sqlite3_finalize(q->statement);
    sqlite3_close(q->database);
}

static const char *column_text(const query *q, int column, lp_arena *arena)
{
    const unsigned char *text = sqlite3_column_text(q->statement, column);
    return lp_arena_text(arena, text ? (const char *)text : "");
}

static lp_status collect_rows(query *q, lp_arena *arena, table_rows *rows, lp_error *err)
{
    int code;
    while ((code = sqlite3_step(q->statement)) == SQLITE_ROW) {
        table_row row;
        LP_TRY_ALLOC(row.catalog_name = column_text(q, 0, arena), err);
        LP_TRY_ALLOC(row.namespace_name = column_text(q, 1, arena), err);
        LP_TRY_ALLOC(row.table_name = column_text(q, 2, arena), err);
        LP_TRY_ALLOC(row.name = column_text(q, 3, arena), err);
        LP_TRY_ALLOC(row.metadata_location = column_text(q, 4, arena), err);
        LP_TRY_ALLOC(row.full_name = lp_arena_format(arena, "%s.%s", row.catalog_name, row.name),
                     err);
        LP_TRY_ALLOC(LP_PUSH(arena, rows, row), err);
    }
    return code == SQLITE_DONE ? LP_OK : query_fail(q, LP_IO, err);
}

/* The tables that answer to `name`, or all for NULL, in order of name. */
static lp_status select_tables(const sqlite_catalog *catalog, const char *catalog_name,
                               const char *name, lp_arena *arena, table_rows *rows, lp_error *err)
{
    const char *sql = lp_arena_format(
        arena,
        "SELECT catalog_name, table_namespace, table_name,"
        " CASE table_namespace WHEN '' THEN '' ELSE table_namespace || '.' END || table_name"
        " AS dotted, metadata_location FROM iceberg_tables"
        " WHERE (?1 IS NULL OR catalog_name = ?1)"
        " AND (?2 IS NULL OR ?2 IN (dotted, catalog_name || '.' || dotted))%s"
        " ORDER BY dotted, catalog_name",
        catalog->has_type_column ? " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : "");
    LP_TRY_ALLOC(sql, err);
    const char *const arguments[] = {catalog_name, name};
    query q = {.catalog = catalog};
    lp_status status = query_start(&q, sql, arguments, LP_COUNT(arguments), err);
    if (status == LP_OK) {
        status = collect_rows(&q, arena, rows, err);
    }
    query_finish(&q);
    return status;
}

/* The shortest name that tells a row from the others. */
static const char *distinct_name(const table_rows *rows, size_t index)
{
    const table_row *row = &rows->items[index];
    const bool is_shared = (index > 0 && strcmp(row[-1].name, row->name) == 0) ||
                           (index + 1 < rows->count && strcmp(row[1].name, row->name) == 0);
    return is_shared ? row->full_name : row->name;
}

static lp_status list(lp_catalog *base, lp_arena *arena, lp_texts *names, lp_error *err)
{
    const sqlite_catalog *catalog = (sqlite_catalog *)base;
    table_rows rows = {0};
    LP_TRY(select_tables(catalog, catalog->catalog_name, NULL, arena, &rows, err));
    for (size_t i = 0; i < rows.count; i++) {
        LP_TRY_ALLOC(LP_PUSH(arena, names, distinct_name(&rows, i)), err);
    }
    return LP_OK;
}

static void note_names(const char *lead, const table_rows *rows, bool in_full, lp_error *err)
{
    lp_buffer names = {0};
    for (size_t i = 0; i < rows->count && i < NAMES_SHOWN; i++) {
        lp_buffer_format(&names, "%s%s", i ? ", " : "",
                         in_full ? rows->items[i].full_name : distinct_name(rows, i));
    }
    if (rows->count > NAMES_SHOWN) {
        lp_buffer_format(&names, " and %zu more", rows->count - NAMES_SHOWN);
    }
    lp_error_note(err, "%s %s", lead, rows->count ? lp_buffer_string(&names) : "no tables");
    lp_buffer_release(&names);
}

static lp_status report_absent(const sqlite_catalog *catalog, const char *name, lp_arena *arena,
                               lp_error *err)
{
    table_rows rows = {0};
    LP_TRY(select_tables(catalog, NULL, NULL, arena, &rows, err));
    const char *chosen = catalog->catalog_name;
    lp_error_set(err, "there is no table %s%s%s in %s", name, chosen ? " under catalog_name " : "",
                 chosen ? chosen : "", catalog->path);
    note_names("it holds", &rows, chosen != NULL, err);
    return LP_NOT_FOUND;
}

static lp_status load(lp_catalog *base, const char *name, lp_arena *arena, lp_catalog_table *out,
                      lp_error *err)
{
    const sqlite_catalog *catalog = (sqlite_catalog *)base;
    table_rows rows = {0};
    LP_TRY(select_tables(catalog, catalog->catalog_name, name, arena, &rows, err));
    if (rows.count == 0) {
        return report_absent(catalog, name, arena, err);
    }
    if (rows.count > 1) {
        lp_error_set(err, "%s holds several tables named %s", catalog->path, name);
        note_names("add ?catalog_name=NAME to the URI, or name one of", &rows, true, err);
        return LP_USAGE;
    }
    const table_row *row = &rows.items[0];
    if (!row->metadata_location[0]) {
        return lp_fail(err, LP_CORRUPT, "the catalog has no metadata location for %s", name);
    }
    *out = (lp_catalog_table){
        .name = row->full_name, .metadata_location = row->metadata_location, .handle = row};
    return lp_metadata_file_read(base->store, row->metadata_location, arena, &out->metadata, err);
}

static lp_status run_swap(query *q, const table_row *row, lp_error *err)
{
    const int code = sqlite3_step(q->statement);
    if (code != SQLITE_DONE) {
        /* After an I/O error, the journal decides on the next open whether the write stands. */
        return query_fail(q, code == SQLITE_IOERR ? LP_OUTCOME_UNKNOWN : LP_IO, err);
    }
    if (sqlite3_changes(q->database) == 0) {
        return lp_fail(err, LP_CONFLICT, "another writer changed %s", row->name);
    }
    return LP_OK;
}

static lp_status swap(lp_catalog *catalog, const lp_catalog_table *base, const char *location,
                      lp_error *err)
{
    const table_row *row = base->handle;
    const char *const arguments[] = {location, row->metadata_location, row->catalog_name,
                                     row->namespace_name, row->table_name};
    query q = {.catalog = (sqlite_catalog *)catalog};
    lp_status status = query_start(
        &q,
        "UPDATE iceberg_tables SET metadata_location = ?1, previous_metadata_location = ?2"
        " WHERE metadata_location = ?2 AND catalog_name = ?3 AND table_namespace = ?4"
        " AND table_name = ?5",
        arguments, LP_COUNT(arguments), err);
    if (status == LP_OK) {
        status = run_swap(&q, row, err);
    }
    query_finish(&q);
    return status;
}

static lp_status commit(lp_catalog *catalog, const lp_catalog_table *base,
                        const lp_catalog_change *change, lp_error *err)
{
    return lp_pointer_commit(catalog, base, change, swap, err);
}

static void close_catalog(lp_catalog *base)
{
    lp_arena_release(&((sqlite_catalog *)base)->arena);
    lp_free(base);
}

static const lp_catalog_ops OPS = {
    .list = list, .load = load, .commit = commit, .close = close_catalog};

bool lp_sqlite_catalog_accepts(const char *uri)
{
    return lp_starts_with(uri, "sqlite:") || lp_starts_with(uri, "sqlite+") ||
           lp_starts_with(uri, JDBC_PREFIX);
}

/* NULL if the URI names no file. */
static const char *find_path(const char *uri)
{
    if (lp_starts_with(uri, JDBC_PREFIX)) {
        const char *path = uri + strlen(JDBC_PREFIX);
        return lp_starts_with(path, "file:") ? path + strlen("file:") : path;
    }
    const char *rest = strchr(uri, ':');
    return rest && lp_starts_with(rest, ":///") ? rest + strlen(":///") : NULL;
}

static lp_status parse_uri(sqlite_catalog *catalog, const char *uri, lp_error *err)
{
    const char *path = find_path(uri);
    const size_t length = path ? strcspn(path, "?") : 0;
    if (length == 0) {
        return lp_fail(err, LP_USAGE,
                       "'%s' names no file: write sqlite:///relative.db or sqlite:////absolute.db",
                       uri);
    }
    /* The dot keeps SQLite from reading "file:" or ":memory:" as anything but a name. */
    catalog->path =
        lp_arena_format(&catalog->arena, "%s%.*s", path[0] == '/' ? "" : "./", (int)length, path);
    LP_TRY_ALLOC(catalog->path, err);
    /* Other parameters are for other programs' drivers. */
    for (const char *at = path + length; *at;) {
        const char *parameter = at + 1;
        at = parameter + strcspn(parameter, "&");
        if (lp_starts_with(parameter, NAME_PARAMETER)) {
            const char *name = parameter + strlen(NAME_PARAMETER);
            catalog->catalog_name =
                lp_arena_copy(&catalog->arena, lp_cursor_of(name, (size_t)(at - name)));
            LP_TRY_ALLOC(catalog->catalog_name, err);
        }
    }
    return LP_OK;
}

static lp_status read_layout(sqlite_catalog *catalog, query *q, lp_error *err)
{
    LP_TRY(query_start(q,
                       "SELECT count(*), total(lower(name) = 'iceberg_type')"
                       " FROM pragma_table_info('iceberg_tables')",
                       NULL, 0, err));
    if (sqlite3_step(q->statement) != SQLITE_ROW) {
        return query_fail(q, LP_IO, err);
    }
    if (sqlite3_column_int(q->statement, 0) == 0) {
        return lp_fail(err, LP_NOT_FOUND,
                       "%s is not an Iceberg catalog: it has no table iceberg_tables",
                       catalog->path);
    }
    catalog->has_type_column = sqlite3_column_int(q->statement, 1) > 0;
    return LP_OK;
}

static lp_status prepare(sqlite_catalog *catalog, const char *uri, lp_error *err)
{
    lp_store *store = catalog->base.store;
    lp_object file;
    LP_TRY(parse_uri(catalog, uri, err));
    if (store->ops->stat(store, catalog->path, &file, err) == LP_NOT_FOUND) {
        return lp_fail(err, LP_NOT_FOUND, "there is no catalog at %s%s", catalog->path,
                       catalog->path[0] == '/'
                           ? ""
                           : " (an absolute path takes four slashes: sqlite:////absolute.db)");
    }
    query q = {.catalog = catalog};
    const lp_status status = read_layout(catalog, &q, err);
    query_finish(&q);
    return status;
}

lp_status lp_sqlite_catalog_open(lp_store *store, const char *uri, lp_catalog **out, lp_error *err)
{
    sqlite_catalog *catalog = lp_alloc_zeroed(1, sizeof *catalog);
    LP_TRY_ALLOC(catalog, err);
    catalog->base = (lp_catalog){.ops = &OPS, .store = store};
    const lp_status status = prepare(catalog, uri, err);
    if (status != LP_OK) {
        close_catalog(&catalog->base);
        return status;
    }
    *out = &catalog->base;
    return LP_OK;
}
