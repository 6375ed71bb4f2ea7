#include "server/log.h"

#include <stdio.h>

#include "base/clock.h"
#include "ops/result.h"

lp_json *lp_log_event(lp_arena *arena, const char *level, const char *event)
{
    lp_json *line = lp_json_object(arena);
    lp_result_set_time(arena, line, "time", lp_clock_now_ms());
    lp_json_set_text(arena, line, "level", level);
    lp_json_set_text(arena, line, "event", event);
    return line;
}

void lp_log_write(const lp_json *event)
{
    lp_buffer line = {0};
    lp_error ignored;
    if (lp_json_write(event, LP_JSON_COMPACT, &line, &ignored) == LP_OK) {
        lp_buffer_byte(&line, '\n');
        (void)fwrite(line.data, 1, line.failed ? 0 : line.len, stderr);
    }
    lp_buffer_release(&line);
}
