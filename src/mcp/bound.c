#include "mcp/bound.h"

#include "base/utf8.h"

#define TRUNCATED "truncated"

/* A record's keys, and the start of a text, are worth more than one more item. */
enum { FEWEST_KEYS = 40, FEWEST_CHARACTERS = 200, CHARACTERS_PER_ITEM = 20 };

static bool shorten_text(lp_json *value, size_t characters, lp_arena *arena)
{
    const lp_cursor kept = lp_utf8_prefix(lp_cursor_of(value->text, value->length), characters);
    const char *text = kept.len + strlen("...") < value->length
                           ? lp_arena_format(arena, "%.*s...", (int)kept.len, value->text)
                           : NULL;
    if (text) {
        value->text = text;
        value->length = strlen(text);
    }
    return text != NULL;
}

/* Whether anything was cut. */
static bool shorten(lp_json *value, size_t items, lp_arena *arena)
{
    if (value->kind == LP_JSON_STRING) {
        return shorten_text(value, LP_MAX(items * CHARACTERS_PER_ITEM, FEWEST_CHARACTERS), arena);
    }
    const size_t most = value->kind == LP_JSON_OBJECT && items ? LP_MAX(items, FEWEST_KEYS) : items;
    bool is_cut = lp_json_count(value) > most;
    if (is_cut) {
        value->members.count = most;
    }
    for (size_t i = 0; i < lp_json_count(value); i++) {
        is_cut |= shorten(value->members.items[i].value, items, arena);
    }
    return is_cut;
}

static void note(lp_json *result, const char *key, lp_json *what, lp_arena *arena)
{
    lp_json *notes = lp_json_get(result, TRUNCATED);
    notes = notes ? notes : lp_json_set(arena, result, TRUNCATED, lp_json_object(arena));
    const lp_json *earlier = lp_json_get(notes, key);
    if (!earlier || earlier->kind != LP_JSON_NUMBER) {
        lp_json_set(arena, notes, key, what);
    }
}

void lp_bound_note(lp_json *result, const char *key, size_t count, lp_arena *arena)
{
    note(result, key, lp_json_integer(arena, (int64_t)count), arena);
}

static void shorten_members(lp_json *result, size_t items, lp_arena *arena)
{
    for (size_t i = 0; i < lp_json_count(result); i++) {
        const lp_json_member member = result->members.items[i];
        const size_t count = lp_json_count(member.value);
        if (strcmp(member.key, TRUNCATED) == 0 || !shorten(member.value, items, arena)) {
            continue;
        }
        if (lp_json_count(member.value) < count) {
            lp_bound_note(result, member.key, count, arena);
        } else {
            note(result, member.key, lp_json_boolean(arena, true), arena);
        }
    }
}

lp_status lp_bound_result(lp_json *result, lp_arena *arena, lp_error *err)
{
    lp_buffer text = {0};
    lp_status status = LP_OK;
    for (size_t items = LP_MOST_REPLY_ITEMS;; items = items * 2 / 3) {
        shorten_members(result, items, arena);
        text.len = 0;
        status = lp_json_write(result, LP_JSON_COMPACT, &text, err);
        if (status != LP_OK || text.len <= LP_MOST_REPLY_BYTES || items == 0) {
            break;
        }
    }
    lp_buffer_release(&text);
    return status;
}
