/*
 * outline.h: a quick look at the adds and removes of a commit, for those who need only to know
 * which files it names. Nearly all of a log's bytes are statistics, which this never parses.
 */
#pragma once

#include "table/delta/action.h"

/*
 * Takes the lines that plainly add or remove a file without a vector out of `text`, and leaves all
 * others for the JSON parser. `*out` chains the files, which have only a path, `is_live`, `version`
 * and the time of a removal.
 */
lp_status lp_delta_outline_take(lp_buffer *text, int64_t version, lp_arena *arena,
                                lp_delta_file **out, lp_error *err);
