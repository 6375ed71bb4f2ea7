#include "catalog/backend.h"

#include "base/number.h"
#include "store/settings.h"

const char lp_snowflake_refusal[] =
    "it is a Snowflake-managed Iceberg table, whose maintenance is left to Snowflake";

const char *lp_catalog_setting(const lp_catalog *catalog, const char *names)
{
    return lp_setting(&catalog->config.settings, names);
}

lp_status lp_catalog_seconds(const lp_catalog *catalog, const char *key, int64_t *ms, lp_error *err)
{
    const char *text = lp_catalog_setting(catalog, key);
    lp_int128 value = *ms;
    if (text && (lp_number_parse(lp_cursor_of_text(text), 3, &value) == LP_NUMBER_MALFORMED ||
                 value <= 0 || value > INT32_MAX)) {
        return lp_fail(err, LP_USAGE, "%s must be a number of seconds, not '%s'", key, text);
    }
    *ms = (int64_t)value;
    return LP_OK;
}

void lp_catalog_note_tables(lp_catalog *catalog, const char *name, lp_error *err)
{
    lp_arena arena = {0};
    lp_texts names = {0};
    lp_error ignored;
    const char *dot = strrchr(name, '.');
    const char *prefix = lp_arena_copy(&arena, lp_cursor_of(name, dot ? dot + 1 - name : 0));
    lp_status status =
        prefix ? catalog->ops->list(catalog, prefix, &arena, &names, &ignored) : LP_NO_MEMORY;
    if (status == LP_OK && dot && names.count == 0) {
        status = catalog->ops->list(catalog, "", &arena, &names, &ignored);
    }
    if (status == LP_OK) {
        lp_names_sort(&names);
        lp_names_note("it holds", name, names.items, names.count, err);
    }
    lp_arena_release(&arena);
}

lp_status lp_catalog_report_absent(lp_catalog *catalog, const char *name, lp_error *err)
{
    lp_error_set(err, "there is no table %s in %s", name, catalog->label);
    lp_catalog_note_tables(catalog, name, err);
    return LP_NOT_FOUND;
}

void lp_catalog_hide(const char *secret, lp_error *err)
{
    /* A long token may have been cut short, so its start is enough to know it by. */
    enum { SHORTEST = 4, TELLING = 16, MASK = 3 };
    const size_t length = secret ? strlen(secret) : 0;
    char *at = err->message;
    while (length >= SHORTEST && (at = memmem(at, strlen(at), secret, LP_MIN(length, TELLING)))) {
        size_t shared = 0;
        while (shared < length && at[shared] == secret[shared]) {
            shared++;
        }
        memset(at, '*', MASK);
        memmove(at + MASK, at + shared, strlen(at + shared) + 1);
        at += MASK;
    }
}

void lp_catalog_hide_settings(const lp_catalog *catalog, lp_error *err)
{
    static const char *const ENDINGS[] = {"secret",     "token", "password",
                                          "credential", "key",   "authorization"};
    const lp_properties *settings = &catalog->config.settings;
    for (size_t i = 0; i < settings->count; i++) {
        const lp_property *setting = &settings->items[i];
        for (size_t j = 0; j < LP_COUNT(ENDINGS); j++) {
            if (lp_ends_with(setting->key, ENDINGS[j])) {
                /* "id:secret" and "Bearer token" may be quoted in part. */
                const char *rest = strpbrk(setting->value, ": ");
                lp_catalog_hide(rest ? rest + 1 : NULL, err);
                lp_catalog_hide(setting->value, err);
            }
        }
    }
}
