#include "service/policy_keys.h"

#include <assert.h>

#include "ops/registry.h"
#include "service/policy.h"

static const lp_parameter TOP_KEYS[] = {
    {"enabled", LP_PARAMETER_FLAG, .help = "Whether anything is done at all"},
    {"top", LP_PARAMETER_INTEGER,
     .help = "Of a catalog, optimize and vacuum only this many of the "
             "largest tables",
     .minimum = 1},
    {"min_rows", LP_PARAMETER_INTEGER, .help = "Optimize and vacuum no table with fewer rows"},
};

static const lp_parameter TIMING_KEYS[] = {
    {"enabled", LP_PARAMETER_FLAG, .help = "Whether this is done"},
    {"every", LP_PARAMETER_DURATION, .help = "The time between runs, such as 3h"},
    {"cron", LP_PARAMETER_TEXT, .help = "Or the times of the runs in UTC, such as '30 2 * * *'"},
};

static const lp_parameter MODE_KEY = {
    "mode", LP_PARAMETER_CHOICE,
    .help = "Refresh every folder, only those whose files have changed, or none",
    .choices = (const char *const[]){"all", "as_needed", "off", NULL}};

static const lp_parameter FROM_KEY = {"from", LP_PARAMETER_TEXT,
                                      .help = "The staging folder whose files move into the table"};

/* Those that make sense run after run. `all` would rewrite cold partitions each time. */
static const char *const *const PASSED_ON[LP_CHORE_COUNT] = {
    [LP_CHORE_OPTIMIZE] =
        (const char *const[]){"verify", "max_bytes", "target_size", "min_size", "max_size",
                              "min_input_files", "where", "only", "sort", "zorder", "hilbert",
                              "migrate", "codec", "commit_every", NULL},
    [LP_CHORE_VACUUM] =
        (const char *const[]){"retain", "keep_last", "orphan_age", "only", "force", NULL},
    [LP_CHORE_REFRESH] = (const char *const[]){"expire_after", NULL},
    [LP_CHORE_DRAIN] = (const char *const[]){"verify", "target_size", NULL},
};

static void add(lp_policy_keys *keys, const lp_parameter *parameters, size_t count)
{
    assert(keys->count + count <= LP_MOST_POLICY_KEYS);
    for (size_t i = 0; i < count; i++) {
        keys->items[keys->count++] = &parameters[i];
    }
}

lp_policy_keys lp_policy_keys_of(lp_chore section)
{
    lp_policy_keys keys = {0};
    add(&keys, TOP_KEYS, section == LP_POLICY_TOP ? LP_COUNT(TOP_KEYS) : 0);
    add(&keys, &MODE_KEY, section == LP_CHORE_REFRESH);
    add(&keys, &FROM_KEY, section == LP_CHORE_DRAIN);
    add(&keys, TIMING_KEYS, section == LP_POLICY_TOP ? 0 : LP_COUNT(TIMING_KEYS));
    keys.own_count = keys.count;
    const lp_operation *operation = lp_operation_find(lp_chore_name(section));
    for (const char *const *name = PASSED_ON[section]; operation && name && *name; name++) {
        const lp_parameter *parameter = lp_operation_parameter(operation, *name);
        add(&keys, parameter, parameter != NULL);
    }
    return keys;
}

static int rivalry_of(const char *name)
{
    if (!strcmp(name, "every") || !strcmp(name, "cron")) {
        return 1;
    }
    return !strcmp(name, "sort") || !strcmp(name, "zorder") || !strcmp(name, "hilbert") ? 2 : 0;
}

bool lp_policy_keys_are_rivals(const char *a, const char *b)
{
    return rivalry_of(a) != 0 && rivalry_of(a) == rivalry_of(b) && strcmp(a, b) != 0;
}

static void describe_key(lp_arena *arena, const lp_parameter *key, lp_json *schema)
{
    lp_json *types = lp_json_set(arena, schema, "type", lp_json_array(arena));
    const char *type = key->type == LP_PARAMETER_FLAG      ? "boolean"
                       : key->type == LP_PARAMETER_INTEGER ? "integer"
                                                           : "string";
    lp_json_push(arena, types, lp_json_text(arena, type));
    lp_json_push(arena, types, lp_json_text(arena, "null"));
    lp_json_set_text(arena, schema, "description", key->help);
    if (key->type == LP_PARAMETER_INTEGER) {
        lp_json_set_integer(arena, schema, "minimum", key->minimum);
    } else if (key->type == LP_PARAMETER_SIZE || key->type == LP_PARAMETER_DURATION) {
        lp_json *examples = lp_json_set(arena, schema, "examples", lp_json_array(arena));
        lp_json_push(arena, examples,
                     lp_json_text(arena, key->type == LP_PARAMETER_SIZE ? "256MB" : "168h"));
    } else if (key->type == LP_PARAMETER_CHOICE) {
        lp_json *choices = lp_json_set(arena, schema, "enum", lp_json_array(arena));
        for (const char *const *choice = key->choices; *choice; choice++) {
            lp_json_push(arena, choices, lp_json_text(arena, *choice));
        }
        lp_json_push(arena, choices, lp_json_null(arena));
    }
}

static lp_json *describe_section(lp_arena *arena, lp_chore section)
{
    const lp_policy_keys keys = lp_policy_keys_of(section);
    lp_json *schema = lp_json_object(arena);
    lp_json *types = lp_json_set(arena, schema, "type", lp_json_array(arena));
    lp_json_push(arena, types, lp_json_text(arena, "object"));
    if (section != LP_POLICY_TOP) {
        lp_json_push(arena, types, lp_json_text(arena, "null"));
    }
    lp_json_set_boolean(arena, schema, "additionalProperties", false);
    lp_json *properties = lp_json_set(arena, schema, "properties", lp_json_object(arena));
    for (size_t i = 0; i < keys.count; i++) {
        const lp_parameter *key = keys.items[i];
        describe_key(arena, key, lp_json_set(arena, properties, key->name, lp_json_object(arena)));
    }
    for (lp_chore chore = LP_CHORE_DRAIN; section == LP_POLICY_TOP && chore < LP_CHORE_COUNT;
         chore++) {
        lp_json_set(arena, properties, lp_chore_name(chore), describe_section(arena, chore));
    }
    return schema;
}

lp_json *lp_policy_schema(lp_arena *arena)
{
    lp_error ignored;
    lp_json *schema = describe_section(arena, LP_POLICY_TOP);
    return lp_json_check(schema, &ignored) == LP_OK ? schema : NULL;
}
