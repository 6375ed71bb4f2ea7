/*
 * run.h: one run of `convert`, as its files share it. ops/convert.c states the invariants.
 */
#pragma once

#include "ops/call.h"
#include "table/folder/claim.h"
#include "table/folder/folder.h"

/* What the files say of one of the table's fields. Threads fill it. */
typedef struct {
    lp_field *field;
    _Atomic(const char *) numbered_in; /* the first file that gives it a field id */
    _Atomic int32_t stored_id;
} lp_converted_field;

typedef struct {
    lp_call *call;
    bool to_iceberg; /* else to Delta */
    bool is_dry;
    lp_folder *folder; /* the call's table; NULL if that is no folder */
    lp_claim *claim;

    lp_table_definition definition;
    lp_converted_field *fields; /* by the folder's ids, which the definition has at first */
    int32_t last_id;
    lp_partition_set partitions;
    int64_t rows;
    int64_t bytes;
    const char *padded_number_file; /* one whose path spells a number with leading zeros, or NULL */

    /* A file with INT96 timestamps that Spark 2 or its like wrote, or NULL. */
    _Atomic(const char *) hybrid_int96_file;
} lp_convert_run;

static inline const char *lp_convert_format_title(const lp_convert_run *run)
{
    return run->to_iceberg ? "Iceberg" : "Delta";
}

/* open.c: opens the call's table and, if it is a folder, claims it. */
lp_status lp_convert_open(lp_convert_run *run, const char *given, lp_error *err);

/* Also there: whether a file is a manifest that a killed run left. */
bool lp_convert_is_leftover(const lp_folder *folder, const char *location);

/* plan.c: fills the definition's schema, spec and files from the folder. No I/O. */
lp_status lp_convert_plan(lp_convert_run *run, lp_error *err);

/* Also there: gives an Iceberg table the field ids that the check found in its files. */
lp_status lp_convert_adopt_ids(lp_convert_run *run, lp_error *err);

/*
 * check.c: reads every footer again. LP_REFUSED names a file and a column that the format
 * cannot express, or that its readers would misread. LP_CONFLICT if a file has changed.
 */
lp_status lp_convert_check(lp_convert_run *run, lp_error *err);

/* The rest is in name.c. */

/* Set `call` and `format`. Until it is opened, it is no name. */
typedef struct {
    lp_call *call;
    lp_target target;
    const char *format;
    const char *root;
    const lp_field *schema;
} lp_convert_name;

/* Whether a catalog has to be told. In a warehouse, the folder's place is its name. */
static inline bool lp_convert_name_needs_entry(const lp_convert_name *name)
{
    return name->target.catalog && name->target.catalog->ops->register_table;
}

/* Opens the catalog. Close the target after a failure too. */
lp_status lp_convert_name_open(lp_convert_name *name, const char *text, lp_error *err);

/* LP_REFUSED if the name is another table's, or cannot be that of `root`. */
lp_status lp_convert_name_check(const lp_convert_name *name, bool *is_registered, lp_error *err);

/* An lp_iceberg_namer, for a Delta table too. A name that is this table's already is no failure. */
lp_status lp_convert_name_register(void *argument, const char *metadata_location, lp_error *err);

/* The value of LP_CONVERTED_PROPERTY, in the call's scratch. */
lp_status lp_convert_name_mark(const lp_convert_name *name, const char **out, lp_error *err);
