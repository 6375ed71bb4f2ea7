/*
 * names.h: what the name of a file or a directory in a plain folder says about it.
 */
#pragma once

#include "model/file.h"

/* Markers, checksums, and all else that readers pass over, such as "_SUCCESS" and "_temporary". */
bool lp_name_is_hidden(lp_cursor name);

/* Whether a writer will rename the file when it is done with it. */
bool lp_name_is_temporary(const char *name);

/* By the extension, less that of a compression. LP_FILE_OTHER if that names no format. */
lp_file_format lp_name_format(const char *name);

/* Whether a file without a format's extension could still be CSV or JSON. */
bool lp_name_may_be_text(const char *name);

/* Whether it is a directory of a transactional Hive table, such as "delta_0000001_0000001". */
bool lp_name_is_transactional(lp_cursor name);

/* Takes the next name off a path. */
lp_cursor lp_path_take_name(lp_cursor *path);

/* For people: "Parquet". */
const char *lp_format_title(lp_file_format format);
