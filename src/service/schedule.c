/*
 * A chore's turn is taken in the transaction that queues its job, and is judged from what that
 * transaction reads. So of two processes that find it due, one queues it.
 */
#include "service/schedule.h"

#include <stdlib.h>

#include "base/clock.h"
#include "service/job_json.h"
#include "service/survey.h"
#include "service/turns.h"

typedef struct {
    lp_schedule_pass *pass;
    const lp_rulebook *book;
    lp_catalog_survey survey;
    lp_ruling ruling;                     /* the catalog's */
    lp_texts staging;                     /* the names and locations that policies drain */
    const lp_surveyed_table *last_of_top; /* NULL if `top` leaves none out */
} catalog_pass;

static lp_status apply_rules(catalog_pass *c, lp_error *err)
{
    lp_catalog_survey *survey = &c->survey;
    const lp_scope catalog = {.catalog = survey->catalog, .name = survey->catalog->name};
    LP_TRY(lp_service_rule(survey->service, c->book, &catalog, &survey->arena, &c->ruling, err));
    for (size_t i = 0; i < survey->tables.count; i++) {
        lp_surveyed_table *table = &survey->tables.items[i];
        table->ruling = (lp_ruling){.policy = c->ruling.policy};
        if (lp_map_get(&c->book->rules, table->scope.name)) {
            LP_TRY(lp_service_rule(survey->service, c->book, &table->scope, &survey->arena,
                                   &table->ruling, err));
        }
    }
    return LP_OK;
}

static bool is_enabled(const lp_surveyed_table *table)
{
    return lp_json_boolean_or(table->ruling.policy, "enabled", false);
}

/* Other formats know their own files. */
static bool has_chore(const lp_surveyed_table *table, lp_chore chore)
{
    const char *format = table->known.latest.format;
    return lp_policy_wants(table->ruling.policy, chore) &&
           (chore != LP_CHORE_REFRESH || (format && strcmp(format, "folder") == 0));
}

static int64_t next_turn(const lp_surveyed_table *table, lp_chore chore, int64_t now)
{
    return has_chore(table, chore)
               ? lp_turn_next(table->ruling.policy, chore, &table->known.chores[chore], now)
               : INT64_MAX;
}

static int64_t first_turn(const lp_surveyed_table *table, int64_t now)
{
    int64_t first = INT64_MAX;
    for (lp_chore chore = LP_CHORE_DRAIN; chore < LP_CHORE_COUNT; chore++) {
        const int64_t turn = next_turn(table, chore, now);
        first = LP_MIN(first, turn);
    }
    return LP_MAX(first, lp_turn_next(NULL, LP_CHORE_MEASURE, table->known.chores, now));
}

static int larger_first(const void *left, const void *right)
{
    const lp_watched *a = &(*(const lp_surveyed_table *const *)left)->known;
    const lp_watched *b = &(*(const lp_surveyed_table *const *)right)->known;
    if (a->latest.bytes != b->latest.bytes) {
        return a->latest.bytes < b->latest.bytes ? 1 : -1;
    }
    return strcmp(a->name, b->name);
}

static lp_status rank(catalog_pass *c, lp_error *err)
{
    const int64_t top = lp_json_integer_or(c->ruling.policy, "top", INT64_MAX);
    LP_LIST(const lp_surveyed_table *) ranked = {0};
    for (size_t i = 0; top < INT64_MAX && i < c->survey.tables.count; i++) {
        const lp_surveyed_table *table = &c->survey.tables.items[i];
        const bool competes = is_enabled(table) && !table->known.latest.is_unrewritable;
        LP_TRY_ALLOC(!competes || LP_PUSH(&c->survey.arena, &ranked, table), err);
    }
    if (ranked.items && (int64_t)ranked.count > top) {
        qsort((void *)ranked.items, ranked.count, sizeof(void *), larger_first);
        c->last_of_top = ranked.items[top - 1];
    }
    return LP_OK;
}

static lp_status find_staging(catalog_pass *c, lp_error *err)
{
    lp_arena *arena = &c->survey.arena;
    lp_store *store = c->survey.session->store;
    for (size_t i = 0; i < c->book->rules.count; i++) {
        const lp_rule *rule = c->book->rules.entries[i].value;
        const lp_json *own = lp_rulebook_own(c->book, &rule->scope, arena);
        LP_TRY(lp_json_check(own, err));
        const char *from = lp_json_text_or(lp_json_get(own, "drain"), "from", NULL);
        const char *location;
        lp_scope named;
        lp_error ignored;
        if (from && store->ops->resolve(store, from, arena, &location, &ignored) == LP_OK) {
            LP_TRY_ALLOC(LP_PUSH(arena, &c->staging, location), err);
        }
        if (from && lp_scope_parse_table(&c->survey.service->catalogs, from, arena, &named,
                                         &ignored) == LP_OK) {
            LP_TRY_ALLOC(LP_PUSH(arena, &c->staging, named.name), err);
        }
    }
    return LP_OK;
}

static bool is_staging(catalog_pass *c, const lp_surveyed_table *table)
{
    lp_store *store = c->survey.session->store;
    const char *location = "";
    lp_error ignored;
    if (c->staging.count > 0 && store->ops->resolve(store, table->known.latest.location,
                                                    &c->survey.arena, &location, &ignored)) {
        location = "";
    }
    for (size_t i = 0; i < c->staging.count; i++) {
        if (!strcmp(c->staging.items[i], location) ||
            !strcmp(c->staging.items[i], table->scope.name)) {
            return true;
        }
    }
    return false;
}

typedef struct {
    const char *reason; /* NULL if the chore is to run */
    const char *detail;
} excuse;

static excuse find_excuse(catalog_pass *c, const lp_surveyed_table *table, lp_chore chore,
                          const char *arguments)
{
    const lp_json *policy = table->ruling.policy;
    const int64_t rows = table->known.latest.rows;
    if (chore == LP_CHORE_OPTIMIZE || chore == LP_CHORE_VACUUM) {
        if (table->known.latest.is_unrewritable) {
            return (excuse){"not_rewritable", "optimize does not take its kind of files"};
        }
        if (rows != LP_UNKNOWN && rows < lp_json_integer_or(policy, "min_rows", 0)) {
            return (excuse){"few_rows", "it has fewer rows than min_rows"};
        }
        if (c->last_of_top && !table->ruling.is_chosen &&
            larger_first(&table, &c->last_of_top) > 0) {
            return (excuse){"not_in_top", "it is not among the largest tables"};
        }
        if (is_staging(c, table)) {
            return (excuse){"staging", "a policy drains it"};
        }
    }
    const char *mode = lp_json_text_or(lp_json_get(policy, lp_chore_name(chore)), "mode", "");
    if (strcmp(mode, "all") != 0 &&
        table->known.chores[chore].settled == lp_turn_fingerprint(table->head, arguments)) {
        return (excuse){"unchanged", "it has not changed since the last run"};
    }
    return (excuse){0};
}

static lp_json *report(lp_schedule_pass *pass, lp_json *list, const lp_surveyed_table *table,
                       lp_chore chore)
{
    lp_json *entry = lp_json_push(pass->arena, list, lp_json_object(pass->arena));
    lp_json_set_text(pass->arena, entry, "table", table->scope.name);
    lp_json_set_text(pass->arena, entry, "operation", lp_chore_name(chore));
    return entry;
}

static void report_skipped(lp_schedule_pass *pass, const lp_surveyed_table *table, lp_chore chore,
                           excuse why)
{
    lp_json *entry = report(pass, pass->skipped, table, chore);
    lp_json_set_text(pass->arena, entry, "reason", why.reason);
    lp_json_set_text(pass->arena, entry, "detail", why.detail);
}

static lp_status take_turn(catalog_pass *c, lp_surveyed_table *table, lp_chore chore, int64_t now,
                           lp_error *err)
{
    lp_schedule_pass *pass = c->pass;
    lp_arena *arena = &c->survey.arena;
    lp_database *database = c->survey.service->database;
    lp_job_record job = {.catalog = c->survey.catalog->key,
                         .table = table->scope.name,
                         .operation = lp_chore_name(chore),
                         .is_scheduled = true};
    lp_request request;
    LP_TRY(lp_policy_request(table->ruling.policy, chore, job.table, &request, err));
    const lp_json *arguments = lp_job_arguments(&request, arena);
    LP_TRY_ALLOC(job.arguments = lp_json_to_text(arguments, arena), err);

    bool is_pending = false;
    excuse why = find_excuse(c, table, chore, job.arguments);
    LP_TRY(why.reason ? LP_OK
                      : lp_jobs_is_pending(database, job.table, job.operation, &is_pending, err));
    why = is_pending ? (excuse){"pending", "its last job has not ended"} : why;
    lp_chore_state *state = &table->known.chores[chore];
    if (why.reason) {
        report_skipped(pass, table, chore, why);
    } else {
        lp_json_set(pass->arena, report(pass, pass->due, table, chore), "arguments",
                    lp_json_clone(pass->arena, arguments));
    }
    state->last_turn_ms = now;
    state->retry_ms = 0;
    if (pass->is_dry_run) {
        return LP_OK;
    }
    LP_TRY(why.reason ? LP_OK : lp_jobs_add(database, &job, err));
    return lp_watched_save_chore(database, lp_scope_id(&table->scope), chore, state, err);
}

/* A chore with cron times needs a first moment to count from, or `auto` would have to hit one. */
static bool lacks_start(const lp_surveyed_table *table, lp_chore chore)
{
    return has_chore(table, chore) && table->known.chores[chore].last_turn_ms == 0;
}

static lp_status take_turns(catalog_pass *c, lp_surveyed_table *table, lp_error *err)
{
    lp_database *database = c->survey.service->database;
    const int64_t now = lp_clock_now_ms();
    for (lp_chore chore = LP_CHORE_DRAIN; chore < LP_CHORE_COUNT; chore++) {
        lp_chore_state *state = &table->known.chores[chore];
        if (next_turn(table, chore, now) <= now) {
            LP_TRY(take_turn(c, table, chore, now, err));
        } else if (has_chore(table, chore) && state->retry_ms != 0) {
            report_skipped(c->pass, table, chore, (excuse){"backoff", state->error});
        } else if (lacks_start(table, chore) && !c->pass->is_dry_run) {
            state->last_turn_ms = now;
            LP_TRY(lp_watched_save_chore(database, lp_scope_id(&table->scope), chore, state, err));
        }
    }
    return LP_OK;
}

/* Both lists are in order of name. A table that another process found gone gets no turn. */
static lp_status refresh_chores(catalog_pass *c, lp_error *err)
{
    lp_catalog_survey *survey = &c->survey;
    lp_watched_list stored;
    LP_TRY(lp_watched_load(survey->service->database, survey->catalog->key, NULL, &survey->arena,
                           &stored, err));
    for (size_t i = 0, s = 0; i < survey->tables.count; i++) {
        lp_surveyed_table *table = &survey->tables.items[i];
        while (s < stored.count && strcmp(stored.items[s].name, table->scope.name) < 0) {
            s++;
        }
        if (s < stored.count && strcmp(stored.items[s].name, table->scope.name) == 0) {
            memcpy(table->known.chores, stored.items[s].chores, sizeof table->known.chores);
        } else {
            table->is_current = false;
        }
    }
    return LP_OK;
}

static lp_status queue_due(catalog_pass *c, lp_error *err)
{
    lp_service *service = c->survey.service;
    const bool is_dry_run = c->pass->is_dry_run;
    LP_TRY(lp_service_begin(service, is_dry_run ? LP_DATABASE_READS : LP_DATABASE_WRITES, err));
    LP_TRY(is_dry_run ? LP_OK : refresh_chores(c, err));
    for (size_t i = 0; i < c->survey.tables.count; i++) {
        lp_surveyed_table *table = &c->survey.tables.items[i];
        LP_TRY(table->is_current ? take_turns(c, table, err) : LP_OK);
    }
    lp_service_stir(service);
    return LP_OK;
}

static void warn(lp_schedule_pass *pass, const char *scope, const char *message)
{
    const char *text = lp_arena_format(pass->arena, "%s: %s", scope, message);
    lp_json_push(pass->arena, pass->warnings, text ? lp_json_text(pass->arena, text) : NULL);
}

static void report_problem(lp_schedule_pass *pass, const char *scope, const char *message)
{
    lp_json *entry = lp_json_push(pass->arena, pass->problems, lp_json_object(pass->arena));
    lp_json_set_text(pass->arena, entry, "scope", scope);
    lp_json_set_text(pass->arena, entry, "message", message);
}

static int name_to_table(const void *name, const void *table)
{
    return strcmp(name, ((const lp_surveyed_table *)table)->scope.name);
}

/* A mistyped name would otherwise leave a table without its policy, and nobody would know. */
static void warn_of_stray_policies(catalog_pass *c)
{
    for (size_t i = 0; i < c->book->rules.count; i++) {
        const lp_scope *scope = &((const lp_rule *)c->book->rules.entries[i].value)->scope;
        if (scope->table && scope->catalog == c->survey.catalog &&
            !bsearch(scope->name, c->survey.tables.items, c->survey.tables.count,
                     sizeof(lp_surveyed_table), name_to_table)) {
            warn(c->pass, scope->name, "it has a policy, but the catalog has no such table");
        }
    }
}

static void tally(catalog_pass *c)
{
    lp_schedule_pass *pass = c->pass;
    const int64_t now = lp_clock_now_ms();
    pass->table_count += (int64_t)c->survey.tables.count;
    pass->measured_count += c->survey.measured_count;
    for (size_t i = 0; i < c->survey.tables.count; i++) {
        const lp_surveyed_table *table = &c->survey.tables.items[i];
        const lp_chore_state *measuring = &table->known.chores[LP_CHORE_MEASURE];
        const int64_t turn = first_turn(table, now);
        pass->enabled_count += is_enabled(table);
        pass->next_turn_ms = LP_MIN(pass->next_turn_ms, turn);
        if (is_enabled(table) && table->fault) {
            report_problem(pass, table->scope.name, table->fault);
        } else if (is_enabled(table) && measuring->retry_ms != 0) {
            report_skipped(pass, table, LP_CHORE_MEASURE, (excuse){"backoff", measuring->error});
        }
    }
}

static lp_status pass_over(catalog_pass *c, lp_error *err)
{
    lp_catalog_survey *survey = &c->survey;
    LP_TRY(lp_catalog_survey_recall(survey, err));
    if (c->pass->is_survey) {
        LP_TRY(lp_catalog_survey_list(survey, err));
        warn_of_stray_policies(c);
    }
    LP_TRY(apply_rules(c, err));
    const int64_t now = lp_clock_now_ms();
    for (size_t i = 0; i < survey->tables.count; i++) {
        lp_surveyed_table *table = &survey->tables.items[i];
        table->is_wanted = table->is_wanted || first_turn(table, now) <= now;
    }
    LP_TRY(lp_catalog_survey_measure(survey, err));
    LP_TRY(rank(c, err));
    LP_TRY(find_staging(c, err));
    LP_TRY(lp_service_end(survey->service, queue_due(c, err), err));
    tally(c);
    return LP_OK;
}

static lp_status pass_over_catalog(lp_service *service, lp_schedule_pass *pass,
                                   const lp_rulebook *book, const lp_served_catalog *catalog,
                                   lp_error *err)
{
    lp_session session;
    catalog_pass c = {
        .pass = pass, .book = book, .survey = {service, catalog, &session, pass->is_dry_run}};
    lp_error cause;
    lp_status status = lp_service_open_session(service, pass->context, &session, &cause);
    if (status == LP_OK) {
        status = pass_over(&c, &cause);
    }
    lp_catalog_survey_close(&c.survey);
    lp_service_close_session(&session);
    LP_TRY(lp_check_cancelled(pass->context, err));
    if (status != LP_OK) {
        char text[LP_ERROR_TEXT_SIZE];
        warn(pass, catalog->name, lp_error_text(&cause, text));
        if (lp_rulebook_enables_any(book, catalog)) {
            report_problem(pass, catalog->name, text);
        }
    }
    return LP_OK;
}

lp_status lp_schedule_run(lp_service *service, lp_schedule_pass *pass, lp_error *err)
{
    pass->next_turn_ms = INT64_MAX;
    pass->due = lp_json_array(pass->arena);
    pass->skipped = lp_json_array(pass->arena);
    pass->problems = lp_json_array(pass->arena);
    pass->warnings = lp_json_array(pass->arena);
    LP_TRY_ALLOC(pass->due && pass->skipped && pass->problems && pass->warnings, err);
    lp_rulebook book;
    lp_status status = lp_service_read_rules(service, &book, err);
    for (size_t i = 0; status == LP_OK && i < service->catalogs.count; i++) {
        status = pass_over_catalog(service, pass, &book, &service->catalogs.items[i], err);
    }
    lp_rulebook_release(&book);
    return status;
}
