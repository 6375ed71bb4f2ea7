#include "ops/health_report.h"

#include "ops/result.h"

void lp_report_health(lp_call *call, const lp_health *health)
{
    lp_arena *arena = call->arena;
    lp_json_set_integer(arena, call->result, "health", health->score);
    lp_json_set_text(arena, call->result, "grade", lp_health_grade(health->score));
    lp_json *scores = lp_json_set(arena, call->result, "scores", lp_json_object(arena));
    for (lp_aspect aspect = 0; aspect < LP_ASPECT_COUNT; aspect++) {
        lp_result_set_known(arena, scores, lp_aspect_name(aspect), health->aspects[aspect]);
    }
}
