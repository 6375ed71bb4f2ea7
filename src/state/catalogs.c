#include "state/catalogs.h"

#include "state/cells.h"

/* Each takes the name, the address and the file, and gives a key or no row. */
static const char *const ATTEMPTS[] = {
    "SELECT key FROM catalogs WHERE name = ?1 AND address = ?2 ORDER BY config_file IS NOT ?3",
    "UPDATE catalogs SET address = ?2 WHERE name = ?1 AND config_file = ?3 RETURNING key",
    ("INSERT INTO catalogs SELECT iif(count(*), ?1 || '#' || count(*), ?1), ?1, ?2, ?3"
     " FROM catalogs WHERE name = ?1 RETURNING key"),
};

lp_status lp_catalogs_identify(lp_database *database, const lp_catalog_identity *identity,
                               lp_arena *arena, const char **key, lp_error *err)
{
    *key = NULL;
    for (size_t i = 0; !*key && i < LP_COUNT(ATTEMPTS); i++) {
        lp_statement attempt = lp_statement_prepare(database, ATTEMPTS[i]);
        lp_cells cells = {.statement = &attempt, .arena = arena};
        lp_statement_bind_text(&attempt, identity->name);
        lp_statement_bind_text(&attempt, identity->address);
        lp_statement_bind_text(&attempt, identity->config_file);
        *key = lp_cells_next(&cells) ? lp_cells_text(&cells) : NULL;
        LP_TRY(lp_cells_end(&cells, err));
    }
    return LP_OK;
}
