#include "report/artifacts.h"

#include "base/text.h"
#include "compile/artifact_paths.h"
#include "compile/statements.h"
#include "resource/render.h"
#include "resource/source_kind.h"

#include <stdlib.h>
#include <string.h>

Artifact artifact_of_query(Arena *arena, const Model *model)
{
    return (Artifact){text_format(arena, "compiled/models/%s/%s.sql", model->pipeline->name,
                                  path_part(arena, model->name)),
                      ARTIFACT_QUERY, model};
}

/* `stem` is what the name of each file starts with. */
static Artifacts artifacts_of_objects(Arena *arena, const char *stem, Objects objects)
{
    Artifacts list = {0};
    EACH(i, objects) {
        const Object *object = &objects.items[i];
        if (object->artifact)
            PUSH(arena, list,
                 (Artifact){text_format(arena, "compiled/resources/%s%s.sql", stem,
                                        path_part(arena, object->artifact)),
                            ARTIFACT_OBJECT, object});
    }
    return list;
}

Artifacts artifacts_of_model(Arena *arena, const Model *model)
{
    const char *stem =
        text_format(arena, "models/%s/%s.", model->pipeline->name, path_part(arena, model->name));
    return artifacts_of_objects(arena, stem, model_objects(arena, model, false));
}

Artifacts artifacts_of_source(Arena *arena, const Source *source)
{
    const char *stem = text_format(arena, "sources/%s/", path_part(arena, source->name));
    return artifacts_of_objects(arena, stem, source_objects(arena, source, false));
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
        PUSH(arena, list, (Artifact){test->artifact, ARTIFACT_TEST, test});
    }
    EACH(i, manifest->audits) {
        const Audit *audit = manifest->audits.items[i];
        PUSH(arena, list, (Artifact){audit->artifact, ARTIFACT_AUDIT, audit});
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
        return sql_text(render_query(&render, subject));
    case ARTIFACT_OBJECT:
        return sql_text(((const Object *)subject)->create(&render, subject));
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
    if (artifact->kind == ARTIFACT_DAG)
        return artifact_dag_json(arena, manifest);
    const char *sql = artifact_sql(arena, manifest, artifact);
    Buf text = {.arena = arena};
    buf_reserve(&text, strlen(sql) + 1);
    buf_add(&text, sql);
    buf_byte(&text, '\n');
    return buf_text(&text);
}
