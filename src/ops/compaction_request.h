/*
 * compaction_request.h: the parameters that optimize and plan share, and what they ask for.
 */
#pragma once

#include "ops/compact.h"

/* clang-format off */
#define LP_COMPACTION_PARAMETERS \
    LP_TABLE_PARAMETER, \
    {"where", LP_PARAMETER_TEXT, "PREDICATE", \
               "Only the partitions that this SQL predicate selects", .remote = true}, \
    {"matching", LP_PARAMETER_TEXT, "PREDICATE", \
                  "Only the files that may hold a row that matches, by any column", .remote = true}, \
    {"target_size", LP_PARAMETER_SIZE, "SIZE", "The size that new files aim at", \
                     .default_rule = "the table's, else 256MB", .minimum = LP_KB, .remote = true}, \
    {"min_size", LP_PARAMETER_SIZE, "SIZE", "Merge files smaller than this", \
                  .default_rule = "24% of the target", .remote = true}, \
    {"max_size", LP_PARAMETER_SIZE, "SIZE", "Split files larger than this", \
                  .default_rule = "180% of the target", .minimum = LP_KB, .remote = true}, \
    {"min_input_files", LP_PARAMETER_INTEGER, "N", \
                         "The small files that a partition needs for a merge", .default_value = "5", \
                         .minimum = 1, .remote = true}, \
    {"purge_deletes", LP_PARAMETER_INTEGER, "N", \
                       "Rewrite a file that this many delete files or vectors apply to", \
                       .default_rule = "10", .minimum = 1, .remote = true}, \
    {"purge_percent", LP_PARAMETER_INTEGER, "N", \
                       "Rewrite a file that has this share of its rows deleted", \
                       .default_rule = "the format's", .maximum = 100, .remote = true}, \
    {"all", LP_PARAMETER_FLAG, .help = "Rewrite every file in scope, whatever its size", \
             .remote = true}, \
    {"only", LP_PARAMETER_CHOICE, \
              .help = "Rewrite only the data, or only the metadata (manifests or a checkpoint)", \
              .default_rule = "both", .choices = (const char *const[]){"data", "manifests", NULL}, \
              .remote = true}, \
    {"sort", LP_PARAMETER_TEXT, "COLUMNS", \
              "Sort each partition, as in \"country, ts DESC NULLS LAST\"", .remote = true}, \
    {"zorder", LP_PARAMETER_TEXT, "COLUMNS", \
                "Order each partition along a Z curve, so that a filter on any column skips files", \
                .remote = true}, \
    {"hilbert", LP_PARAMETER_TEXT, "COLUMNS", "The same, along a Hilbert curve", \
                 .remote = true}, \
    {"migrate", LP_PARAMETER_FLAG, \
                 .help = "Move the files of earlier partition specs into the current one", \
                 .remote = true}, \
    {"max_bytes", LP_PARAMETER_SIZE, "SIZE", \
                   "Rewrite at most this much; the next run goes on from there", \
                   .default_rule = "no limit", .minimum = 1, .remote = true}, \
    {"codec", LP_PARAMETER_TEXT, "NAME[:LEVEL]", \
               "Compress new files so, such as zstd:3 or snappy", \
               .default_rule = "the table's, else that of most input", .remote = true}, \
    {"verify", LP_PARAMETER_FLAG, \
                .help = "Read the new files back and compare every row, before committing", \
                .remote = true}, \
    {"no_splice", LP_PARAMETER_FLAG, \
                   .help = "Decode and encode every value, reusing no page; slower", \
                   .remote = true}
/* clang-format on */

/* Whether `only` leaves in that part: "data" or "manifests". */
bool lp_compaction_covers(const lp_call *call, const char *part);

/*
 * Reads the request and opens the table. All that can be wrong with the one, or with writing to the
 * other, is found here. `out` borrows `codec`.
 */
lp_status lp_compaction_prepare(lp_call *call, lp_compression *codec, lp_compaction *out,
                                lp_error *err);
