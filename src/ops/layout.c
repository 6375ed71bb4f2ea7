/*
 * layout: show how a table's rows are spread over files, or change that. A change is one commit
 * that touches no data file; optimize then moves the rows.
 */
#include "base/ascii.h"
#include "model/layout_text.h"
#include "ops/arrangement.h"
#include "ops/confirm.h"
#include "ops/layout_report.h"
#include "ops/registry.h"
#include "ops/result.h"

enum { TABLE, ADD_PARTITION, DROP_PARTITION, CLUSTER_BY, DYNAMIC_PARTITION, KEYS, DRY_RUN, YES };

static const lp_parameter parameters[] = {
    [TABLE] = LP_TABLE_PARAMETER,
    [ADD_PARTITION] = {"add_partition", LP_PARAMETER_TEXT, "FIELDS",
                       "Partition new data by these too: a column, year(c), month(c), day(c), "
                       "hour(c), bucket(N, c) or truncate(N, c)",
                       .remote = true},
    [DROP_PARTITION] = {"drop_partition", LP_PARAMETER_TEXT, "FIELDS",
                        "Stop partitioning new data by these", .remote = true},
    [CLUSTER_BY] = {"cluster_by", LP_PARAMETER_TEXT, "COLUMNS|none",
                    "Have optimize keep rows clustered by up to four columns", .remote = true},
    [DYNAMIC_PARTITION] = {"dynamic_partition", LP_PARAMETER_TEXT, "COLUMN|none",
                           "Have optimize give each frequent value files of its own",
                           .remote = true},
    [KEYS] = LP_KEYS_PARAMETER,
    [DRY_RUN] = LP_DRY_RUN_PARAMETER,
    [YES] = LP_YES_PARAMETER,
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"dry_run", LP_COLUMN_BOOLEAN, "Whether a change was only checked"},
    {"changed", LP_COLUMN_BOOLEAN, "Whether a change was committed"},
    {"version", LP_COLUMN_INTEGER, "The table's version afterwards"},
    {"requested", LP_COLUMN_LIST, "Each part of the change, in words"},
    {"protocol_upgrade", LP_COLUMN_TEXT, "How the change raises the table's protocol, if it does"},
    LP_PARTITION_BY_COLUMN,
    LP_LAYOUT_COLUMN,
    {0},
};

/* What an alteration points to. */
typedef struct {
    lp_alteration alteration;
    lp_partition_spec spec;
    lp_order sort_order;
    lp_order clustering;
    lp_order dynamic;
} request;

static lp_status read_partitions(lp_call *call, request *out, lp_error *err)
{
    const lp_table *table = call->table;
    const char *added = call->arguments[ADD_PARTITION].text;
    const char *dropped = call->arguments[DROP_PARTITION].text;
    out->spec = *table->spec;
    if (!added && !dropped) {
        return LP_OK;
    }
    if (!table->evolves_partitions) {
        return lp_fail(err, LP_REFUSED,
                       "the partitions of a %s table cannot change without rewriting all of it; "
                       "use --cluster-by or --dynamic-partition, which let queries skip files too",
                       table->format);
    }
    lp_partition_fields fields = {0};
    for (size_t i = 0; i < table->spec->field_count; i++) {
        LP_TRY_ALLOC(LP_PUSH(&call->scratch, &fields, table->spec->fields[i]), err);
    }
    if (dropped) {
        LP_TRY(lp_partition_fields_drop(dropped, table->schema, &call->scratch, &fields, err));
    }
    if (added) {
        LP_TRY(lp_partition_fields_add(added, table->schema, &call->scratch, &fields, err));
    }
    out->spec = (lp_partition_spec){.fields = fields.items, .field_count = fields.count};
    out->alteration.spec = &out->spec;
    return LP_OK;
}

/* Leaves `*keys` as the table has them if `text` is NULL. */
static lp_status read_keys(lp_call *call, const char *text, size_t most,
                           const lp_partition_spec *spec, lp_order *keys, lp_error *err)
{
    if (!text) {
        return LP_OK;
    }
    if (lp_cursor_is_word(lp_cursor_trim(lp_cursor_of_text(text)), "none")) {
        keys->key_count = 0;
        return LP_OK;
    }
    const lp_field *schema = call->table->schema;
    LP_TRY(lp_columns_parse(text, keys->kind, most, schema, &call->scratch, keys, err));
    return lp_order_check_unpartitioned(keys, schema, spec, err);
}

/* Other writers then keep a value's rows together too. The table's own keys follow. */
static lp_status lead_sort_order(lp_call *call, request *out, lp_error *err)
{
    const lp_order *now = &call->table->layout.sort_order;
    lp_sort_key *keys = LP_NEW(&call->scratch, lp_sort_key, now->key_count + 1);
    LP_TRY_ALLOC(keys, err);
    keys[0] = out->dynamic.keys[0];
    out->sort_order = (lp_order){LP_ORDER_LEXICAL, keys, 1};
    for (size_t i = 0; i < now->key_count; i++) {
        const bool is_leader = now->keys[i].field_id == keys[0].field_id &&
                               now->keys[i].transform.kind == LP_TRANSFORM_IDENTITY;
        keys[is_leader ? 0 : out->sort_order.key_count++] = now->keys[i];
    }
    out->alteration.sort_order = &out->sort_order;
    return LP_OK;
}

static lp_status read_request(lp_call *call, request *out, lp_error *err)
{
    const char *clustering = call->arguments[CLUSTER_BY].text;
    const char *dynamic = call->arguments[DYNAMIC_PARTITION].text;
    *out = (request){.clustering = call->table->layout.clustering,
                     .dynamic = call->table->layout.dynamic};
    LP_TRY(read_partitions(call, out, err));
    LP_TRY(read_keys(call, clustering, LP_MAX_CLUSTERING_KEYS, &out->spec, &out->clustering, err));
    LP_TRY(read_keys(call, dynamic, 1, &out->spec, &out->dynamic, err));
    if ((clustering || dynamic) && out->clustering.key_count > 0 && out->dynamic.key_count > 0) {
        return lp_fail(err, LP_USAGE,
                       "a table is either clustered or dynamically partitioned; add --%s none",
                       clustering ? "dynamic-partition" : "cluster-by");
    }
    out->alteration.clustering = clustering ? &out->clustering : NULL;
    out->alteration.dynamic = dynamic ? &out->dynamic : NULL;
    return dynamic && out->dynamic.key_count > 0 && call->table->keeps_sort_order
               ? lead_sort_order(call, out, err)
               : LP_OK;
}

/* For the user, and for the table's history. */
static lp_status record_request(lp_call *call, lp_properties *out, lp_error *err)
{
    static const char *const verbs[] = {[ADD_PARTITION] = "add the partition field",
                                        [DROP_PARTITION] = "drop the partition field",
                                        [CLUSTER_BY] = "cluster by",
                                        [DYNAMIC_PARTITION] = "partition dynamically by"};
    lp_json *list = lp_json_set(call->arena, call->result, "requested", lp_json_array(call->arena));
    for (size_t i = ADD_PARTITION; i <= DYNAMIC_PARTITION; i++) {
        const char *text = call->arguments[i].text;
        if (text) {
            const char *words = lp_arena_format(&call->scratch, "%s %s", verbs[i], text);
            LP_TRY_ALLOC(words && lp_properties_set(out, &call->scratch, parameters[i].name, text),
                         err);
            lp_json_push(call->arena, list, lp_json_text(call->arena, words));
        }
    }
    return LP_OK;
}

static lp_status confirm_upgrade(lp_call *call, const char *upgrade, lp_error *err)
{
    if (lp_call_check_confirmable(call, err) != LP_OK) {
        return lp_fail(err, LP_USAGE, "%s Give --yes to go ahead.", upgrade);
    }
    return lp_call_confirm(call, "Upgrade the table's protocol?", err);
}

static lp_status alter(lp_call *call, lp_change change, bool *changed, lp_error *err)
{
    lp_table *table = call->table;
    request wanted;
    const char *upgrade = NULL;
    LP_TRY(read_request(call, &wanted, err));
    LP_TRY(table->ops->check_writable(table, err));
    LP_TRY(table->ops->check_alteration(table, &wanted.alteration, &upgrade, err));
    lp_json_set_text(call->arena, call->result, "protocol_upgrade", upgrade);
    if (call->arguments[DRY_RUN].number) {
        return LP_OK;
    }
    if (upgrade) {
        LP_TRY(confirm_upgrade(call, upgrade, err));
    }
    lp_commit_result commit;
    change.alteration = &wanted.alteration;
    LP_TRY(lp_check_cancelled(call->session->context, err));
    lp_call_begin_phase(call, "committing", 0);
    LP_TRY(table->ops->commit(table, &change, &commit, err));
    *changed = commit.changed;
    lp_json_set_boolean(call->arena, call->result, "changed", commit.changed);
    lp_result_set_known(call->arena, call->result, "version", commit.version);
    return LP_OK;
}

static lp_status layout(lp_call *call, lp_error *err)
{
    lp_change change = {.kind = LP_CHANGE_ALTER};
    bool changed = false;
    lp_json_set_boolean(call->arena, call->result, "dry_run", call->arguments[DRY_RUN].number);
    lp_json_set_boolean(call->arena, call->result, "changed", false);
    LP_TRY(record_request(call, &change.parameters, err));
    if (change.parameters.count > 0 && call->arguments[KEYS].given) {
        return lp_fail(err, LP_USAGE, "--keys measures a layout, and does not go with a change");
    }
    lp_call_begin_phase(call, "reading metadata", 0);
    LP_TRY(lp_call_open_table(call, err));
    lp_result_set_known(call->arena, call->result, "version", call->table->version);
    if (change.parameters.count > 0) {
        LP_TRY(alter(call, change, &changed, err));
    }
    if (!changed) {
        return lp_report_layout(call, NULL, err);
    }
    /* The commit has landed, so nothing after it is a failure. */
    if (lp_call_reopen_table(call, LP_VERSION_HEAD, err) != LP_OK ||
        lp_report_layout(call, NULL, err) != LP_OK) {
        lp_call_warn(call, "the layout was changed, but could not be read back: %s", err->message);
    }
    return LP_OK;
}

const lp_operation lp_layout_operation = {
    .name = "layout",
    .summary = "Show or change a table's partitions and clustering",
    .description =
        "Without a change, shows the table's layout and how well queries can skip files by it. A "
        "change touches metadata only: optimize then clusters the rows, and optimize --migrate "
        "moves them into new partitions. A change that raises a Delta table's protocol is shown "
        "first, and must be confirmed.",
    .examples =
        (const lp_example[]){
            {"./orders --cluster-by customer_id,amount", "Keep the table clustered from now on"},
            {"./orders --dynamic-partition country", "Give large countries files of their own"},
            {"./orders --drop-partition \"month(ts)\" --add-partition \"day(ts)\"",
             "Partition an Iceberg table more finely"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_WRITES,
    .remote = true,
    .run = layout,
};
