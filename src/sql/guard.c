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
    const lp_argument *check = &step->state->settings[LP_SETTING_RETENTION_CHECK];
    return step->options->force || (check->given && !check->number);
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

static lp_status find_table_retention(lp_step *step, int64_t *out_ms, lp_error *err)
{
    lp_retention_rules rules = {.retain_ms = LP_UNKNOWN};
    LP_TRY(lp_step_open_table(step, err));
    lp_table *table = step->table;
    /* A folder has no properties, and answers only once it is claimed. */
    LP_TRY(table->swaps_files ? LP_OK : table->ops->retention(table, &rules, err));
    *out_ms = rules.retain_ms;
    return LP_OK;
}

lp_status lp_guard_spare_orphans(lp_step *step, lp_error *err)
{
    const lp_argument *asked = lp_request_get(&step->request, "retain");
    int64_t retain_ms = asked->number;
    LP_TRY(asked->given ? LP_OK : find_table_retention(step, &retain_ms, err));
    return retain_ms > LP_HOURS(168) ? lp_step_set_number(step, "orphan_age", retain_ms, "ms", err)
                                     : LP_OK;
}

static int64_t least_age(const lp_step *step, const lp_guard *guard)
{
    const lp_argument *floor = &step->state->settings[guard->floor];
    return floor->given ? floor->number : guard->least_ms;
}

/* A table may ask for less than the dialect's default, but not for less than its guard. */
static lp_status set_usual_age(lp_step *step, const lp_guard *guard, lp_error *err)
{
    int64_t tables_ms = LP_UNKNOWN;
    LP_TRY(guard->is_for_orphans ? LP_OK : find_table_retention(step, &tables_ms, err));
    const int64_t vacuums_ms = tables_ms == LP_UNKNOWN ? LP_HOURS(168) : tables_ms;
    const bool has_own = tables_ms == LP_UNKNOWN && guard->usual_ms > 0 && may_force(step);
    const int64_t least_ms = LP_MAX(guard->least_ms, least_age(step, guard));
    const int64_t age_ms = LP_MAX(has_own ? guard->usual_ms : vacuums_ms, least_ms);
    return age_ms == vacuums_ms ? LP_OK : set_age(step, guard, age_ms, err);
}

static lp_status set_cutoff(lp_step *step, const lp_guard *guard, const lp_cutoff *cutoff,
                            lp_error *err)
{
    const int64_t least_ms = least_age(step, guard);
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
