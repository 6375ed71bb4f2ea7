#include "catalog/catalog.h"

#include "catalog/sqlite.h"
#include "store/location.h"

lp_status lp_catalog_open(lp_store *store, const char *uri, lp_catalog **out, lp_error *err)
{
    *out = NULL;
    if (lp_sqlite_catalog_accepts(uri)) {
        return lp_sqlite_catalog_open(store, uri, out, err);
    }
    const lp_cursor scheme = lp_location_scheme(uri);
    if (scheme.len > 0) { /* the rest of a URI may hold a password */
        return lp_fail(err, LP_REFUSED, "catalogs of the kind '%.*s' are not supported",
                       (int)scheme.len, (const char *)scheme.data);
    }
    return lp_fail(err, LP_USAGE,
                   "'%s' is not a catalog URI, such as sqlite:///relative.db or "
                   "sqlite:////absolute.db",
                   uri);
}

void lp_catalog_close(lp_catalog *catalog)
{
    if (catalog) {
        catalog->ops->close(catalog);
    }
}

lp_json *lp_catalog_push_step(lp_arena *arena, lp_json *steps, const char *key, const char *name)
{
    lp_json *step = lp_json_push(arena, steps, lp_json_object(arena));
    lp_json_set_text(arena, step, key, name);
    return step;
}
