#include "avro/container.h"
#include "expect.h"

static const char PAIRS[] =
    "{\"type\":\"record\",\"name\":\"pair\",\"fields\":["
    "{\"name\":\"n\",\"type\":\"long\",\"field-id\":7},{\"name\":\"s\",\"type\":\"string\"}]}";

/* Skips through a file, counting its records. */
static lp_status count_records(lp_cursor file, size_t *count)
{
    lp_avro_reader reader;
    lp_status status = lp_avro_reader_open(&reader, file, &error);
    bool found = true;
    for (*count = 0; status == LP_OK && found; *count += found) {
        status = lp_avro_reader_next(&reader, &found, &error);
        if (found) {
            lp_avro_skip(&reader.in, reader.schema);
        }
    }
    lp_avro_reader_close(&reader);
    return status;
}

static void write_block(lp_avro_writer *writer, const char *schema, lp_codec codec, size_t count,
                        lp_cursor records)
{
    lp_buffer block = {0};
    lp_property key = {"origin", "test"};
    const lp_properties header = {.items = &key, .count = 1};
    expect_ok(lp_avro_writer_start(writer, schema, codec, &header, &error));
    expect_ok(lp_avro_pack((lp_compression){.codec = codec}, records, &block, &error));
    expect_ok(lp_avro_writer_add(writer, count, lp_buffer_bytes(&block), &error));
    lp_buffer_release(&block);
}

static const lp_codec CODECS[] = {LP_CODEC_NONE, LP_CODEC_DEFLATE, LP_CODEC_SNAPPY, LP_CODEC_ZSTD};

/* The specification's own examples: -64 is 7f, and "foo" is 06 66 6f 6f. */
static const char TWO_PAIRS[] = "\x7f\x06"
                                "foo"
                                "\x80\x01\x02"
                                "x";

static void records_and_header_keys_come_back_in_every_codec(void **state)
{
    (void)state;
    for (size_t i = 0; i < LP_COUNT(CODECS); i++) {
        lp_avro_writer writer = {0};
        lp_avro_reader reader;
        bool found;
        write_block(&writer, PAIRS, CODECS[i], 2, lp_cursor_of_text(TWO_PAIRS));
        expect_ok(lp_avro_reader_open(&reader, lp_buffer_bytes(&writer.file), &error));
        assert_string_equal(lp_properties_get(&reader.header, "origin"), "test");
        assert_int_equal(reader.schema->fields[0].id, 7);
        expect_ok(lp_avro_reader_next(&reader, &found, &error));
        assert_int_equal(lp_avro_long(&reader.in), -64);
        assert_true(lp_cursor_is(lp_avro_bytes(&reader.in), "foo"));
        expect_ok(lp_avro_reader_next(&reader, &found, &error));
        assert_int_equal(lp_avro_long(&reader.in), 64);
        lp_avro_reader_close(&reader);
        lp_avro_writer_close(&writer);
    }
}

static void no_cut_or_altered_byte_yields_other_records_or_a_crash(void **state)
{
    (void)state;
    for (size_t i = 0; i < LP_COUNT(CODECS); i++) {
        lp_avro_writer writer = {0};
        size_t count;
        write_block(&writer, PAIRS, CODECS[i], 2, lp_cursor_of_text(TWO_PAIRS));
        lp_buffer *file = &writer.file;
        for (size_t at = 0; at < file->len; at++) {
            assert_true(count_records(lp_cursor_of(file->data, at), &count) != LP_OK || count == 0);
            file->data[at] ^= 0x81;
            assert_true(count_records(lp_buffer_bytes(file), &count) != LP_OK || count == 2);
            file->data[at] ^= 0x81;
        }
        lp_avro_writer_close(&writer);
    }
}

static lp_status skip_one(const char *schema, lp_cursor record)
{
    lp_avro_writer writer = {0};
    size_t count;
    write_block(&writer, schema, LP_CODEC_NONE, 1, record);
    const lp_status status = count_records(lp_buffer_bytes(&writer.file), &count);
    lp_avro_writer_close(&writer);
    return status;
}

static void forged_counts_and_endless_nesting_end_at_once(void **state)
{
    (void)state;
    static const char HUGE_COUNT[] = "\xfe\xff\xff\xff\xff\xff\xff\xff\x7f";
    const lp_cursor huge = lp_cursor_of(HUGE_COUNT, sizeof HUGE_COUNT);
    assert_int_equal(skip_one("{\"type\":\"array\",\"items\":\"null\"}", huge), LP_OK);
    assert_int_equal(skip_one("{\"type\":\"array\",\"items\":\"int\"}", huge), LP_CORRUPT);
    assert_int_equal(skip_one("\"bytes\"", huge), LP_CORRUPT);
    assert_int_equal(skip_one("[\"null\"]", lp_cursor_of_text("\x02")), LP_CORRUPT);
    assert_int_equal(skip_one("{\"type\":\"record\",\"name\":\"a.r\",\"fields\":["
                              "{\"name\":\"x\",\"type\":\"r\"},{\"name\":\"y\",\"type\":\"a.r\"}]}",
                              huge),
                     LP_CORRUPT);
    assert_int_equal(skip_one("\"undefined\"", huge), LP_CORRUPT);
}

static void names_are_escaped_as_iceberg_does_it(void **state)
{
    (void)state;
    static const char *const NAMES[][2] = {
        {"plain_1", "plain_1"}, {"2nd", "_2nd"}, {"a.b", "a_x2Eb"}, {"größe", "gr_xF6_xDFe"}};
    for (size_t i = 0; i < LP_COUNT(NAMES); i++) {
        lp_buffer name = {0};
        lp_avro_format_name(NAMES[i][0], false, &name);
        assert_string_equal(lp_buffer_string(&name), NAMES[i][1]);
        lp_buffer_release(&name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_and_header_keys_come_back_in_every_codec),
        cmocka_unit_test(no_cut_or_altered_byte_yields_other_records_or_a_crash),
        cmocka_unit_test(forged_counts_and_endless_nesting_end_at_once),
        cmocka_unit_test(names_are_escaped_as_iceberg_does_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
