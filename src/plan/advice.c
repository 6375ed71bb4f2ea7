/*
 * advice.c: a finding for each aspect that suffers, and the gain and cost of mending them.
 */
#include <math.h>

#include "plan/adviser.h"

/* Opening a file costs a scan as much as reading this: Spark's spark.sql.files.openCostInBytes. */
#define OPENING_COST ((double)(4 * LP_MB))

/* What any maintenance costs, so that a trifle of a table does not rank first for being cheap. */
#define RUN_COST ((double)(256 * LP_MB))

static void weigh(lp_adviser *a, double gain, double cost)
{
    a->advice->gain_bytes += gain;
    a->advice->cost_bytes = fmin(a->advice->cost_bytes + cost, a->vitals->bytes);
}

static void on_small_files(lp_adviser *a)
{
    const lp_vitals *v = a->vitals;
    weigh(a, (double)(v->mergeable_files - v->merged_files) * OPENING_COST, v->mergeable_bytes);
    lp_adviser_add(a, (lp_finding){"small_files", .title = "Too many small files",
                                   .evidence = lp_adviser_text(
                                       a, "%s files average %s, where the aim is at least %s.",
                                       lp_adviser_count(a, v->files),
                                       lp_adviser_size(a, v->bytes / (double)v->files),
                                       lp_adviser_size(a, lp_health_aim(v))),
                                   .fix = lp_adviser_text(a, "Merge %s of them (%s) into %s.",
                                                          lp_adviser_count(a, v->mergeable_files),
                                                          lp_adviser_size(a, v->mergeable_bytes),
                                                          lp_adviser_count(a, v->merged_files)),
                                   .command = lp_adviser_command(a, "optimize", "")});
}

static void on_large_files(lp_adviser *a)
{
    const lp_vitals *v = a->vitals;
    weigh(a, v->oversized_bytes / 10, v->oversized_bytes);
    lp_adviser_add(
        a, (lp_finding){"large_files", .title = "Files are too large",
                        .evidence = lp_adviser_text(
                            a, "%s of the table's %s lie in files of over 1 GB.",
                            lp_adviser_size(a, v->oversized_bytes), lp_adviser_size(a, v->bytes)),
                        .fix = "Split them, so that queries can skip more.",
                        .command = lp_adviser_command(a, "optimize", "")});
}

static void on_earlier_partitions(lp_adviser *a)
{
    const lp_vitals *v = a->vitals;
    const double files = (double)v->layout.files_to_migrate;
    weigh(a, files * OPENING_COST, v->bytes * files / (double)v->files);
    lp_adviser_add(
        a, (lp_finding){
               "earlier_partitioning", .title = "Files still follow an earlier partitioning",
               .evidence = lp_adviser_text(a, "%s of %s files were written before it changed.",
                                           lp_adviser_count(a, v->layout.files_to_migrate),
                                           lp_adviser_count(a, v->files)),
               .fix = "Move their rows into the current partitions.",
               .command = lp_adviser_command(a, "optimize", "--migrate")});
}

static void on_file_sizes(lp_adviser *a)
{
    const lp_vitals *v = a->vitals;
    if (v->oversized_files > 0) {
        on_large_files(a);
    }
    if (v->layout.files_to_migrate > 0) {
        on_earlier_partitions(a);
    }
    if (v->mergeable_files > v->merged_files) {
        on_small_files(a);
        lp_advise_on_writers(a);
    }
    if (lp_partitions_are_too_fine(v) || lp_partitions_are_skewed(v)) {
        weigh(a, (double)v->partition_count * OPENING_COST, v->bytes);
        lp_advise_on_partitions(a);
    }
}

static void on_row_groups(lp_adviser *a)
{
    const lp_row_group_vitals *sample = &a->vitals->row_groups;
    const double groups = (double)sample->groups;
    weigh(a, a->vitals->bytes * (100 - a->health->aspects[LP_ASPECT_ROW_GROUPS]) / 100,
          a->vitals->bytes);
    lp_adviser_add(
        a, (lp_finding){"small_row_groups", .title = "Row groups are small",
                        .evidence = lp_adviser_text(
                            a, "In a sample of files, %s row groups average %s and %.0f rows.",
                            lp_adviser_count(a, sample->groups),
                            lp_adviser_size(a, sample->bytes / groups), sample->rows / groups),
                        .fix = "Rewrite the files with large row groups, whatever their size.",
                        .command = lp_adviser_command(a, "optimize", "--all")});
}

static void on_deletes(lp_adviser *a)
{
    const lp_vitals *v = a->vitals;
    const bool is_routine = 2 * v->files_to_purge >= v->files_with_deletes;
    const double known = 100 * v->deleted_bytes / fmax(v->bytes, 1);
    weigh(a, v->deleted_bytes + (double)v->files_with_deletes * OPENING_COST,
          is_routine ? v->bytes_to_purge : v->bytes);
    lp_adviser_add(
        a, (lp_finding){
               "row_deletes", .title = "Every query must apply row deletes",
               .evidence = lp_adviser_text(
                   a, "Deletes apply to %s of %s files%s.",
                   lp_adviser_count(a, v->files_with_deletes), lp_adviser_count(a, v->files),
                   known >= 1 ? lp_adviser_text(a, ", and hide at least %.0f%% of the data", known)
                              : ""),
               .fix = "Rewrite those files without their deleted rows.",
               .command = lp_adviser_command(a, "optimize", is_routine ? "" : "--all")});
}

static void on_metadata(lp_adviser *a)
{
    const lp_metadata_summary *metadata = &a->vitals->metadata;
    weigh(a, (double)metadata->files * OPENING_COST, 0);
    lp_adviser_add(
        a, (lp_finding){"fragmented_metadata", .title = "Planning a query is slow",
                        .evidence =
                            lp_adviser_text(a, "Each reader opens %s %s before it reads a row.",
                                            lp_adviser_count(a, metadata->files), metadata->kind),
                        .fix = "Gather them into a few. No data file is rewritten.",
                        .command = lp_adviser_command(a, "optimize", "--only manifests")});
}

static void on_clustering(lp_adviser *a)
{
    const lp_vitals *v = a->vitals;
    const bool has_new_files = v->layout.files_to_arrange > 0;
    weigh(a, v->bytes * (1 - 1 / v->layout.depth), v->bytes);
    lp_adviser_add(
        a,
        (lp_finding){"weak_clustering", .title = "Files overlap on the clustering keys",
                     .evidence = lp_adviser_text(
                         a, "A query for one value of the keys must open %.0f files on average.",
                         v->layout.depth),
                     .fix = "Cluster the rows again.",
                     .command = lp_adviser_command(a, "optimize", has_new_files ? "" : "--all")});
}

/* They cost storage, not scans, so they count for less. */
static void on_reclaimable(lp_adviser *a)
{
    const lp_vitals *v = a->vitals;
    weigh(a, (double)v->reclaimable_bytes / 4, 0);
    lp_adviser_add(a, (lp_finding){"reclaimable_storage", .title = "Storage holds unneeded files",
                                   .evidence = lp_adviser_text(
                                       a, "%s is past its retention, beside %s of live data.",
                                       lp_adviser_size(a, (double)v->reclaimable_bytes),
                                       lp_adviser_size(a, v->bytes)),
                                   .fix = "Delete it. The command shows a preview, and asks first.",
                                   .command = lp_adviser_command(a, "vacuum", "")});
}

lp_status lp_advise(const lp_vitals *vitals, const lp_health *health, const char *subject,
                    lp_advice *out, lp_error *err)
{
    static void (*const advise_on[LP_ASPECT_COUNT])(lp_adviser *) = {
        [LP_ASPECT_FILE_SIZE] = on_file_sizes,  [LP_ASPECT_ROW_GROUPS] = on_row_groups,
        [LP_ASPECT_DELETES] = on_deletes,       [LP_ASPECT_METADATA] = on_metadata,
        [LP_ASPECT_CLUSTERING] = on_clustering, [LP_ASPECT_RECLAIMABLE] = on_reclaimable,
    };
    *out = (lp_advice){0};
    lp_adviser adviser = {vitals, health, subject, out, false};
    for (lp_aspect aspect = 0; aspect < LP_ASPECT_COUNT; aspect++) {
        if (lp_health_suffers(health, aspect)) {
            advise_on[aspect](&adviser);
        }
    }
    out->priority = out->gain_bytes / (out->cost_bytes + RUN_COST);
    return adviser.failed ? lp_no_memory(err) : LP_OK;
}
