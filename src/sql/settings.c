/*
 * settings.c: USE, SET and RESET, which change how later statements are read.
 */
#include <strings.h>

#include "base/ascii.h"
#include "base/units.h"
#include "catalog/names.h"
#include "model/property_text.h"
#include "ops/confine.h"
#include "sql/names.h"

typedef struct {
    lp_texts parts;
    bool names_catalog;
} usage;

static lp_status keep_namespace(lp_sql_state *state, const char *catalog, lp_texts parts,
                                lp_error *err)
{
    lp_texts kept = {0};
    for (size_t i = 0; i < parts.count; i++) {
        const char *part = lp_arena_text(&state->arena, parts.items[i]);
        LP_TRY_ALLOC(part && LP_PUSH(&state->arena, &kept, part), err);
    }
    state->catalog = catalog;
    state->namespace_parts = kept;
    return LP_OK;
}

static lp_status run_use(lp_step *step, lp_error *err)
{
    const usage *use = step->statement->details;
    const char *first = use->parts.items[0];
    const char *catalog;
    lp_texts parts = {0};
    if (use->names_catalog) {
        LP_TRY(lp_sql_need_catalog(step, first, &catalog, err));
    } else {
        const char *prefix;
        lp_texts tables;
        LP_TRY(lp_sql_find_namespace(step, use->parts, &catalog, &prefix, &tables, err));
        /* With --catalog, a name without tables may be the cluster's name for that catalog. */
        if (tables.count == 0 && !lp_sql_find_catalog(step, first)) {
            return lp_fail(err, LP_NOT_FOUND,
                           "'%s' is neither a configured catalog nor a namespace with tables",
                           first);
        }
        if (prefix[0]) {
            const char *name =
                lp_arena_copy(&step->scratch, lp_cursor_of(prefix, strlen(prefix) - 1));
            LP_TRY_ALLOC(name, err);
            LP_TRY(lp_name_split(name, &step->scratch, &parts, err));
        }
    }
    return step->statement->explains ? LP_OK : keep_namespace(step->state, catalog, parts, err);
}

lp_status lp_parse_use(lp_parser *p)
{
    usage *use = LP_NEW(p->arena, usage, 1);
    LP_TRY_ALLOC(use, p->err);
    if (lp_token_is_name(lp_lexer_peek(p->lexer, 1))) {
        use->names_catalog = lp_parser_accept(p, "CATALOG");
        (void)(use->names_catalog || lp_parser_accept(p, "SCHEMA") ||
               lp_parser_accept(p, "DATABASE") || lp_parser_accept(p, "NAMESPACE"));
    }
    const size_t start = lp_parser_offset(p);
    LP_TRY(lp_parser_parts(p, &use->parts));
    for (size_t i = 0; i < use->parts.count; i++) {
        const char *part = use->parts.items[i];
        if (strpbrk(part, "/*?") || part[0] == '.' || (use->names_catalog && i > 0)) {
            return lp_lexer_fail(p->lexer, start, p->err, "expected a catalog or a namespace");
        }
    }
    p->statement->details = use;
    p->statement->run = run_use;
    return LP_OK;
}

typedef enum { TAKES_TRUTH, TAKES_BYTES, TAKES_DURATION } setting_type;

/* Trino's keys start with a catalog's name, which may be any. */
static const struct {
    const char *key;
    setting_type type;
} HONOURED[LP_SETTING_COUNT] = {
    [LP_SETTING_RETENTION_CHECK] = {"spark.databricks.delta.retentionDurationCheck.enabled",
                                    TAKES_TRUTH},
    [LP_SETTING_LITE_VACUUM] = {"spark.databricks.delta.vacuum.lite.enabled", TAKES_TRUTH},
    [LP_SETTING_MIN_FILE_SIZE] = {"spark.databricks.delta.optimize.minFileSize", TAKES_BYTES},
    [LP_SETTING_MAX_FILE_SIZE] = {"spark.databricks.delta.optimize.maxFileSize", TAKES_BYTES},
    [LP_SETTING_EXPIRY_FLOOR] = {".expire_snapshots_min_retention", TAKES_DURATION},
    [LP_SETTING_ORPHANS_FLOOR] = {".remove_orphan_files_min_retention", TAKES_DURATION},
    [LP_SETTING_VACUUM_FLOOR] = {".vacuum_min_retention", TAKES_DURATION},
};

typedef struct {
    lp_property property; /* its value is NULL for RESET */
    lp_sql_setting which;
    int64_t number;
} setting;

static lp_status run_set(lp_step *step, lp_error *err)
{
    (void)err;
    const setting *set = step->statement->details;
    const char *value = set->property.value;
    if (set->which != LP_SETTING_NONE && !step->statement->explains) {
        step->state->settings[set->which] =
            (lp_argument){.given = value != NULL, .number = set->number};
    }
    if (value) {
        lp_step_name_columns(step, "key value");
        lp_step_begin_row(step);
        lp_step_put_text(step, set->property.key);
        lp_step_put_text(step, value);
    }
    return LP_OK;
}

/* As in Spark, a value that is not quoted runs to the end of the statement. */
static lp_status read_value(lp_parser *p, const char **out)
{
    const lp_token *first = lp_lexer_peek(p->lexer, 0);
    if (lp_parser_at_end(p)) {
        return lp_lexer_expected(p->lexer, "a value", p->err);
    }
    lp_lexer_take(p->lexer);
    if (first->kind != LP_TOKEN_SYMBOL && lp_parser_at_end(p)) {
        *out = first->text;
        return LP_OK;
    }
    /* On its own line only: a forgotten semicolon must not swallow the next statement. */
    const uint8_t *line = p->lexer->source.data + first->offset;
    while (!lp_parser_at_end(p) && !memchr(line, '\n', lp_parser_offset(p) - first->offset)) {
        lp_lexer_take(p->lexer);
    }
    return lp_parser_text_since(p, first->offset, out);
}

static bool is_utc(const char *zone)
{
    static const char *const names[] = {"UTC", "Etc/UTC", "GMT", "Z", "+00:00"};
    for (size_t i = 0; i < LP_COUNT(names); i++) {
        if (strcasecmp(zone, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* Most only tune their engine. These two would change what a statement acts on. */
static lp_status check_foreign(lp_parser *p, const lp_property *property, size_t offset)
{
    if (strcasecmp(property->key, "spark.sql.session.timeZone") == 0) {
        return is_utc(property->value) ? LP_OK
                                       : lp_parser_lacks(p, offset, "a time zone other than UTC");
    }
    if (strcasecmp(property->key, "spark.wap.branch") == 0) {
        return lp_parser_lacks(p, offset, "spark.wap.branch");
    }
    return lp_parser_notice(p, "%s is a setting of another engine, and has no effect here",
                            property->key);
}

static lp_status parse_value(setting_type type, const char *value, int64_t *out, lp_error *err)
{
    if (type == TAKES_DURATION) {
        return lp_parse_duration(value, out, err);
    }
    if (type == TAKES_BYTES) {
        return lp_parse_integer(value, out, err) == LP_OK && *out > 0
                   ? LP_OK
                   : lp_fail(err, LP_USAGE, "expected a number of bytes");
    }
    *out = strcasecmp(value, "true") == 0;
    return *out || strcasecmp(value, "false") == 0
               ? LP_OK
               : lp_fail(err, LP_USAGE, "expected true or false");
}

static lp_status check_honoured(lp_parser *p, setting *set, size_t offset)
{
    const char *key = set->property.key;
    const setting_type type = HONOURED[set->which].type;
    if (parse_value(type, set->property.value, &set->number, p->err) != LP_OK) {
        return lp_lexer_fail(p->lexer, offset, p->err, "%s", p->err->message);
    }
    const bool lifts_guard =
        type == TAKES_DURATION || (set->which == LP_SETTING_RETENTION_CHECK && !set->number);
    if (lifts_guard && p->session->is_confined && !p->session->allows_short_retention) {
        lp_error_set(p->err, "%s would lift a retention guard", key);
        lp_confine_note_guard(p->session, p->err);
        return LP_REFUSED;
    }
    return LP_OK;
}

static lp_status read_key(lp_parser *p, setting **out)
{
    setting *set = *out = LP_NEW(p->arena, setting, 1);
    LP_TRY_ALLOC(set, p->err);
    p->statement->details = set;
    p->statement->run = run_set;
    (void)(lp_token_is_name(lp_lexer_peek(p->lexer, 1)) && lp_parser_accept(p, "SESSION"));
    if (lp_parser_accept(p, "TIME ZONE")) {
        set->property.key = "spark.sql.session.timeZone";
    } else {
        LP_TRY(lp_property_key_read(p->lexer, &set->property.key, p->err));
    }
    const char *last_part = strrchr(set->property.key, '.');
    for (lp_sql_setting i = LP_SETTING_NONE + 1; last_part && i < LP_SETTING_COUNT; i++) {
        const char *compared = HONOURED[i].key[0] == '.' ? last_part : set->property.key;
        set->which = strcasecmp(compared, HONOURED[i].key) == 0 ? i : set->which;
    }
    return LP_OK;
}

lp_status lp_parse_set(lp_parser *p)
{
    const bool is_zone = lp_token_is(lp_lexer_peek(p->lexer, 1), "ZONE");
    setting *set;
    LP_TRY(read_key(p, &set));
    LP_TRY(is_zone ? LP_OK : lp_parser_expect(p, "="));
    const size_t offset = lp_parser_offset(p);
    LP_TRY(read_value(p, &set->property.value));
    return set->which == LP_SETTING_NONE ? check_foreign(p, &set->property, offset)
                                         : check_honoured(p, set, offset);
}

lp_status lp_parse_reset(lp_parser *p)
{
    setting *set;
    return read_key(p, &set);
}
