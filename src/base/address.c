#include "base/address.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <string.h>

char *address_text(Arena *arena, const char *host, int port)
{
    bool is_bare_ipv6 = host[0] != '[' && strchr(host, ':') != strrchr(host, ':');
    return text_format(arena, is_bare_ipv6 ? "[%s]:%d" : "%s:%d", host, port);
}

bool address_is_loopback(const char *host)
{
    struct in_addr four;
    struct in6_addr six;
    return text_equal_any_case(host, "localhost") || text_equal(host, "[::1]") ||
           (inet_pton(AF_INET, host, &four) == 1 && ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six));
}

const char *address_host(Arena *arena, const char *address)
{
    bool is_bracketed = *address == '[';
    return text_copy_bytes(arena, address + is_bracketed,
                           strcspn(address + is_bracketed, is_bracketed ? "]" : ":"));
}
