/*
 * file_json.h: lists of data files, as plans and their results carry them. Partitions and delete
 * files are written once for a list, and are shared again when it is read.
 */
#pragma once

#include "codec/json.h"
#include "model/file.h"

/* Statistics and offsets are written if `as_outputs`. NULL when out of memory. */
lp_json *lp_files_to_json(const lp_file_list *files, bool as_outputs, lp_arena *arena);

/* Where a list is read into. The list borrows from the JSON too. */
typedef struct {
    lp_arena *arena;
    lp_partition_set *partitions;

    /* A spec of the same id is used in place of the list's own, which is else added. */
    LP_LIST(const lp_partition_spec *) specs;
} lp_file_reader;

lp_status lp_files_from_json(lp_file_reader *reader, const lp_json *json, lp_file_list *out,
                             lp_error *err);

lp_status lp_file_reader_find_spec(lp_file_reader *reader, const lp_json *json,
                                   const lp_partition_spec **out, lp_error *err);

/*
 * Equal for two entries that give the same rows: one file, with the same partition, row ids and
 * deletes. The scratch arena is reset.
 */
lp_status lp_file_fingerprint(const lp_data_file *file, lp_arena *scratch, uint64_t *out,
                              lp_error *err);
