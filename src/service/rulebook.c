#include "service/rulebook.h"

#include "base/calendar.h"
#include "base/units.h"
#include "codec/yaml.h"
#include "ops/confine.h"

static const char *const GUARDED_AGES[] = {"retain", "orphan_age"};

/* Adds the rule if it is new. NULL when out of memory. */
static lp_rule *rule_at(lp_rulebook *book, const lp_scope *scope)
{
    lp_rule *rule = lp_map_get(&book->rules, scope->name);
    if (rule) {
        return rule;
    }
    rule = LP_NEW(&book->arena, lp_rule, 1);
    lp_map_entry *entry = rule ? lp_map_insert(&book->rules, lp_cursor_of_text(scope->name)) : NULL;
    if (!entry) {
        return NULL;
    }
    rule->scope = *scope;
    entry->value = rule;
    return rule;
}

static lp_status add_from_file(lp_rulebook *book, const lp_served_catalogs *catalogs,
                               const lp_json_member *written, lp_error *err)
{
    lp_scope scope;
    const lp_status status = lp_scope_parse(catalogs, written->key, &book->arena, &scope, err);
    if (status == LP_NOT_FOUND && catalogs->config->narrowed_to) {
        return LP_OK;
    }
    LP_TRY(lp_yaml_note_line(written->value, status == LP_NOT_FOUND ? LP_USAGE : status, err));
    lp_rule *rule = rule_at(book, &scope);
    LP_TRY_ALLOC(rule, err);
    if (rule->from_file) {
        lp_error_set(err, "%s has two policies", scope.name);
        return lp_yaml_note_line(written->value, LP_USAGE, err);
    }
    lp_json *policy;
    LP_TRY(lp_policy_parse(written->value, LP_POLICY_FROM_FILE, scope.table != NULL, &book->arena,
                           &policy, err));
    rule->from_file = policy;
    return LP_OK;
}

static lp_status add_from_api(lp_rulebook *book, const lp_served_catalogs *catalogs,
                              const lp_stored_policy *stored, lp_error *err)
{
    lp_scope scope;
    lp_json *written;
    lp_json *policy;
    LP_TRY(lp_scope_parse(catalogs, stored->scope, &book->arena, &scope, err));
    LP_TRY(lp_json_parse(lp_cursor_of_text(stored->policy), &book->arena, &written, err));
    LP_TRY(lp_policy_parse(written, LP_POLICY_FROM_API, scope.table != NULL, &book->arena, &policy,
                           err));
    lp_rule *rule = rule_at(book, &scope);
    LP_TRY_ALLOC(rule, err);
    rule->from_api = policy;
    rule->is_confined = stored->is_confined;
    return LP_OK;
}

lp_status lp_rulebook_load(const lp_served_catalogs *catalogs, const lp_stored_policies *stored,
                           lp_rulebook *out, lp_error *err)
{
    const lp_config *config = catalogs->config;
    *out = (lp_rulebook){0};
    for (size_t i = 0; i < lp_json_count(config->policies); i++) {
        const lp_json_member *written = &config->policies->members.items[i];
        LP_TRY_NOTE(add_from_file(out, catalogs, written, err), err,
                    "in the policy of '%s'; reading %s", written->key, config->path);
    }
    for (size_t i = 0; stored && i < stored->count; i++) {
        if (lp_served_catalog_find(catalogs, stored->items[i].catalog)) {
            LP_TRY_NOTE(add_from_api(out, catalogs, &stored->items[i], err), err,
                        "in the stored policy of '%s'", stored->items[i].scope);
        }
    }
    return LP_OK;
}

void lp_rulebook_release(lp_rulebook *book)
{
    lp_map_release(&book->rules);
    lp_arena_release(&book->arena);
}

static const lp_rule *find_rule(const lp_rulebook *book, const char *name)
{
    static const lp_rule none = {0};
    const lp_rule *rule = lp_map_get(&book->rules, name);
    return rule ? rule : &none;
}

lp_json *lp_rulebook_own(const lp_rulebook *book, const lp_scope *scope, lp_arena *arena)
{
    const lp_rule *rule = find_rule(book, scope->name);
    lp_json *policy = lp_json_object(arena);
    lp_policy_overlay(arena, policy, rule->from_file);
    lp_policy_overlay(arena, policy, rule->from_api);
    return policy;
}

static bool switches_on(const lp_rule *rule)
{
    return lp_json_boolean_or(rule->from_api, "enabled",
                              lp_json_boolean_or(rule->from_file, "enabled", false));
}

bool lp_rulebook_enables_any(const lp_rulebook *book, const lp_served_catalog *catalog)
{
    for (size_t i = 0; i < book->rules.count; i++) {
        const lp_rule *rule = book->rules.entries[i].value;
        if (rule->scope.catalog == catalog && switches_on(rule)) {
            return true;
        }
    }
    return false;
}

/* Whether the value that holds came from a network. The table's rule is the first. */
static bool is_from_network(const lp_rule *const rules[2], const char *section, const char *key)
{
    for (size_t i = 0; i < 2; i++) {
        if (lp_json_get(lp_json_get(rules[i]->from_api, section), key)) {
            return rules[i]->is_confined;
        }
        if (lp_json_get(lp_json_get(rules[i]->from_file, section), key)) {
            break;
        }
    }
    return false;
}

lp_status lp_rulebook_rule(const lp_rulebook *book, const lp_scope *scope, bool guards_retention,
                           lp_arena *arena, lp_ruling *out, lp_error *err)
{
    const lp_rule *const rules[] = {find_rule(book, scope->name),
                                    find_rule(book, scope->catalog->name)};
    lp_json *policy = lp_policy_defaults(arena);
    LP_TRY_ALLOC(policy, err);
    for (size_t i = LP_COUNT(rules); i-- > 0;) {
        lp_policy_overlay(arena, policy, rules[i]->from_file);
        lp_policy_overlay(arena, policy, rules[i]->from_api);
    }
    bool is_guarded =
        is_from_network(rules, "vacuum", "force") || is_from_network(rules, "vacuum", "keep_last");
    for (size_t i = 0; i < LP_COUNT(GUARDED_AGES); i++) {
        is_guarded |= is_from_network(rules, "vacuum", GUARDED_AGES[i]);
    }
    if (guards_retention && is_guarded) {
        lp_json_remove(lp_json_get(policy, "vacuum"), "force");
    }
    *out = (lp_ruling){
        .policy = policy,
        .is_chosen = switches_on(rules[0]),
        .drains_confined = is_from_network(rules, "drain", "from"),
        .vacuums_confined = guards_retention && is_guarded,
    };
    return lp_json_check(policy, err);
}

/* Vacuum would refuse these too, but only days later, and to nobody. */
static lp_status confine_vacuum(const lp_session *session, const lp_json *vacuum, lp_error *err)
{
    const char *lifting = lp_json_boolean_or(vacuum, "force", false) ? "force" : NULL;
    for (size_t i = 0; i < LP_COUNT(GUARDED_AGES); i++) {
        const char *text = lp_json_text_or(vacuum, GUARDED_AGES[i], NULL);
        int64_t age = INT64_MAX;
        LP_TRY(text ? lp_parse_duration(text, &age, err) : LP_OK);
        lifting = age < 7 * LP_MS_PER_DAY ? GUARDED_AGES[i] : lifting;
    }
    if (!lifting || session->allows_short_retention) {
        return LP_OK;
    }
    lp_error_set(err, "vacuum.%s would lift the guard that keeps files for 168 hours", lifting);
    lp_confine_note_guard(session, err);
    return LP_REFUSED;
}

static lp_status confine(const lp_session *session, const lp_json *policy, lp_error *err)
{
    const char *from = lp_json_text_or(lp_json_get(policy, "drain"), "from", NULL);
    if (from) {
        LP_TRY_NOTE(lp_confine_name(session, from, err), err, "in drain.from");
    }
    return confine_vacuum(session, lp_json_get(policy, "vacuum"), err);
}

lp_status lp_rulebook_admit(const lp_rulebook *book, const lp_session *session,
                            const lp_scope *scope, const lp_json *written, lp_arena *arena,
                            lp_json **out, lp_error *err)
{
    lp_json *policy;
    if (!written || written->kind != LP_JSON_OBJECT) {
        return lp_fail(err, LP_USAGE, "a policy is an object");
    }
    LP_TRY(lp_confine_name(session, scope->name, err));
    LP_TRY(lp_policy_parse(written, LP_POLICY_FROM_API, scope->table != NULL, arena, &policy, err));
    lp_json *news = lp_policy_difference(arena, policy, find_rule(book, scope->name)->from_file);
    LP_TRY(lp_json_check(news, err));
    *out = lp_json_count(news) > 0 ? news : NULL;
    return session->is_confined ? confine(session, news, err) : LP_OK;
}
