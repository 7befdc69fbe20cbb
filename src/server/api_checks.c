/* Tests and audits. They change no table, so they run in the server itself. */
#include "base/json.h"
#include "base/text.h"
#include "quality/audit_record.h"
#include "quality/check_run.h"
#include "quality/test_record.h"
#include "server/api.h"
#include "server/documents.h"
#include "server/state.h"

typedef struct {
    const SqlTest *test;
    const Audit *audit;
} RequestedCheck;

/* Reports and returns false unless the body names one. */
static bool find_check(Call *call, RequestedCheck *check)
{
    const char *kind = call_text(call, call->body, "kind");
    const char *name = call_text(call, call->body, "name");
    *check = (RequestedCheck){0};
    EACH(i, call->manifest->tests) {
        if (text_equal(kind, "test") && text_equal(call->manifest->tests.items[i]->name, name))
            check->test = call->manifest->tests.items[i];
    }
    EACH(i, call->manifest->audits) {
        if (text_equal(kind, "audit") && text_equal(call->manifest->audits.items[i]->name, name))
            check->audit = call->manifest->audits.items[i];
    }
    if (!check->test && !check->audit)
        call_refuse(call, HTTP_NOT_FOUND, "there is no such test or audit");
    return check->test || check->audit;
}

static const char *test_text(Arena *arena, const SqlTest *test)
{
    Strings parts = {0};
    EACH(i, test->parts)
        PUSH(arena, parts, span_text(arena, test->parts.items[i].query.text));
    return text_format(arena, "WITH %s", strings_join(arena, &parts, ",\n"));
}

static json_t *api_check(Call *call)
{
    RequestedCheck check;
    if (!find_check(call, &check))
        return NULL;
    const char *sql = check.test ? test_text(call->arena, check.test)
                                 : span_text(call->arena, check.audit->query.text);
    return JSON_OBJECT({"sql", highlight_json(call->arena, sql)});
}

static json_t *run_test(Call *call, const SqlTest *test)
{
    TestRun run = {call->queries.client, call->diags, .manifest = call->manifest};
    PUSH(call->arena, run.tests, test);
    tests_run(&run);
    return run.results.count > 0 ? test_result_json(&run.results.items[0]) : NULL;
}

static json_t *run_audit(Call *call, const Audit *audit)
{
    AuditRun run = {call->queries.client, call->diags, call->manifest,
                    .deferral = DEFER_WHEN_UNBUILT};
    PUSH(call->arena, run.audits, audit);
    check_run_audits(&run);
    return run.results.count > 0 ? audit_result_json(&run.results.items[0]) : NULL;
}

static json_t *api_run_check(Call *call)
{
    RequestedCheck check;
    /* The result would be that of the last version that compiled, and not of the files. */
    if (call->server->is_broken)
        return call_refuse(call, HTTP_CONFLICT, "the project has errors; correct them first");
    if (!find_check(call, &check))
        return NULL;
    if (atomic_exchange(&call->server->is_checking, true))
        return call_refuse(call, HTTP_CONFLICT, "another test or audit is running");
    json_t *result = check.test ? run_test(call, check.test) : run_audit(call, check.audit);
    call->server->is_checking = false;
    server_log(call->server, "Ran %s '%s': %s", check.test ? "test" : "audit",
               check.test ? check.test->name : check.audit->name,
               result ? row_text(result, "status") : "no result");
    worker_wake(&call->server->workers[WORKER_WAREHOUSE]);
    return result;
}

const Route check_routes[] = {
    {"check", api_check, NEEDS_PROJECT, "kind name"},
    {"check/run", api_run_check, NEEDS_WAREHOUSE, "kind name"},
    {0},
};
