#include "state/policies.h"

#include "state/cells.h"

lp_status lp_stored_policies_load(lp_database *database, lp_arena *arena, lp_stored_policies *out,
                                  lp_error *err)
{
    lp_statement query =
        lp_statement_prepare(database, "SELECT catalog, scope, policy, is_confined FROM policies");
    lp_cells cells = {.statement = &query, .arena = arena};
    *out = (lp_stored_policies){0};
    while (lp_cells_next(&cells)) {
        lp_stored_policy stored = {.catalog = lp_cells_text(&cells)};
        stored.scope = lp_cells_text(&cells);
        stored.policy = lp_cells_text(&cells);
        stored.is_confined = lp_cells_integer(&cells);
        cells.failed |= !LP_PUSH(arena, out, stored);
    }
    return lp_cells_end(&cells, err);
}

lp_status lp_stored_policy_save(lp_database *database, const lp_stored_policy *stored,
                                lp_error *err)
{
    lp_statement save = lp_statement_prepare(
        database, stored->policy ? "REPLACE INTO policies VALUES (?, ?, ?, ?)"
                                 : "DELETE FROM policies WHERE catalog = ? AND scope = ?");
    lp_statement_bind_text(&save, stored->catalog);
    lp_statement_bind_text(&save, stored->scope);
    if (stored->policy) {
        lp_statement_bind_text(&save, stored->policy);
        lp_statement_bind_integer(&save, stored->is_confined);
    }
    return lp_statement_run(&save, err);
}
