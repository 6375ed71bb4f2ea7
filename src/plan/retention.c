#include "plan/retention.h"

#include "base/units.h"

#define WEEK_MS (INT64_C(168) * 60 * 60 * 1000)

static int64_t or_else(int64_t value, int64_t fallback)
{
    return value != LP_UNKNOWN ? value : fallback;
}

lp_status lp_retention_decide(lp_retention_wish *wish, const lp_retention_rules *rules,
                              lp_error *err)
{
    const int64_t usual_ms = or_else(rules->retain_ms, WEEK_MS);
    wish->retain_ms = or_else(wish->retain_ms, usual_ms);
    wish->keep_last = LP_MAX(or_else(wish->keep_last, rules->keep_last), 1);
    wish->orphan_age_ms = or_else(wish->orphan_age_ms, WEEK_MS);

    char asked[LP_UNIT_TEXT_SIZE];
    char least[LP_UNIT_TEXT_SIZE];
    if (wish->retain_ms < usual_ms && !wish->force) {
        return lp_fail(err, LP_REFUSED,
                       "a retention of %s is shorter than %s %s, and may delete files that a query "
                       "is still reading; give --force if you are sure",
                       lp_format_duration(wish->retain_ms, asked),
                       rules->retain_ms == LP_UNKNOWN ? "the default of" : "the table's own",
                       rules->retain_ms == LP_UNKNOWN ? "168 hours"
                                                      : lp_format_duration(usual_ms, least));
    }
    if (wish->orphan_age_ms < WEEK_MS && !wish->force) {
        return lp_fail(err, LP_REFUSED,
                       "an orphan age of %s is shorter than 168 hours, and may delete files that a "
                       "writer has yet to commit; give --force if you are sure",
                       lp_format_duration(wish->orphan_age_ms, asked));
    }
    return LP_OK;
}
