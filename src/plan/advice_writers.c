/*
 * advice_writers.c: the habits of writers that make small files, as the table's history shows them.
 */
#include <math.h>

#include "plan/adviser.h"

enum { FEWEST_COMMITS = 10, STREAMING_GAP_MS = 60 * 1000, FEW_FILES = 20 };

static void on_streaming(lp_adviser *a)
{
    const lp_write_vitals *writes = &a->vitals->writes;
    const char *properties = a->vitals->table->writer_properties;
    char gap[LP_UNIT_TEXT_SIZE];
    lp_adviser_add(
        a, (lp_finding){
               "streaming_commits", .is_cause = true, .title = "Commits come seconds apart",
               .evidence = lp_adviser_text(a, "The last %s commits of data came %s apart.",
                                           lp_adviser_count(a, writes->commits),
                                           lp_format_duration(writes->median_gap_ms, gap)),
               .fix = "Give the streaming query a longer trigger (in Flink, a longer checkpoint "
                      "interval), and have it write fewer files each time.",
               .setting = lp_adviser_text(
                   a, ".trigger(processingTime=\"10 minutes\")%s%s", properties ? "\n" : "",
                   properties ? lp_adviser_text(a, "SET TBLPROPERTIES (%s)", properties) : "")});
}

static void on_shuffle_partitions(lp_adviser *a)
{
    const lp_vitals *v = a->vitals;
    const double file_bytes = v->mergeable_bytes / (double)v->mergeable_files;
    const int64_t files = v->writes.median_wide_files;
    lp_adviser_add(
        a,
        (lp_finding){
            "shuffle_partitions", .is_cause = true, .title = "Each commit adds many tiny files",
            .evidence = lp_adviser_text(
                a,
                "%s of the last %s commits of data added about %s files, of about %s. Spark "
                "writes a file for each shuffle partition, and has 200 unless told otherwise.",
                lp_adviser_count(a, v->writes.wide_commits), lp_adviser_count(a, v->writes.commits),
                lp_adviser_count(a, files), lp_adviser_size(a, file_bytes)),
            .fix = lp_adviser_text(
                a,
                "Let adaptive execution (AQE) coalesce the shuffle partitions, or call "
                "coalesce(%.0f) before the write.",
                fmax(1, ceil((double)files * file_bytes / lp_health_aim(v)))),
            .setting = "spark.sql.adaptive.enabled=true\n"
                       "spark.sql.adaptive.coalescePartitions.enabled=true\n"
                       "spark.sql.adaptive.coalescePartitions.parallelismFirst=false\n"
                       "spark.sql.adaptive.advisoryPartitionSizeInBytes=256m"});
}

static void on_small_appends(lp_adviser *a)
{
    const lp_vitals *v = a->vitals;
    const int64_t files = v->writes.median_files;
    lp_adviser_add(
        a, (lp_finding){
               "small_appends", .is_cause = true, .title = "Rows arrive in many small appends",
               .evidence = lp_adviser_text(
                   a, "The last %s commits of data typically added %s file%s of about %s.",
                   lp_adviser_count(a, v->writes.commits), lp_adviser_count(a, files),
                   files == 1 ? "" : "s",
                   lp_adviser_size(a, v->mergeable_bytes / (double)v->mergeable_files)),
               .fix = "Have the ingestion write to a staging folder or table, and drain that into "
                      "this table on a schedule.",
               .command = lp_adviser_text(a, "lakepack drain \"$STAGING\" %s", a->subject)});
}

void lp_advise_on_writers(lp_adviser *adviser)
{
    const lp_vitals *v = adviser->vitals;
    const lp_write_vitals *writes = &v->writes;
    const bool are_many = writes->commits >= FEWEST_COMMITS;
    if (are_many && writes->median_gap_ms != LP_UNKNOWN &&
        writes->median_gap_ms < STREAMING_GAP_MS) {
        on_streaming(adviser);
    }
    /* A commit that gives each of many partitions one file is wide too, for another reason. */
    const bool crowds_partitions = v->files >= 2 * v->partition_count * writes->wide_commits;
    if (writes->wide_commits > 0 && 2 * writes->wide_commits >= writes->commits &&
        crowds_partitions) {
        on_shuffle_partitions(adviser);
    }
    if (are_many && writes->median_files <= FEW_FILES && !writes->is_marked_streaming) {
        on_small_appends(adviser);
    }
}
