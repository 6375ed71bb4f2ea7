#include "sql/names.h"

#include <strings.h>
#include <sys/stat.h>

#include "base/ascii.h"
#include "catalog/names.h"

typedef LP_LIST(lp_sql_place) readings;

static const char *configured(const lp_session *session, const char *name)
{
    const lp_catalog_config *found =
        session->config ? lp_config_find(session->config, lp_cursor_of_text(name)) : NULL;
    return found ? found->name : NULL;
}

/* The catalog that USE or the session chose, or else the default one. NULL if there is none. */
static const char *current_catalog(const lp_session *session, const lp_sql_state *state)
{
    const lp_config *config = session->config;
    if (state->catalog || session->catalog || !config) {
        return state->catalog ? state->catalog : session->catalog;
    }
    if (config->default_catalog) {
        return config->default_catalog;
    }
    return config->catalogs.count == 1 ? config->catalogs.items[0].name
                                       : configured(session, "default");
}

/* Without --catalog, "prod" must not silently come to mean whichever catalog is the default. */
static bool may_stand_for_current(const lp_step *step, const char *name)
{
    return step->session->catalog || strcasecmp(name, "catalog") == 0 ||
           strcasecmp(name, "spark_catalog") == 0;
}

const char *lp_sql_find_catalog(const lp_step *step, const char *name)
{
    const char *own = configured(step->session, name);
    if (own || !may_stand_for_current(step, name)) {
        return own;
    }
    return step->session->catalog ? step->session->catalog
                                  : current_catalog(step->session, step->state);
}

lp_status lp_sql_need_catalog(const lp_step *step, const char *name, const char **out,
                              lp_error *err)
{
    *out = lp_sql_find_catalog(step, name);
    if (*out) {
        return LP_OK;
    }
    lp_error_set(err, "there is no catalog named '%s'; configure it, or give --catalog", name);
    if (step->session->config) {
        lp_config_note_catalogs(step->session->config, name, err);
    }
    return LP_NOT_FOUND;
}

const char *lp_sql_join(lp_arena *arena, const char *parent, lp_texts parts, size_t first)
{
    for (size_t i = first; parent && i < parts.count; i++) {
        parent = lp_name_join(arena, parent, parts.items[i]);
    }
    return parent;
}

static bool offer(lp_step *step, readings *list, const char *catalog, const char *table)
{
    return table && LP_PUSH(&step->scratch, list, (lp_sql_place){catalog, table});
}

/* The name as it stands, without a catalog's name that leads it, and both. */
static bool offer_whole(lp_step *step, readings *list, const char *current, lp_texts parts)
{
    lp_arena *arena = &step->scratch;
    const char *led_by = parts.count > 1 ? lp_sql_find_catalog(step, parts.items[0]) : NULL;
    const bool is_configured = led_by && configured(step->session, parts.items[0]);
    const bool is_full = led_by && parts.count > 2;
    const char *rest = lp_sql_join(arena, "", parts, 1);
    if (is_configured && (is_full || !current)) {
        return offer(step, list, led_by, rest);
    }
    return offer(step, list, current, lp_sql_join(arena, "", parts, 0)) &&
           (!(is_configured || is_full) || offer(step, list, led_by, rest));
}

static bool is_folder_here(const lp_step *step, const char *name)
{
    struct stat found;
    return !step->session->is_confined && !step->session->catalog && !step->state->catalog &&
           stat(name, &found) == 0;
}

static bool offer_readings(lp_step *step, const char *current, lp_texts parts, readings *list)
{
    lp_arena *arena = &step->scratch;
    const lp_texts *used = &step->state->namespace_parts;
    lp_texts below = {0};
    for (size_t i = 0; i < used->count + parts.count; i++) {
        if (!LP_PUSH(arena, &below,
                     i < used->count ? used->items[i] : parts.items[i - used->count])) {
            return false;
        }
    }
    if (parts.count > 1) {
        const bool may_be_below = used->count > 0 && !configured(step->session, parts.items[0]);
        return offer_whole(step, list, current, parts) &&
               (!may_be_below || offer_whole(step, list, current, below));
    }
    if (used->count > 0) {
        return offer_whole(step, list, current, below);
    }
    if (!current || is_folder_here(step, parts.items[0])) {
        return offer(step, list, NULL, parts.items[0]);
    }
    return offer(step, list, current, lp_sql_join(arena, "", parts, 0)) &&
           offer(step, list, current, lp_sql_join(arena, "default", parts, 0));
}

/* Engines fold names to lower case. */
static bool offer_lower_case(lp_step *step, readings *list)
{
    const size_t count = list->count;
    for (size_t i = 0; i < count; i++) {
        const lp_sql_place place = list->items[i];
        char *lower = lp_arena_text(&step->scratch, place.table);
        for (char *at = lower; at && *at; at++) {
            *at = (char)lp_to_lower(*at);
        }
        if (!lower ||
            (strcmp(lower, place.table) != 0 && !offer(step, list, place.catalog, lower))) {
            return false;
        }
    }
    return true;
}

lp_status lp_sql_resolve(lp_step *step, const lp_sql_name *name, lp_error *err)
{
    const char *current = current_catalog(step->session, step->state);
    lp_step_close_table(step);
    if (name->path) {
        step->place = (lp_sql_place){step->session->catalog, name->path};
        return LP_OK;
    }
    if (name->procedure_catalog) {
        LP_TRY(lp_sql_need_catalog(step, name->procedure_catalog, &current, err));
    }
    readings list = {0};
    LP_TRY_ALLOC(offer_readings(step, current, name->parts, &list) && offer_lower_case(step, &list),
                 err);
    for (size_t i = 0; list.count > 1 && i < list.count; i++) {
        lp_step_close_table(step);
        step->place = list.items[i];
        const lp_status status = lp_step_find_table(step, err);
        if (status != LP_NOT_FOUND && status != LP_USAGE) {
            return status;
        }
    }
    lp_step_close_table(step);
    step->place = list.items[0];
    return LP_OK;
}

lp_status lp_sql_list(const lp_session *session, const char *catalog, const char *prefix,
                      lp_arena *arena, lp_texts *out, lp_error *err)
{
    if (!catalog) {
        return lp_fail(err, LP_USAGE, "there is no catalog to look in: give --catalog, or USE one");
    }
    lp_session chosen = *session;
    chosen.catalog = catalog;
    lp_target target;
    lp_texts names = {0};
    lp_status status = lp_target_open(&chosen, "*", &target, err);
    if (status == LP_OK) {
        status = target.catalog->ops->list(target.catalog, prefix, arena, &names, err);
    }
    lp_target_close(&chosen, &target);
    LP_TRY(status);
    lp_names_sort(&names);
    *out = (lp_texts){0};
    for (size_t i = 0; i < names.count; i++) {
        if (strncasecmp(names.items[i], prefix, strlen(prefix)) == 0) {
            LP_TRY_ALLOC(LP_PUSH(arena, out, names.items[i]), err);
        }
    }
    return LP_OK;
}

static lp_status list_below(lp_step *step, const char *catalog, lp_texts parts, size_t first,
                            const char **prefix, lp_texts *tables, lp_error *err)
{
    const char *name = lp_sql_join(&step->scratch, "", parts, first);
    *prefix = name && name[0] ? lp_arena_format(&step->scratch, "%s.", name) : name;
    LP_TRY_ALLOC(*prefix, err);
    return lp_sql_list(step->session, catalog, *prefix, &step->scratch, tables, err);
}

lp_status lp_sql_find_namespace(lp_step *step, lp_texts parts, const char **catalog,
                                const char **prefix, lp_texts *tables, lp_error *err)
{
    const char *own = parts.count > 0 ? configured(step->session, parts.items[0]) : NULL;
    *catalog = current_catalog(step->session, step->state);
    *tables = (lp_texts){0};
    if (!own || (*catalog && parts.count == 1)) {
        LP_TRY(list_below(step, *catalog, parts, 0, prefix, tables, err));
    }
    if (tables->count > 0 || parts.count == 0) {
        return LP_OK;
    }
    const char *led_by = lp_sql_find_catalog(step, parts.items[0]);
    if (led_by && (own || parts.count > 1)) {
        *catalog = led_by;
        return list_below(step, led_by, parts, 1, prefix, tables, err);
    }
    return LP_OK;
}

lp_status lp_sql_list_tables(const lp_session *session, const lp_sql_state *state, lp_arena *arena,
                             lp_texts *out, lp_error *err)
{
    LP_TRY(lp_sql_list(session, current_catalog(session, state), "", arena, out, err));
    const char *used = lp_sql_join(arena, "", state->namespace_parts, 0);
    LP_TRY_ALLOC(used, err);
    const size_t length = strlen(used);
    const size_t count = length > 0 ? out->count : 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = out->items[i];
        if (strncasecmp(name, used, length) == 0 && name[length] == '.') {
            LP_TRY_ALLOC(LP_PUSH(arena, out, name + length + 1), err);
        }
    }
    lp_names_sort(out);
    return LP_OK;
}
