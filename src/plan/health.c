#include "plan/health.h"

#include <math.h>

/* A file of an eighth of the aim is bad: 16 MB, by default. */
enum { BAD_FRACTION = 8 };

enum { MANY_PARTITIONS = 50, SOME_PARTITIONS = 5, SKEW_FACTOR = 10 };

/* The share of a table's health that each aspect can take away. */
static const struct {
    const char *name;
    double weight;
} aspects[LP_ASPECT_COUNT] = {
    [LP_ASPECT_FILE_SIZE] = {"file_size", 0.75},   [LP_ASPECT_ROW_GROUPS] = {"row_groups", 0.35},
    [LP_ASPECT_DELETES] = {"deletes", 0.5},        [LP_ASPECT_METADATA] = {"metadata", 0.3},
    [LP_ASPECT_CLUSTERING] = {"clustering", 0.35}, [LP_ASPECT_RECLAIMABLE] = {"reclaimable", 0.25},
};

static double clamp_share(double share)
{
    return share > 1 ? 1 : share > 0 ? share : 0;
}

/* How far a value has come from `fine` (0) to `worst` (1), each doubling counting alike. */
static double harm_of(double value, double fine, double worst)
{
    return clamp_share(log(fmax(value, 1e-9) / fine) / log(worst / fine));
}

static int score_of(double harm)
{
    return (int)lround(100 * (1 - clamp_share(harm)));
}

double lp_health_aim(const lp_vitals *vitals)
{
    return fmin((double)(128 * LP_MB), fmax((double)vitals->sizes.target / 2, 1));
}

static bool has_tiny_partitions(const lp_vitals *vitals, int64_t at_least)
{
    return vitals->partition_count >= at_least &&
           vitals->median_partition_bytes < lp_health_aim(vitals) / BAD_FRACTION;
}

bool lp_partitions_are_skewed(const lp_vitals *vitals)
{
    return has_tiny_partitions(vitals, SOME_PARTITIONS) &&
           vitals->largest_partition->bytes >= vitals->bytes / 2 &&
           vitals->largest_partition->bytes >= SKEW_FACTOR * vitals->median_partition_bytes;
}

bool lp_partitions_are_too_fine(const lp_vitals *vitals)
{
    return has_tiny_partitions(vitals, MANY_PARTITIONS);
}

/* The files beyond those that the table needs, and could be rid of. */
static double count_excess_files(const lp_vitals *vitals)
{
    const double needed = ceil(vitals->bytes / lp_health_aim(vitals));
    const bool needs_other_partitions =
        lp_partitions_are_too_fine(vitals) || lp_partitions_are_skewed(vitals);
    const int64_t misplaced =
        needs_other_partitions ? vitals->files : vitals->layout.files_to_migrate;
    return fmax((double)(vitals->mergeable_files - vitals->merged_files),
                (double)misplaced - needed);
}

/* A handful of small files harms no query, however small they are. */
static int score_file_size(const lp_vitals *vitals)
{
    if (vitals->files == 0) {
        return 100;
    }
    const double aim = lp_health_aim(vitals);
    const double smallness = harm_of(vitals->bytes / (double)vitals->files, aim, aim / 16);
    const double weight = harm_of(count_excess_files(vitals), 3, 100);
    const double oversized = vitals->oversized_bytes / fmax(vitals->bytes, 1);
    return score_of(fmax(smallness * weight, oversized / 2));
}

/* Many rows make a group worth its overhead, even if they compress to little. */
static int score_row_groups(const lp_row_group_vitals *sample)
{
    if (sample->groups == 0) {
        return LP_UNKNOWN;
    }
    const double groups = (double)sample->groups;
    const double wanted = sample->wanted_size > 0 ? (double)sample->wanted_size / 8 : INFINITY;
    const double fine = fmin((double)(8 * LP_MB), wanted);
    const double smallness = fmin(harm_of(sample->bytes / groups, fine, fine / 32),
                                  harm_of(sample->rows / groups, 100000, 2000));
    return score_of(smallness * harm_of(groups / (double)sample->files, 2, 16));
}

static int score_deletes(const lp_vitals *vitals)
{
    const double bytes = fmax(vitals->bytes, 1);
    const double touched = (double)vitals->files_with_deletes / fmax((double)vitals->files, 1);
    return score_of(fmax(fmax(vitals->deleted_bytes / bytes / 0.3, vitals->bytes_to_purge / bytes),
                         touched / 4));
}

static int score_metadata(const lp_metadata_summary *metadata)
{
    const double needed = (double)LP_MAX(metadata->bytes, 0) / (double)(8 * LP_MB);
    return metadata->files_to_tidy > 0
               ? score_of(harm_of((double)metadata->files - needed, 20, 500))
               : 100;
}

static int score_reclaimable(const lp_vitals *vitals)
{
    const double bytes = (double)vitals->reclaimable_bytes;
    if (vitals->reclaimable_bytes == LP_UNKNOWN) {
        return LP_UNKNOWN;
    }
    const bool is_trifle = vitals->reclaimable_bytes < LP_MB && vitals->reclaimable_files < 100;
    return is_trifle ? 100 : score_of((bytes / fmax(bytes + vitals->bytes, 1) - 0.1) / 0.5);
}

lp_health lp_health_of(const lp_vitals *vitals)
{
    const double depth = vitals->layout.depth;
    lp_health health = {
        .aspects = {
            [LP_ASPECT_FILE_SIZE] = score_file_size(vitals),
            [LP_ASPECT_ROW_GROUPS] = score_row_groups(&vitals->row_groups),
            [LP_ASPECT_DELETES] = score_deletes(vitals),
            [LP_ASPECT_METADATA] = score_metadata(&vitals->metadata),
            [LP_ASPECT_CLUSTERING] = depth > 0 ? score_of(harm_of(depth, 4, 32)) : LP_UNKNOWN,
            [LP_ASPECT_RECLAIMABLE] = score_reclaimable(vitals),
        }};
    double left = 1;
    for (size_t i = 0; i < LP_ASPECT_COUNT; i++) {
        if (health.aspects[i] != LP_UNKNOWN) {
            left *= 1 - aspects[i].weight * (100 - health.aspects[i]) / 100;
        }
    }
    health.score = score_of(1 - left);
    return health;
}

const char *lp_aspect_name(lp_aspect aspect)
{
    return aspects[aspect].name;
}

const char *lp_health_grade(int score)
{
    return score >= LP_HEALTHY ? "good" : score >= 50 ? "fair" : "poor";
}
