#include "state/watched.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "state/cells.h"

enum { MEASUREMENTS_KEPT = 2000, DAYS_KEPT_WHEN_MISSING = 30, HOUR_MS = 3600 * 1000 };

static const char *const CHORE_NAMES[] = {
    [LP_CHORE_MEASURE] = "measure",   [LP_CHORE_DRAIN] = "drain",
    [LP_CHORE_OPTIMIZE] = "optimize", [LP_CHORE_VACUUM] = "vacuum",
    [LP_CHORE_REFRESH] = "refresh",
};

const char *lp_chore_name(lp_chore chore)
{
    return CHORE_NAMES[chore];
}

lp_chore lp_chore_named(const char *name)
{
    lp_chore chore = 0;
    while (chore < LP_CHORE_COUNT && strcmp(name, CHORE_NAMES[chore]) != 0) {
        chore++;
    }
    return chore;
}

lp_watched lp_watched_new(const char *name)
{
    return (lp_watched){.name = name,
                        .latest = {.time_ms = LP_UNKNOWN,
                                   .files = LP_UNKNOWN,
                                   .bytes = LP_UNKNOWN,
                                   .rows = LP_UNKNOWN,
                                   .average_file_size = LP_UNKNOWN,
                                   .health = LP_UNKNOWN,
                                   .reclaimable_bytes = LP_UNKNOWN}};
}

static lp_watched read_table(lp_cells *cells)
{
    lp_watched table = {.name = lp_cells_text(cells)};
    table.latest.head = (uint64_t)lp_cells_integer(cells);
    table.latest.time_ms = lp_cells_integer(cells);
    table.latest.format = lp_cells_text(cells);
    table.latest.location = lp_cells_text(cells);
    table.latest.files = lp_cells_integer(cells);
    table.latest.bytes = lp_cells_integer(cells);
    table.latest.rows = lp_cells_integer(cells);
    table.latest.average_file_size = lp_cells_integer(cells);
    table.latest.health = lp_cells_integer(cells);
    table.latest.reclaimable_bytes = lp_cells_integer(cells);
    table.latest.is_unrewritable = lp_cells_integer(cells);
    table.savings.files_saved = lp_cells_integer(cells);
    table.savings.bytes_saved = lp_cells_integer(cells);
    table.savings.bytes_reclaimed = lp_cells_integer(cells);
    return table;
}

static void read_chore(lp_cells *cells, lp_watched *table)
{
    const char *name = lp_statement_text(cells->statement, cells->column++);
    const lp_chore chore = name ? lp_chore_named(name) : LP_CHORE_COUNT;
    if (chore < LP_CHORE_COUNT) {
        lp_chore_state *state = &table->chores[chore];
        state->last_turn_ms = lp_cells_integer(cells);
        state->settled = (uint64_t)lp_cells_integer(cells);
        state->failures = lp_cells_integer(cells);
        state->retry_ms = lp_cells_integer(cells);
        state->error = lp_cells_text(cells);
    }
}

#define SELECT_TABLES \
    "SELECT name, head, measured_ms, format, location, files, bytes, row_count," \
    " average_file_size, health, reclaimable_bytes, is_unrewritable, files_saved, bytes_saved," \
    " bytes_reclaimed, chore, last_turn_ms, settled, failures, retry_ms, error" \
    " FROM watched_tables LEFT JOIN chores USING (catalog, name)" \
    " WHERE missing_since_ms IS NULL AND catalog = ?"

lp_status lp_watched_load(lp_database *database, const char *catalog, const char *name,
                          lp_arena *arena, lp_watched_list *out, lp_error *err)
{
    enum { FIRST_CHORE_COLUMN = 15 };
    lp_statement query = lp_statement_prepare(database, name ? SELECT_TABLES " AND name = ?"
                                                             : SELECT_TABLES " ORDER BY name");
    lp_cells cells = {.statement = &query, .arena = arena};
    lp_statement_bind_text(&query, catalog);
    if (name) {
        lp_statement_bind_text(&query, name);
    }
    *out = (lp_watched_list){0};
    while (lp_cells_next(&cells)) {
        const lp_cursor found = lp_statement_bytes(&query, 0);
        if (out->count == 0 || !lp_cursor_is(found, out->items[out->count - 1].name)) {
            const lp_watched table = read_table(&cells);
            cells.failed |= !LP_PUSH(arena, out, table);
        }
        if (!cells.failed) {
            cells.column = FIRST_CHORE_COLUMN;
            read_chore(&cells, &out->items[out->count - 1]);
        }
    }
    return lp_cells_end(&cells, err);
}

#define OF_TABLE "catalog = ? AND name = ?"

static void bind_table(lp_statement *statement, lp_watched_id table)
{
    lp_statement_bind_text(statement, table.catalog);
    lp_statement_bind_text(statement, table.name);
}

lp_status lp_watched_add(lp_database *database, lp_watched_id table, lp_error *err)
{
    lp_statement insert = lp_statement_prepare(
        database, "INSERT INTO watched_tables (catalog, name) VALUES (?, ?) ON CONFLICT DO UPDATE"
                  " SET missing_since_ms = NULL WHERE missing_since_ms NOT NULL");
    bind_table(&insert, table);
    return lp_statement_run(&insert, err);
}

lp_status lp_watched_mark_missing(lp_database *database, lp_watched_id table, lp_error *err)
{
    const int64_t now = lp_clock_now_ms();
    lp_statement mark = lp_statement_prepare(
        database, "UPDATE watched_tables SET missing_since_ms = ? WHERE " OF_TABLE);
    lp_statement_bind_integer(&mark, now);
    bind_table(&mark, table);
    LP_TRY(lp_statement_run(&mark, err));
    lp_statement forget =
        lp_statement_prepare(database, "DELETE FROM watched_tables WHERE missing_since_ms < ?");
    lp_statement_bind_integer(&forget, now - DAYS_KEPT_WHEN_MISSING * LP_MS_PER_DAY);
    return lp_statement_run(&forget, err);
}

lp_status lp_watched_save_chore(lp_database *database, lp_watched_id table, lp_chore chore,
                                const lp_chore_state *state, lp_error *err)
{
    lp_statement save =
        lp_statement_prepare(database, "REPLACE INTO chores VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
    bind_table(&save, table);
    lp_statement_bind_text(&save, CHORE_NAMES[chore]);
    lp_statement_bind_integer(&save, state->last_turn_ms);
    lp_statement_bind_integer(&save, (int64_t)state->settled);
    lp_statement_bind_integer(&save, state->failures);
    lp_statement_bind_integer(&save, state->retry_ms);
    lp_statement_bind_text(&save, state->error);
    return lp_statement_run(&save, err);
}

lp_status lp_watched_end_backoff(lp_database *database, const char *catalog, const char *name,
                                 lp_error *err)
{
    lp_statement update = lp_statement_prepare(
        database, "UPDATE chores SET retry_ms = ?1 WHERE retry_ms > ?1 AND catalog = ?2"
                  " AND (?3 IS NULL OR name = ?3)");
    lp_statement_bind_integer(&update, lp_clock_now_ms());
    lp_statement_bind_text(&update, catalog);
    lp_statement_bind_text(&update, name);
    return lp_statement_run(&update, err);
}

lp_status lp_watched_add_savings(lp_database *database, lp_watched_id table,
                                 const lp_savings *savings, lp_error *err)
{
    lp_statement update = lp_statement_prepare(
        database, "UPDATE watched_tables SET files_saved = files_saved + ?,"
                  " bytes_saved = bytes_saved + ?, bytes_reclaimed = bytes_reclaimed + ?"
                  " WHERE " OF_TABLE);
    lp_statement_bind_integer(&update, savings->files_saved);
    lp_statement_bind_integer(&update, savings->bytes_saved);
    lp_statement_bind_integer(&update, savings->bytes_reclaimed);
    bind_table(&update, table);
    return lp_statement_run(&update, err);
}

static void bind_figures(lp_statement *statement, const lp_measurement *measurement)
{
    lp_statement_bind_integer(statement, measurement->time_ms);
    lp_statement_bind_known(statement, measurement->files);
    lp_statement_bind_known(statement, measurement->bytes);
    lp_statement_bind_known(statement, measurement->average_file_size);
    lp_statement_bind_known(statement, measurement->health);
}

static lp_status set_latest(lp_database *database, lp_watched_id table,
                            const lp_measurement *measurement, lp_error *err)
{
    lp_statement update = lp_statement_prepare(
        database, "UPDATE watched_tables SET measured_ms = ?, files = ?, bytes = ?,"
                  " average_file_size = ?, health = ?, head = ?, format = ?, location = ?,"
                  " row_count = ?, reclaimable_bytes = ?, is_unrewritable = ? WHERE " OF_TABLE);
    bind_figures(&update, measurement);
    lp_statement_bind_integer(&update, (int64_t)measurement->head);
    lp_statement_bind_text(&update, measurement->format);
    lp_statement_bind_text(&update, measurement->location);
    lp_statement_bind_known(&update, measurement->rows);
    lp_statement_bind_known(&update, measurement->reclaimable_bytes);
    lp_statement_bind_integer(&update, measurement->is_unrewritable);
    bind_table(&update, table);
    return lp_statement_run(&update, err);
}

/* Between maintenance runs, a busy table keeps the first and the last measurement of each hour. */
static lp_status thin_out(lp_database *database, lp_watched_id table, int64_t now, lp_error *err)
{
    lp_statement thin = lp_statement_prepare(
        database, "WITH last_two AS (SELECT rowid AS id, * FROM measurements WHERE " OF_TABLE
                  "  ORDER BY rowid DESC LIMIT 2)"
                  " DELETE FROM measurements WHERE rowid = (SELECT max(id) FROM last_two"
                  "  WHERE operation IS NULL AND time_ms >= ? HAVING count(*) = 2)");
    bind_table(&thin, table);
    lp_statement_bind_integer(&thin, now - now % HOUR_MS);
    return lp_statement_run(&thin, err);
}

lp_status lp_watched_record(lp_database *database, lp_watched_id table,
                            const lp_measurement *measurement, lp_error *err)
{
    LP_TRY(set_latest(database, table, measurement, err));
    LP_TRY(measurement->operation ? LP_OK : thin_out(database, table, measurement->time_ms, err));
    lp_statement insert = lp_statement_prepare(
        database, "INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
    bind_table(&insert, table);
    bind_figures(&insert, measurement);
    lp_statement_bind_text(&insert, measurement->operation);
    lp_statement_bind_integer(&insert, measurement->changed);
    LP_TRY(lp_statement_run(&insert, err));

    lp_statement forget = lp_statement_prepare(
        database, "DELETE FROM measurements WHERE rowid IN (SELECT rowid FROM measurements"
                  " WHERE " OF_TABLE " ORDER BY rowid DESC LIMIT -1 OFFSET ?)");
    bind_table(&forget, table);
    lp_statement_bind_integer(&forget, MEASUREMENTS_KEPT);
    return lp_statement_run(&forget, err);
}

lp_status lp_watched_history(lp_database *database, lp_watched_id table, lp_arena *arena,
                             lp_measurements *out, lp_error *err)
{
    lp_statement query = lp_statement_prepare(
        database, "SELECT time_ms, files, bytes, average_file_size, health, operation, changed"
                  " FROM measurements WHERE " OF_TABLE " ORDER BY rowid");
    lp_cells cells = {.statement = &query, .arena = arena};
    bind_table(&query, table);
    *out = (lp_measurements){0};
    while (lp_cells_next(&cells)) {
        lp_measurement measurement = {.time_ms = lp_cells_integer(&cells)};
        measurement.files = lp_cells_integer(&cells);
        measurement.bytes = lp_cells_integer(&cells);
        measurement.average_file_size = lp_cells_integer(&cells);
        measurement.health = lp_cells_integer(&cells);
        measurement.operation = lp_cells_text(&cells);
        measurement.changed = lp_cells_integer(&cells);
        cells.failed |= !LP_PUSH(arena, out, measurement);
    }
    return lp_cells_end(&cells, err);
}
