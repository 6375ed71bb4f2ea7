#include "store/http_idle.h"

#include <pthread.h>
#include <xxhash.h>

#include "store/url.h"

/* Beyond as many as were ever in use at once: those of catalogs and token services, say. */
enum { SPARE_CONNECTIONS = 16 };

static struct {
    pthread_mutex_t lock;
    lp_http_connection *newest;
    size_t idle;
    size_t in_use;
    size_t most_in_use;
    size_t clients;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Called with the lock held. */
static lp_http_connection *unlink_at(lp_http_connection **link)
{
    lp_http_connection *connection = *link;
    *link = connection->next_idle;
    shared.idle--;
    return connection;
}

void lp_http_idle_join(void)
{
    pthread_mutex_lock(&shared.lock);
    shared.clients++;
    pthread_mutex_unlock(&shared.lock);
}

void lp_http_idle_leave(void)
{
    pthread_mutex_lock(&shared.lock);
    shared.clients--;
    while (shared.clients == 0 && shared.newest) {
        lp_http_connection_close(unlink_at(&shared.newest));
    }
    pthread_mutex_unlock(&shared.lock);
}

/* Called with the lock held. The newest for the host; else the oldest of all, if too many are open.
 */
static lp_http_connection *choose(uint64_t host)
{
    for (lp_http_connection **link = &shared.newest; *link; link = &(*link)->next_idle) {
        const bool is_surplus = !(*link)->next_idle && shared.idle + shared.in_use >
                                                           shared.most_in_use + SPARE_CONNECTIONS;
        if ((*link)->host == host || is_surplus) {
            return unlink_at(link);
        }
    }
    return NULL;
}

lp_http_connection *lp_http_idle_take(const char *url)
{
    const lp_cursor name = lp_url_split(url).host;
    const uint64_t host = XXH3_64bits(name.data, name.len);
    pthread_mutex_lock(&shared.lock);
    shared.in_use++;
    shared.most_in_use = LP_MAX(shared.most_in_use, shared.in_use);
    lp_http_connection *connection = choose(host);
    pthread_mutex_unlock(&shared.lock);

    if (connection && connection->host != host) {
        lp_http_connection_close(connection);
        connection = NULL;
    }
    if (!connection && (connection = lp_http_connection_open())) {
        connection->host = host;
    }
    return connection;
}

void lp_http_idle_return(lp_http_connection *connection)
{
    pthread_mutex_lock(&shared.lock);
    shared.in_use--;
    if (connection) {
        connection->next_idle = shared.newest;
        shared.newest = connection;
        shared.idle++;
    }
    pthread_mutex_unlock(&shared.lock);
}
