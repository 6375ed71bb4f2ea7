/*
 * convert: make a Parquet folder an Iceberg or Delta table, in place.
 *
 *   lock and list -> plan -> check every file -> write the first version -> register
 *
 * 1. No data file is written, moved or deleted.
 * 2. Nothing is written until every file has passed the check.
 * 3. The table appears with the creation of one file, which names all the data. Its name is fixed,
 *    so of two runs one makes the table, and the other finds it.
 * 4. A run that finds the table finishes what may be left: the version hint, or the registration.
 */
#include "ops/convert/run.h"

#include "catalog/version_hint.h"
#include "ops/registry.h"
#include "store/commit_safety.h"
#include "table/conversion.h"
#include "table/delta/unborn_log.h"
#include "table/iceberg/iceberg.h"

enum { TABLE, TO, NAME, DRY_RUN };
enum { TO_ICEBERG, TO_DELTA };
enum { MOST_SKIPPED_LISTED = 1000 };

static const lp_parameter parameters[] = {
    [TABLE] = {"table", LP_PARAMETER_TEXT, "FOLDER", "The path or URL of a folder of Parquet files",
               .positional = true, .required = true},
    [TO] = {"to", LP_PARAMETER_CHOICE, .help = "The table's format",
            .choices = (const char *const[]){"iceberg", "delta", NULL}, .required = true},
    [NAME] = {"name", LP_PARAMETER_TEXT, "NAMESPACE.TABLE", "Register the table under this name",
              .default_rule = "none: it is opened by its path"},
    [DRY_RUN] = {"dry_run", LP_PARAMETER_FLAG, .help = "Check every file, and write nothing"},
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"name", LP_COLUMN_TEXT, "The table's name in its catalog"},
    {"dry_run", LP_COLUMN_BOOLEAN, "Whether this was only the check"},
    {"changed", LP_COLUMN_BOOLEAN, "Whether a table was made or registered"},
    {"version", LP_COLUMN_INTEGER, "The table's version"},
    {"file_count", LP_COLUMN_INTEGER, "The files that it took; null if it was a table already"},
    {"row_count", LP_COLUMN_INTEGER, "Their rows"},
    {"total_bytes", LP_COLUMN_INTEGER, "Their size"},
    {"partition_columns", LP_COLUMN_LIST, "The columns that it is partitioned by"},
    {"skipped", LP_COLUMN_LIST, "The first 1,000 files that were left out, each with its reason"},
    {"skipped_count", LP_COLUMN_INTEGER, "How many were left out"},
    {0},
};

typedef struct {
    lp_convert_run run;
    lp_convert_name name;
    const char *mark;
    int64_t skipped;
} conversion;

static void set_changed(lp_call *call, bool changed)
{
    lp_json_set_boolean(call->arena, call->result, "changed", changed);
}

/* ---- A table that is there ---- */

static lp_status register_found(conversion *c, lp_table *table, lp_error *err)
{
    const char *first = c->run.to_iceberg ? lp_iceberg_first_metadata(table) : NULL;
    const char *mark = lp_properties_get(&table->properties, LP_CONVERTED_PROPERTY);
    /* Two catalogs with one table would each delete files that the other needs. */
    if (c->run.to_iceberg && (!first || !mark || strcmp(mark, c->mark) != 0)) {
        return lp_fail(err, LP_REFUSED,
                       "%s is an Iceberg table already, and was not converted for this name%s%s",
                       table->location, first && mark ? ", but for " : "",
                       first && mark ? mark : "");
    }
    if (c->run.is_dry) {
        return LP_OK;
    }
    c->name.schema = table->schema;
    LP_TRY(lp_convert_name_register(&c->name, first, err));
    set_changed(c->run.call, true);
    return LP_OK;
}

static lp_status finish_found(conversion *c, lp_table *table, lp_error *err)
{
    lp_call *call = c->run.call;
    if (strcmp(table->format, call->arguments[TO].text) != 0) {
        return lp_fail(err, LP_REFUSED,
                       "%s is a table already (%s); only a plain folder can be converted",
                       table->location, table->format);
    }
    if (table->version != LP_VERSION_NONE) {
        lp_json_set_integer(call->arena, call->result, "version", table->version);
    }
    bool is_registered;
    LP_TRY(lp_convert_name_check(&c->name, &is_registered, err));
    if (lp_convert_name_needs_entry(&c->name)) {
        return is_registered ? LP_OK : register_found(c, table, err);
    }
    if (c->run.to_iceberg && !c->run.is_dry &&
        lp_properties_get(&table->properties, LP_CONVERTED_PROPERTY)) {
        lp_version_hint_finish_creation(table->store, table->location);
    }
    return LP_OK;
}

/* ---- A folder ---- */

static lp_status report_skipped(void *argument, const lp_folder_file *found, lp_error *err)
{
    conversion *c = argument;
    lp_call *call = c->run.call;
    if (found->kind == LP_ENTRY_IGNORED ||
        lp_convert_is_leftover(c->run.folder, found->file.location) ||
        c->skipped++ >= MOST_SKIPPED_LISTED) {
        return LP_OK;
    }
    lp_json *item = lp_json_push(call->arena, lp_json_get(call->result, "skipped"),
                                 lp_json_object(call->arena));
    lp_json_set_text(call->arena, item, "location", found->file.location);
    lp_json_set_text(call->arena, item, "reason", found->reason);
    return item ? LP_OK : lp_no_memory(err);
}

static void warn(const lp_convert_run *run)
{
    lp_call *call = run->call;
    if (run->folder->unseen_surroundings) {
        lp_call_warn(call, "could not see whether the folder lies in another table: %s",
                     run->folder->unseen_surroundings);
    }
    if (run->folder->declaration) {
        lp_call_warn(
            call,
            "the metastore's entry %s stays a plain table: its readers may fail on the new "
            "metadata, and will see rows twice after an optimize. Retire it, keeping its "
            "files: dropping a managed table deletes them",
            call->target->name);
    }
    if (run->claim->version > 0) {
        lp_call_warn(call,
                     "the folder's compactions cannot be undone once it is a table, and vacuum "
                     "will not delete any replaced files that are still in %s",
                     run->claim->place.replaced);
    }
    if (run->padded_number_file) {
        lp_call_warn(call,
                     "a partition value of %s becomes a number, without its leading zeros; to keep "
                     "it as text, drain the folder into a table that has it as a string",
                     run->padded_number_file);
    }
    if (run->hybrid_int96_file) {
        lp_call_warn(call,
                     "%s has timestamps in Spark's old calendar: any before 1900 will read "
                     "differently in Iceberg",
                     (const char *)run->hybrid_int96_file);
    }
}

static lp_status report_plan(conversion *c, lp_error *err)
{
    const lp_convert_run *run = &c->run;
    lp_call *call = run->call;
    lp_arena *arena = call->arena;
    lp_json_set_integer(arena, call->result, "file_count", (int64_t)run->definition.files.count);
    lp_json_set_integer(arena, call->result, "row_count", run->rows);
    lp_json_set_integer(arena, call->result, "total_bytes", run->bytes);
    lp_json *keys = lp_json_set(arena, call->result, "partition_columns", lp_json_array(arena));
    for (size_t i = 0; i < run->definition.spec->field_count; i++) {
        lp_json_push(arena, keys, lp_json_text(arena, run->definition.spec->fields[i].name));
    }
    lp_json_set(arena, call->result, "skipped", lp_json_array(arena));
    LP_TRY(lp_folder_scan_skipped(run->folder, report_skipped, c, err));
    lp_json_set_integer(arena, call->result, "skipped_count", c->skipped);
    warn(run);
    return LP_OK;
}

static lp_status create(conversion *c, lp_error *err)
{
    lp_convert_run *run = &c->run;
    const lp_table *folder = &run->folder->base;
    const bool needs_entry = lp_convert_name_needs_entry(&c->name);
    c->name.schema = run->definition.schema;
    LP_TRY_ALLOC(lp_properties_set(&run->definition.properties, &run->call->scratch,
                                   LP_CONVERTED_PROPERTY, c->mark),
                 err);
    if (run->to_iceberg && needs_entry) {
        return lp_iceberg_create_named(folder->context, folder->store, folder->location,
                                       &run->definition, lp_convert_name_register, &c->name, err);
    }
    LP_TRY(lp_store_check_commits(folder->store, folder->location, err));
    LP_TRY(lp_table_create(folder->context, folder->store, c->name.format, folder->location,
                           &run->definition, NULL, err));
    set_changed(run->call, true);
    const lp_status status = needs_entry ? lp_convert_name_register(&c->name, NULL, err) : LP_OK;
    if (status == LP_OK || status == LP_OUTCOME_UNKNOWN) {
        return status;
    }
    lp_error_note(err, "the Delta table was made; run convert again to register it");
    return LP_IO;
}

/* After a refusal, the table that is there is that of a run which overtook this one. */
static lp_status conclude(conversion *c, lp_status created, lp_error *err)
{
    lp_call *call = c->run.call;
    lp_table *table;
    lp_error ignored;
    if (created == LP_OK) {
        set_changed(call, true);
    }
    if ((created != LP_OK && created != LP_REFUSED) ||
        lp_table_open(call->session->context, call->session->store, c->name.root, &table,
                      &ignored) != LP_OK) {
        return created;
    }
    lp_status status = created;
    if (created == LP_OK) {
        lp_json_set_integer(call->arena, call->result, "version", table->version);
    } else if (!lp_folder_of(table)) {
        status = finish_found(c, table, err);
    }
    lp_table_close(table);
    return status;
}

static lp_status convert_folder(conversion *c, lp_error *err)
{
    lp_convert_run *run = &c->run;
    lp_call *call = run->call;
    bool is_registered;
    LP_TRY(lp_convert_name_check(&c->name, &is_registered, err));
    LP_TRY(lp_convert_plan(run, err));
    if (run->definition.files.count == 0) {
        return lp_fail(err, LP_REFUSED, "%s holds no Parquet file", c->name.root);
    }
    lp_call_begin_phase(call, "checking files", 0);
    LP_TRY(lp_convert_check(run, err));
    LP_TRY(run->to_iceberg ? lp_convert_adopt_ids(run, err) : LP_OK);
    LP_TRY(report_plan(c, err));
    if (c->run.is_dry) {
        return LP_OK;
    }
    lp_call_begin_phase(call, "committing", 0);
    LP_TRY(lp_check_cancelled(call->session->context, err));
    LP_TRY(run->claim->lock ? lp_lock_check(run->claim->lock, err) : LP_OK);
    const lp_status status = create(c, err);
    if (status != LP_OK && run->claim->lock) {
        lp_delta_clear_unborn_log(call->session->store, c->name.root);
    }
    return conclude(c, status, err);
}

static lp_status run_conversion(conversion *c, lp_error *err)
{
    lp_call *call = c->run.call;
    const char *format = call->arguments[TO].text;
    const char *name = call->arguments[NAME].text;
    c->name = (lp_convert_name){.call = call, .format = format};
    LP_TRY(name ? lp_convert_name_open(&c->name, name, err) : LP_OK);
    LP_TRY(lp_convert_name_mark(&c->name, &c->mark, err));
    LP_TRY(lp_convert_open(&c->run, call->arguments[TABLE].text, err));
    lp_store *store = call->session->store;
    LP_TRY(store->ops->resolve(store, call->table->location, &call->scratch, &c->name.root, err));
    lp_json_set_text(call->arena, call->result, "format", format);
    lp_json_set_text(call->arena, call->result, "name", c->name.target.name);
    lp_json_set_boolean(call->arena, call->result, "dry_run", c->run.is_dry);
    set_changed(call, false);
    return c->run.folder ? convert_folder(c, err) : finish_found(c, call->table, err);
}

static lp_status convert(lp_call *call, lp_error *err)
{
    conversion c = {.run = {.call = call,
                            .to_iceberg = call->arguments[TO].number == TO_ICEBERG,
                            .is_dry = call->arguments[DRY_RUN].number}};
    const lp_status status = run_conversion(&c, err);
    lp_claim_release(c.run.claim);
    lp_partition_set_release(&c.run.partitions);
    lp_target_close(call->session, &c.name.target);
    return status;
}

const lp_operation lp_convert_operation = {
    .name = "convert",
    .summary = "Make a Parquet folder an Iceberg or Delta table, in place",
    .description = "Writes a table's first version beside the files, and copies no data. Its "
                   "key=value folders become partitions. A column that the format cannot express "
                   "is refused, and nothing is written. Files that land in the folder later are "
                   "not part of the table.",
    .examples =
        (const lp_example[]){
            {"./events --to delta", "Make a Delta table"},
            {"s3://lake/events --to iceberg --name logs.events --catalog prod",
             "Make an Iceberg table, and register it"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_WRITES,
    .run = convert,
};
