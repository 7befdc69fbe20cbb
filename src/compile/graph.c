/* Who reads whom. */
#include "base/text.h"
#include "compile/codes.h"
#include "compile/compiler.h"
#include "resource/source_kind.h"

static const Input *schedule_of(Arena *arena, const Model *model)
{
    Source *source = NEW(arena, Source);
    *source = (Source){model->name, model->span, SOURCE_SCHEDULE, .mode = BOUNDARY_NONE,
                       .freshness = {-1, -1}};
    source->schedule = schedule_read(arena, model->header, false);
    Input *input = NEW(arena, Input);
    *input = (Input){model->name, source, .kind = EDGE_DRIVING, .span = model->span};
    return input;
}

static void resolve_inputs(Compiler *compiler, Model *model)
{
    Map seen = {.arena = &compiler->scratch};
    EACH(i, model->query.refs) {
        const Ref *ref = &model->query.refs.items[i];
        Input input = names_resolve(compiler, ref);
        if (map_get(&seen, ref->name))
            continue;
        map_put(&seen, ref->name, ref);
        input.kind = !model->kind->is_triggered ? EDGE_REFERENCE : input.kind;
        PUSH(compiler->arena, model->inputs, input);
    }
    if (model_is_scheduled(model) && model->header)
        model->driving = schedule_of(compiler->arena, model);
    size_t driving_count = 0;
    EACH(i, model->inputs) {
        if (model->inputs.items[i].kind == EDGE_DRIVING)
            model->driving = ++driving_count == 1 ? &model->inputs.items[i] : NULL;
    }
}

typedef enum { UNSEEN, OPEN, PLACED } Mark;

typedef LIST(Input) Inputs;

typedef struct {
    Model *model;
    Inputs earlier;
    size_t next_input;
} Visit;

/* What must come before the model: its inputs, all that fills their tables, and the table that it
 * fills itself. */
static Visit visit_of(Arena *arena, Model *model)
{
    Visit visit = {.model = model};
    EACH(i, model->inputs) {
        Input input = model->inputs.items[i];
        PUSH(arena, visit.earlier, input);
        for (size_t j = 0; input.model && j < input.model->feeders.count; j++) {
            const Model *feeder = input.model->feeders.items[j];
            PUSH(arena, visit.earlier, (Input){feeder->name, .model = feeder, .span = input.span});
        }
    }
    if (model->into)
        PUSH(arena, visit.earlier, feeder_edge(model));
    return visit;
}

/* The model on top of the stack reads `input`, which is further down on it. */
static void report_cycle(Compiler *compiler, const Visit *stack, size_t depth, const Input *input)
{
    enum { SHOWN = 12 };
    const Model *reader = stack[depth - 1].model;
    Diag *diag = diag_error(compiler->diags, CODE_CYCLE, input->span, "model '%s' %s", reader->name,
                            reader == input->model ? "reads itself" : "depends on itself");
    if (reader == input->model)
        return;
    Buf path = {.arena = compiler->arena};
    size_t first = depth - 1;
    while (stack[first].model != input->model && depth - first < SHOWN)
        first--;
    buf_printf(&path, "%s reads %s", reader->name, input->name);
    if (stack[first].model != input->model)
        buf_add(&path, ", and so on");
    for (size_t i = first + 1; i < depth; i++)
        buf_printf(&path, ", which reads %s", stack[i].model->name);
    diag_note(diag, NOWHERE, "%s", buf_text(&path));
}

/* Depth first, with a stack of our own: a chain may be thousands of models long. */
static void order_models(Compiler *compiler)
{
    size_t count = compiler->models.count, placed = 0, depth = 0;
    Mark *marks = NEW_ARRAY(&compiler->scratch, Mark, count);
    Visit *stack = NEW_ARRAY(&compiler->scratch, Visit, count);
    Model **ordered = NEW_ARRAY(compiler->arena, Model *, count);
    EACH(i, compiler->models)
        compiler->models.items[i]->index = i;
    EACH(i, compiler->models) {
        if (marks[i] == UNSEEN)
            stack[depth++] = visit_of(&compiler->scratch, compiler->models.items[i]);
        while (depth > 0) {
            Visit *top = &stack[depth - 1];
            marks[top->model->index] = OPEN;
            if (top->next_input == top->earlier.count) {
                marks[top->model->index] = PLACED;
                ordered[placed++] = stack[--depth].model;
                continue;
            }
            const Input *input = &top->earlier.items[top->next_input++];
            if (input->model && marks[input->model->index] == UNSEEN)
                stack[depth++] =
                    visit_of(&compiler->scratch, compiler->models.items[input->model->index]);
            else if (input->model && marks[input->model->index] == OPEN)
                report_cycle(compiler, stack, depth, input);
        }
    }
    compiler->models.items = ordered;
    compiler->models.capacity = count;
}

static const char *grant_key(Arena *arena, const char *upstream, const char *downstream)
{
    return text_format(arena, "%s/%s", upstream, downstream);
}

static bool names_pipeline(Compiler *compiler, const Value *name)
{
    if (value_is_valid(name) && !manifest_pipeline(compiler->manifest, name->text)) {
        Diag *diag = diag_error(compiler->diags, CODE_BAD_GRANT, name->span,
                                "there is no pipeline '%s'", name->text);
        diag_suggest_key(compiler->diags, diag, name->text, &compiler->manifest->pipelines_by_name);
        return false;
    }
    return value_is_valid(name);
}

/* False if one of them is wrong, so that it is unknown which references they allow. */
static bool read_grants(Compiler *compiler, Map *grants)
{
    const Value *list =
        config_setting(compiler->config, "dependencies.allowed_cross_pipeline_references");
    bool is_known = !value_is(list, VALUE_INVALID);
    for (size_t i = 0; list && i < list->entries.count; i++) {
        const Value *up = value_at(list->entries.items[i].value, "upstream_pipeline");
        const Value *down = value_at(list->entries.items[i].value, "downstream_pipeline");
        bool has_upstream = names_pipeline(compiler, up);
        if (!names_pipeline(compiler, down) || !has_upstream) {
            is_known = false;
            continue;
        }
        const char *key = grant_key(compiler->arena, up->text, down->text);
        if (text_equal(up->text, down->text))
            diag_error(compiler->diags, CODE_BAD_GRANT, down->span,
                       "pipeline '%s' needs no grant to read itself", up->text);
        else if (map_get(grants, key))
            diag_error(compiler->diags, CODE_BAD_GRANT, up->span,
                       "the grant from '%s' to '%s' is listed twice", up->text, down->text);
        map_put(grants, key, up);
    }
    return is_known;
}

/* `grants` is NULL if any pipeline may read any other. */
static void check_edge(Compiler *compiler, const Map *grants, const Model *model,
                       const Input *input)
{
    const Pipeline *own = model->pipeline, *other = input->model->pipeline;
    Diags *diags = compiler->diags;
    if (own->mode != other->mode && !own->folder->is_mode_unknown &&
        !other->folder->is_mode_unknown) {
        Diag *diag = diag_error(diags, CODE_MIXED_MODES, input->span,
                                "model '%s' is in a %s pipeline, but reads '%s' from the %s "
                                "pipeline '%s'",
                                model->name, pipeline_mode_names[own->mode], input->name,
                                pipeline_mode_names[other->mode], other->name);
        if (other->folder->is_of_seeds)
            diag_hint(diag,
                      "seeds take the mode of the first model that reads one; put 'pipeline: %s' "
                      "in this seed's YAML file",
                      own->name);
        else
            diag_hint(diag, "give both pipelines the same mode");
    } else if (own != other && grants && !other->folder->is_of_seeds &&
               !map_get(grants, grant_key(&compiler->scratch, other->name, own->name))) {
        Diag *diag = diag_error(diags, CODE_REFERENCE_SCOPE, input->span,
                                "pipeline '%s' may not read model '%s' of pipeline '%s'", own->name,
                                input->name, other->name);
        diag_hint(diag,
                  "add [[dependencies.allowed_cross_pipeline_references]] with upstream_pipeline = "
                  "\"%s\" and downstream_pipeline = \"%s\"",
                  other->name, own->name);
    }
}

/* A model that strays is reported, but not those of its pipeline that follow it. */
static void trace_source(Compiler *compiler, Model *model, Pipeline *pipeline)
{
    const Input *driving = model->driving;
    model->source = !driving ? NULL : driving->model ? driving->model->source : driving->source;
    if (model->source && !source_is_declared(model->source))
        return;
    if (!pipeline->source)
        pipeline->source = model->source;
    if (!model->source || model->source == pipeline->source ||
        (driving->model && driving->model->pipeline == pipeline))
        return;
    Diag *diag =
        diag_error(compiler->diags, CODE_TWO_SOURCES, driving->span,
                   "model '%s' is fed by source '%s', but its pipeline '%s' by '%s'", model->name,
                   model->source->name, pipeline->name, pipeline->source->name);
    diag_hint(diag, "a pipeline has one source; move the model to a pipeline of its own");
}

static void choose_mode_of_seeds(const Compiler *compiler)
{
    EACH(i, compiler->models) {
        const Model *model = compiler->models.items[i];
        EACH(j, model->inputs) {
            const Model *input = model->inputs.items[j].model;
            if (input && input->pipeline->folder->is_of_seeds) {
                ((Pipeline *)input->pipeline)->mode = model->pipeline->mode;
                return;
            }
        }
    }
}

void graph_build(Compiler *compiler)
{
    EACH(i, compiler->models)
        resolve_inputs(compiler, compiler->models.items[i]);
    EACH(i, compiler->models)
        feeder_find_table(compiler, compiler->models.items[i]);
    choose_mode_of_seeds(compiler);
    order_models(compiler);

    Map grants = {.arena = compiler->arena};
    const Value *scope = config_setting(compiler->config, "dependencies.model_reference_scope");
    bool is_scoped =
        read_grants(compiler, &grants) && text_equal(value_text(scope, "", NULL), "pipeline");
    EACH(i, compiler->models) {
        Model *model = compiler->models.items[i];
        Pipeline *pipeline = (Pipeline *)model->pipeline;
        model->index = i;
        PUSH(compiler->arena, compiler->manifest->models, model);
        PUSH(compiler->arena, pipeline->models, model);
        trace_source(compiler, model, pipeline);
        model->mixes_streams =
            model->into || model->feeders.count > 0 ||
            (model->driving && model->driving->model && model->driving->model->mixes_streams);
        if (model->into) {
            Input edge = feeder_edge(model);
            check_edge(compiler, is_scoped ? &grants : NULL, model, &edge);
        }
        EACH(j, model->inputs) {
            if (model->inputs.items[j].model)
                check_edge(compiler, is_scoped ? &grants : NULL, model, &model->inputs.items[j]);
        }
    }
    arena_clear(&compiler->scratch);
}
