#include "mcp/list_tables.h"

#include "catalog/names.h"
#include "ops/call.h"

enum { CONTAINS, LIMIT, OFFSET };

static const lp_parameter parameters[] = {
    [CONTAINS] = {"contains", LP_PARAMETER_TEXT,
                  .help = "Only the tables whose full name holds this, in any case",
                  .remote = true},
    [LIMIT] = {"limit", LP_PARAMETER_INTEGER, .help = "The most to list", .default_value = "200",
               .minimum = 1, .maximum = 500, .remote = true},
    [OFFSET] = {"offset", LP_PARAMETER_INTEGER, .help = "How many to skip", .default_value = "0",
                .remote = true},
    {0},
};

static const lp_result_column columns[] = {
    {"tables", LP_COLUMN_LIST, "Their names, as catalog.namespace.table, in order"},
    {"table_count", LP_COLUMN_INTEGER, "How many there are, on all pages"},
    {0},
};

static lp_status list_catalog(lp_call *call, const char *catalog, lp_texts *names, lp_error *err)
{
    lp_session session = *call->session;
    session.catalog = catalog;
    lp_target target;
    lp_status status = lp_target_open(&session, "*", &target, err);
    if (status == LP_OK) {
        status = target.catalog->ops->list(target.catalog, "", &call->scratch, names, err);
    }
    lp_target_close(&session, &target);
    return status;
}

static lp_status add_catalog(lp_call *call, const char *catalog, lp_texts *found, lp_error *err)
{
    const char *wanted = call->arguments[CONTAINS].text;
    lp_texts names = {0};
    LP_TRY(list_catalog(call, catalog, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = lp_arena_format(&call->scratch, "%s.%s", catalog, names.items[i]);
        LP_TRY_ALLOC(name, err);
        if (!wanted || strcasestr(name, wanted)) {
            LP_TRY_ALLOC(LP_PUSH(&call->scratch, found, name), err);
        }
    }
    return LP_OK;
}

/* One catalog that is down hides only its own tables. */
static lp_status list_tables(lp_call *call, lp_error *err)
{
    const lp_config *config = call->session->config;
    lp_texts found = {0};
    size_t failures = 0;
    for (size_t i = 0; i < config->catalogs.count; i++) {
        const char *catalog = config->catalogs.items[i].name;
        const lp_status status = add_catalog(call, catalog, &found, err);
        if (status != LP_OK && (status == LP_CANCELLED || ++failures == config->catalogs.count)) {
            return status;
        }
        if (status != LP_OK) {
            char text[LP_ERROR_TEXT_SIZE];
            lp_call_warn(call, "cannot list the catalog '%s': %s", catalog,
                         lp_error_text(err, text));
        }
    }
    lp_names_sort(&found);
    lp_arena *arena = call->arena;
    lp_json *page = lp_json_set(arena, call->result, "tables", lp_json_array(arena));
    const size_t first = (size_t)call->arguments[OFFSET].number;
    for (size_t i = first; i < found.count && i - first < (size_t)call->arguments[LIMIT].number;
         i++) {
        lp_json_push(arena, page, lp_json_text(arena, found.items[i]));
    }
    lp_json_set_integer(arena, call->result, "table_count", (int64_t)found.count);
    return LP_OK;
}

const lp_operation lp_list_tables_operation = {
    .name = "list_tables",
    .summary = "List the tables of the catalogs",
    .description = "Lists the names that the other tools take. It opens no table.",
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_READS,
    .remote = true,
    .run = list_tables,
};
