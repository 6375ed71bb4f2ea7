#include "service/policy.h"

#include "base/units.h"
#include "ops/registry.h"
#include "service/policy_keys.h"

enum { MINUTE_MS = 60 * 1000 };

lp_json *lp_policy_defaults(lp_arena *arena)
{
    static const char DEFAULTS[] =
        "{\"enabled\": false, \"min_rows\": 1000,"
        " \"optimize\": {\"enabled\": true, \"every\": \"3h\", \"verify\": true},"
        " \"vacuum\": {\"enabled\": true, \"every\": \"24h\"},"
        " \"refresh\": {\"mode\": \"all\", \"every\": \"1h\"},"
        " \"drain\": {\"every\": \"15m\", \"verify\": true}}";
    lp_json *defaults;
    lp_error ignored;
    return lp_json_parse(lp_cursor_of_text(DEFAULTS), arena, &defaults, &ignored) == LP_OK
               ? defaults
               : NULL;
}

static const char *text_of(const lp_json *scalar)
{
    if (scalar->kind == LP_JSON_BOOLEAN) {
        return scalar->boolean ? "true" : "false";
    }
    return scalar->text;
}

lp_json *lp_policy_difference(lp_arena *arena, const lp_json *policy, const lp_json *base)
{
    lp_json *difference = lp_json_object(arena);
    for (size_t i = 0; i < lp_json_count(policy); i++) {
        const lp_json_member *member = &policy->members.items[i];
        const lp_json *before = lp_json_get(base, member->key);
        if (member->value->kind == LP_JSON_OBJECT) {
            lp_json *inner = lp_policy_difference(arena, member->value, before);
            if (!inner || inner->incomplete || lp_json_count(inner) > 0) {
                lp_json_set(arena, difference, member->key, inner);
            }
        } else if (!before || strcmp(text_of(before), text_of(member->value)) != 0) {
            lp_json_set(arena, difference, member->key, member->value);
        }
    }
    return difference;
}

static void remove_rivals(lp_json *section, const char *key)
{
    for (size_t i = lp_json_count(section); i-- > 0;) {
        if (lp_policy_keys_are_rivals(section->members.items[i].key, key)) {
            lp_json_remove_at(section, i);
        }
    }
}

void lp_policy_overlay(lp_arena *arena, lp_json *policy, const lp_json *over)
{
    for (size_t i = 0; i < lp_json_count(over); i++) {
        const lp_json_member *member = &over->members.items[i];
        lp_json *below = lp_json_get(policy, member->key);
        if (below && below->kind == LP_JSON_OBJECT) {
            lp_policy_overlay(arena, below, member->value);
        } else {
            remove_rivals(policy, member->key);
            lp_json_set(arena, policy, member->key, lp_json_clone(arena, member->value));
        }
    }
}

bool lp_policy_wants(const lp_json *policy, lp_chore chore)
{
    const lp_json *section = lp_json_get(policy, lp_chore_name(chore));
    return section && lp_json_boolean_or(policy, "enabled", false) &&
           lp_json_boolean_or(section, "enabled", true) &&
           strcmp(lp_json_text_or(section, "mode", ""), "off") != 0 &&
           (chore != LP_CHORE_DRAIN || lp_json_get(section, "from"));
}

int64_t lp_policy_next_turn(const lp_json *policy, lp_chore chore, int64_t last_ms, int64_t now_ms)
{
    const lp_json *section = lp_json_get(policy, lp_chore_name(chore));
    const char *times = lp_json_text_or(section, "cron", NULL);
    lp_cron cron;
    int64_t period;
    lp_error ignored;
    if (times && lp_cron_parse(times, &cron, &ignored) == LP_OK) {
        return lp_cron_next(&cron, last_ms != 0 ? last_ms : now_ms - MINUTE_MS);
    }
    if (lp_parse_duration(lp_json_text_or(section, "every", ""), &period, &ignored) != LP_OK ||
        period > INT64_MAX / 2) {
        return last_ms == 0 ? now_ms : INT64_MAX;
    }
    /* A little early, so that `auto` from a crontab of the same period never just misses it. */
    return last_ms == 0 ? now_ms : last_ms + period - LP_MIN(period / 20, MINUTE_MS);
}

lp_status lp_policy_request(const lp_json *policy, lp_chore chore, const char *table,
                            lp_request *out, lp_error *err)
{
    const lp_operation *operation = lp_operation_find(lp_chore_name(chore));
    const lp_json *section = lp_json_get(policy, lp_chore_name(chore));
    const lp_policy_keys keys = lp_policy_keys_of(chore);
    if (!operation) {
        return lp_fail(err, LP_REFUSED, "there is no operation %s", lp_chore_name(chore));
    }
    lp_request_init(out, operation);
    LP_TRY(lp_request_set(out, "table", table, err));
    for (size_t i = keys.own_count; i < keys.count; i++) {
        const lp_json *value = lp_json_get(section, keys.items[i]->name);
        LP_TRY(value ? lp_request_set(out, keys.items[i]->name, text_of(value), err) : LP_OK);
    }
    if (chore == LP_CHORE_DRAIN) {
        LP_TRY(lp_request_set(out, "staging", lp_json_text_or(section, "from", ""), err));
    }
    /* Switching the policy on was the consent. */
    return lp_operation_parameter(operation, "yes") ? lp_request_set(out, "yes", "true", err)
                                                    : LP_OK;
}
