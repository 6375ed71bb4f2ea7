/* A SQL script, and a predicate. The session has no store, and reaches no table. */
#include "sql/sql.h"
#include "fuzz.h"
#include "model/predicate.h"

static lp_status run_nothing(lp_runner *runner, const lp_request *request, lp_arena *arena,
                             lp_json **result, lp_error *err)
{
    (void)runner, (void)request;
    LP_TRY_ALLOC(*result = lp_json_object(arena), err);
    return LP_OK;
}

void fuzz(lp_cursor input, lp_arena *arena)
{
    lp_context context = {0};
    lp_catalog_config catalog = {.name = "catalog"};
    const lp_config config = {.catalogs = {&catalog, 1, 1}};
    const lp_session session = {.context = &context, .config = &config, .is_confined = true};
    lp_runner writer = {run_nothing};
    lp_json *result;
    lp_error err;
    lp_status status =
        lp_sql_run(&session, &(lp_sql_options){.writer = &writer}, input, arena, &result, &err);
    if (status != LP_OK) {
        const lp_predicate *predicate;
        status = lp_predicate_parse(lp_arena_copy(arena, input), arena, &predicate, &err);
    }
}
