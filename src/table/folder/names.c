#include "table/folder/names.h"

#include "base/ascii.h"

static bool has_suffix(lp_cursor name, const char *suffix)
{
    const size_t length = strlen(suffix);
    return name.len >= length &&
           lp_cursor_is_word(lp_cursor_of(name.data + name.len - length, length), suffix);
}

/* The length of the first of the suffixes that the name has, or zero. The list ends with NULL. */
static size_t match_suffix(lp_cursor name, const char *const *suffixes)
{
    for (; *suffixes; suffixes++) {
        if (has_suffix(name, *suffixes)) {
            return strlen(*suffixes);
        }
    }
    return 0;
}

bool lp_name_is_hidden(lp_cursor name)
{
    static const char *const SUFFIXES[] = {".crc",      ".md5",        ".sha1",
                                           ".sha256",   ".sha512",     "_$folder$",
                                           "Thumbs.db", "desktop.ini", NULL};
    if (name.len == 0 || name.data[0] == '.') {
        return true;
    }
    /* A partition's key may start with an underscore, as Spark allows. */
    return (name.data[0] == '_' && !memchr(name.data, '=', name.len)) ||
           match_suffix(name, SUFFIXES) > 0;
}

bool lp_name_is_temporary(const char *name)
{
    static const char *const SUFFIXES[] = {
        ".tmp",     ".temp", ".inprogress", ".in-progress", ".pending", "._COPYING_",
        ".partial", ".part", ".filepart",   ".crdownload",  NULL};
    return match_suffix(lp_cursor_of_text(name), SUFFIXES) > 0 || lp_starts_with(name, "~$");
}

static lp_cursor without_compression(const char *name)
{
    static const char *const SUFFIXES[] = {".gz",  ".gzip", ".snappy",  ".zst", ".zstd",
                                           ".bz2", ".lz4",  ".deflate", NULL};
    lp_cursor stem = lp_cursor_of_text(name);
    stem.len -= match_suffix(stem, SUFFIXES);
    return stem;
}

lp_file_format lp_name_format(const char *name)
{
    static const struct {
        const char *suffix;
        lp_file_format format;
    } KNOWN[] = {
        {".parquet", LP_FILE_PARQUET}, {".parq", LP_FILE_PARQUET}, {".pq", LP_FILE_PARQUET},
        {".orc", LP_FILE_ORC},         {".avro", LP_FILE_AVRO},    {".csv", LP_FILE_CSV},
        {".tsv", LP_FILE_CSV},         {".psv", LP_FILE_CSV},      {".json", LP_FILE_JSON},
        {".jsonl", LP_FILE_JSON},      {".ndjson", LP_FILE_JSON},
    };
    const lp_cursor stem = without_compression(name);
    for (size_t i = 0; i < LP_COUNT(KNOWN); i++) {
        if (has_suffix(stem, KNOWN[i].suffix)) {
            return KNOWN[i].format;
        }
    }
    return LP_FILE_OTHER;
}

bool lp_name_may_be_text(const char *name)
{
    static const char *const SUFFIXES[] = {".txt", ".dat", ".log", ".tab", ".tbl", NULL};
    const lp_cursor stem = without_compression(name);
    if (lp_starts_with(name, "README") || lp_starts_with(name, "LICENSE")) {
        return false;
    }
    /* What ends in a digit is numbered, and has no extension: "FlumeData.1700000000". */
    return stem.len > 0 && (!memchr(stem.data, '.', stem.len) ||
                            lp_is_digit(stem.data[stem.len - 1]) || match_suffix(stem, SUFFIXES));
}

bool lp_name_is_transactional(lp_cursor name)
{
    enum { LEAST_DIGITS = 7 };
    static const char *const PREFIXES[] = {"base_", "delta_", "delete_delta_"};
    for (size_t i = 0; i < LP_COUNT(PREFIXES); i++) {
        const size_t length = strlen(PREFIXES[i]);
        size_t end = length;
        while (end < name.len && lp_is_digit(name.data[end])) {
            end++;
        }
        /* Write ids are padded with zeros, which tells them from dates. */
        if (end - length >= LEAST_DIGITS && name.data[length] == '0' &&
            memcmp(name.data, PREFIXES[i], length) == 0) {
            return true;
        }
    }
    return false;
}

lp_cursor lp_path_take_name(lp_cursor *path)
{
    const uint8_t *slash = memchr(path->data, '/', path->len);
    const lp_cursor name =
        lp_cursor_of(path->data, slash ? (size_t)(slash - path->data) : path->len);
    lp_cursor_skip(path, name.len + (slash != NULL));
    return name;
}

const char *lp_format_title(lp_file_format format)
{
    static const char *const TITLES[] = {
        [LP_FILE_PARQUET] = "Parquet", [LP_FILE_ORC] = "ORC", [LP_FILE_AVRO] = "Avro",
        [LP_FILE_OTHER] = "other",     [LP_FILE_CSV] = "CSV", [LP_FILE_JSON] = "JSON",
    };
    return TITLES[format];
}
