/*
 * A rewrite sorts its entries by partition, fills each manifest to the target and at most one block
 * beyond, and leaves one remainder. So it leaves at most one small manifest in a group and none
 * oversized, and neighbours share at most one partition. That is why tidying settles.
 */
#include "table/iceberg/tidy.h"

#define DEFAULT_TARGET_SIZE (8 * LP_MB)

lp_status lp_ice_manifest_target_size(const lp_ice_metadata *metadata, int64_t *out, lp_error *err)
{
    *out = DEFAULT_TARGET_SIZE;
    LP_TRY(
        lp_properties_size(&metadata->properties, "commit.manifest.target-size-bytes", out, err));
    *out = LP_MAX(LP_MIN(*out, LP_GB), 1);
    return LP_OK;
}

static bool is_small(const lp_ice_listing *listing, int64_t target_size)
{
    return listing->manifest.length < target_size / 2;
}

static bool is_oversized(const lp_ice_listing *listing, int64_t target_size)
{
    return listing->file_count > 1 && listing->manifest.length > 2 * target_size + LP_MB;
}

static bool is_missized(const lp_ice_listing *listing, int64_t target_size)
{
    return is_small(listing, target_size) || is_oversized(listing, target_size);
}

static bool would_stay(const lp_ice_edited *manifest, lp_ice_group group)
{
    return lp_ice_is_in_group(manifest, group) && !manifest->is_rewritten &&
           manifest->listing->file_count > 0;
}

/* Where one partition's files are, once the missized manifests are merged with the edit's own. */
typedef struct {
    const lp_ice_edited *last_manifest;
    bool is_in_merged;
} whereabouts;

/* What a group would be like after the edit as it stands. */
typedef struct {
    whereabouts *by_partition; /* by the partition's index */
    int64_t partitions;
    int64_t placements; /* pairs of a partition and a manifest that has it; the merged are one */
    int64_t well_sized;
    int64_t small;
    bool has_oversized;
    bool writes_entries;
    int64_t missized_bytes;
    int64_t bytes;
} census;

/* A NULL manifest stands for the merged ones. */
static void place(census *c, const lp_partition *partition, const lp_ice_edited *manifest)
{
    whereabouts *seen = &c->by_partition[partition->index];
    c->partitions += !seen->last_manifest && !seen->is_in_merged;
    if (manifest) {
        c->placements += seen->last_manifest != manifest;
        seen->last_manifest = manifest;
    } else {
        c->placements += !seen->is_in_merged;
        seen->is_in_merged = true;
    }
}

static void count_manifest(census *c, const lp_ice_edited *manifest, lp_ice_group group,
                           int64_t target_size)
{
    const lp_ice_listing *listing = manifest->listing;
    const bool stays = would_stay(manifest, group);
    const bool is_merged = !stays || is_missized(listing, target_size);
    for (size_t i = 0; i < listing->file_count; i++) {
        if (!lp_ice_is_removed(manifest, i)) {
            place(c, listing->files[i].partition, is_merged ? NULL : manifest);
            c->writes_entries |= !stays;
        }
    }
    if (stays) {
        c->well_sized += !is_merged;
        c->small += is_small(listing, target_size);
        c->has_oversized |= is_oversized(listing, target_size);
        c->missized_bytes += is_merged ? listing->manifest.length : 0;
        c->bytes += listing->manifest.length;
    }
}

static size_t highest_partition_index(const lp_ice_edit *edit)
{
    size_t highest = 0;
    for (size_t m = 0; m < edit->manifest_count; m++) {
        const lp_ice_listing *listing = edit->manifests[m].listing;
        for (size_t i = 0; i < listing->file_count; i++) {
            highest = LP_MAX(highest, listing->files[i].partition->index);
        }
    }
    for (size_t i = 0; i < edit->added.count; i++) {
        highest = LP_MAX(highest, edit->added.items[i]->partition->index);
    }
    return highest;
}

static lp_status count_group(const lp_ice_edit *edit, lp_ice_group group, int64_t target_size,
                             census *out, lp_error *err)
{
    *out = (census){.by_partition =
                        lp_alloc_zeroed(highest_partition_index(edit) + 1, sizeof(whereabouts))};
    LP_TRY_ALLOC(out->by_partition, err);
    for (size_t i = 0; i < edit->manifest_count; i++) {
        if (lp_ice_is_in_group(&edit->manifests[i], group)) {
            count_manifest(out, &edit->manifests[i], group, target_size);
        }
    }
    for (size_t i = 0; i < edit->added.count; i++) {
        if (lp_ice_joins_group(edit->added.items[i], group)) {
            place(out, edit->added.items[i]->partition, NULL);
            out->writes_entries = true;
        }
    }
    lp_free(out->by_partition);
    out->by_partition = NULL;
    return LP_OK;
}

/* A query for one partition opens, on average, over twice the manifests that it would need to. */
static bool is_scattered(const census *c)
{
    return c->placements > 2 * (c->partitions + c->well_sized);
}

static lp_status tidy_group(lp_ice_edit *edit, lp_ice_group group, int64_t target_size,
                            int64_t budget, lp_error *err)
{
    census c;
    LP_TRY(count_group(edit, group, target_size, &c, err));
    const bool takes_all = is_scattered(&c) && c.bytes <= budget;
    const bool takes_missized =
        (c.small + c.writes_entries >= 2 || c.has_oversized) && c.missized_bytes <= budget;
    for (size_t i = 0; i < edit->manifest_count; i++) {
        lp_ice_edited *manifest = &edit->manifests[i];
        if (would_stay(manifest, group)) {
            manifest->is_rewritten =
                takes_all || (takes_missized && is_missized(manifest->listing, target_size));
        }
    }
    return LP_OK;
}

lp_status lp_ice_edit_tidy(lp_ice_edit *edit, int64_t target_size, int64_t budget, lp_error *err)
{
    lp_ice_groups groups;
    LP_TRY(lp_ice_edit_groups(edit, &groups, err));
    for (size_t i = 0; i < groups.count; i++) {
        LP_TRY(tidy_group(edit, groups.items[i], target_size, budget, err));
    }
    return LP_OK;
}
