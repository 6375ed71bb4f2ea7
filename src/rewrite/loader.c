#include "rewrite/loader.h"

#include "parquet/read_ahead.h"

/* Enough to keep every connection busy, and few enough that the first window comes soon. */
enum { MOST_FILES = 256 };

static lp_status load(void *argument, size_t index, lp_error *err)
{
    lp_window *window = argument;
    lp_source *source = &window->sources[index];
    LP_TRY(lp_source_open_holding(source, window->store, window->entries[index], window->most_held,
                                  err));
    return lp_pq_read_ahead_start(&source->file, window->pool, window->read_ahead, err);
}

/* A decoded footer takes a few times its stored size, which matters for the tiniest files. */
static int64_t memory_for(const lp_data_file *file, int64_t most_held)
{
    return LP_MIN(LP_MAX(file->size, 0), most_held) + 16 * LP_KB;
}

static lp_status request(lp_loader *loader, lp_window *window, lp_error *err)
{
    const lp_file_list *files = loader->files;
    size_t end = loader->requested;
    window->most_held = LP_MAX(LP_PQ_SMALL_FILE, loader->budget.window_size);
    for (int64_t size = 0; end < LP_MIN(files->count, loader->requested + MOST_FILES); end++) {
        size += memory_for(files->items[end], window->most_held);
        if (size > loader->budget.window_size && end > loader->requested) {
            break;
        }
    }
    const size_t count = end - loader->requested;
    if (count > 0) {
        LP_TRY_ALLOC(window->sources = lp_alloc_zeroed(count, sizeof *window->sources), err);
        window->read_ahead = LP_MAX(LP_PQ_SMALL_FILE, loader->budget.read_ahead) / (int64_t)count;
        window->pool = loader->pool;
        window->store = loader->store;
        window->entries = files->items + loader->requested;
        window->count = count;
        loader->requested = end;
        lp_batch_start(&window->loading, loader->pool, count, count, load, window);
    }
    return LP_OK;
}

static void close_window(lp_window *window)
{
    lp_batch_abandon(&window->loading);
    for (size_t i = 0; i < window->count; i++) {
        lp_source_close(&window->sources[i]);
    }
    lp_free(window->sources);
    window->sources = NULL;
    window->count = 0;
}

lp_status lp_loader_start(lp_loader *loader, lp_context *context, lp_store *store,
                          const lp_file_list *files, const lp_task_budget *budget, lp_error *err)
{
    *loader = (lp_loader){.store = store, .files = files, .budget = *budget};
    if (files->count > 0) {
        loader->pool = lp_store_pool(store, files->items[0]->location, context);
    }
    return request(loader, &loader->windows[0], err);
}

lp_status lp_loader_next(lp_loader *loader, lp_window **out, lp_error *err)
{
    *out = &loader->windows[loader->ahead];
    loader->ahead = 1 - loader->ahead;
    close_window(&loader->windows[loader->ahead]);
    LP_TRY(lp_batch_wait(&(*out)->loading, err));
    return request(loader, &loader->windows[loader->ahead], err);
}

void lp_loader_close(lp_loader *loader)
{
    close_window(&loader->windows[0]);
    close_window(&loader->windows[1]);
}
