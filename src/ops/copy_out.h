/*
 * copy_out.h: completing the compacted copy of a folder, whose new files are written.
 */
#pragma once

#include "table/table.h"

/*
 * Copies the files whose locations are not in `rewritten`, each to its own path below `output`, and
 * then marks the copy as whole.
 */
lp_status lp_copy_out(lp_table *table, const lp_file_list *files, const lp_map *rewritten,
                      const char *output, lp_error *err);
