/* What a compiled project says that no artifact shows. */
#include "test.h"

#include "base/file.h"
#include "base/text.h"
#include "operation/workspace.h"
#include "resource/render.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROJECT_FILE "streambuild_project.toml"
#define LOCAL_FILE "streambuild_local.toml"
#define PIPELINE_FILE "pipelines/pl__a/pipeline.toml"
#define MODEL_FILE "pipelines/pl__a/m.sql"
#define HEAD "name = 'p'\ndefault_target = 'dev'\n[targets.dev]\n"
#define SORTED "MODEL (order_by ['tuple()'] "
#define LINEAGE "SELECT 1::Int32 AS _replay_partition, 1::Int64 AS _replay_offset "
#define FROM " FROM __source(feed) "

/* Pairs of path and content, over a project that compiles. */
#define FILES(...) ((const char *[]){__VA_ARGS__, NULL})

static void write_files(Test *t, const char *root, const char *const *files)
{
    for (; *files; files += 2)
        assert_true(file_write(path_join(t->arena, root, files[0]), files[1], strlen(files[1])));
}

static const Manifest *compile_with(Test *t, Overrides overrides, const char *const *files)
{
    overrides.project_dir = folder_make_temporary(t->arena, "stb-test-");
    write_files(t, overrides.project_dir,
                FILES(PROJECT_FILE, HEAD, MODEL_FILE, SORTED ");" LINEAGE FROM, "sources/s.yml",
                      "sources:\n"
                      "- {name: feed, kind: kafka, topic: t, broker_list: b,\n"
                      "   replay_boundary: {mode: offsets}}\n"
                      "- {name: crm, kind: postgres, host: h, database: d, table: t, user: u,\n"
                      "   refresh: 1 DAY, password_env: STB_TEST_SECRET}\n"));
    write_files(t, overrides.project_dir, files);
    const Manifest *manifest = workspace_compile(t->diags, &overrides);
    path_remove(overrides.project_dir);
    EXPECT_TEXT(manifest ? "" : test_findings(t), "");
    return manifest;
}

static const Model *model_of(Test *t, const char *const *files)
{
    return manifest_model(compile_with(t, (Overrides){0}, files), "m");
}

TEST(aggregates_lineage_and_anchors)
{
    static const struct {
        const char *header, *query;
        bool is_aggregate, keeps_lineage, is_anchor;
    } cases[] = {
        {"", LINEAGE FROM, false, true, true},
        {"", "SELECT 1::Int64 AS _replay_offset" FROM, false, false, false},
        {"", LINEAGE FROM "GROUP BY 1", true, true, false},
        {"", LINEAGE FROM "WHERE 1 IN (SELECT groupArrayIf(a, b))", true, true, false},
        {"", LINEAGE FROM "WHERE finalizeAggregation(a)", true, true, false},
        {"", LINEAGE FROM "QUALIFY row_number() OVER () = 1", true, true, false},
        {"", LINEAGE FROM "WHERE multiIf(arrayMap(x -> x, a), 1, 0) LIMIT 1 BY a", false, true,
         true},
        {"engine ReplicatedSummingMergeTree", LINEAGE FROM, true, true, false},
        {"engine ReplacingMergeTree", LINEAGE FROM, false, true, true},
        {"replay_anchor never", LINEAGE FROM, false, true, false},
        {"", LINEAGE FROM ", __ref(crm, ref_type=reference)", false, true, true},
        {"", LINEAGE FROM ", __ref(crm, ref_type=mutable)", false, true, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *text = text_format(t->arena, SORTED "%s); %s", cases[i].header, cases[i].query);
        const Model *model = model_of(t, FILES(MODEL_FILE, text));
        assert_int_equal(model->is_aggregate, cases[i].is_aggregate);
        assert_int_equal(model->keeps_lineage, cases[i].keeps_lineage);
        assert_int_equal(model->is_anchor, cases[i].is_anchor);
    }
}

TEST(the_nearest_policy_is_taken_whole_but_replay_settings_merge)
{
    const Model *model = model_of(
        t, FILES(PROJECT_FILE,
                 HEAD "[defaults]\npipeline_mode = 'virtual'\nreplay_on_change.breaking = 'full'\n"
                      "bounded_replay_fallback = 'bounded_without_history'\n"
                      "models.on_row_error = 'fail'",
                 PIPELINE_FILE,
                 "replay_on_change.non_breaking = 'bounded-2m'\n"
                 "defaults.models.on_row_error = 'quarantine'\n"
                 "execution.replay.settings = {b = true, a = 1}",
                 MODEL_FILE, SORTED "execution_settings (replay (a 'x y')));" LINEAGE FROM));
    assert_false(model->on_breaking_change.is_set);
    assert_int_equal(model->on_non_breaking_change.lookback_seconds, 120);
    assert_int_equal(model->replay_fallback, FALLBACK_BOUNDED_WITHOUT_HISTORY);
    assert_non_null(model->dead_letter_view);
    assert_int_equal(model->replay_settings.count, 2);
    EXPECT_TEXT(model->replay_settings.items[0].value, "x y");
    EXPECT_TEXT(model->replay_settings.items[1].value, "1");
}

TEST(an_empty_protection_table_protects)
{
    const Manifest *manifest =
        compile_with(t, (Overrides){0},
                     FILES(PIPELINE_FILE, "[protection]", "pipelines/pl__é b/pipeline.toml",
                           "protection.warning = 'Careful'", "pipelines/pl__é b/v.sql",
                           "MODEL (kind view); SELECT 1::Int8 AS a"));
    EXPECT_TEXT(manifest->pipelines.items[0]->protection_confirmation, "pl__a");
    EXPECT_TEXT(manifest->pipelines.items[1]->protection_confirmation, "CONFIRM_pl____b");
    EXPECT_TEXT(manifest->pipelines.items[1]->protection_warning, "Careful");
}

TEST(an_audit_inherits_key_by_key)
{
    const Manifest *manifest =
        compile_with(t, (Overrides){0},
                     FILES(PROJECT_FILE, HEAD "[defaults.audits]\nevery = '1h'\nwarmup = '1m'",
                           PIPELINE_FILE, "audit_defaults.warmup = '2m'", "audits/a.sql",
                           "AUDIT (name a); SELECT 1 FROM __ref(m)\n"
                           "AUDIT (name b, scheduled false, warmup 0s); SELECT 1 FROM __ref(m)"));
    assert_int_equal(manifest->audits.items[0]->every_seconds, 3600);
    assert_int_equal(manifest->audits.items[0]->warmup_seconds, 120);
    assert_int_equal(manifest->audits.items[1]->every_seconds, 0);
    assert_int_equal(manifest->audits.items[1]->warmup_seconds, 0);
}

TEST(a_stand_in_takes_the_name_of_what_it_replaces)
{
    const Model *model =
        model_of(t, FILES(MODEL_FILE,
                          SORTED "); SELECT 1::Int8 AS a FROM __ref(feed) FINAL, __ref(feed) b"));
    Render render = {t->arena, "db", .driver = LITERAL("(SELECT 1)")};
    EXPECT_TEXT(sql_text(render_query(&render, model)),
                "SELECT 1::Int8 AS a FROM (SELECT 1) AS raw__feed , (SELECT 1) b");
}

TEST(a_postgres_password_that_is_not_set_is_reported_only_when_it_is_needed)
{
    const Model *model =
        model_of(t, FILES(MODEL_FILE, SORTED "); SELECT 1::Int8 AS a FROM __source(crm)"));
    assert_false(render_check_secrets(t->diags, model));
    EXPECT_CONTAINS(test_findings(t), "STB_TEST_SECRET");
}

TEST(a_postgres_password_is_masked_unless_it_is_revealed)
{
    setenv("STB_TEST_SECRET", "it's", 1);
    const Model *model =
        model_of(t, FILES(MODEL_FILE, SORTED "); SELECT 1::Int8 AS a FROM __source(crm)"));
    unsetenv("STB_TEST_SECRET");
    assert_true(render_check_secrets(t->diags, model));
    EXPECT_CONTAINS(sql_text(render_query(&(Render){.arena = t->arena}, model)), "'u', '***')");
    EXPECT_CONTAINS(sql_text(render_query(&(Render){t->arena, .secrets = SECRETS_REVEALED}, model)),
                    "'u', 'it\\'s')");
}

#define SERVER "[connection]\nhost = 'p'\nport = 1\nusername = 'p'\npassword = 'p'\n"

/* `variables` is words of the form NAME=value. */
static const char *connection_text(Test *t, const char *project, const char *local,
                                   const char *variables, Overrides flags)
{
    const char *file = text_format(t->arena, HEAD "%s", project);
    const Config *config =
        compile_with(t, flags, FILES(PROJECT_FILE, file, LOCAL_FILE, local))->config;
    char **outer = environ;
    Strings words = text_split(t->arena, variables, " ");
    PUSH(t->arena, words, NULL);
    environ = (char **)words.items;
    Connection c;
    t->diags->list.count = 0;
    bool ok = config_connection(config, t->diags, &c);
    environ = outer;
    if (!ok || c.embedded)
        return ok ? "embedded" : test_findings(t);
    return text_format(t->arena, "%s://%s:%s@%s:%d/%zu", c.secure ? "https" : "http", c.username,
                       c.password, c.host, c.port, c.settings.count);
}

TEST(the_connection_merges_key_by_key)
{
    static const struct {
        const char *project, *local, *variables;
        Overrides flags;
        const char *want;
    } cases[] = {
        {"connection = {host = 't', username = 't', password = 't'}\n" SERVER,
         "connection.host = 'l'\ntargets.dev.connection = {host = 'lt', username = 'lt'}", "",
         .want = "http://lt:t@l:1/0"},
        {SERVER,
         "",
         "SQLTIDE_CLICKHOUSE_HOST=new STREAMBUILD_CLICKHOUSE_HOST=old SQLTIDE_CLICKHOUSE_PORT= "
         "STREAMBUILD_CLICKHOUSE_PORT=8443 STREAMBUILD_CLICKHOUSE_USERNAME=e",
         {.username = "flag"},
         "https://flag:p@new:8443/0"},
        {SERVER "environment = false",
         "",
         "SQLTIDE_CLICKHOUSE_HOST=e",
         {.port = "2"},
         "http://p:p@p:2/0"},
        {SERVER "settings = {a = 1, b = 2}", "[connection]\nport = '${ENV:P}'\nsettings.c = 3",
         "P=9", .want = "http://p:p@p:9/1"},
        {SERVER,
         "connection.password = '${ENV:UNSET}'",
         "",
         {.password = "${x}"},
         "http://p:${x}@p:1/0"},
        {SERVER, "connection.password = '${ENV:UNSET}'", "", .want = "UNSET is not set"},
        {SERVER "embedded = true", "connection.password = '${ENV:UNSET}'", "", .want = "embedded"},
        {SERVER "embedded = true", "connection.host = 'l'", "", .want = "http://p:p@l:1/0"},
        {SERVER "embedded = true", "", "SQLTIDE_CLICKHOUSE_HOST=e", .want = "http://p:p@e:1/0"},
        {SERVER, "connection.embedded = true", "", .want = "embedded"},
        {SERVER, "connection.host = 'https://h'", "", .want = "without a scheme"},
        {SERVER "secur = true", "", "", .want = "did you mean 'secure'"},
        {"",
         "",
         "",
         {.host = "h", .port = "1", .password = ""},
         "--username, or set STREAMBUILD_CLICKHOUSE_USERNAME"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        EXPECT_CONTAINS(connection_text(t, cases[i].project, cases[i].local, cases[i].variables,
                                        cases[i].flags),
                        cases[i].want);
}
