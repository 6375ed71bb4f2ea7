#include "server/socket_address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/bytes.h"

static bool parse_port(const char *digits, in_port_t *out)
{
    const size_t length = strspn(digits, "0123456789");
    const unsigned long port = strtoul(digits, NULL, 10);
    *out = htons((uint16_t)port);
    return length > 0 && !digits[length] && port <= UINT16_MAX;
}

/* No other name is looked up: what it resolves to could change after it was checked. */
static bool parse_host(char *host, in_port_t port, lp_socket_address *out)
{
    if (host[0] == '[' && lp_ends_with(host, "]")) {
        host[strlen(host) - 1] = '\0';
        *out = (lp_socket_address){.v6 = {.sin6_family = AF_INET6, .sin6_port = port}};
        return inet_pton(AF_INET6, host + 1, &out->v6.sin6_addr) == 1;
    }
    const bool is_local = !host[0] || strcasecmp(host, "localhost") == 0;
    *out = (lp_socket_address){.v4 = {.sin_family = AF_INET, .sin_port = port}};
    return inet_pton(AF_INET, is_local ? "127.0.0.1" : host, &out->v4.sin_addr) == 1;
}

lp_status lp_socket_address_parse(const char *text, lp_socket_address *out, lp_error *err)
{
    const char *colon = strrchr(text, ':');
    const size_t length = colon ? (size_t)(colon - text) : 0;
    char host[LP_SOCKET_ADDRESS_TEXT_SIZE];
    snprintf(host, sizeof host, "%.*s", (int)LP_MIN(length, sizeof host - 1), text);
    in_port_t port;
    if (length >= sizeof host || !parse_port(colon ? colon + 1 : text, &port) ||
        !parse_host(host, port, out)) {
        return lp_fail(err, LP_USAGE,
                       "expected an IP address and a port, such as 127.0.0.1:7878 or [::1]:7878, "
                       "not '%s'",
                       text);
    }
    return LP_OK;
}

bool lp_socket_address_is_loopback(const lp_socket_address *address)
{
    return address->any.sa_family == AF_INET6
               ? IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr)
               : ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

socklen_t lp_socket_address_size(const lp_socket_address *address)
{
    return address->any.sa_family == AF_INET6 ? sizeof address->v6 : sizeof address->v4;
}

const char *lp_socket_address_format(const lp_socket_address *address,
                                     char text[LP_SOCKET_ADDRESS_TEXT_SIZE])
{
    char host[INET6_ADDRSTRLEN] = "";
    if (address->any.sa_family == AF_INET6) {
        inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host);
        snprintf(text, LP_SOCKET_ADDRESS_TEXT_SIZE, "[%s]:%u", host, ntohs(address->v6.sin6_port));
    } else {
        inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host);
        snprintf(text, LP_SOCKET_ADDRESS_TEXT_SIZE, "%s:%u", host, ntohs(address->v4.sin_port));
    }
    return text;
}
