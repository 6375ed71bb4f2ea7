#include "cli/views.h"

enum { LONGEST_BAR = 30 };

static bool is_folder(const lp_json *result)
{
    return lp_json_get(result, "file_format") != NULL;
}

static void show_identity(const lp_json *result, lp_screen *screen)
{
    lp_view_label(screen, "Table");
    lp_screen_line(screen, "%s", lp_json_text_or(result, "location", ""));
    lp_view_label(screen, "Format");
    lp_screen_print(screen, "%s (%s)", lp_json_text_or(result, "format", ""),
                    lp_json_text_or(result, "format_version", ""));
    const lp_json *features = lp_json_get(result, "features");
    for (size_t i = 0; i < lp_json_count(features); i++) {
        lp_screen_print(screen, "%s%s", i ? ", " : " with ",
                        lp_json_as_text(lp_json_at(features, i)));
    }
    lp_screen_newline(screen);
    if (is_folder(result)) {
        lp_view_label(screen, "Refreshed");
        lp_screen_line(screen, "%s", lp_json_text_or(result, "refreshed_at", "just now"));
        return;
    }
    lp_view_label(screen, "Version");
    const char *time = lp_json_text_or(result, "committed_at", NULL);
    lp_screen_line(screen, "%s%s%s", lp_words_version(result, "version"),
                   time ? ", committed " : "", time ? time : "");
}

static void show_partitioning(const lp_json *result, lp_screen *screen)
{
    const lp_json *fields = lp_json_get(result, "partition_by");
    lp_view_label(screen, "Partitions");
    if (lp_json_count(fields) == 0 && lp_json_integer_or(result, "partition_count", 0) <= 1) {
        lp_screen_line(screen, "none");
        return;
    }
    lp_screen_print(screen, "%s", lp_words_count(result, "partition_count").text);
    lp_view_partition_fields(result, ", by ", screen);
    lp_screen_newline(screen);
}

static void show_deletes(const lp_json *deletes, lp_screen *screen)
{
    static const char *const kinds[][2] = {{"vector_count", "deletion vector"},
                                           {"position_file_count", "position file"},
                                           {"equality_file_count", "equality file"}};
    lp_view_label(screen, "Deletes");
    if (lp_json_integer_or(deletes, "data_file_count", 0) == 0) {
        lp_screen_line(screen, "none");
        return;
    }
    lp_screen_print(screen, "on %s",
                    lp_words_counted(deletes, "data_file_count", "data file").text);
    for (size_t i = 0; i < LP_COUNT(kinds); i++) {
        if (lp_json_integer_or(deletes, kinds[i][0], 0) > 0) {
            lp_screen_print(screen, ", %s",
                            lp_words_counted(deletes, kinds[i][0], kinds[i][1]).text);
        }
    }
    if (lp_json_integer_or(deletes, "deleted_rows", 0) > 0) {
        lp_screen_print(screen, "; at least %s",
                        lp_words_counted(deletes, "deleted_rows", "row").text);
    }
    lp_screen_newline(screen);
}

static void show_metadata(const lp_json *metadata, lp_screen *screen)
{
    lp_view_label(screen, "Metadata");
    lp_screen_print(screen, "%s: %s (%s); %s kept", lp_json_text_or(metadata, "kind", ""),
                    lp_words_count(metadata, "file_count").text,
                    lp_words_size(metadata, "total_bytes").text,
                    lp_words_counted(metadata, "version_count", "version").text);
    if (lp_json_get(metadata, "checkpoint_version")) {
        lp_screen_print(screen, "; checkpoint at %s",
                        lp_words_version(metadata, "checkpoint_version"));
    }
    lp_screen_newline(screen);
}

static int64_t files_in(const lp_json *histogram, size_t bucket)
{
    return lp_json_integer_or(lp_json_at(histogram, bucket), "file_count", 0);
}

static void add_bucket(lp_grid *grid, const lp_json *bucket, int64_t fullest)
{
    static const char bar[LONGEST_BAR + 1] = "##############################";
    const int64_t files = lp_json_integer_or(bucket, "file_count", 0);
    if (lp_json_integer_or(bucket, "from", 0) == 0) {
        lp_grid_add(grid, "under %s", lp_words_size(bucket, "to").text);
    } else if (lp_json_get(bucket, "to")) {
        lp_grid_add(grid, "%s to %s", lp_words_size(bucket, "from").text,
                    lp_words_size(bucket, "to").text);
    } else {
        lp_grid_add(grid, "%s and up", lp_words_size(bucket, "from").text);
    }
    lp_grid_add(grid, "%s", lp_words_counted(bucket, "file_count", "file").text);
    lp_grid_add(grid, "%s", lp_words_size(bucket, "total_bytes").text);
    lp_grid_add(grid, "%.*s", (int)((files * LONGEST_BAR + fullest - 1) / fullest), bar);
}

/* Empty buckets at either end are left out. */
static void show_histogram(const lp_json *histogram, lp_screen *screen)
{
    size_t first = SIZE_MAX;
    size_t end = 0;
    int64_t fullest = 1;
    for (size_t i = 0; i < lp_json_count(histogram); i++) {
        if (files_in(histogram, i) > 0) {
            first = LP_MIN(first, i);
            end = i + 1;
            fullest = LP_MAX(fullest, files_in(histogram, i));
        }
    }
    lp_grid grid = {.layout = "lrrl", .indent = 12};
    for (size_t i = first; i < end; i++) {
        add_bucket(&grid, lp_json_at(histogram, i), fullest);
    }
    lp_grid_print(&grid, screen);
}

void lp_view_file_sizes(const lp_json *description, lp_screen *screen)
{
    lp_view_label(screen, "Data");
    lp_screen_line(screen, "%s, %s, %s", lp_words_counted(description, "file_count", "file").text,
                   lp_words_size(description, "total_bytes").text,
                   lp_words_counted(description, "row_count", "row").text);
    if (lp_json_integer_or(description, "file_count", 0) > 0) {
        lp_view_label(screen, "File size");
        lp_screen_line(screen, "average %s, median %s, target %s",
                       lp_words_size(description, "average_file_size").text,
                       lp_words_size(description, "median_file_size").text,
                       lp_words_size(description, "target_size").text);
        show_histogram(lp_json_get(description, "histogram"), screen);
    }
    if (!is_folder(description)) {
        show_metadata(lp_json_get(description, "metadata"), screen);
    }
}

static void show_schema(const lp_json *schema, lp_screen *screen)
{
    lp_screen_newline(screen);
    lp_screen_line(screen, "Schema");
    lp_grid grid = {.layout = "ll", .indent = 2};
    for (size_t i = 0; i < lp_json_count(schema); i++) {
        const lp_json *field = lp_json_at(schema, i);
        lp_grid_add(&grid, "%s", lp_json_text_or(field, "name", ""));
        lp_grid_add(&grid, "%s%s", lp_json_text_or(field, "type", ""),
                    lp_json_boolean_or(field, "required", false) ? " not null" : "");
    }
    lp_grid_print(&grid, screen);
}

static void show_partitions(const lp_json *partitions, lp_screen *screen)
{
    static const char *const headings[] = {"Partition", "Files", "Size", "Average", "Rows"};
    lp_grid grid = {.layout = "lrrrr"};
    for (size_t i = 0; i < LP_COUNT(headings); i++) {
        lp_grid_add(&grid, "%s", headings[i]);
    }
    for (size_t i = 0; i < lp_json_count(partitions); i++) {
        const lp_json *partition = lp_json_at(partitions, i);
        lp_grid_add(&grid, "%s", lp_words_partition(partition));
        lp_grid_add(&grid, "%s", lp_words_count(partition, "file_count").text);
        lp_grid_add(&grid, "%s", lp_words_size(partition, "total_bytes").text);
        lp_grid_add(&grid, "%s", lp_words_size(partition, "average_file_size").text);
        lp_grid_add(&grid, "%s", lp_words_count(partition, "row_count").text);
    }
    lp_screen_newline(screen);
    lp_grid_print(&grid, screen);
}

void lp_view_describe(const lp_json *result, bool succeeded, lp_screen *screen)
{
    if (!succeeded) {
        return;
    }
    show_identity(result, screen);
    show_partitioning(result, screen);
    lp_view_layout_summary(lp_json_get(result, "layout"), screen);
    lp_view_file_sizes(result, screen);
    if (!is_folder(result)) {
        show_deletes(lp_json_get(result, "deletes"), screen);
    }
    lp_view_health(result, screen);
    show_schema(lp_json_get(result, "schema"), screen);
    const lp_json *partitions = lp_json_get(result, "partitions");
    if (lp_json_count(partitions) > 0) {
        show_partitions(partitions, screen);
    }
}
