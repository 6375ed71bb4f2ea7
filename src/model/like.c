#include "model/like.h"

#include "base/utf8.h"

enum { ANY_TEXT = -1, ANY_CHARACTER = -2 };

bool lp_like_compile(lp_cursor pattern, uint8_t escape, lp_arena *arena, lp_like *out)
{
    int16_t *steps = LP_NEW(arena, int16_t, pattern.len);
    uint8_t *prefix = LP_NEW(arena, uint8_t, pattern.len);
    if (!steps || !prefix) {
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i < pattern.len; i++) {
        const uint8_t byte = pattern.data[i];
        if (escape != 0 && byte == escape && i + 1 < pattern.len) {
            steps[count++] = pattern.data[++i];
        } else if (byte != '%') {
            steps[count++] = byte == '_' ? ANY_CHARACTER : byte;
        } else if (count == 0 || steps[count - 1] != ANY_TEXT) {
            steps[count++] = ANY_TEXT;
        }
    }
    size_t fixed = 0;
    for (; fixed < count && steps[fixed] >= 0; fixed++) {
        prefix[fixed] = (uint8_t)steps[fixed];
    }
    *out = (lp_like){.steps = steps,
                     .step_count = count,
                     .prefix = lp_cursor_of(prefix, fixed),
                     .is_exact = fixed == count,
                     .takes_any_suffix = fixed + 1 == count && steps[fixed] == ANY_TEXT};
    return true;
}

static size_t next_character(lp_cursor text, size_t at)
{
    do {
        at++;
    } while (at < text.len && lp_utf8_continues(text.data[at]));
    return at;
}

/* On a mismatch only the latest % has to take more, so the work is never exponential. */
bool lp_like_matches(const lp_like *like, lp_cursor text)
{
    size_t step = 0;
    size_t at = 0;
    size_t retry_step = 0; /* after the latest %; zero before the first */
    size_t retry_at = 0;
    while (at < text.len) {
        const bool has_step = step < like->step_count;
        if (has_step && like->steps[step] == ANY_TEXT) {
            retry_step = ++step;
            retry_at = at;
        } else if (has_step && like->steps[step] == ANY_CHARACTER) {
            step++;
            at = next_character(text, at);
        } else if (has_step && like->steps[step] == text.data[at]) {
            step++;
            at++;
        } else if (retry_step > 0) {
            step = retry_step;
            at = retry_at = next_character(text, retry_at);
        } else {
            return false;
        }
    }
    step += step < like->step_count && like->steps[step] == ANY_TEXT;
    return step == like->step_count;
}
