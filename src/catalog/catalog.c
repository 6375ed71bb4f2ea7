#include "catalog/catalog.h"

#include <assert.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/suggest.h"
#include "catalog/backend.h"
#include "store/settings.h"

typedef struct {
    const char *type;       /* as the setting `type` names it */
    const char *schemes[4]; /* of its URI, without "jdbc:" and without a "+driver" */
    const lp_catalog_backend *backend;
} catalog_kind;

static const catalog_kind KINDS[] = {
    {"rest", {"http", "https"}, &lp_rest_backend},
    {"glue", {"glue"}, &lp_glue_backend},
    {"hive", {"thrift"}, &lp_hive_backend},
    {"sql", {"sqlite"}, &lp_sqlite_backend},
    {"sql", {"postgresql", "postgres"}, &lp_postgres_backend},
};

static const char *const TYPES[] = {"rest", "glue", "hive", "sql", "warehouse"};

static bool is_type(const char *type, const char *name)
{
    return type && strcasecmp(type, name) == 0;
}

static lp_cursor scheme_of(const char *uri)
{
    uri += lp_starts_with(uri, "jdbc:") ? strlen("jdbc:") : 0;
    return lp_cursor_of(uri, strchr(uri, ':') ? strcspn(uri, ":+/@") : 0);
}

static bool is_scheme(lp_cursor scheme, const char *name)
{
    return name && lp_cursor_is_word(scheme, name);
}

static const catalog_kind *find_kind(lp_cursor scheme)
{
    for (size_t i = 0; i < LP_COUNT(KINDS); i++) {
        for (size_t j = 0; j < LP_COUNT(KINDS[i].schemes); j++) {
            if (is_scheme(scheme, KINDS[i].schemes[j])) {
                return &KINDS[i];
            }
        }
    }
    return NULL;
}

static lp_status check_type(const char *type, lp_error *err)
{
    for (size_t i = 0; i < LP_COUNT(TYPES); i++) {
        if (!type || is_type(type, TYPES[i])) {
            return LP_OK;
        }
    }
    lp_error_set(err, "catalogs of the type '%s' are not supported", type);
    lp_names_note("the types are", type, TYPES, LP_COUNT(TYPES), err);
    return LP_REFUSED;
}

static lp_status report_no_uri(const lp_properties *settings, lp_error *err)
{
    lp_error_set(err, "the catalog needs a `uri`, or `type: glue`, or `type: warehouse`");
    for (size_t i = 0; i < settings->count; i++) {
        if (lp_suggest(settings->items[i].key, (const char *const[]){"uri", "type"}, 2) &&
            strcmp(settings->items[i].key, "type") != 0) {
            lp_error_note(err, "it has '%s'", settings->items[i].key);
        }
    }
    return LP_USAGE;
}

/* No message quotes the URI beyond its scheme: the rest may hold a password. */
static lp_status choose_backend(const lp_properties *settings, const lp_catalog_backend **out,
                                lp_error *err)
{
    const char *type = lp_setting(settings, "type");
    const char *uri = lp_setting(settings, "uri");
    const lp_cursor scheme = scheme_of(uri ? uri : "");
    if (is_type(type, "snowflake") || is_scheme(scheme, "snowflake")) {
        return lp_fail(err, LP_REFUSED, "a table in Snowflake's own catalog cannot be opened: %s",
                       lp_snowflake_refusal);
    }
    if (is_type(type, "warehouse") || is_type(type, "hadoop") || is_type(type, "glue")) {
        *out = is_type(type, "glue") ? &lp_glue_backend : &lp_warehouse_backend;
        return LP_OK;
    }
    type = is_type(type, "jdbc") ? "sql" : type;
    LP_TRY(check_type(type, err));
    if (!uri) {
        return report_no_uri(settings, err);
    }
    const catalog_kind *kind = find_kind(scheme);
    if (!kind) {
        return lp_fail(err, scheme.len > 0 ? LP_REFUSED : LP_USAGE,
                       "a catalog's URI starts with sqlite:, postgresql:, http:, https:, glue: or "
                       "thrift:, and catalogs of the kind '%.*s' are not supported",
                       (int)scheme.len, (const char *)scheme.data);
    }
    if (type && !is_type(type, kind->type)) {
        return lp_fail(err, LP_USAGE, "the catalog's type is %s, but its uri is that of a %s one",
                       type, kind->type);
    }
    *out = kind->backend;
    return LP_OK;
}

static lp_status prepare(lp_catalog *catalog, const lp_catalog_backend *backend,
                         const lp_catalog_config *config, lp_error *err)
{
    if (config->name && !config->is_name_ours) {
        LP_TRY_ALLOC(catalog->config.name = lp_arena_text(&catalog->arena, config->name), err);
    }
    for (size_t i = 0; i < config->settings.count; i++) {
        const lp_property *setting = &config->settings.items[i];
        LP_TRY_ALLOC(lp_properties_set(&catalog->config.settings, &catalog->arena, setting->key,
                                       setting->value),
                     err);
    }
    return backend->open(catalog, err);
}

lp_status lp_catalog_open(lp_context *context, lp_store *store, const lp_catalog_config *config,
                          lp_catalog **out, lp_error *err)
{
    *out = NULL;
    const lp_catalog_backend *backend = NULL;
    LP_TRY(choose_backend(&config->settings, &backend, err));
    assert(backend);
    lp_catalog *catalog = lp_alloc_zeroed(1, backend->size);
    LP_TRY_ALLOC(catalog, err);
    *catalog = (lp_catalog){.ops = &backend->ops, .store = store, .context = context};
    const lp_status status = prepare(catalog, backend, config, err);
    if (status != LP_OK) {
        lp_catalog_close(catalog);
        return status;
    }
    *out = catalog;
    return LP_OK;
}

void lp_catalog_close(lp_catalog *catalog)
{
    if (!catalog) {
        return;
    }
    if (catalog->ops->close) {
        catalog->ops->close(catalog);
    }
    lp_arena_release(&catalog->arena);
    lp_free(catalog);
}

lp_json *lp_catalog_push_step(lp_arena *arena, lp_json *steps, const char *key, const char *name)
{
    lp_json *step = lp_json_push(arena, steps, lp_json_object(arena));
    lp_json_set_text(arena, step, key, name);
    return step;
}
