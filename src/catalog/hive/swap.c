/*
 * swap.c: lock, compare, alter, unlock.
 *
 * 1. Most metastores alter a table unconditionally, so the pointer is compared under the exclusive
 *    lock that Iceberg's other writers take. Where a table opts out of it, the metastore compares.
 * 2. A lock lapses without heartbeats. One precedes the alteration and one follows it; the time
 *    between them is bounded by the request timeout, which is far below a lock's life.
 * 3. An alteration that got no answer may still be running. Until it is seen to have landed, the
 *    lock is left to lapse: released, it would let a writer in, only to be overwritten.
 */
#include "catalog/hive/swap.h"

#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "catalog/hive/client.h"

enum { LOCK_EXCLUSIVE = 3, LEVEL_TABLE = 2, STATE_ACQUIRED = 1, STATE_WAITING = 2 };
enum { FIRST_WAIT_MS = 10, LONGEST_WAIT_MS = 1000, SEARCHES = 4 };

typedef struct {
    lp_hive_client client;
    const lp_catalog_table *base;
    const lp_catalog_table *next;
    bool has_lock; /* held, or waited for */
    int64_t lock_id;
} swapper;

/* check_lock, heartbeat and unlock all take a struct whose first field is the lock. */
static lp_status ask_about_lock(swapper *s, const char *method, lp_wire_value *result,
                                lp_error *err)
{
    lp_wire_struct_field(&s->client.arguments, 1);
    lp_wire_integer_field(&s->client.arguments, 1, LP_WIRE_I64, s->lock_id);
    lp_wire_end_struct(&s->client.arguments);
    return lp_hive_ask(&s->client, method, result, err);
}

static lp_status request_lock(swapper *s, lp_wire_value *response, lp_error *err)
{
    lp_metastore_entry named;
    LP_TRY(lp_metastore_parse_name(s->base->name, s->client.arena, &named, err));
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    lp_buffer *out = &s->client.arguments;
    lp_wire_struct_field(out, 1);
    lp_wire_list_field(out, 1, LP_WIRE_STRUCT, 1);
    lp_wire_integer_field(out, 1, LP_WIRE_I32, LOCK_EXCLUSIVE);
    lp_wire_integer_field(out, 2, LP_WIRE_I32, LEVEL_TABLE);
    lp_wire_text_field(out, 3, named.database);
    lp_wire_text_field(out, 4, named.table);
    lp_wire_end_struct(out);
    lp_wire_text_field(out, 3, s->client.catalog->user);
    lp_wire_text_field(out, 4, host);
    lp_wire_text_field(out, 5, "lakepack");
    lp_wire_end_struct(out);
    LP_TRY(lp_hive_call(&s->client, "lock", response, err));
    s->lock_id = lp_wire_integer(lp_wire_field(*response, 1));
    s->has_lock = true;
    return LP_OK;
}

/* Each check_lock is a heartbeat too. */
static lp_status take_lock(swapper *s, lp_error *err)
{
    const lp_hive_catalog *catalog = s->client.catalog;
    const double deadline = lp_clock_elapsed() + (double)catalog->lock_timeout_ms / 1000;
    lp_wire_value response = {0};
    LP_TRY(request_lock(s, &response, err));
    for (int checks = 0;; checks++) {
        const int64_t state = lp_wire_integer(lp_wire_field(response, 2));
        if (state == STATE_ACQUIRED) {
            return LP_OK;
        }
        if (state != STATE_WAITING || lp_clock_elapsed() > deadline) {
            return lp_fail(err, LP_IO,
                           "another program holds the lock on %s: see SHOW LOCKS in Hive, or "
                           "raise hive.lock-timeout",
                           s->base->name);
        }
        LP_TRY(lp_check_cancelled(catalog->base.context, err));
        lp_clock_back_off(checks, FIRST_WAIT_MS, LONGEST_WAIT_MS);
        LP_TRY(ask_about_lock(s, "check_lock", &response, err));
    }
}

static lp_status confirm_lock(swapper *s, lp_status if_lapsed, lp_error *err)
{
    const lp_status status = s->has_lock ? ask_about_lock(s, "heartbeat", NULL, err) : LP_OK;
    if (status == LP_OK) {
        return LP_OK;
    }
    lp_error_note(err, "keeping the lock on %s", s->base->name);
    return s->client.was_answered || if_lapsed == LP_OUTCOME_UNKNOWN ? if_lapsed : status;
}

static lp_status alter(swapper *s, const lp_metastore_entry *entry, lp_wire_value table,
                       lp_error *err)
{
    lp_property context[] = {{"DO_NOT_UPDATE_STATS", "true"},
                             {"expected_parameter_key", "metadata_location"},
                             {"expected_parameter_value", s->base->metadata_location}};
    lp_buffer *out = &s->client.arguments;
    lp_wire_text_field(out, 1, entry->database);
    lp_wire_text_field(out, 2, entry->table);
    lp_wire_struct_field(out, 3);
    lp_wire_copy_fields(out, table, LP_HIVE_TABLE_PARAMETERS);
    lp_wire_map_field(out, LP_HIVE_TABLE_PARAMETERS, &entry->parameters);
    lp_wire_end_struct(out);
    lp_wire_struct_field(out, 4);
    /* A metastore without direct SQL fails when it is asked to compare. */
    const size_t count = s->has_lock ? 1 : LP_COUNT(context);
    lp_wire_map_field(out, 1, &(lp_properties){.items = context, .count = count});
    lp_wire_end_struct(out);
    return lp_hive_call(&s->client, "alter_table_with_environment_context", NULL, err);
}

/* Finds out what became of an alteration that failed, which `err` describes. */
static lp_status settle(swapper *s, lp_error *err)
{
    const bool has_ended = s->client.was_answered;
    for (int tries = 0; tries < SEARCHES; tries++) {
        lp_metastore_entry entry;
        lp_wire_value table;
        lp_error ignored;
        lp_clock_back_off(tries, LONGEST_WAIT_MS / 16, LONGEST_WAIT_MS);
        if (lp_hive_get_table(&s->client, s->base->name, &entry, &table, &ignored) != LP_OK) {
            continue;
        }
        if (lp_metastore_points_at(&entry, s->next)) {
            return LP_OK;
        }
        /*
         * Even a failed comparison proves nothing once the pointer has moved: the metastore tries
         * again by itself, and may have met its own first try.
         */
        if (has_ended) {
            return lp_metastore_points_at(&entry, s->base) ? LP_IO : LP_OUTCOME_UNKNOWN;
        }
    }
    if (s->has_lock && !has_ended) {
        s->has_lock = false;
        lp_error_note(err, "lock %" PRId64 " is left to time out, since the change may yet land",
                      s->lock_id);
    }
    return LP_OUTCOME_UNKNOWN;
}

/* Where every writer relies on the metastore's own comparison, it may have no locks at all. */
static bool wants_lock(const lp_json *metadata)
{
    const lp_json *properties = lp_json_get(metadata, "properties");
    return strcasecmp(lp_json_text_or(properties, "engine.hive.lock-enabled", ""), "false") != 0;
}

static lp_status swap(swapper *s, lp_error *err)
{
    lp_metastore_entry entry;
    lp_wire_value table;
    LP_TRY(wants_lock(s->base->metadata) ? take_lock(s, err) : LP_OK);
    LP_TRY(lp_hive_get_table(&s->client, s->base->name, &entry, &table, err));
    LP_TRY(lp_metastore_advance(&entry, s->base, s->next, s->client.arena, err));
    LP_TRY(confirm_lock(s, LP_CONFLICT, err));
    const lp_status status = alter(s, &entry, table, err);
    LP_TRY(status != LP_OK && s->client.was_sent ? settle(s, err) : status);
    return confirm_lock(s, LP_OUTCOME_UNKNOWN, err);
}

lp_status lp_hive_swap(lp_catalog *catalog, const lp_catalog_table *base,
                       const lp_catalog_table *next, lp_error *err)
{
    lp_arena arena = {0};
    swapper s = {.client = {.catalog = (lp_hive_catalog *)catalog, .arena = &arena},
                 .base = base,
                 .next = next};
    const lp_status status = swap(&s, err);
    if (s.has_lock) {
        lp_error ignored; /* it then times out */
        (void)ask_about_lock(&s, "unlock", NULL, &ignored);
    }
    lp_hive_client_close(&s.client);
    lp_arena_release(&arena);
    return status;
}
