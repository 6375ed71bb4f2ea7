#include "catalog/names.h"

#include <stdlib.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/suggest.h"

enum { NAMES_SHOWN = 12 };

lp_status lp_name_split(const char *name, lp_arena *arena, lp_texts *parts, lp_error *err)
{
    char *part = lp_arena_text(arena, name);
    LP_TRY_ALLOC(part, err);
    char *to = part;
    bool is_quoted = false;
    for (const char *at = name;; at++) {
        if (*at == '`' && !(is_quoted && at[1] == '`')) {
            is_quoted = !is_quoted;
        } else if (*at && (is_quoted || *at != '.')) {
            *to++ = *at;
            at += *at == '`';
        } else if (is_quoted || to == part) {
            return lp_fail(err, LP_USAGE, "'%s' is not a name of the form namespace.table", name);
        } else {
            *to++ = '\0';
            LP_TRY_ALLOC(LP_PUSH(arena, parts, part), err);
            part = to;
            if (!*at) {
                return LP_OK;
            }
        }
    }
}

const char *lp_name_join(lp_arena *arena, const char *parent, const char *part)
{
    const char *quote = strpbrk(part, ".`") ? "`" : "";
    lp_buffer name = {0};
    lp_buffer_format(&name, "%s%s%s", parent, parent[0] ? "." : "", quote);
    for (const char *at = part; *at; at++) {
        lp_buffer_append(&name, *at == '`' ? "``" : at, *at == '`' ? 2 : 1);
    }
    lp_buffer_text(&name, quote);
    return lp_arena_take(arena, &name);
}

bool lp_name_may_hold(const char *namespace_name, const char *prefix)
{
    const size_t length = strlen(namespace_name);
    const size_t typed = strlen(prefix);
    return strncasecmp(namespace_name, prefix, LP_MIN(length, typed)) == 0 &&
           (typed <= length || prefix[length] == '.');
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void lp_names_sort(lp_texts *names)
{
    if (names->count == 0) {
        return;
    }
    qsort(names->items, names->count, sizeof *names->items, compare_names);
    size_t kept = 1;
    for (size_t i = 1; i < names->count; i++) {
        if (strcmp(names->items[i], names->items[kept - 1]) != 0) {
            names->items[kept++] = names->items[i];
        }
    }
    names->count = kept;
}

void lp_names_note(const char *lead, const char *typed, const char *const *names, size_t count,
                   lp_error *err)
{
    lp_buffer text = {0};
    for (size_t i = 0; i < count && i < NAMES_SHOWN; i++) {
        lp_buffer_format(&text, "%s%s", i ? ", " : "", names[i]);
    }
    if (count > NAMES_SHOWN) {
        lp_buffer_format(&text, " and %zu more", count - NAMES_SHOWN);
    }
    const char *nearest = typed ? lp_suggest(typed, names, count) : NULL;
    if (nearest) {
        lp_buffer_format(&text, " (did you mean %s?)", nearest);
    }
    lp_error_note(err, "%s %s", lead, count ? lp_buffer_string(&text) : "no tables");
    lp_buffer_release(&text);
}
