/*
 * policies.c: reading and setting a service's policies.
 */
#include "service/internal.h"
#include "service/job_json.h"

static lp_status load_rules(lp_service *service, lp_rulebook *out, lp_error *err)
{
    lp_arena scratch = {0};
    lp_stored_policies stored;
    lp_status status = lp_stored_policies_load(service->database, &scratch, &stored, err);
    if (status == LP_OK) {
        status = lp_rulebook_load(&service->catalogs, &stored, out, err);
    }
    lp_arena_release(&scratch);
    return status;
}

lp_status lp_service_read_rules(lp_service *service, lp_rulebook *out, lp_error *err)
{
    *out = (lp_rulebook){0};
    pthread_mutex_lock(&service->lock);
    const lp_status status = load_rules(service, out, err);
    pthread_mutex_unlock(&service->lock);
    return status;
}

lp_status lp_service_rule(const lp_service *service, const lp_rulebook *book, const lp_scope *scope,
                          lp_arena *arena, lp_ruling *out, lp_error *err)
{
    return lp_rulebook_rule(book, scope, !service->session.allows_short_retention, arena, out, err);
}

static lp_status describe(lp_service *service, const lp_scope *scope, lp_rulebook *book,
                          lp_arena *arena, lp_json **out, lp_error *err)
{
    lp_ruling ruling;
    LP_TRY(lp_service_read_rules(service, book, err));
    LP_TRY(lp_service_rule(service, book, scope, arena, &ruling, err));
    *out = lp_json_object(arena);
    lp_json_set_text(arena, *out, "scope", scope->name);
    lp_json_set(arena, *out, "policy", lp_rulebook_own(book, scope, arena));
    lp_json_set(arena, *out, "effective", lp_json_clone(arena, ruling.policy));
    return lp_json_check(*out, err);
}

lp_status lp_service_policy(lp_service *service, const char *scope, lp_arena *arena, lp_json **out,
                            lp_error *err)
{
    lp_scope parsed;
    lp_rulebook book = {0};
    LP_TRY(lp_scope_parse(&service->catalogs, scope, arena, &parsed, err));
    const lp_status status = describe(service, &parsed, &book, arena, out, err);
    lp_rulebook_release(&book);
    return status;
}

/* The new policy may be the cure for a failing table. */
static lp_status store(lp_service *service, const lp_scope *scope, const char *policy,
                       lp_error *err)
{
    const lp_stored_policy stored = {scope->catalog->key, scope->name, policy,
                                     service->session.is_confined};
    LP_TRY(lp_service_begin(service, LP_DATABASE_WRITES, err));
    LP_TRY(lp_stored_policy_save(service->database, &stored, err));
    service->wants_survey = true;
    return lp_watched_end_backoff(service->database, scope->catalog->key,
                                  scope->table ? scope->name : NULL, err);
}

static lp_status set_policy(lp_service *service, const char *name, const lp_json *written,
                            lp_rulebook *book, lp_error *err)
{
    lp_arena *arena = &book->arena;
    lp_scope scope;
    lp_json *policy;
    LP_TRY(lp_rulebook_load(&service->catalogs, NULL, book, err));
    LP_TRY(lp_scope_parse(&service->catalogs, name, arena, &scope, err));
    LP_TRY(lp_rulebook_admit(book, &service->session, &scope, written, arena, &policy, err));
    const char *text = lp_json_to_text(policy, arena);
    LP_TRY_ALLOC(text || !policy, err);
    return lp_service_end(service, store(service, &scope, text, err), err);
}

lp_status lp_service_set_policy(lp_service *service, const char *scope, const lp_json *policy,
                                lp_error *err)
{
    lp_rulebook book = {0};
    const lp_status status = set_policy(service, scope, policy, &book, err);
    lp_rulebook_release(&book);
    return status;
}

lp_json *lp_service_policy_schema(lp_arena *arena)
{
    return lp_policy_schema(arena);
}
