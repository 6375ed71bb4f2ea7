#include "service/scope.h"

#include "catalog/names.h"

lp_status lp_served_catalogs_list(const lp_config *config, lp_arena *arena, lp_served_catalogs *out,
                                  lp_error *err)
{
    *out = (lp_served_catalogs){.config = config, .count = config->catalogs.count};
    LP_TRY_ALLOC(out->items = LP_NEW(arena, lp_served_catalog, out->count), err);
    for (size_t i = 0; i < out->count; i++) {
        out->items[i].name = config->catalogs.items[i].name;
    }
    return LP_OK;
}

const lp_served_catalog *lp_served_catalog_find(const lp_served_catalogs *catalogs, const char *key)
{
    for (size_t i = 0; i < catalogs->count; i++) {
        if (strcmp(catalogs->items[i].key, key) == 0) {
            return &catalogs->items[i];
        }
    }
    return NULL;
}

static const lp_served_catalog *find_named(const lp_served_catalogs *catalogs, lp_cursor name)
{
    const lp_catalog_config *found = lp_config_find(catalogs->config, name);
    return found ? &catalogs->items[found - catalogs->config->catalogs.items] : NULL;
}

/* Drops the backticks that a name does not need. */
static lp_status name_table(const lp_served_catalog *catalog, const char *table, lp_arena *arena,
                            lp_scope *out, lp_error *err)
{
    lp_texts parts = {0};
    const char *plain = "";
    LP_TRY(lp_name_split(table, arena, &parts, err));
    for (size_t i = 0; i < parts.count; i++) {
        LP_TRY_ALLOC(plain = lp_name_join(arena, plain, parts.items[i]), err);
    }
    const char *name = lp_arena_format(arena, "%s.%s", catalog->name, plain);
    LP_TRY_ALLOC(name, err);
    *out = lp_scope_of_table(catalog, name);
    return LP_OK;
}

lp_status lp_scope_parse(const lp_served_catalogs *catalogs, const char *text, lp_arena *arena,
                         lp_scope *out, lp_error *err)
{
    const lp_served_catalog *catalog = find_named(catalogs, lp_cursor_of_text(text));
    if (catalog) {
        *out = (lp_scope){.catalog = catalog, .name = catalog->name};
        return LP_OK;
    }
    const size_t length = strcspn(text, ".");
    catalog = find_named(catalogs, lp_cursor_of(text, length));
    if (catalog) {
        return name_table(catalog, text + length + 1, arena, out, err);
    }
    const char *typed = lp_arena_copy(arena, lp_cursor_of(text, length));
    LP_TRY_ALLOC(typed, err);
    lp_error_set(err, "there is no catalog named '%s'", typed);
    lp_config_note_catalogs(catalogs->config, typed, err);
    return LP_NOT_FOUND;
}

lp_status lp_scope_parse_table(const lp_served_catalogs *catalogs, const char *text,
                               lp_arena *arena, lp_scope *out, lp_error *err)
{
    const lp_status status = lp_scope_parse(catalogs, text, arena, out, err);
    if (status == LP_OK ? out->table != NULL : status != LP_NOT_FOUND) {
        return status;
    }
    const char *name = catalogs->config->default_catalog;
    const lp_served_catalog *usual =
        catalogs->count == 1 ? catalogs->items
                             : find_named(catalogs, lp_cursor_of_text(name ? name : "default"));
    if (usual) {
        return name_table(usual, text, arena, out, err);
    }
    return status == LP_OK ? lp_fail(err, LP_NOT_FOUND, "'%s' is a catalog, not a table", text)
                           : status;
}
