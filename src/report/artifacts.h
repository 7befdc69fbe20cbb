/* artifacts.h: the files that a compile leaves under target/, as data. They are the same bytes for
 * the same project, and hold no secret. Paths are relative to that folder. */
#pragma once

#include "compile/manifest.h"

#define MANIFEST_FILE "manifest.json"

typedef enum {
    ARTIFACT_MANIFEST,
    ARTIFACT_DAG,
    ARTIFACT_QUERY,
    ARTIFACT_OBJECT,
    ARTIFACT_TEST,
    ARTIFACT_AUDIT,
} ArtifactKind;

typedef struct {
    const char *path;
    ArtifactKind kind;
    const void *subject; /* the Model, Object, SqlTest or Audit, by the kind */
} Artifact;

typedef LIST(Artifact) Artifacts;

/* The manifest, the graph, and then the SQL files, sorted. */
Artifacts artifacts_list(Arena *arena, const Manifest *manifest);

/* The content of the manifest, given that list. */
const char *artifact_manifest_json(Arena *arena, const Manifest *manifest,
                                   const Artifacts *artifacts);

/* Any other file's content. One at a time, with the arena freed in between, keeps memory small.
 * Several threads may call it at once. */
const char *artifact_text(Arena *arena, const Manifest *manifest, const Artifact *artifact);

/* The rest is for the compiler and for the two JSON documents. */

Artifact artifact_of_query(Arena *arena, const Model *model);
Artifacts artifacts_of_model(Arena *arena, const Model *model);
Artifacts artifacts_of_source(Arena *arena, const Source *source);

const char *artifact_dag_json(Arena *arena, const Manifest *manifest);
