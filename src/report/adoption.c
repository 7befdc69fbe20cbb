#include "report/adoption.h"

#include "base/grid.h"
#include "base/json.h"
#include "base/text.h"
#include "plan/rewire/table_move.h"

static Strings passed_names(const Adoption *adoption, AdoptionState state)
{
    Strings names = {0};
    EACH(i, adoption->passed) {
        if (adoption->passed.items[i]->state == state)
            PUSH(adoption->plan->arena, names, adoption->passed.items[i]->model->name);
    }
    return names;
}

static const char *view_text(Arena *arena, const Counterpart *counterpart)
{
    const Relation *view = counterpart->view;
    if (!view)
        return "";
    if (view_has_inner_table(view))
        return text_format(arena, "the inner table takes the view's name, and %s fills it",
                           counterpart->model->view);
    return text_equal(view->name, counterpart->model->view)
               ? view->name
               : text_format(arena, "%s -> %s", view->name, counterpart->model->view);
}

static const char *size_text(Arena *arena, const Counterpart *counterpart)
{
    if (counterpart->model->into)
        return "one more stream";
    if (relation_is_query(counterpart->relation))
        return relation_kind(counterpart->relation);
    return text_counted(arena, (uint64_t)counterpart->relation->rows, "row");
}

static void add_models(Buf *out, const Adoption *adoption)
{
    Grid grid = {0};
    EACH(i, adoption->adopted) {
        const Counterpart *counterpart = adoption->adopted.items[i];
        const Model *model = counterpart->model;
        GRID_ROW(out->arena, grid, model->name, model->relation, size_text(out->arena, counterpart),
                 view_text(out->arena, counterpart));
    }
    buf_add(out, "\nModels\n");
    grid_put(out, &grid, "  ", 0);
    EACH(i, adoption->adopted) {
        const Counterpart *counterpart = adoption->adopted.items[i];
        if (counterpart->differences.count > 0)
            buf_printf(out, "\n%s differs from its model, so the next build replaces it\n  %s\n",
                       counterpart->model->relation,
                       strings_join(out->arena, &counterpart->differences, "\n  "));
    }
}

const char *adoption_text(const Adoption *adoption)
{
    const Plan *plan = adoption->plan;
    Buf out = {.arena = plan->arena};
    buf_printf(&out, "Adoption for target '%s' in database '%s'\n", plan->manifest->config->target,
               plan->catalog->database);
    if (adoption->adopted.count > 0)
        add_models(&out, adoption);
    Strings owned = passed_names(adoption, ADOPTION_OWNED),
            absent = passed_names(adoption, ADOPTION_ABSENT);
    if (owned.count > 0)
        buf_printf(&out, "\nThis project's already: %s\n", text_name_list(out.arena, &owned));
    if (absent.count > 0)
        buf_printf(&out, "\nNot in the database, and left for 'stb build --changed': %s\n",
                   text_name_list(out.arena, &absent));
    if (adoption->paused.count > 0)
        buf_printf(&out, "\nPaused for a moment: %s\n",
                   text_name_list(out.arena, &adoption->paused));
    buf_add(&out, adoption->adopted.count > 0 ? "\nEvery table keeps its rows. Those that arrive "
                                                "meanwhile may come a few seconds late.\n"
                                              : "\nThere is nothing to adopt.\n");
    return buf_text(&out);
}

const char *adoption_result_text(const Adoption *adoption)
{
    Arena *arena = adoption->plan->arena;
    return adoption->adopted.count == 0
               ? adoption_text(adoption)
               : text_format(arena,
                             "Adopted %s. After an edit, 'stb plan --changed' shows what a build "
                             "would do.\n",
                             text_counted(arena, adoption->adopted.count, "model"));
}

json_t *adoption_json(const Adoption *adoption)
{
    json_t *models = json_array();
    EACH(i, adoption->adopted) {
        const Counterpart *counterpart = adoption->adopted.items[i];
        const Relation *view = counterpart->view;
        json_array_append_new(
            models, JSON_OBJECT({"model", json_text(counterpart->model->name)},
                                {"relation", json_text(counterpart->model->relation)},
                                {"view", json_text(view ? counterpart->model->view : NULL)},
                                {"former_view", json_text(view ? view->name : NULL)},
                                {"differences", json_strings(&counterpart->differences)}));
    }
    Strings owned = passed_names(adoption, ADOPTION_OWNED),
            absent = passed_names(adoption, ADOPTION_ABSENT);
    return JSON_OBJECT({"database", json_text(adoption->plan->catalog->database)},
                       {"adopted", models}, {"already_owned", json_strings(&owned)},
                       {"absent", json_strings(&absent)});
}
