/*
 * json_parse.c: yajl's events, gathered into a tree.
 *
 * The members of every open container wait on one stack. When a container closes, its members
 * move into the arena as one array of the exact size, so nothing there is grown or wasted.
 */
#include "codec/json.h"

#include <yajl/yajl_parse.h>

#include "base/ascii.h"
#include "base/utf8.h"

/* A schema takes three levels for each of its own, and may have a hundred. */
enum { MAX_DEPTH = 512 };

typedef struct {
    const char *key;     /* under which it goes into its parent */
    size_t first_member; /* in bytes, on the stack */
} open_container;

typedef struct {
    yajl_handle yajl;
    lp_arena *arena;
    lp_json_visitor visit;
    void *argument;
    bool is_stream;
    lp_error *err;

    lp_status status;
    size_t finished_at; /* where the last whole value ends */
    bool at_end;        /* all text has been given to yajl, whose offsets then mean nothing */
    const char *key;    /* of the next value */
    lp_buffer members;
    size_t depth;
    open_container *open;
} parser;

/* Callbacks return zero to stop the parse. */
static int stop(parser *p, lp_status status)
{
    p->status = status;
    return 0;
}

static int deliver(parser *p, lp_json *value)
{
    p->finished_at = p->at_end ? SIZE_MAX : yajl_get_bytes_consumed(p->yajl);
    p->status = p->visit(p->argument, value, p->err);
    if (p->is_stream) {
        lp_arena_reset(p->arena);
    }
    return p->status == LP_OK;
}

static int add(parser *p, lp_json *value)
{
    if (value && p->depth == 0) {
        return deliver(p, value);
    }
    lp_json_member *member = value ? lp_buffer_extend(&p->members, sizeof *member) : NULL;
    if (!member) {
        return stop(p, lp_no_memory(p->err));
    }
    *member = (lp_json_member){.key = p->key, .value = value};
    p->key = NULL;
    return 1;
}

static int on_null(void *state)
{
    parser *p = state;
    return add(p, lp_json_null(p->arena));
}

static int on_boolean(void *state, int value)
{
    parser *p = state;
    return add(p, lp_json_boolean(p->arena, value != 0));
}

static int on_number(void *state, const char *digits, size_t length)
{
    parser *p = state;
    lp_json *value = lp_json_string(p->arena, lp_cursor_of(digits, length));
    if (value) {
        value->kind = LP_JSON_NUMBER;
    }
    return add(p, value);
}

static int on_string(void *state, const unsigned char *text, size_t length)
{
    parser *p = state;
    return add(p, lp_json_string(p->arena, lp_cursor_of(text, length)));
}

static int on_key(void *state, const unsigned char *text, size_t length)
{
    parser *p = state;
    p->key = lp_arena_copy(p->arena, lp_cursor_of(text, length));
    return p->key ? 1 : stop(p, lp_no_memory(p->err));
}

static int on_open(void *state)
{
    parser *p = state;
    if (p->depth == MAX_DEPTH) {
        return stop(p, lp_fail(p->err, LP_CORRUPT, "JSON is nested more than %d deep", MAX_DEPTH));
    }
    p->open[p->depth++] = (open_container){.key = p->key, .first_member = p->members.len};
    p->key = NULL;
    return 1;
}

static int close_into(parser *p, lp_json *container)
{
    const open_container closed = p->open[--p->depth];
    const size_t count = (p->members.len - closed.first_member) / sizeof(lp_json_member);
    if (container && count > 0) {
        lp_json_member *items = LP_NEW(p->arena, lp_json_member, count);
        if (!items) {
            return stop(p, lp_no_memory(p->err));
        }
        memcpy(items, p->members.data + closed.first_member, count * sizeof *items);
        container->members.items = items;
        container->members.count = count;
        container->members.capacity = count;
    }
    p->members.len = closed.first_member;
    p->key = closed.key;
    return add(p, container);
}

static int on_object_end(void *state)
{
    parser *p = state;
    return close_into(p, lp_json_object(p->arena));
}

static int on_array_end(void *state)
{
    parser *p = state;
    return close_into(p, lp_json_array(p->arena));
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_open,
    .yajl_map_key = on_key,
    .yajl_end_map = on_object_end,
    .yajl_start_array = on_open,
    .yajl_end_array = on_array_end,
};

static lp_status fail_at(parser *p, lp_cursor text, size_t offset, lp_cursor fault)
{
    const lp_text_position at = lp_utf8_locate(text, offset);
    return lp_fail(p->err, LP_CORRUPT, "invalid JSON at line %zu, column %zu: %.*s", at.line,
                   at.column, (int)fault.len, (const char *)fault.data);
}

lp_cursor lp_json_fault(const unsigned char *message)
{
    /* yajl says "lexical error: invalid char in json text.\n". */
    const char *colon = strchr((const char *)message, ':');
    lp_cursor fault = lp_cursor_trim(lp_cursor_of_text(colon ? colon + 1 : (const char *)message));
    fault.len -= fault.len > 0 && fault.data[fault.len - 1] == '.';
    return fault;
}

static lp_status report_syntax(parser *p, lp_cursor text)
{
    unsigned char *message = yajl_get_error(p->yajl, 0, NULL, 0);
    LP_TRY_ALLOC(message, p->err);
    const lp_cursor fault = lp_json_fault(message);
    const size_t consumed = yajl_get_bytes_consumed(p->yajl);
    const lp_status status = fail_at(p, text, consumed - (consumed > 0), fault);
    yajl_free_error(p->yajl, message);
    return status;
}

static lp_status feed(parser *p, lp_cursor text)
{
    yajl_status result = yajl_parse(p->yajl, text.data, text.len);
    if (result == yajl_status_error) {
        return report_syntax(p, text);
    }
    if (result == yajl_status_ok) {
        p->at_end = true;
        result = yajl_complete_parse(p->yajl);
    }
    LP_TRY(p->status);
    /* yajl overlooks a string that opens after the last value and never closes. */
    lp_cursor rest = text;
    lp_cursor_skip(&rest, LP_MIN(p->finished_at, text.len));
    if (result != yajl_status_ok || lp_cursor_trim(rest).len > 0) {
        return fail_at(p, text, text.len, lp_cursor_of_text("the text ends inside a value"));
    }
    return LP_OK;
}

static lp_status run(parser p, lp_cursor text)
{
    text = lp_utf8_skip_mark(text);
    if (lp_cursor_trim(text).len == 0) {
        return p.is_stream ? LP_OK : lp_fail(p.err, LP_CORRUPT, "invalid JSON: the text is empty");
    }
    open_container open[MAX_DEPTH];
    p.open = open;
    /* yajl cannot survive a refused allocation, so its buffer of one token is not budgeted. */
    LP_TRY_ALLOC(p.yajl = yajl_alloc(&callbacks, NULL, &p), p.err);
    yajl_config(p.yajl, yajl_allow_multiple_values, (int)p.is_stream);
    /* Statistics cut in the middle of a character must not make a whole log unreadable. */
    yajl_config(p.yajl, yajl_dont_validate_strings, 1);
    const lp_status status = feed(&p, text);
    yajl_free(p.yajl);
    lp_buffer_release(&p.members);
    return status;
}

static lp_status keep(void *argument, lp_json *value, lp_error *err)
{
    (void)err;
    *(lp_json **)argument = value;
    return LP_OK;
}

lp_status lp_json_parse(lp_cursor text, lp_arena *arena, lp_json **out, lp_error *err)
{
    return run((parser){.arena = arena, .visit = keep, .argument = (void *)out, .err = err}, text);
}

lp_status lp_json_parse_each(lp_cursor text, lp_arena *scratch, lp_json_visitor visit,
                             void *argument, lp_error *err)
{
    const parser p = {
        .arena = scratch, .visit = visit, .argument = argument, .is_stream = true, .err = err};
    return run(p, text);
}
