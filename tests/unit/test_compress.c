/*
 * The streams that we build or read ourselves, against the codecs' own libraries.
 */
#include "expect.h"

#include <snappy-c.h>
#include <zstd.h>

#include "codec/compress.h"
#include "codec/stride.h"

static uint64_t seed = 1;

static size_t below(size_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(seed >> 33) % limit;
}

/* Noise, and repeats at near and far distances, overlapping ones included. */
static lp_cursor make_text(size_t size)
{
    uint8_t *text = LP_NEW(&arena, uint8_t, size + LP_PADDING);
    expect(text);
    for (size_t at = 0; at < size;) {
        const size_t reach = below(2) ? 12 : 70000;
        const size_t distance = below(3) && at > 0 ? 1 + below(LP_MIN(at, reach)) : 0;
        for (size_t left = 1 + below(below(8) ? 12 : 300); left > 0 && at < size; left--, at++) {
            text[at] = distance ? text[at - distance] : (uint8_t)below(256);
        }
    }
    return lp_cursor_of(text, size);
}

static void expect_library_reads(lp_codec codec, const lp_buffer *packed, lp_cursor expected)
{
    size_t size = expected.len + 1;
    char *plain = LP_NEW(&arena, char, size);
    expect(plain);
    if (codec == LP_CODEC_ZSTD) {
        size = ZSTD_decompress(plain, size, packed->data, packed->len);
    } else {
        expect(snappy_uncompress((const char *)packed->data, packed->len, plain, &size) ==
               SNAPPY_OK);
    }
    expect(size == expected.len && lp_cursor_equal(lp_cursor_of(plain, size), expected));
}

static const size_t sizes[] = {0, 1, 63, 64, 65, 5000, 131072, 131073, 300000};

TEST(every_codec_reads_back_what_it_wrote_and_only_at_that_size)
{
    static const lp_codec codecs[] = {LP_CODEC_NONE,   LP_CODEC_SNAPPY, LP_CODEC_GZIP,
                                      LP_CODEC_BROTLI, LP_CODEC_ZSTD,   LP_CODEC_LZ4_RAW,
                                      LP_CODEC_DEFLATE};
    lp_buffer packed = {0};
    lp_buffer plain = {0};
    for (size_t i = 0; i < LP_COUNT(codecs) * LP_COUNT(sizes); i++) {
        const lp_codec codec = codecs[i % LP_COUNT(codecs)];
        const lp_cursor text = make_text(sizes[i / LP_COUNT(codecs)]);
        packed.len = plain.len = 0;
        expect_ok(lp_compress((lp_compression){.codec = codec}, text, &packed, &error));
        expect_ok(lp_decompress(codec, lp_buffer_bytes(&packed), text.len, &plain, &error));
        expect(lp_cursor_equal(lp_buffer_bytes(&plain), text));
        expect_failure(lp_decompress(codec, lp_buffer_bytes(&packed), text.len + 1, &plain, &error),
                       LP_CORRUPT, "damaged");
    }
    lp_buffer_release(&packed);
    lp_buffer_release(&plain);
}

TEST(the_libraries_read_prepended_stored_and_entropy_coded_streams)
{
    lp_buffer tail = {0};
    lp_buffer packed = {0};
    for (size_t i = 0; i < 2 * LP_COUNT(sizes); i++) {
        lp_compression how = {.codec = i % 2 ? LP_CODEC_ZSTD : LP_CODEC_SNAPPY};
        const size_t front = sizes[i / 2];
        const lp_cursor text = make_text(front + 200000);
        tail.len = packed.len = 0;
        expect_ok(lp_compress(how, lp_cursor_of(text.data + front, 200000), &tail, &error));
        lp_cursor rest = lp_buffer_bytes(&tail);
        expect(
            lp_compress_prepend(how.codec, lp_cursor_of(text.data, front), &rest, 200000, &packed));
        lp_buffer_append(&packed, rest.data, rest.len);
        expect_library_reads(how.codec, &packed, text);
        for (how.effort = LP_EFFORT_ENTROPY; how.effort <= LP_EFFORT_STORE; how.effort++) {
            packed.len = 0;
            expect_ok(lp_compress(how, lp_cursor_of(text.data, front), &packed, &error));
            expect_library_reads(how.codec, &packed, lp_cursor_of(text.data, front));
        }
    }
    lp_buffer_release(&tail);
    lp_buffer_release(&packed);
}

/* After `start` bytes of noise, values whose `varying` bytes from `first` on are noise too. */
static lp_cursor make_numbers(size_t start, size_t count, size_t width, size_t first,
                              size_t varying, size_t break_every)
{
    uint8_t *bytes = LP_NEW(&arena, uint8_t, start + count * width + LP_PADDING);
    expect(bytes);
    for (size_t at = 0; at < start + width; at++) {
        bytes[at] = (uint8_t)below(256);
    }
    for (size_t i = 1; i < count; i++) {
        uint8_t *value = memcpy(bytes + start + i * width, bytes + start + (i - 1) * width, width);
        const size_t changed = break_every && below(break_every) == 0 ? width : varying;
        for (size_t byte = 0; byte < changed; byte++) {
            value[(first + byte) % width] = (uint8_t)below(256);
        }
    }
    return lp_cursor_of(bytes, start + count * width);
}

TEST(the_library_reads_numbers_compressed_by_their_stride)
{
    static const size_t counts[] = {512, 521, 640, 3000, 40000};
    lp_buffer packed = {0};
    for (size_t round = 0; round < 600; round++) {
        const size_t width = 4 + round % 5;
        const size_t varying = below(width - 2);
        const size_t count = counts[below(LP_COUNT(counts))];
        const size_t start = round % 50 ? below(20) : 140000;
        const size_t break_every = below(2) ? 300 : 0;
        const lp_cursor plain =
            make_numbers(start, count, width, below(width), varying, break_every);
        packed.len = 0;
        expect(lp_stride_compress(plain, start, width, &packed));
        expect_library_reads(LP_CODEC_ZSTD, &packed, plain);
        const size_t most_for_breaks = break_every ? count / 2 : 0;
        assert_in_range(packed.len, 1, start + count * LP_MAX(varying, 1) + most_for_breaks + 100);
    }
    lp_buffer_release(&packed);
}

TEST(numbers_without_three_steady_bytes_have_no_stride)
{
    lp_buffer packed = {0};
    assert_false(lp_stride_compress(make_numbers(0, 1000, 8, 0, 6, 0), 0, 8, &packed));
    assert_false(lp_stride_compress(make_numbers(0, 1000, 8, 0, 1, 4), 0, 8, &packed));
    assert_false(lp_stride_compress(make_numbers(0, 100, 8, 0, 1, 0), 0, 8, &packed));
    assert_int_equal(packed.len, 0);
}

TEST(nothing_is_prepended_to_several_zstd_frames)
{
    const lp_compression zstd = {.codec = LP_CODEC_ZSTD};
    lp_buffer frames = {0};
    lp_buffer out = {0};
    expect_ok(lp_compress(zstd, make_text(1000), &frames, &error));
    expect_ok(lp_compress(zstd, make_text(1000), &frames, &error));
    lp_cursor rest = lp_buffer_bytes(&frames);
    assert_false(lp_compress_prepend(LP_CODEC_ZSTD, BYTES("levels"), &rest, 2000, &out));
    assert_int_equal(out.len, 0);
    lp_buffer_release(&frames);
}

/* Short literals and short copies in turn, as columns of numbers give; or else any. */
static void expect_damage_is_judged_alike(bool of_numbers)
{
    enum { SIZE = 6000 };
    const lp_cursor text = of_numbers ? make_numbers(0, SIZE / 8, 8, 0, 2, 50) : make_text(SIZE);
    lp_buffer packed = {0};
    expect_ok(lp_compress((lp_compression){.codec = LP_CODEC_SNAPPY}, text, &packed, &error));
    size_t rejected = 0;
    for (int round = 0; round < 20000; round++) {
        const size_t at = 2 + below(packed.len - 2);
        const uint8_t original = packed.data[at];
        packed.data[at] = (uint8_t)below(256);
        char expected[SIZE];
        size_t size = SIZE;
        const bool valid =
            snappy_uncompress((char *)packed.data, packed.len, expected, &size) == SNAPPY_OK;
        lp_buffer plain = {0};
        assert_int_equal(
            lp_decompress(LP_CODEC_SNAPPY, lp_buffer_bytes(&packed), SIZE, &plain, &error),
            valid ? LP_OK : LP_CORRUPT);
        expect(!valid || lp_cursor_equal(lp_buffer_bytes(&plain), lp_cursor_of(expected, SIZE)));
        rejected += !valid;
        lp_buffer_release(&plain);
        packed.data[at] = original;
    }
    assert_in_range(rejected, 1000, 19000);
    lp_buffer_release(&packed);
}

TEST(our_snappy_reader_judges_damaged_streams_as_the_library_does)
{
    expect_damage_is_judged_alike(false);
    expect_damage_is_judged_alike(true);
}

TEST(codec_names_and_levels_are_checked)
{
    lp_compression how;
    expect_ok(lp_compression_parse("ZSTD:3", &how, &error));
    expect(how.codec == LP_CODEC_ZSTD && how.level == 3);
    expect_failure(lp_compression_parse("zstd:23", &how, &error), LP_USAGE, "from -7 to 22");
    expect_failure(lp_compression_parse("snappy:1", &how, &error), LP_USAGE, "has no levels");
    expect_failure(lp_compression_parse("lzo", &how, &error), LP_USAGE, "unknown codec 'lzo'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_codec_reads_back_what_it_wrote_and_only_at_that_size),
        cmocka_unit_test(the_libraries_read_prepended_stored_and_entropy_coded_streams),
        cmocka_unit_test(the_library_reads_numbers_compressed_by_their_stride),
        cmocka_unit_test(numbers_without_three_steady_bytes_have_no_stride),
        cmocka_unit_test(nothing_is_prepended_to_several_zstd_frames),
        cmocka_unit_test(our_snappy_reader_judges_damaged_streams_as_the_library_does),
        cmocka_unit_test(codec_names_and_levels_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
