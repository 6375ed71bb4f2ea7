#include "service/gauge.h"

#include <xxhash.h>

#include "base/clock.h"
#include "ops/call.h"
#include "ops/registry.h"

lp_status lp_gauge_open_catalog(const lp_session *session, const lp_served_catalog *catalog,
                                lp_target *out, lp_error *err)
{
    lp_session within = *session;
    within.catalog = catalog->name;
    return lp_target_open(&within, "*", out, err);
}

uint64_t lp_gauge_head_of(const char *metadata_location)
{
    return XXH64(metadata_location, strlen(metadata_location), 0);
}

static lp_status read_head(const lp_target *table, lp_arena *scratch, uint64_t *out, lp_error *err)
{
    lp_catalog *catalog = table->catalog;
    const char *location = NULL;
    if (catalog->ops->locate) {
        LP_TRY(catalog->ops->locate(catalog, table->name, scratch, &location, err));
    }
    if (location) {
        return lp_table_read_head(catalog->store, location, out, err);
    }
    lp_catalog_table loaded;
    LP_TRY(catalog->ops->load(catalog, table->name, scratch, &loaded, err));
    *out = loaded.metadata_location
               ? lp_gauge_head_of(loaded.metadata_location)
               : (uint64_t)lp_json_integer_or(loaded.metadata, "last-updated-ms", 0);
    return LP_OK;
}

lp_status lp_gauge_read_head(const lp_target *table, uint64_t *out, lp_error *err)
{
    lp_arena scratch = {0};
    const lp_status status = read_head(table, &scratch, out, err);
    lp_arena_release(&scratch);
    return status;
}

static lp_status read_advice(const lp_json *advice, lp_arena *arena, lp_measurement *out,
                             lp_error *err)
{
    out->format = lp_arena_text(arena, lp_json_text_or(advice, "format", ""));
    out->location = lp_arena_text(arena, lp_json_text_or(advice, "location", ""));
    out->files = lp_json_integer_or(advice, "files", LP_UNKNOWN);
    out->bytes = lp_json_integer_or(advice, "bytes", LP_UNKNOWN);
    out->rows = lp_json_integer_or(advice, "rows", LP_UNKNOWN);
    out->average_file_size = lp_json_integer_or(advice, "average_file_size", LP_UNKNOWN);
    out->health = lp_json_integer_or(advice, "health", LP_UNKNOWN);
    out->reclaimable_bytes = lp_json_integer_or(advice, "reclaimable_bytes", LP_UNKNOWN);
    out->is_unrewritable = !lp_json_boolean_or(advice, "rewritable", true);
    return out->format && out->location ? LP_OK : lp_no_memory(err);
}

lp_status lp_gauge_measure(const lp_session *session, const lp_target *table, uint64_t head,
                           lp_arena *arena, lp_measurement *out, lp_error *err)
{
    lp_request request;
    lp_request_init(&request, &lp_advise_operation);
    LP_TRY(lp_request_set(&request, "table", table->name, err));
    lp_arena scratch = {0};
    lp_json *advice;
    *out = (lp_measurement){.head = head, .time_ms = lp_clock_now_ms()};
    lp_status status = lp_call_run(session, &request, table, &scratch, &advice, err);
    if (status == LP_OK) {
        status = read_advice(advice, arena, out, err);
    }
    lp_arena_release(&scratch);
    return status;
}
