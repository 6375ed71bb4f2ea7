/*
 * vacuum.c: a table's retention, and the two commits around a deletion. They have no actions, and
 * bear the names and metrics that Spark gives them, so that other tools show them.
 */
#include "table/delta/vacuum.h"

#include "table/delta/commit.h"

lp_status lp_delta_retention(lp_table *base, lp_retention_rules *out, lp_error *err)
{
    *out = (lp_retention_rules){LP_UNKNOWN, LP_UNKNOWN};
    LP_TRY(base->ops->check_writable(base, err));
    return lp_delta_properties_duration(&base->properties, "delta.deletedFileRetentionDuration",
                                        &out->retain_ms, err);
}

static lp_status write_metrics(void *argument, lp_delta_draft *draft, lp_error *err)
{
    const lp_change *change = argument;
    const bool starts = change->kind == LP_CHANGE_EXPIRE;
    lp_delta_draft_metric(draft, starts ? "numFilesToDelete" : "numDeletedFiles",
                          change->vacuum->files);
    lp_delta_draft_metric(draft, starts ? "sizeOfDataToDelete" : "sizeOfDeletedData",
                          change->vacuum->bytes);
    return lp_json_check(draft->metrics, err);
}

lp_status lp_delta_record_vacuum(lp_delta_table *table, const lp_change *change,
                                 lp_commit_result *out, lp_error *err)
{
    const bool starts = change->kind == LP_CHANGE_EXPIRE;
    lp_property status = {"status", change->vacuum->is_complete ? "COMPLETED" : "FAILED"};
    const lp_properties outcome = {&status, 1, 1};
    const lp_delta_transaction transaction = {
        .operation = starts ? "VACUUM START" : "VACUUM END",
        .parameters = starts ? &change->parameters : &outcome,
        .is_blind_append = true,
        .write = write_metrics,
        .argument = (void *)change,
    };
    return lp_delta_commit(table, &transaction, out, err);
}
