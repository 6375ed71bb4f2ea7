#include "ops/target.h"

#include <sys/stat.h>

#include "base/ascii.h"
#include "ops/confine.h"
#include "store/location.h"
#include "store/settings.h"
#include "table/folder/folder.h"
#include "table/iceberg/iceberg.h"

static const lp_config *config_of(const lp_session *session)
{
    static const lp_config none = {0};
    return session->config ? session->config : &none;
}

static bool exists(const char *path)
{
    struct stat found;
    return lstat(path, &found) == 0;
}

/* Without --catalog, "orders" is a folder, and so is "sales.orders" if there is one. */
static bool is_name(const lp_session *session, const char *table)
{
    return !lp_looks_like_location(table) &&
           (session->catalog || session->is_confined || (strpbrk(table, ".*?") && !exists(table)));
}

bool lp_target_is_pattern(const lp_session *session, const char *table)
{
    return strpbrk(table, "*?") && is_name(session, table);
}

/* A URL of a store names a folder; any other URI names a service. */
static bool is_folder(const char *chosen)
{
    static const char *const STORES[] = {"file", "s3",   "s3a",     "s3n",     "gs",
                                         "gcs",  "abfs", "abfss",   "wasb",    "wasbs",
                                         "az",   "hdfs", "webhdfs", "swebhdfs"};
    const size_t length = strcspn(chosen, ":/");
    for (size_t i = 0; i < LP_COUNT(STORES) && chosen[length] == ':'; i++) {
        if (lp_cursor_is_word(lp_cursor_of(chosen, length), STORES[i])) {
            return true;
        }
    }
    return chosen[length] != ':';
}

bool lp_target_is_catalog(const lp_session *session, const char *text)
{
    if (lp_config_find(config_of(session), lp_cursor_of_text(text))) {
        return session->is_confined || !exists(text);
    }
    return !session->is_confined && !is_folder(text) && lp_looks_like_location(text) &&
           !exists(text);
}

static lp_status check_readable(const lp_config *config, lp_error *err)
{
    return config->pyiceberg_fault ? lp_fail(err, LP_USAGE, "%s", config->pyiceberg_fault) : LP_OK;
}

static lp_status report_unknown(const lp_config *config, const char *name, lp_error *err)
{
    lp_error_set(err, "there is no catalog named '%s'", name);
    lp_config_note_catalogs(config, name, err);
    return LP_USAGE;
}

/* The configured catalog whose warehouse is the nearest around a location, or NULL. */
static const lp_catalog_config *find_owner(const lp_config *config, const char *location)
{
    const lp_catalog_config *owner = NULL;
    size_t longest = 0;
    for (size_t i = 0; i < config->catalogs.count; i++) {
        const char *root = lp_setting(&config->catalogs.items[i].settings, "warehouse");
        if (root && strlen(root) > longest &&
            (lp_location_below(root, location) || strcmp(root, location) == 0)) {
            owner = &config->catalogs.items[i];
            longest = strlen(root);
        }
    }
    return owner;
}

/* What --catalog says: a configured name, a URI or a folder. */
static lp_status read_choice(const lp_config *config, const char *chosen, lp_arena *arena,
                             lp_catalog_config *out, lp_error *err)
{
    if (!lp_looks_like_location(chosen) && !strchr(chosen, ':')) {
        LP_TRY(check_readable(config, err));
        const lp_catalog_config *named = lp_config_find(config, lp_cursor_of_text(chosen));
        if (named) {
            *out = *named;
            return LP_OK;
        }
        LP_TRY(exists(chosen) ? LP_OK : report_unknown(config, chosen, err));
    }
    lp_properties *settings = &out->settings;
    if (!is_folder(chosen)) {
        return lp_properties_set(settings, arena, "uri", chosen) ? LP_OK : lp_no_memory(err);
    }
    const lp_catalog_config *owner = find_owner(config, chosen);
    for (size_t i = 0; owner && i < owner->settings.count; i++) {
        LP_TRY_ALLOC(LP_PUSH(arena, settings, owner->settings.items[i]), err);
    }
    LP_TRY_ALLOC(lp_properties_set(settings, arena, "type", "warehouse") &&
                     lp_properties_set(settings, arena, "warehouse", chosen),
                 err);
    return LP_OK;
}

/* `*out` is NULL if there is no default. */
static lp_status find_default(const lp_config *config, const lp_catalog_config **out, lp_error *err)
{
    const char *name = config->default_catalog;
    *out = lp_config_find(config, lp_cursor_of_text(name ? name : "default"));
    if (!*out && name) {
        LP_TRY_NOTE(report_unknown(config, name, err), err, "it is the default-catalog");
    }
    *out = !*out && config->catalogs.count == 1 ? config->catalogs.items : *out;
    return LP_OK;
}

/* Finds the catalog of a name, and takes the catalog's own name off it. */
static lp_status choose_catalog(const lp_session *session, lp_target *target,
                                lp_catalog_config *chosen, lp_error *err)
{
    const lp_config *config = config_of(session);
    const char *dot = strchr(target->name, '.');
    const bool has_three_parts = dot && strchr(dot + 1, '.');
    const lp_catalog_config *named =
        dot ? lp_config_find(config, lp_cursor_of(target->name, (size_t)(dot - target->name)))
            : NULL;
    if (session->catalog) {
        const bool is_repeated = named && has_three_parts && named->name == chosen->name;
        target->name = is_repeated ? dot + 1 : target->name;
        return LP_OK;
    }
    LP_TRY(check_readable(config, err));
    /* A server names every table in full, even one that lies in no namespace. */
    const bool is_full = named && (has_three_parts || session->is_confined);
    const lp_catalog_config *usual = NULL;
    LP_TRY(is_full ? LP_OK : find_default(config, &usual, err));
    target->may_name_catalog = has_three_parts && !named;
    if (usual) {
        *chosen = *usual;
    } else if (named) {
        *chosen = *named;
        target->name = dot + 1;
    } else {
        lp_error_set(err,
                     session->is_confined
                         ? "'%s' does not start with the name of a catalog"
                         : "'%s' is no folder; to look it up as a name, give its --catalog",
                     target->name);
        lp_config_note_catalogs(config, NULL, err);
        return LP_NOT_FOUND;
    }
    return LP_OK;
}

static lp_status confine_target(const lp_session *session, const char *table, lp_error *err)
{
    const lp_config *config = config_of(session);
    const char *chosen = session->catalog;
    if (session->is_confined && chosen &&
        (lp_looks_like_location(chosen) || strchr(chosen, ':') ||
         !lp_config_find(config, lp_cursor_of_text(chosen)))) {
        return report_unknown(config, chosen, err);
    }
    return lp_confine_name(session, table, err);
}

static lp_status open_target(const lp_session *session, lp_target *target, lp_arena *scratch,
                             lp_error *err)
{
    const lp_config *config = config_of(session);
    const bool has_catalog = is_name(session, target->name);
    const lp_catalog_config *owner = has_catalog ? NULL : find_owner(config, target->name);
    lp_catalog_config chosen = {0};
    LP_TRY(session->catalog ? read_choice(config, session->catalog, scratch, &chosen, err) : LP_OK);
    LP_TRY(has_catalog ? choose_catalog(session, target, &chosen, err) : LP_OK);
    chosen = owner && !chosen.name ? *owner : chosen;
    if (chosen.settings.count > 0) {
        const lp_store_scope everywhere = {.prefix = "", .settings = &chosen.settings};
        target->has_configured_store = true;
        LP_TRY(session->store->ops->configure(session->store, &everywhere, err));
    }
    if (!has_catalog) {
        return LP_OK;
    }
    const lp_status status =
        lp_catalog_open(session->context, session->store, &chosen, &target->catalog, err);
    if (status != LP_OK && chosen.name) {
        lp_error_note(err, "opening the catalog '%s'", chosen.name);
    }
    return status;
}

lp_status lp_target_open(const lp_session *session, const char *table, lp_target *out,
                         lp_error *err)
{
    lp_arena scratch = {0};
    *out = (lp_target){.name = table};
    LP_TRY(confine_target(session, table, err));
    const lp_status status = open_target(session, out, &scratch, err);
    lp_arena_release(&scratch);
    return status;
}

lp_status lp_target_confine(const lp_session *session, lp_config *config, lp_session *out,
                            lp_error *err)
{
    const lp_config *given = config_of(session);
    *config = *given;
    config->arena = (lp_arena){0};
    *out = (lp_session){.context = session->context,
                        .store = session->store,
                        .config = config,
                        .wrap_store = session->wrap_store,
                        .is_confined = true};
    if (!session->catalog) {
        LP_TRY(check_readable(given, err));
        if (given->catalogs.count > 0) {
            return LP_OK;
        }
        lp_error_set(err, "there is no catalog to look after: give --catalog, or configure one");
        return LP_USAGE;
    }
    lp_catalog_config *only = LP_NEW(&config->arena, lp_catalog_config, 1);
    LP_TRY_ALLOC(only, err);
    LP_TRY(read_choice(given, session->catalog, &config->arena, only, err));
    only->is_name_ours = !only->name;
    only->name = only->name ? only->name : "default";
    config->catalogs.items = only;
    config->catalogs.count = config->catalogs.capacity = 1;
    config->default_catalog = only->name;
    config->pyiceberg_fault = NULL;
    config->narrowed_to = session->catalog;
    return LP_OK;
}

const char *lp_target_public_catalog(const lp_session *session, const lp_target *target)
{
    if (target->catalog && target->catalog->config.name) {
        return target->catalog->config.name;
    }
    const char *narrowed_to = config_of(session)->narrowed_to;
    const char *chosen = narrowed_to ? narrowed_to : session->catalog;
    return chosen && !strpbrk(chosen, "@?") ? chosen : NULL;
}

void lp_target_note_catalogs(const lp_session *session, const lp_target *target, lp_error *err)
{
    if (target->may_name_catalog) {
        lp_config_note_catalogs(config_of(session), NULL, err);
    }
}

lp_status lp_target_locate(const lp_session *session, const lp_target *target, lp_arena *arena,
                           lp_whereabouts *out, lp_error *err)
{
    lp_catalog *catalog = target->catalog;
    *out = (lp_whereabouts){.location = catalog ? NULL : target->name};
    if (!catalog || !catalog->ops->locate) {
        return LP_OK;
    }
    lp_status status = catalog->ops->locate(catalog, target->name, arena, &out->location, err);
    if (status == LP_REFUSED && catalog->ops->declare) {
        LP_TRY_ALLOC(out->declaration = LP_NEW(arena, lp_declaration, 1), err);
        status = catalog->ops->declare(catalog, target->name, false, arena, out->declaration, err);
        out->location = out->declaration->location;
    }
    if (status == LP_NOT_FOUND) {
        lp_target_note_catalogs(session, target, err);
    }
    return status;
}

lp_status lp_target_add_partitions(const lp_target *target, lp_declaration *declaration,
                                   lp_arena *arena, lp_error *err)
{
    lp_catalog *catalog = target->catalog;
    return declaration && declaration->lists_partitions
               ? catalog->ops->declare(catalog, target->name, true, arena, declaration, err)
               : LP_OK;
}

lp_status lp_target_open_versioned(const lp_session *session, const lp_target *target,
                                   const lp_whereabouts *found, lp_table **out, lp_error *err)
{
    *out = NULL;
    if (found->declaration) {
        return LP_OK;
    }
    const lp_status status =
        found->location
            ? lp_table_open_versioned(session->context, session->store, found->location, out, err)
            : lp_iceberg_open_name(session->context, session->store, target->catalog, target->name,
                                   out, err);
    if (status == LP_NOT_FOUND) {
        lp_target_note_catalogs(session, target, err);
    }
    return status;
}

static lp_status open_table(const lp_session *session, const lp_target *target, lp_arena *scratch,
                            lp_table **out, lp_error *err)
{
    lp_whereabouts found;
    LP_TRY(lp_target_locate(session, target, scratch, &found, err));
    LP_TRY(lp_target_open_versioned(session, target, &found, out, err));
    if (*out) {
        return LP_OK;
    }
    LP_TRY(lp_target_add_partitions(target, found.declaration, scratch, err));
    const lp_gather_options options = {.declaration = found.declaration};
    return lp_folder_open(session->context, session->store, found.location, &options, out, err);
}

lp_status lp_target_open_table(const lp_session *session, const lp_target *target, lp_table **out,
                               lp_error *err)
{
    lp_arena scratch = {0};
    const lp_status status = open_table(session, target, &scratch, out, err);
    lp_arena_release(&scratch);
    return status;
}

void lp_target_close(const lp_session *session, lp_target *target)
{
    lp_catalog_close(target->catalog);
    if (target->has_configured_store) {
        lp_error ignored;
        (void)session->store->ops->configure(session->store, &(lp_store_scope){.prefix = ""},
                                             &ignored);
    }
    *target = (lp_target){0};
}
