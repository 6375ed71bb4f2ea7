#include "codec/roaring.h"

enum {
    COOKIE_WITHOUT_RUNS = 12346,
    COOKIE_WITH_RUNS = 12347,
    FEWEST_WITH_OFFSETS = 4, /* containers, under the cookie with runs */
    CONTAINER_SPAN = 65536,
    LARGEST_ARRAY = 4096,
};

typedef struct {
    uint32_t count;
    lp_cursor run_flags;    /* a bit for each container; may be empty */
    lp_cursor descriptions; /* for each, a key and its cardinality less one */
    lp_cursor offsets;      /* for each, where it starts; may be empty */
} directory;

typedef struct {
    uint64_t base; /* the position of its value zero */
    uint32_t cardinality;
} container;

static uint32_t u16_at(lp_cursor bytes, size_t index)
{
    return bytes.data[2 * index] | (uint32_t)bytes.data[2 * index + 1] << 8;
}

static lp_status check_position(const lp_roaring_target *target, uint64_t position, lp_error *err)
{
    if (position >= target->rows) {
        return lp_fail(err, LP_CORRUPT, "position %" PRIu64 " is past the file's %" PRIu64 " rows",
                       position, target->rows);
    }
    return LP_OK;
}

static lp_status check_cardinality(container stated, uint32_t found, lp_error *err)
{
    if (found != stated.cardinality) {
        return lp_fail(err, LP_CORRUPT, "a bitmap container holds %u values, but claims %u", found,
                       stated.cardinality);
    }
    return LP_OK;
}

static lp_status fail_order(const char *what, lp_error *err)
{
    return lp_fail(err, LP_CORRUPT, "a bitmap's %s are not in ascending order", what);
}

static lp_status read_array(lp_cursor *in, container from, lp_roaring_target *target, lp_error *err)
{
    lp_cursor values;
    LP_TRY(lp_cursor_take(in, 2 * (uint64_t)from.cardinality, &values, err));
    for (size_t i = 0; i < from.cardinality; i++) {
        if (i > 0 && u16_at(values, i) <= u16_at(values, i - 1)) {
            return fail_order("values", err);
        }
        const uint64_t position = from.base + u16_at(values, i);
        LP_TRY(check_position(target, position, err));
        target->bits[position / 64] |= UINT64_C(1) << (position % 64);
    }
    return LP_OK;
}

static lp_status read_words(lp_cursor *in, container from, lp_roaring_target *target, lp_error *err)
{
    lp_cursor words;
    LP_TRY(lp_cursor_take(in, CONTAINER_SPAN / 8, &words, err));
    uint32_t found = 0;
    for (size_t i = 0; i < CONTAINER_SPAN / 64; i++) {
        const uint64_t word = lp_load_u64(words.data + 8 * i);
        if (word != 0) {
            const uint64_t last = from.base + 64 * i + 63 - (uint64_t)__builtin_clzll(word);
            LP_TRY(check_position(target, last, err));
            target->bits[last / 64] |= word;
            found += (uint32_t)__builtin_popcountll(word);
        }
    }
    return check_cardinality(from, found, err);
}

static void set_range(uint64_t *bits, uint64_t first, uint64_t last)
{
    for (uint64_t word = first / 64; word <= last / 64; word++) {
        const uint64_t from_first = word == first / 64 ? UINT64_MAX << (first % 64) : UINT64_MAX;
        const uint64_t to_last = word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX;
        bits[word] |= from_first & to_last;
    }
}

static lp_status read_runs(lp_cursor *in, container from, lp_roaring_target *target, lp_error *err)
{
    lp_cursor count;
    lp_cursor runs;
    LP_TRY(lp_cursor_take(in, 2, &count, err));
    LP_TRY(lp_cursor_take(in, 4 * (uint64_t)u16_at(count, 0), &runs, err));
    uint32_t found = 0;
    uint32_t next_free = 0;
    for (size_t i = 0; i < runs.len / 4; i++) {
        const uint32_t first = u16_at(runs, 2 * i);
        const uint32_t last = first + u16_at(runs, 2 * i + 1);
        if (first < next_free) {
            return fail_order("runs", err);
        }
        if (last >= CONTAINER_SPAN) {
            return lp_fail(err, LP_CORRUPT, "a bitmap's run leaves its container");
        }
        LP_TRY(check_position(target, from.base + last, err));
        set_range(target->bits, from.base + first, from.base + last);
        found += last - first + 1;
        next_free = last + 1;
    }
    return check_cardinality(from, found, err);
}

static lp_status read_directory(lp_cursor *in, directory *out, lp_error *err)
{
    *out = (directory){0};
    uint32_t cookie;
    LP_TRY(lp_cursor_u32(in, &cookie, err));
    if ((cookie & 0xffff) == COOKIE_WITH_RUNS) {
        out->count = (cookie >> 16) + 1;
        LP_TRY(lp_cursor_take(in, (out->count + 7) / 8, &out->run_flags, err));
    } else if (cookie == COOKIE_WITHOUT_RUNS) {
        LP_TRY(lp_cursor_u32(in, &out->count, err));
    } else {
        return lp_fail(err, LP_CORRUPT, "not a Roaring bitmap: its cookie is 0x%08x", cookie);
    }
    LP_TRY(lp_cursor_take(in, 4 * (uint64_t)out->count, &out->descriptions, err));
    if (cookie == COOKIE_WITHOUT_RUNS || out->count >= FEWEST_WITH_OFFSETS) {
        LP_TRY(lp_cursor_take(in, 4 * (uint64_t)out->count, &out->offsets, err));
    }
    return LP_OK;
}

lp_status lp_roaring_read32(lp_cursor *in, uint32_t high, lp_roaring_target *target, lp_error *err)
{
    const size_t available = in->len;
    directory index;
    LP_TRY(read_directory(in, &index, err));
    for (size_t i = 0; i < index.count; i++) {
        const uint32_t key = u16_at(index.descriptions, 2 * i);
        if (i > 0 && key <= u16_at(index.descriptions, 2 * (i - 1))) {
            return fail_order("keys", err);
        }
        if (index.offsets.len > 0 &&
            lp_load_u32(index.offsets.data + 4 * i) != available - in->len) {
            return lp_fail(err, LP_CORRUPT, "a bitmap container is not at its stated offset");
        }
        const container from = {.base = (uint64_t)high << 32 | (uint64_t)key << 16,
                                .cardinality = u16_at(index.descriptions, 2 * i + 1) + 1};
        if (index.run_flags.len > 0 && (index.run_flags.data[i / 8] >> (i % 8) & 1)) {
            LP_TRY(read_runs(in, from, target, err));
        } else if (from.cardinality <= LARGEST_ARRAY) {
            LP_TRY(read_array(in, from, target, err));
        } else {
            LP_TRY(read_words(in, from, target, err));
        }
        target->cardinality += from.cardinality;
    }
    return LP_OK;
}

lp_status lp_roaring_read64(lp_cursor *in, lp_roaring_target *target, lp_error *err)
{
    lp_cursor count;
    LP_TRY(lp_cursor_take(in, sizeof(uint64_t), &count, err));
    int64_t previous = -1;
    for (uint64_t left = lp_load_u64(count.data); left > 0; left--) {
        uint32_t key;
        LP_TRY(lp_cursor_u32(in, &key, err));
        if (key <= previous) {
            return fail_order("keys", err);
        }
        LP_TRY(lp_roaring_read32(in, key, target, err));
        previous = key;
    }
    return LP_OK;
}
