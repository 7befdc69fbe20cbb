/* answer.h: making sense of what came back over HTTP. Private to the client. */
#pragma once

#include "clickhouse/client.h"

typedef struct {
    long status;
    bool is_from_clickhouse;
    int exception_code;        /* X-ClickHouse-Exception-Code, or 0 */
    const char *exception_tag; /* X-ClickHouse-Exception-Tag, or NULL */
    const char *server_name;   /* X-ClickHouse-Server-Display-Name, or NULL */
    int64_t written_rows;
    Buf body;
} Answer;

/* Takes in one line of the answer's head. */
void answer_add_header(Answer *answer, const char *line, size_t length);

/* True if the head alone shows that the statement failed. */
bool answer_is_refusal(const Answer *answer);

/* If the answer holds a failure, which may follow good rows under status 200, describes it in
 * `reply`, cuts it from the body and returns true. */
bool answer_take_failure(Answer *answer, Reply *reply);
