/*
 * socket_address.h: where the server listens. Nothing here touches a network.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "base/error.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} lp_socket_address;

enum { LP_SOCKET_ADDRESS_TEXT_SIZE = INET6_ADDRSTRLEN + sizeof "[]:65535" };

/* "127.0.0.1:7878", "[::1]:0" or "localhost:7878"; a port alone is one of 127.0.0.1. */
lp_status lp_socket_address_parse(const char *text, lp_socket_address *out, lp_error *err);

bool lp_socket_address_is_loopback(const lp_socket_address *address);
socklen_t lp_socket_address_size(const lp_socket_address *address);

/* Writes it as it stands in a URL, and returns `text`. */
const char *lp_socket_address_format(const lp_socket_address *address,
                                     char text[LP_SOCKET_ADDRESS_TEXT_SIZE]);
