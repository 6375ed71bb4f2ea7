#include "ops/compaction_request.h"

static const lp_argument *given(const lp_call *call, const char *name)
{
    return lp_request_get(call->request, name);
}

bool lp_compaction_covers(const lp_call *call, const char *part)
{
    return !given(call, "only")->given || strcasecmp(given(call, "only")->text, part) == 0;
}

static lp_status read_order(const lp_call *call, lp_order_request *out, lp_error *err)
{
    static const char *const names[] = {
        [LP_ORDER_LEXICAL] = "sort", [LP_ORDER_Z] = "zorder", [LP_ORDER_HILBERT] = "hilbert"};
    for (lp_order_kind kind = 0; kind < LP_COUNT(names); kind++) {
        const char *columns = given(call, names[kind])->text;
        if (columns && out->columns) {
            return lp_fail(err, LP_USAGE, "give only one of --sort, --zorder and --hilbert");
        }
        if (columns) {
            *out = (lp_order_request){columns, kind};
        }
    }
    if ((out->columns || given(call, "migrate")->number) && !lp_compaction_covers(call, "data")) {
        return lp_fail(err, LP_USAGE, "ordering or migrating rows rewrites data, not manifests");
    }
    return LP_OK;
}

static void warn_of_layout(lp_call *call, lp_order_request order)
{
    const lp_layout *layout = &call->table->layout;
    if (!order.columns && layout->flaw) {
        lp_call_warn(call, "%s", layout->flaw);
    }
    if (order.columns && layout->clustering.key_count + layout->dynamic.key_count > 0) {
        lp_call_warn(call, "the table has a layout of its own, which a plain optimize brings back");
    }
}

lp_status lp_compaction_prepare(lp_call *call, lp_compression *codec, lp_compaction *out,
                                lp_error *err)
{
    *out = (lp_compaction){
        .rules = {.min_input_files = given(call, "min_input_files")->number,
                  .purge_deletes = given(call, "purge_deletes")->number,
                  .all = given(call, "all")->number},
        .where = given(call, "where")->text,
        .matching = given(call, "matching")->text,
        .output = given(call, "output")->text,
        .codec = given(call, "codec")->given ? codec : NULL,
        .commit_every = given(call, "commit_every")->number,
        .max_commits = given(call, "max_commits")->number,
        .max_bytes = given(call, "max_bytes")->number,
        .migrate = given(call, "migrate")->number || given(call, "all")->number,
        .verify = given(call, "verify")->number,
        .decode_all = given(call, "no_splice")->number,
        .dry_run = given(call, "dry_run")->number,
    };
    if (out->commit_every > 0 && out->max_commits > 0) {
        return lp_fail(err, LP_USAGE, "give only one of --commit-every and --max-commits");
    }
    if ((out->where || out->matching) && !lp_compaction_covers(call, "data")) {
        return lp_fail(err, LP_USAGE, "a predicate selects data: metadata is only tidied whole");
    }
    if (out->output && !lp_compaction_covers(call, "data")) {
        return lp_fail(err, LP_USAGE, "--output copies data, not manifests");
    }
    LP_TRY(read_order(call, &out->order, err));
    if (out->codec) {
        LP_TRY(lp_compression_parse(given(call, "codec")->text, codec, err));
    }
    const lp_file_sizes sizes = {.target = lp_argument_if_given(given(call, "target_size")),
                                 .min = lp_argument_if_given(given(call, "min_size")),
                                 .max = lp_argument_if_given(given(call, "max_size"))};
    LP_TRY(lp_sizes_check(sizes, err));
    LP_TRY(lp_call_record_parameters(call, &out->parameters, err));

    lp_call_begin_phase(call, "opening the table", 0);
    LP_TRY(lp_call_open_table(call, err));
    const bool writes = !out->dry_run && call->request->operation->effect != LP_EFFECT_READS;
    LP_TRY(lp_call_claim_table(call, writes, err));
    out->rules.sizes = lp_sizes_complete(sizes, call->table->target_file_size);
    out->rules.purge_ratio = given(call, "purge_percent")->given
                                 ? (double)given(call, "purge_percent")->number / 100
                                 : call->table->purge_ratio;
    warn_of_layout(call, out->order);
    LP_TRY(call->table->ops->check_writable(call->table, err));
    return out->dry_run ? LP_OK : lp_table_check_commits(call->table, err);
}
