/* What the end-to-end tests cannot wait for: the commands' time limits are minutes long. */
#include "test.h"

#include "clickhouse/client.h"

#include <arpa/inet.h>
#include <unistd.h>

TEST(a_server_that_never_answers_times_out)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int silent = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(silent, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(silent, 1), 0);
    assert_int_equal(getsockname(silent, (struct sockaddr *)&address, &size), 0);

    Connection connection = {
        .host = "127.0.0.1", .port = ntohs(address.sin_port), .username = "u", .password = ""};
    Client *client = client_open(t->arena, &connection);
    Reply reply = client_send(client, t->arena, &(Request){LITERAL("SELECT 1"), .timeout_ms = 200});
    client_report(client, t->diags, &reply, "count");
    client_close(client);
    close(silent);
    EXPECT_CONTAINS(test_findings(t), "timed out after 200 ms [STB-RUNTIME-003]");
}

TEST(no_part_of_a_secret_is_left_whatever_the_others_are)
{
    static const struct {
        const char *secrets[2], *message, *want;
    } cases[] = {
        {{"orders", "orders-7Qx"}, "as orders-7Qx in orders", "as *** in ***"},
        {{"orders-7Qx", "orders"}, "as orders-7Qx in orders", "as *** in ***"},
        {{"abcd", "cdef"}, "(abcdef)", "(***)"},
        {{"", "it's"}, "it's, or 'it\\'s'", "***, or '***'"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Strings secrets = {(const char **)cases[i].secrets, .count = 2};
        assert_string_equal(secrets_masked(t->arena, &secrets, cases[i].message), cases[i].want);
    }
}
