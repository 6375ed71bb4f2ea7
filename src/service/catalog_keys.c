#include "service/catalog_keys.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/ascii.h"
#include "state/catalogs.h"

/* The settings that say which tables a catalog has. */
static const char *const ADDRESS_KEYS[] = {"uri",     "warehouse",   "catalog-name",
                                           "glue.id", "glue.region", "glue.endpoint"};

static const char *resolve(const char *place, char path[PATH_MAX])
{
    return realpath(place, path) ? path : place;
}

/* A new password, or another spelling of a path, makes no other catalog. */
static const char *essence_of(const char *setting, char path[PATH_MAX])
{
    static const char SQLITE[] = "sqlite:///";
    if (lp_starts_with(setting, SQLITE)) {
        return resolve(setting + strlen(SQLITE), path);
    }
    const char *user_end = lp_starts_with(setting, "postgres") ? strrchr(setting, '@') : NULL;
    return user_end ? user_end : resolve(setting, path);
}

/* A URI may hold a secret, so only hashes are stored. */
static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH64(text, strlen(text), seed);
}

static lp_status find_key(const lp_catalog_config *catalog, lp_database *database, lp_arena *arena,
                          const char **out, lp_error *err)
{
    char path[PATH_MAX];
    uint64_t hash = 0;
    for (size_t i = 0; i < LP_COUNT(ADDRESS_KEYS); i++) {
        const char *setting = lp_properties_get(&catalog->settings, ADDRESS_KEYS[i]);
        hash = hash_text(setting ? essence_of(setting, path) : "", hash);
    }
    const lp_catalog_identity identity = {
        .name = catalog->name,
        .address = lp_arena_format(arena, "%016" PRIx64, hash),
        .config_file = catalog->config_file ? resolve(catalog->config_file, path) : NULL,
    };
    LP_TRY_ALLOC(identity.address, err);
    return lp_catalogs_identify(database, &identity, arena, out, err);
}

static lp_status key_by_choice(lp_served_catalog *catalog, const char *choice, lp_arena *arena,
                               lp_error *err)
{
    char path[PATH_MAX];
    catalog->key = lp_arena_format(arena, "%s@%016" PRIx64, catalog->name,
                                   hash_text(resolve(choice, path), 0));
    return catalog->key ? LP_OK : lp_no_memory(err);
}

lp_status lp_catalog_keys_assign(lp_served_catalogs *catalogs, lp_database *database,
                                 lp_arena *arena, lp_error *err)
{
    const lp_config *config = catalogs->config;
    for (size_t i = 0; i < catalogs->count; i++) {
        const lp_catalog_config *given = &config->catalogs.items[i];
        lp_served_catalog *served = &catalogs->items[i];
        LP_TRY(given->is_name_ours ? key_by_choice(served, config->narrowed_to, arena, err)
                                   : find_key(given, database, arena, &served->key, err));
    }
    return LP_OK;
}
