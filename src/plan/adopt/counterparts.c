#include "plan/adopt/counterparts.h"

#include "base/text.h"
#include "catalog/ownership.h"
#include "import/meaning.h"
#include "plan/changes/baseline.h"
#include "plan/rewire/table_move.h"

typedef struct {
    const Catalog *catalog;
    Arena *arena;
    Map taken; /* the views that stand for some model, by name */
} Search;

static AdoptionState standing_of(const Catalog *catalog, const Model *model)
{
    const Relation *holder = catalog_relation(catalog, model->relation);
    if (!holder)
        return ADOPTION_ABSENT;
    bool is_recorded =
        map_get(&catalog->fingerprints, model->name) || model->pipeline->mode == MODE_VIRTUAL;
    return is_recorded && owner_of(catalog, holder, model).kind == OWNER_THIS_PROJECT
               ? ADOPTION_OWNED
               : ADOPTION_HAND_MADE;
}

static Counterpart counterpart_of(const Catalog *catalog, const Model *model)
{
    const Relation *holder = catalog_relation(catalog, model->relation);
    bool is_inner = holder && model->view && view_has_inner_table(holder);
    return (Counterpart){model, standing_of(catalog, model),
                         .relation = is_inner ? holder->target : holder};
}

static bool has_its_name(const Model *model, const Relation *view)
{
    return text_equal(view->name, model->view) || text_equal(view->name, model->name);
}

static bool has_its_meaning(const Search *search, const Counterpart *counterpart,
                            const Relation *view)
{
    return !meaning_query_difference(search->catalog, counterpart->model, view,
                                     counterpart->relation);
}

static bool has_name_and_meaning(const Search *search, const Counterpart *counterpart,
                                 const Relation *view)
{
    return has_its_name(counterpart->model, view) && has_its_meaning(search, counterpart, view);
}

static bool reads_its_input(const Search *search, const Counterpart *counterpart,
                            const Relation *view)
{
    const Relation *input =
        catalog_relation(search->catalog, input_relation(counterpart->model->driving));
    return has_its_name(counterpart->model, view) || relation_reads(view, input) ||
           (input && relation_reads(view, input->target));
}

static bool is_only_writer(const Search *search, const Counterpart *counterpart,
                           const Relation *view)
{
    (void)search;
    (void)view;
    return counterpart->relation->writers.count == 1 && !counterpart->model->into;
}

typedef bool (*Likeness)(const Search *search, const Counterpart *counterpart,
                         const Relation *view);

static void choose_view(Search *search, Counterpart *counterpart, Likeness is_alike)
{
    if (counterpart->state == ADOPTION_ABSENT || !counterpart->model->view)
        return;
    for (size_t i = 0; !counterpart->view && i < counterpart->relation->writers.count; i++) {
        const Relation *view = counterpart->relation->writers.items[i];
        if (catalog_relation(search->catalog, view->name) == view &&
            relation_is(view, "MaterializedView") && !map_get(&search->taken, view->name) &&
            is_alike(search, counterpart, view)) {
            counterpart->view = view;
            map_put(&search->taken, view->name, view);
        }
    }
}

static const char *query_difference(const Search *search, const Counterpart *counterpart)
{
    const Model *model = counterpart->model;
    if (model->seed)
        return "its rows cannot be compared with a seed's file";
    if (model->dead_letter_view)
        return "the model quarantines bad rows, and no hand-made view does";
    if (model->view && !counterpart->view)
        return "no materialized view of this database fills it from the model's input";
    const Relation *live = model->view ? counterpart->view : counterpart->relation;
    const char *clause = meaning_query_difference(search->catalog, model, live,
                                                  model->view ? counterpart->relation : NULL);
    return clause ? text_format(search->arena, "in '%s', %s", live->name, clause) : NULL;
}

static void compare(const Search *search, Counterpart *counterpart)
{
    const Model *model = counterpart->model;
    const Relation *relation = counterpart->relation;
    if (!relation_suits_model(relation, model)) {
        PUSH(search->arena, counterpart->differences,
             text_format(search->arena, "its engine is %s, and the model is a %s", relation->engine,
                         model->kind->noun));
        return;
    }
    if (model->kind->has_table) {
        TableDiff diff = meaning_table_differences(search->catalog, model, relation);
        TableDiff telling = {0};
        EACH(i, diff) {
            if (!table_difference_is_of_comment(&diff.items[i]))
                PUSH(search->arena, telling, diff.items[i]);
        }
        counterpart->differences = table_diff_lines(search->arena, &telling);
    }
    const char *difference = query_difference(search, counterpart);
    if (difference)
        PUSH(search->arena, counterpart->differences, difference);
}

/* The surest signs first, so that a guess for one model does not take the view of another. */
Counterpart *counterparts_find(const Catalog *catalog, const Manifest *manifest)
{
    static const Likeness signs[] = {has_name_and_meaning, has_its_meaning, reads_its_input,
                                     is_only_writer};
    Search search = {catalog, catalog->arena, .taken.arena = catalog->arena};
    Counterpart *all = NEW_ARRAY(search.arena, Counterpart, manifest->models.count);
    EACH(i, manifest->models) {
        all[i] = counterpart_of(catalog, manifest->models.items[i]);
        if (all[i].state == ADOPTION_OWNED && all[i].model->view) {
            all[i].view = catalog_relation(catalog, all[i].model->view);
            map_put(&search.taken, all[i].model->view, all[i].view);
        }
    }
    for (size_t sign = 0; sign < COUNT(signs); sign++) {
        EACH(i, manifest->models) {
            if (all[i].state == ADOPTION_HAND_MADE)
                choose_view(&search, &all[i], signs[sign]);
        }
    }
    EACH(i, manifest->models) {
        if (all[i].state == ADOPTION_HAND_MADE && all[i].model->into && !all[i].view)
            all[i].state = ADOPTION_ABSENT;
        if (all[i].state == ADOPTION_HAND_MADE)
            compare(&search, &all[i]);
    }
    return all;
}
