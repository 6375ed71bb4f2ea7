#include "base/limit.h"

#include "base/units.h"

void lp_limit_report(const char *what, int64_t limit, lp_error *err)
{
    char text[LP_UNIT_TEXT_SIZE];
    lp_error_set(err, "%s is larger than the limit of %s", what, lp_format_size(limit, text));
}
