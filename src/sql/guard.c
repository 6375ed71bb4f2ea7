#include "sql/guard.h"

#include "base/clock.h"
#include "base/units.h"
#include "ops/confine.h"
#include "table/survey.h"

static bool may_force(const lp_step *step)
{
    return lp_confine_allows(step->session,
                             lp_operation_parameter(step->request.operation, "force"));
}

static bool is_lifted(const lp_step *step)
{
    return step->options->force || step->state->skips_retention_check;
}

/* A dialect's shorter retention is no leave to delete what a converted table never named. */
static lp_status force(lp_step *step, lp_error *err)
{
    if (!step->options->force && lp_operation_parameter(step->request.operation, "keep_strays")) {
        LP_TRY(lp_request_set(&step->request, "keep_strays", "true", err));
    }
    return lp_request_set(&step->request, "force", "true", err);
}

lp_status lp_guard_lift_if_asked(lp_step *step, lp_error *err)
{
    return is_lifted(step) && may_force(step) ? force(step, err) : LP_OK;
}

static lp_status set_age(lp_step *step, const lp_guard *guard, int64_t age_ms, lp_error *err)
{
    return lp_step_set_number(step, guard->is_for_orphans ? "orphan_age" : "retain", age_ms, "ms",
                              err);
}

static lp_status set_usual_age(lp_step *step, const lp_guard *guard, lp_error *err)
{
    lp_retention_rules rules = {.retain_ms = LP_UNKNOWN};
    if (guard->usual_ms == 0 || !may_force(step)) {
        return LP_OK;
    }
    if (!guard->is_for_orphans) {
        LP_TRY(lp_step_open_table(step, err));
        LP_TRY(step->table->ops->retention(step->table, &rules, err));
    }
    return rules.retain_ms == LP_UNKNOWN ? set_age(step, guard, guard->usual_ms, err) : LP_OK;
}

static lp_status set_cutoff(lp_step *step, const lp_guard *guard, const lp_cutoff *cutoff,
                            lp_error *err)
{
    const bool is_set = guard->floor >= 0 && step->state->floors[guard->floor].is_set;
    const int64_t least_ms =
        is_set ? step->state->floors[guard->floor].milliseconds : guard->least_ms;
    const int64_t age_ms =
        cutoff->has_age ? cutoff->age_ms : LP_MAX(lp_clock_now_ms() - cutoff->time.number, 0);
    char asked[LP_UNIT_TEXT_SIZE];
    char least[LP_UNIT_TEXT_SIZE];
    if (age_ms >= least_ms || is_lifted(step)) {
        return cutoff->has_age
                   ? set_age(step, guard, age_ms, err)
                   : lp_request_set(&step->request,
                                    guard->is_for_orphans ? "orphans_before" : "older_than",
                                    cutoff->time.text, err);
    }
    lp_format_duration(least_ms, least);
    if (guard->raises) {
        lp_step_warn(step, "as in %s, files younger than %s are kept; --force deletes them too",
                     guard->dialect, least);
        return set_age(step, guard, least_ms, err);
    }
    lp_error_set(err,
                 "a retention of %s is shorter than the %s that %s insists on, and may delete "
                 "files that are still in use; give --force if you are sure",
                 lp_format_duration(age_ms, asked), least, guard->dialect);
    lp_confine_note_guard(step->session, err);
    return LP_REFUSED;
}

lp_status lp_guard_apply(lp_step *step, const lp_guard *guard, const lp_cutoff *cutoff,
                         lp_error *err)
{
    LP_TRY(cutoff->has_age || cutoff->time.text ? set_cutoff(step, guard, cutoff, err)
                                                : set_usual_age(step, guard, err));
    return may_force(step) ? force(step, err) : LP_OK;
}
