/*
 * profile.h: the profiles in AWS's shared config and credentials files.
 */
#pragma once

#include "model/properties.h"

/*
 * Fills an empty list with a profile's keys from both files, which may be absent. A key indented
 * below another, as in "s3 =", becomes "s3.KEY".
 */
lp_status lp_aws_profile_read(const char *name, lp_arena *arena, lp_properties *out, bool *found,
                              lp_error *err);
