/*
 * A round lists the files, plans, and executes the plan in batches. How far data shrinks is known
 * only once it is written, so a round may leave files that a second run would merge or split. Such
 * partitions get another round at once, on the table as it then is.
 */
#include "ops/compact.h"

#include "model/predicate.h"
#include "ops/result.h"

/* Each round sizes its files from the true sizes of the last one's, so few are ever needed. */
enum { MOST_ROUNDS = 6 };

/* What a round did to one partition. */
typedef struct {
    lp_aftermath aftermath;
    bool committed;
    bool conflicted;
} partition_fate;

typedef struct {
    lp_call *call;
    const lp_compaction *compaction;
    lp_tally *tally;
    const lp_map *scope; /* names of partitions; NULL in the first round, which takes all */

    lp_plan_rules rules;
    lp_write_spec spec;
    lp_rewriter rewriter;
    lp_selections selections;
    partition_fate *fates; /* one for each selection */
    lp_planned_tasks tasks;
    lp_buffer name;
    lp_arena arena;
} round_state;

/* A name that holds across versions of the table. It is valid until the next call. */
static lp_cursor name_partition(round_state *round, const lp_partition *partition)
{
    round->name.len = 0;
    lp_buffer_format(&round->name, "%" PRId32 " ", partition->spec->id);
    lp_partition_format(partition, &round->name);
    return lp_buffer_bytes(&round->name);
}

static lp_status list_files_in_scope(round_state *round, lp_file_list *files, lp_error *err)
{
    lp_table *table = round->call->table;
    const lp_filter *filter;
    LP_TRY(lp_filter_compile(round->compaction->where, table->schema, &round->arena, &filter, err));
    LP_TRY(lp_filter_check_partition_columns(filter, table->specs.items, table->specs.count, err));
    lp_call_begin_phase(round->call, "listing files", 0);
    LP_TRY(lp_table_list_files(table, &round->arena, files, err));
    if (!round->scope) {
        lp_tally_table(round->tally, files);
    }
    size_t count = 0;
    for (size_t i = 0; i < files->count; i++) {
        const lp_data_file *file = files->items[i];
        if (lp_filter_may_match_partition(filter, file->partition) &&
            (!round->scope || lp_map_find(round->scope, name_partition(round, file->partition)))) {
            files->items[count++] = file;
        }
    }
    if (count == 0 && files->count > 0 && !round->scope) {
        lp_call_warn(round->call, "no partition matches %s", round->compaction->where);
    }
    files->count = count;
    return lp_buffer_check(&round->name, err);
}

static lp_status prepare_rewriter(round_state *round, lp_error *err)
{
    lp_table *table = round->call->table;
    const lp_compaction *compaction = round->compaction;
    LP_TRY(table->ops->write_spec(table, &round->spec, err));
    if (compaction->codec) {
        round->spec.has_compression = true;
        round->spec.compression = *compaction->codec;
    }
    round->rewriter = (lp_rewriter){.context = table->context,
                                    .store = table->store,
                                    .spec = &round->spec,
                                    .verify = compaction->verify,
                                    .decode_all = compaction->decode_all};
    return LP_OK;
}

static lp_status sample_ratio(round_state *round, const lp_selection *selection, double *ratio,
                              lp_error *err)
{
    const size_t count = selection->packed.count;
    const lp_task whole = {
        .partition = selection->partition,
        .inputs = {(const lp_data_file **)lp_alloc_zeroed(count, sizeof(void *)), count, count},
        .input_bytes = (int64_t)LP_MIN(selection->packed_bytes, (double)(INT64_MAX / 2)),
        .target_size = round->rules.sizes.target,
        .max_size = round->rules.sizes.max,
    };
    LP_TRY_ALLOC(whole.inputs.items, err);
    for (size_t i = 0; i < count; i++) {
        whole.inputs.items[i] = selection->packed.items[i].file;
    }
    lp_rewrite_share_memory(&round->rewriter, &whole, 1);
    const lp_status status = lp_rewrite_estimate_ratio(&round->rewriter, &whole.inputs, ratio, err);
    lp_free((void *)whole.inputs.items);
    return status;
}

static lp_status plan(round_state *round, lp_error *err)
{
    lp_file_list files = {0};
    LP_TRY(prepare_rewriter(round, err));
    LP_TRY(list_files_in_scope(round, &files, err));
    lp_call_begin_phase(round->call, "planning", 0);
    LP_TRY(lp_plan_select(&round->rules, &files, &round->arena, &round->selections, err));
    for (size_t i = 0; i < round->selections.count; i++) {
        lp_selection *selection = &round->selections.items[i];
        double ratio = 1;
        LP_TRY(lp_check_cancelled(round->rewriter.context, err));
        if (lp_plan_needs_ratio(&round->rules, selection)) {
            LP_TRY(sample_ratio(round, selection, &ratio, err));
        }
        LP_TRY(lp_plan_pack(&round->rules, selection, ratio, &round->arena, &round->tasks, err));
        if (!round->scope) {
            lp_tally_selection(round->tally, selection);
        }
    }
    return LP_OK;
}

static void record_job(round_state *round, lp_job *job)
{
    partition_fate *fate = &round->fates[job->planned->selection - round->selections.items];
    fate->conflicted |= job->state == LP_JOB_CONFLICT;
    if (job->state == LP_JOB_COMMITTED) {
        fate->committed = true;
        lp_aftermath_add(&fate->aftermath, &round->rules, &job->result);
    }
    lp_tally_job(round->tally, job);
    lp_arena_release(&job->arena);
}

/* How many tasks, from `first` on, go into one commit. */
static size_t batch_length(const round_state *round, size_t first)
{
    const int64_t enough = round->compaction->commit_every;
    size_t end = first;
    for (int64_t bytes = 0; end < round->tasks.count && (enough == 0 || bytes < enough); end++) {
        bytes = lp_result_sum(bytes, round->tasks.items[end].task.input_bytes);
    }
    return end - first;
}

static lp_status execute(round_state *round, lp_error *err)
{
    lp_job *jobs = LP_NEW(&round->arena, lp_job, round->tasks.count);
    round->fates = LP_NEW(&round->arena, partition_fate, round->selections.count);
    LP_TRY_ALLOC(jobs && round->fates, err);
    int64_t bytes = 0;
    for (size_t i = 0; i < round->tasks.count; i++) {
        jobs[i].planned = &round->tasks.items[i];
        bytes = lp_result_sum(bytes, jobs[i].planned->task.input_bytes);
    }
    lp_call_begin_phase(round->call, "rewriting", bytes);

    /* After a failure the loop goes on only to record the tasks that never ran. */
    lp_status status = LP_OK;
    for (size_t next = 0; next < round->tasks.count;) {
        const size_t count = batch_length(round, next);
        if (status == LP_OK) {
            lp_commit_result commit;
            status =
                lp_execute_batch(&round->rewriter, round->call->table,
                                 round->compaction->parameters, jobs + next, count, &commit, err);
            lp_tally_commit(round->tally, &commit);
        }
        for (const size_t end = next + count; next < end; next++) {
            record_job(round, &jobs[next]);
        }
    }
    return status;
}

/* A partition in which another writer is at work is left for the next run. */
static lp_status find_unsettled(round_state *round, lp_map *unsettled, lp_error *err)
{
    for (size_t i = 0; i < round->selections.count; i++) {
        const lp_selection *selection = &round->selections.items[i];
        const partition_fate *fate = &round->fates[i];
        if (!fate->committed || fate->conflicted ||
            lp_aftermath_is_settled(&fate->aftermath, &round->rules, selection)) {
            continue;
        }
        const lp_cursor name = name_partition(round, selection->partition);
        const char *copy = lp_arena_copy(&round->call->scratch, name);
        LP_TRY_ALLOC(copy && lp_map_insert(unsettled, lp_cursor_of(copy, name.len)), err);
    }
    return lp_buffer_check(&round->name, err);
}

static lp_status run_round(round_state *round, lp_map *unsettled, lp_error *err)
{
    if (round->scope) {
        LP_TRY(lp_call_reopen_table(round->call, LP_VERSION_HEAD, err));
        LP_TRY(round->call->table->ops->check_writable(round->call->table, err));
        round->rules.all = false;
    }
    LP_TRY(plan(round, err));
    if (round->compaction->dry_run) {
        for (size_t i = 0; i < round->tasks.count; i++) {
            lp_tally_planned(round->tally, &round->tasks.items[i]);
        }
        return LP_OK;
    }
    LP_TRY(execute(round, err));
    return find_unsettled(round, unsettled, err);
}

lp_status lp_compact(lp_call *call, const lp_compaction *compaction, lp_tally *tally, lp_error *err)
{
    lp_map scope = {0};
    lp_status status = LP_OK;
    int rounds = 0;
    do {
        round_state round = {.call = call,
                             .compaction = compaction,
                             .tally = tally,
                             .scope = rounds > 0 ? &scope : NULL,
                             .rules = compaction->rules};
        lp_map unsettled = {0};
        status = run_round(&round, &unsettled, err);
        lp_buffer_release(&round.name);
        lp_arena_release(&round.arena);
        lp_map_release(&scope);
        scope = unsettled;
    } while (status == LP_OK && scope.count > 0 && ++rounds < MOST_ROUNDS);

    if (status == LP_OK && scope.count > 0) {
        lp_call_warn(call,
                     "file sizes had not settled after %d rounds; another run may change more",
                     MOST_ROUNDS);
    }
    lp_map_release(&scope);
    return status;
}
