#include "base/version.h"

const char *lp_version(void)
{
    return LP_VERSION;
}

const char *lp_version_long(void)
{
    return "lakepack version " LP_VERSION " (build " LP_BUILD ")";
}
