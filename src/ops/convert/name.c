/*
 * name.c: the name that a converted table gets in a catalog.
 */
#include "ops/convert/run.h"

lp_status lp_convert_name_open(lp_convert_name *name, const char *text, lp_error *err)
{
    LP_TRY_NOTE(lp_target_open(name->call->session, text, &name->target, err), err, "in --name");
    const lp_catalog *catalog = name->target.catalog;
    if (!catalog || strpbrk(text, "*?") ||
        (catalog->ops->register_table && !strchr(name->target.name, '.'))) {
        return lp_fail(err, LP_USAGE, "--name takes NAMESPACE.TABLE in a catalog, not '%s'", text);
    }
    if (!catalog->ops->locate && strcmp(name->format, "iceberg") != 0) {
        return lp_fail(err, LP_REFUSED,
                       "%s holds only Iceberg tables: leave out --name, or say --to iceberg",
                       catalog->label);
    }
    return LP_OK;
}

static bool is_root(const lp_convert_name *name, const char *location)
{
    lp_store *store = name->call->session->store;
    lp_error ignored;
    return store->ops->resolve(store, location, &name->call->scratch, &location, &ignored) ==
               LP_OK &&
           strcmp(location, name->root) == 0;
}

static lp_status check_place(const lp_convert_name *name, lp_error *err)
{
    lp_catalog *catalog = name->target.catalog;
    const char *location = NULL;
    const lp_status status =
        catalog->ops->locate(catalog, name->target.name, &name->call->scratch, &location, err);
    if (status == LP_NOT_FOUND || (status == LP_OK && !is_root(name, location))) {
        return lp_fail(err, LP_REFUSED,
                       "in the warehouse %s a table's name is its place, and %s is not that of %s: "
                       "move the folder first, or leave out --name",
                       catalog->label, name->root, name->target.name);
    }
    return status;
}

lp_status lp_convert_name_check(const lp_convert_name *name, bool *is_registered, lp_error *err)
{
    *is_registered = false;
    if (!lp_convert_name_needs_entry(name)) {
        return name->target.catalog ? check_place(name, err) : LP_OK;
    }
    lp_table *table;
    lp_status status = lp_target_open_table(name->call->session, &name->target, &table, err);
    if (status != LP_OK) {
        return status == LP_NOT_FOUND ? LP_OK : status;
    }
    *is_registered = strcmp(table->format, name->format) == 0 && is_root(name, table->location);
    if (!*is_registered) {
        status =
            lp_fail(err, LP_REFUSED, "%s has a table %s already (%s, at %s): choose another --name",
                    name->target.catalog->label, name->target.name, table->format, table->location);
    }
    lp_table_close(table);
    return status;
}

lp_status lp_convert_name_register(void *argument, const char *metadata_location, lp_error *err)
{
    const lp_convert_name *name = argument;
    lp_catalog *catalog = name->target.catalog;
    const lp_catalog_entry entry = {name->root, metadata_location, name->schema};
    const lp_status status =
        catalog->ops->register_table(catalog, name->target.name, &entry, &name->call->scratch, err);
    if (status == LP_OK) {
        return LP_OK;
    }
    /* A second run, or a gateway's retry, may have registered this very table. */
    bool is_registered;
    lp_error found;
    const lp_status looked = lp_convert_name_check(name, &is_registered, &found);
    if (looked == LP_REFUSED && status != LP_OUTCOME_UNKNOWN) {
        *err = found;
        return LP_REFUSED;
    }
    lp_error_note(err, "registering %s", name->target.name);
    return is_registered ? LP_OK : looked == LP_OK ? status : LP_OUTCOME_UNKNOWN;
}

lp_status lp_convert_name_mark(const lp_convert_name *name, const char **out, lp_error *err)
{
    lp_arena *arena = &name->call->scratch;
    lp_json *mark = lp_json_object(arena);
    LP_TRY_ALLOC(mark, err);
    lp_json_set_integer(arena, mark, "version", 1);
    if (lp_convert_name_needs_entry(name)) {
        lp_json_set_text(arena, mark, "name", name->target.name);
        lp_json_set_text(arena, mark, "catalog", name->target.catalog->label);
    }
    lp_buffer text = {0};
    const lp_status status = lp_json_write(mark, LP_JSON_COMPACT, &text, err);
    *out = lp_arena_copy(arena, lp_buffer_bytes(&text));
    lp_buffer_release(&text);
    return *out ? status : lp_no_memory(err);
}
