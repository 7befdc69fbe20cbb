#include "report/artifacts.h"

#include "base/text.h"
#include "compile/artifact_paths.h"
#include "compile/render.h"

#include <stdlib.h>
#include <string.h>

Artifact artifact_of_query(Arena *arena, const Model *model)
{
    return (Artifact){text_format(arena, "compiled/models/%s/%s.sql", model->pipeline->name,
                                  path_part(arena, model->name)),
                      ARTIFACT_QUERY, model, NULL};
}

static Artifact model_resource(Arena *arena, const Model *model, ArtifactKind kind,
                               const char *suffix, const char *relation)
{
    return (Artifact){text_format(arena, "compiled/resources/models/%s/%s.%s.sql",
                                  model->pipeline->name, path_part(arena, model->name), suffix),
                      kind, model, relation};
}

Artifacts artifacts_of_model(Arena *arena, const Model *model)
{
    Artifacts list = {0};
    if (model->kind == MODEL_VIEW) {
        PUSH(arena, list, model_resource(arena, model, ARTIFACT_VIEW, "view", model->relation));
        return list;
    }
    PUSH(arena, list, model_resource(arena, model, ARTIFACT_TABLE, "table", model->relation));
    PUSH(arena, list, model_resource(arena, model, ARTIFACT_MATERIALIZED_VIEW, "mv", model->view));
    if (model->dead_letter_view)
        PUSH(arena, list,
             model_resource(arena, model, ARTIFACT_DEAD_LETTER_VIEW, "dead_letters.mv",
                            model->dead_letter_view));
    return list;
}

Artifacts artifacts_of_source(Arena *arena, const Source *source)
{
    const char *relations[] = {source->kafka.table, source->relation, source->kafka.view};
    Artifacts list = {0};
    for (size_t i = 0; source->kind == SOURCE_KAFKA && i < COUNT(relations); i++) {
        const char *path =
            text_format(arena, "compiled/resources/sources/%s/%s.sql",
                        path_part(arena, source->name), path_part(arena, relations[i]));
        PUSH(arena, list, (Artifact){path, ARTIFACT_KAFKA_TABLE + i, source, relations[i]});
    }
    return list;
}

static void add_all(Arena *arena, Artifacts *list, Artifacts more)
{
    EACH(i, more)
        PUSH(arena, *list, more.items[i]);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const Artifact *)a)->path, ((const Artifact *)b)->path);
}

Artifacts artifacts_list(Arena *arena, const Manifest *manifest)
{
    Artifacts list = {0};
    const char *dag_file = text_format(arena, "%s_dag.json", manifest->config->tool);
    PUSH(arena, list, (Artifact){MANIFEST_FILE, .kind = ARTIFACT_MANIFEST});
    PUSH(arena, list, (Artifact){dag_file, .kind = ARTIFACT_DAG});
    size_t documents = list.count;
    EACH(i, manifest->sources)
        add_all(arena, &list, artifacts_of_source(arena, manifest->sources.items[i]));
    EACH(i, manifest->models) {
        PUSH(arena, list, artifact_of_query(arena, manifest->models.items[i]));
        add_all(arena, &list, artifacts_of_model(arena, manifest->models.items[i]));
    }
    EACH(i, manifest->tests) {
        const SqlTest *test = manifest->tests.items[i];
        PUSH(arena, list, (Artifact){test->artifact, ARTIFACT_TEST, test, NULL});
    }
    EACH(i, manifest->audits) {
        const Audit *audit = manifest->audits.items[i];
        PUSH(arena, list, (Artifact){audit->artifact, ARTIFACT_AUDIT, audit, NULL});
    }
    qsort(list.items + documents, list.count - documents, sizeof *list.items, compare_paths);
    return list;
}

static const char *artifact_sql(Arena *arena, const Manifest *manifest, const Artifact *artifact)
{
    Render render = {.arena = arena,
                     .database = manifest->config->database,
                     .secrets = SECRETS_MASKED,
                     .cluster = manifest->config->cluster};
    const void *subject = artifact->subject;
    switch (artifact->kind) {
    case ARTIFACT_QUERY:
        render.database = render.cluster = NULL;
        return render_query(&render, subject);
    case ARTIFACT_TABLE:
        return render_model_table(&render, subject);
    case ARTIFACT_MATERIALIZED_VIEW:
        return render_model_materialized_view(&render, subject);
    case ARTIFACT_DEAD_LETTER_VIEW:
        return render_dead_letter_view(&render, subject);
    case ARTIFACT_VIEW:
        return render_terminal_view(&render, subject);
    case ARTIFACT_KAFKA_TABLE:
        return render_kafka_table(&render, subject);
    case ARTIFACT_LANDING_TABLE:
        return render_landing_table(&render, subject);
    case ARTIFACT_LANDING_VIEW:
        return render_landing_view(&render, subject);
    case ARTIFACT_TEST:
        return render_test(arena, manifest, subject)->text;
    case ARTIFACT_AUDIT:
        return span_text(arena, ((const Audit *)subject)->query.text);
    default:
        bug("%s is not SQL", artifact->path);
    }
}

const char *artifact_text(Arena *arena, const Manifest *manifest, const Artifact *artifact)
{
    if (artifact->kind == ARTIFACT_MANIFEST)
        return artifact_manifest_json(arena, manifest);
    if (artifact->kind == ARTIFACT_DAG)
        return artifact_dag_json(arena, manifest);
    Buf text = {.arena = arena};
    buf_add(&text, artifact_sql(arena, manifest, artifact));
    buf_byte(&text, '\n');
    return buf_text(&text);
}
