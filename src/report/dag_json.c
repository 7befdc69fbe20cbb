/* The graph of sources, models, tests and audits as JSON. Keys are written in sorted order. */
#include "base/text.h"
#include "report/artifacts.h"
#include "report/json_writer.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *from, *to, *type;
} Edge;

typedef LIST(Edge) Edges;

static const char *node_id(Arena *arena, const char *type, const char *name)
{
    return text_format(arena, "%s:%s", type, name);
}

static int compare_edges(const void *left, const void *right)
{
    const Edge *a = left, *b = right;
    int by_origin = strcmp(a->from, b->from);
    return by_origin ? by_origin : strcmp(a->to, b->to);
}

static void add_check(Arena *arena, Edges *edges, const char *type, const char *name,
                      const Models *models)
{
    EACH(i, *models) {
        PUSH(arena, *edges,
             (Edge){node_id(arena, "model", models->items[i]->name), node_id(arena, type, name),
                    type});
    }
}

static Edges list_edges(Arena *arena, const Manifest *manifest)
{
    static const char *const types[] = {"driving_input", "reference", "mutable_reference"};
    Edges edges = {0};
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        EACH(j, model->inputs) {
            const Input *input = &model->inputs.items[j];
            PUSH(arena, edges,
                 (Edge){node_id(arena, input->source ? "source" : "model", input->name),
                        node_id(arena, "model", model->name), types[input->kind]});
        }
        if (model->into)
            PUSH(arena, edges,
                 (Edge){node_id(arena, "model", model->name),
                        node_id(arena, "model", model->into->name), "into"});
    }
    EACH(i, manifest->tests)
        add_check(arena, &edges, "test", manifest->tests.items[i]->name,
                  &manifest->tests.items[i]->targets);
    EACH(i, manifest->audits)
        add_check(arena, &edges, "audit", manifest->audits.items[i]->name,
                  &manifest->audits.items[i]->models);
    if (edges.count > 1)
        qsort(edges.items, edges.count, sizeof *edges.items, compare_edges);
    return edges;
}

static void write_node(JsonWriter *json, const char *type, const char *name)
{
    writer_open(json, NULL, '{');
    writer_text(json, "id", node_id(json->out.arena, type, name));
    writer_text(json, "name", name);
    writer_text(json, "type", type);
    writer_close(json, '}');
}

const char *artifact_dag_json(Arena *arena, const Manifest *manifest)
{
    JsonWriter json = {.out.arena = arena};
    Edges edges = list_edges(arena, manifest);
    Strings macros = map_sorted_keys(arena, manifest->macros);
    Strings models = map_sorted_keys(arena, &manifest->models_by_name);
    writer_open(&json, NULL, '{');
    writer_open(&json, "edges", '[');
    EACH(i, edges) {
        writer_open(&json, NULL, '{');
        writer_text(&json, "edge_type", edges.items[i].type);
        writer_text(&json, "from_id", edges.items[i].from);
        writer_text(&json, "to_id", edges.items[i].to);
        writer_close(&json, '}');
    }
    writer_close(&json, ']');
    writer_texts(&json, "macros", &macros);
    writer_open(&json, "metadata", '{');
    writer_integer(&json, "dag_version", 1);
    writer_text(&json, "tool", manifest->config->tool);
    writer_close(&json, '}');
    writer_open(&json, "nodes", '[');
    EACH(i, manifest->sources)
        write_node(&json, "source", manifest->sources.items[i]->name);
    EACH(i, models)
        write_node(&json, "model", models.items[i]);
    EACH(i, manifest->tests)
        write_node(&json, "test", manifest->tests.items[i]->name);
    EACH(i, manifest->audits)
        write_node(&json, "audit", manifest->audits.items[i]->name);
    writer_close(&json, ']');
    writer_close(&json, '}');
    return buf_text(&json.out);
}
