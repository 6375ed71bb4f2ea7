#include "state/workplaces.h"

#include "state/database.h"
#include "state/folder.h"

lp_status lp_workplaces_get(const char *dataset, lp_arena *arena, const char **out, lp_error *err)
{
    *out = NULL;
    const char *folder;
    if (lp_state_folder(arena, &folder, err) != LP_OK) {
        return LP_OK; /* without a state folder, nothing was ever remembered */
    }
    lp_database *database;
    lp_status status = lp_database_open(false, &database, err);
    if (status != LP_OK) {
        return status == LP_NOT_FOUND ? LP_OK : status;
    }
    lp_statement query =
        lp_statement_prepare(database, "SELECT workplace FROM workplaces WHERE dataset = ?");
    lp_statement_bind_text(&query, dataset);
    const bool is_known = lp_statement_step(&query);
    *out = is_known ? lp_arena_copy(arena, lp_statement_bytes(&query, 0)) : NULL;
    status = lp_statement_end(&query, err);
    lp_database_close(database);
    return status == LP_OK && is_known && !*out ? lp_no_memory(err) : status;
}

lp_status lp_workplaces_set(const char *dataset, const char *workplace, lp_error *err)
{
    lp_database *database;
    LP_TRY(lp_database_open(true, &database, err));
    lp_statement insert =
        lp_statement_prepare(database, "INSERT OR REPLACE INTO workplaces VALUES (?, ?)");
    lp_statement_bind_text(&insert, dataset);
    lp_statement_bind_text(&insert, workplace);
    const lp_status status = lp_statement_run(&insert, err);
    lp_database_close(database);
    return status;
}
