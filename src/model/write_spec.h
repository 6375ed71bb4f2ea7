/*
 * write_spec.h: all that reading and writing a table's data files needs to know of the table.
 */
#pragma once

#include "codec/compress.h"
#include "model/properties.h"
#include "model/schema.h"

typedef enum {
    LP_MATCH_BY_ID,   /* by stored_id; in a file without ids, by alias; else the file is refused */
    LP_MATCH_BY_NAME, /* by stored_name, exactly or else without regard to case */
} lp_field_matching;

typedef struct lp_write_spec lp_write_spec;

struct lp_write_spec {
    /*
     * The columns that new files store, in order, the two of row lineage included. One that an
     * input lacks takes its identity partition value, else its initial default, else null.
     */
    const lp_field *schema;
    lp_field_matching matching;

    /*
     * No schema governs the files, so each keeps its own (rewrite/stored_form.h). `schema` then
     * only names the columns that rows may be ordered by.
     */
    bool keeps_stored_form;

    /* Every column that the table has had, for equality deletes on dropped ones. May be NULL. */
    const lp_field *key_schema;

    /* Fields of `schema` whose nulls take the input's first_row_id and row_version, or LP_NO_ID. */
    int32_t row_id_field;
    int32_t row_version_field;

    bool spark_calendars;   /* readers obey Spark's calendar marks in footers */
    bool shredded_variants; /* new files may hold shredded variants */

    /* New files go under `data_location`, in a folder for their partition if it has a null name. */
    const char *data_location;
    const char *null_folder_name;
    const char *name_prefix; /* that of the task being run; may be NULL */
    const char *name_suffix; /* follows ".parquet" while a file must escape readers; may be NULL */

    /* Unless NULL, a new file lies below `data_location` as its inputs do below this folder. */
    const char *mirrored_root;

    bool has_compression; /* else the codec of most input bytes */
    lp_compression compression;

    /* Zero stands for our default. */
    int64_t row_group_size;
    int64_t page_size;
    int64_t page_rows;
    int64_t dictionary_size;
    int64_t bloom_size;

    lp_properties footer;      /* keys that every new file carries, such as iceberg.schema */
    const char *writer_prefix; /* set by a pass, as lp_pq_write_options has it */

    /*
     * Set if the inputs are the files of another table, which this describes. Each field is then
     * read as its own origin is there; one without an origin takes its default, else null.
     */
    const lp_write_spec *origin;

    /* The last so many columns, all leaves, decide the rows' new partitions and are not written. */
    size_t unstored_columns;
};
