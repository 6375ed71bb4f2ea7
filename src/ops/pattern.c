#include "ops/pattern.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "catalog/names.h"
#include "ops/result.h"

typedef struct {
    const char *name;
    int64_t bytes;
} candidate;

typedef struct {
    const lp_session *session;
    const lp_request *request;
    lp_arena *arena; /* the result's */
    lp_arena scratch;
    lp_target target;
    LP_LIST(candidate) candidates;

    lp_json *tables;
    lp_json *warnings;
    lp_texts failed;
    lp_status gravest;
} sweep;

static bool is_whole_catalog(const lp_session *session, const lp_request *request)
{
    const char *table = lp_request_get(request, "table")->text;
    return request->operation->rank_column && lp_target_is_catalog(session, table);
}

lp_status lp_pattern_detect(const lp_session *session, const lp_request *request, bool *is_pattern,
                            lp_error *err)
{
    const char *table = lp_request_get(request, "table")->text;
    *is_pattern =
        table && (lp_target_is_pattern(session, table) || is_whole_catalog(session, request));
    if (*is_pattern && !lp_operation_parameter(request->operation, "top")) {
        return lp_fail(err, LP_USAGE, "%s takes one table, and '%s' is a pattern",
                       request->operation->name, table);
    }
    if (!*is_pattern && lp_request_get(request, "top")->given) {
        return lp_fail(err, LP_USAGE,
                       "--top chooses among the tables of a pattern, such as 'sales.*'");
    }
    return LP_OK;
}

/* Only * and ? are special. */
static bool fits(const char *pattern, const char *name, lp_buffer *escaped)
{
    escaped->len = 0;
    for (const char *at = pattern; *at; at++) {
        lp_buffer_append(escaped, "\\", *at == '[' || *at == '\\');
        lp_buffer_append(escaped, at, 1);
    }
    return fnmatch(lp_buffer_string(escaped), name, 0) == 0;
}

static lp_status find_candidates(sweep *s, lp_error *err)
{
    lp_catalog *catalog = s->target.catalog;
    const char *pattern = s->target.name;
    const char *prefix = lp_arena_copy(&s->scratch, lp_cursor_of(pattern, strcspn(pattern, "*?")));
    lp_texts names = {0};
    LP_TRY_ALLOC(prefix, err);
    LP_TRY(catalog->ops->list(catalog, prefix, &s->scratch, &names, err));
    lp_names_sort(&names);

    lp_buffer escaped = {0};
    bool kept = true;
    for (size_t i = 0; kept && i < names.count; i++) {
        kept = !fits(pattern, names.items[i], &escaped) ||
               LP_PUSH(&s->scratch, &s->candidates, (candidate){.name = names.items[i]});
    }
    kept = kept && !escaped.failed;
    lp_buffer_release(&escaped);
    LP_TRY_ALLOC(kept, err);
    if (s->candidates.count == 0) {
        lp_error_set(err, "no table in %s fits '%s'", catalog->label, pattern);
        lp_catalog_note_tables(catalog, pattern, err);
        lp_target_note_catalogs(s->session, &s->target, err);
        return LP_NOT_FOUND;
    }
    return LP_OK;
}

/* What most needs a person's attention ranks highest. */
static int gravity(lp_status status)
{
    switch (status) {
    case LP_OK:
        return 0;
    case LP_REFUSED:
        return 1;
    case LP_CONFLICT:
        return 2;
    case LP_USAGE:
        return 3;
    case LP_OUTCOME_UNKNOWN:
        return 5;
    default:
        return 4;
    }
}

/* Adds one table's outcome. `result` may be NULL. */
static lp_status record(sweep *s, const char *name, const lp_json *result, lp_status status,
                        const lp_error *cause, lp_error *err)
{
    lp_arena *arena = s->arena;
    lp_json *entry = lp_json_push(arena, s->tables, lp_json_object(arena));
    lp_json_set_text(arena, entry, "table", name);
    for (size_t i = 0; result && i < lp_json_count(result); i++) {
        lp_json_set(arena, entry, result->members.items[i].key, result->members.items[i].value);
    }
    const lp_json *warnings = lp_json_get(result, "warnings");
    for (size_t i = 0; i < lp_json_count(warnings); i++) {
        const char *text =
            lp_arena_format(&s->scratch, "%s: %s", name, lp_json_as_text(lp_json_at(warnings, i)));
        lp_json_push(arena, s->warnings, text ? lp_json_text(arena, text) : NULL);
    }
    if (status != LP_OK) {
        char text[LP_ERROR_TEXT_SIZE];
        lp_json *error = lp_json_set(arena, entry, "error", lp_json_object(arena));
        lp_json_set_text(arena, error, "code", lp_status_code(status));
        lp_json_set_text(arena, error, "message", lp_error_text(cause, text));
        s->gravest = gravity(status) > gravity(s->gravest) ? status : s->gravest;
        LP_TRY_ALLOC(LP_PUSH(&s->scratch, &s->failed, name), err);
    }
    return LP_OK;
}

static lp_status add_size(void *argument, const lp_data_file *file, lp_error *err)
{
    int64_t *bytes = argument;
    (void)err;
    *bytes = lp_result_sum(*bytes, LP_MAX(file->size, 0));
    return LP_OK;
}

static lp_status measure(const sweep *s, candidate *table, lp_error *err)
{
    const lp_target target = {.catalog = s->target.catalog, .name = table->name};
    lp_open_dataset opened;
    const lp_dataset_request request = {.saves_nothing = true};
    lp_status status = lp_dataset_open(s->session, &target, &request, &opened, err);
    if (status == LP_OK) {
        status = lp_dataset_scan(&opened, &(lp_scan_options){0}, add_size, &table->bytes, err);
    }
    lp_table *own = opened.table;
    lp_open_dataset_release(&opened);
    lp_table_close(own);
    return status;
}

static int larger_first(const void *left, const void *right)
{
    const candidate *a = left;
    const candidate *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? 1 : -1) : strcmp(a->name, b->name);
}

/* A table that cannot be measured might be the largest, so it counts as a failure. */
static lp_status keep_largest(sweep *s, size_t top, lp_error *err)
{
    size_t measured = 0;
    for (size_t i = 0; i < s->candidates.count; i++) {
        candidate table = s->candidates.items[i];
        lp_error cause;
        const lp_status status = measure(s, &table, &cause);
        LP_TRY(lp_check_cancelled(s->session->context, err));
        if (status == LP_OK) {
            s->candidates.items[measured++] = table;
        } else {
            LP_TRY(record(s, table.name, NULL, status, &cause, err));
        }
    }
    qsort(s->candidates.items, measured, sizeof(candidate), larger_first);
    s->candidates.count = LP_MIN(measured, top);
    return LP_OK;
}

typedef struct {
    lp_json_member entry;
    double rank;
    size_t place;
} ranked;

static int higher_first(const void *left, const void *right)
{
    const ranked *a = left;
    const ranked *b = right;
    return a->rank != b->rank ? (a->rank < b->rank ? 1 : -1) : (a->place < b->place ? -1 : 1);
}

/* A table that failed might have ranked first, so it stays, at the end. */
static lp_status keep_highest(sweep *s, const char *column, size_t top, lp_error *err)
{
    const size_t count = lp_json_count(s->tables);
    ranked *order = LP_NEW(&s->scratch, ranked, count);
    LP_TRY_ALLOC(order && s->tables, err);
    for (size_t i = 0; i < count; i++) {
        const lp_json *rank = lp_json_get(lp_json_at(s->tables, i), column);
        order[i] = (ranked){s->tables->members.items[i], rank ? strtod(rank->text, NULL) : -1, i};
    }
    qsort(order, count, sizeof *order, higher_first);
    s->tables->members.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i < top || lp_json_get(order[i].entry.value, "error")) {
            s->tables->members.items[s->tables->members.count++] = order[i].entry;
        }
    }
    return LP_OK;
}

static lp_status run_each(sweep *s, const char *pattern, lp_error *err)
{
    const lp_argument *top = lp_request_get(s->request, "top");
    const char *rank_column = s->request->operation->rank_column;
    LP_TRY(lp_target_open(s->session, pattern, &s->target, err));
    LP_TRY(find_candidates(s, err));
    LP_TRY(top->given && !rank_column ? keep_largest(s, (size_t)top->number, err) : LP_OK);

    lp_session session = *s->session;
    session.rows = NULL; /* each table's rows stay with its result */
    for (size_t i = 0; i < s->candidates.count; i++) {
        const char *name = s->candidates.items[i].name;
        const lp_target target = {.catalog = s->target.catalog, .name = name};
        lp_request request = *s->request;
        request.arguments[lp_request_get(s->request, "table") - s->request->arguments].text = name;
        lp_json *result = NULL;
        lp_error cause;
        LP_TRY(lp_check_cancelled(session.context, err));
        const lp_status status =
            lp_call_run(&session, &request, &target, s->arena, &result, &cause);
        LP_TRY(record(s, name, result, status, &cause, err));
    }
    return rank_column
               ? keep_highest(s, rank_column, top->given ? (size_t)top->number : SIZE_MAX, err)
               : LP_OK;
}

lp_status lp_pattern_run(const lp_session *session, const lp_request *request, lp_arena *arena,
                         lp_json **result, lp_error *err)
{
    const char *pattern = lp_request_get(request, "table")->text;
    lp_session of_catalog = *session;
    if (is_whole_catalog(session, request)) {
        of_catalog.catalog = pattern;
        session = &of_catalog;
        pattern = "*";
    }
    LP_TRY_ALLOC(*result = lp_json_object(arena), err);
    sweep s = {.session = session, .request = request, .arena = arena};
    lp_json_set_text(arena, *result, "pattern", pattern);
    s.tables = lp_json_set(arena, *result, "tables", lp_json_array(arena));
    s.warnings = lp_json_set(arena, *result, "warnings", lp_json_array(arena));

    lp_status status = run_each(&s, pattern, err);
    lp_json_set_integer(arena, *result, "table_count", (int64_t)lp_json_count(s.tables));
    lp_json_set_integer(arena, *result, "failed_count", (int64_t)s.failed.count);
    if (gravity(s.gravest) > gravity(status)) {
        status = lp_fail(err, s.gravest, "%zu of %zu tables failed", s.failed.count,
                         lp_json_count(s.tables));
        lp_names_note("namely", NULL, s.failed.items, s.failed.count, err);
    }
    lp_target_close(session, &s.target);
    lp_arena_release(&s.scratch);

    lp_error incomplete;
    if (lp_json_check(*result, &incomplete) != LP_OK) {
        *result = NULL;
        return status == LP_OK ? lp_no_memory(err) : status;
    }
    return status;
}
