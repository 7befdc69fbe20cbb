#include "plan/rewire/rewire_check.h"

#include "base/text.h"
#include "catalog/dependants.h"
#include "import/live_view.h"
#include "plan/fill_first/choice.h"
#include "plan/rewire/codes.h"

static Diag *refuse(Diags *diags, const char *subject, const char *reason)
{
    return diag_error(diags, CODE_CANNOT_REWIRE, NOWHERE, "%s: %s", subject, reason);
}

static const char *cannot_replace(Arena *arena, const Relation *view)
{
    return text_format(arena, "the view '%s' cannot be replaced while rows arrive", view->name);
}

static void check_server(const Parking *parking, Diags *diags)
{
    static const char subject[] = "views cannot be replaced while rows arrive";
    const Catalog *catalog = parking->plan->catalog;
    SwapObstacle obstacle = swap_obstacle_in_database(catalog);
    if (!obstacle.reason)
        obstacle = swap_obstacle_in_sight(catalog, parking->consumers.count > 0);
    if (obstacle.reason)
        refuse(diags, subject, obstacle.reason)->hint = obstacle.remedy;
}

/* Its twin runs its query as the server shows it, for longer than the old views are there. */
static void check_twin(const Relation *view, const ViewChanges *changes, Diags *diags)
{
    Arena *arena = diags->arena;
    if (live_hides_secret(arena, view))
        refuse(diags, cannot_replace(arena, view), "its query has a secret that the server hides");
    EACH(i, view->reads) {
        const Relation *read = view->reads.items[i];
        if (change_of_view(changes, read) && !view_has_inner_table(read))
            refuse(diags, cannot_replace(arena, view),
                   text_format(arena, "it reads '%s' through the view '%s', which goes too",
                               read->target->name, read->name));
    }
}

/* What a stuck source delivers again would pass while the view that throws is gone. */
bool rewire_check_consumers(const ViewChanges *changes, Diags *diags)
{
    Map seen = {.arena = diags->arena};
    EACH(i, *changes) {
        Relations above = relation_upstream(diags->arena, changes->items[i].view);
        EACH(j, above) {
            const Relation *consumer = above.items[j];
            if (!consumer->consumer_error || map_get(&seen, consumer->name))
                continue;
            map_put(&seen, consumer->name, consumer);
            refuse(diags, cannot_replace(diags->arena, changes->items[i].view),
                   text_format(diags->arena, "'%s' is stuck: %s", consumer->name,
                               consumer->consumer_error))
                ->hint = "correct that first";
        }
    }
    return seen.entries.count == 0;
}

static void check_neighbours(const TableMove *move, const Relations *views, const char *verb,
                             const ViewChanges *changes, Diags *diags)
{
    EACH(i, *views) {
        const Relation *view = views->items[i];
        if (!change_of_view(changes, view))
            refuse(
                diags,
                text_format(diags->arena, "'%s' cannot become '%s'", move->table->name, move->name),
                text_format(diags->arena, "'%s.%s' %s it by that name", view->database, view->name,
                            verb))
                ->hint =
                "make that view a model of this project, and take it over with 'stb adopt'";
    }
}

static void check_nodes(const Relation *relation, Diags *diags)
{
    if (relation->is_refreshable || relation->absent_on.count + relation->differs_on.count == 0)
        return;
    const Strings *nodes = relation->absent_on.count ? &relation->absent_on : &relation->differs_on;
    refuse(diags, text_format(diags->arena, "'%s' is not the same on every node", relation->name),
           text_format(diags->arena, "it %s on %s",
                       relation->absent_on.count ? "is missing" : "differs",
                       text_name_list(diags->arena, nodes)));
}

bool rewire_check(const Parking *parking, const ViewChanges *changes, Diags *diags)
{
    size_t errors = diags->errors;
    check_server(parking, diags);
    EACH(i, *changes)
        check_nodes(changes->items[i].view, diags);
    Relations twinned = parking_views(parking);
    EACH(i, twinned)
        check_twin(twinned.items[i], changes, diags);
    EACH(i, *parking->moves) {
        const TableMove *move = &parking->moves->items[i];
        check_nodes(move->table, diags);
        check_neighbours(move, &move->table->writers, "writes to", changes, diags);
        if (move->is_old_name_dropped)
            check_neighbours(move, &move->table->readers, "reads", changes, diags);
    }
    return diags->errors == errors;
}

/* A view with a definer runs in a context of its own, which shares no scalar with the others. Some
 * servers give one to every new view. */
void add_rewire_assertion(const Parking *parking, const Strings *paused)
{
    Plan *plan = parking->plan;
    Relations twinned = parking_views(parking);
    Strings names = {0};
    EACH(i, twinned) {
        if (!is_fed_by_queue(plan->arena, twinned.items[i], paused))
            continue;
        PUSH(plan->arena, names, twinned.items[i]->name);
        PUSH(plan->arena, names, parking_twin_name(parking, i));
    }
    if (names.count == 0)
        return;
    Sql sql = SQL_FORMAT(plan->arena,
                         "SELECT count() FROM system.tables\n"
                         "WHERE database = ? AND name IN (?) AND match(create_table_query, ' SQL "
                         "SECURITY (DEFINER|NONE) ')",
                         TEXT(plan->catalog->database), sql_texts(plan->arena, &names));
    Statement test = plan_statement(plan, PHASE_PREFLIGHT, "check_definers", NULL, sql);
    test.step.doing = "replace the views";
    workflow_add_assertion(
        &plan->workflow, test,
        "they have SQL SECURITY, under which the batches of a Kafka or Buffer table "
        "above them cannot be told apart",
        "run the command again while that table is detached");
}

void rewire_check_name_is_unused(const Catalog *catalog, Diags *diags, const Relation *relation,
                                 const Strings *relinked, const char *hint)
{
    const DependantList *dependants = map_get(&catalog->dependants->of, relation->name);
    for (size_t i = 0; dependants && i < dependants->count; i++) {
        const Dependant *dependant = &dependants->items[i];
        if (!text_equal(dependant->database, catalog->database) ||
            !strings_contain(relinked, dependant->name))
            refuse(diags, text_format(diags->arena, "the name '%s' cannot go", relation->name),
                   text_format(diags->arena, "%s uses it", dependant_text(diags->arena, dependant)))
                ->hint = hint;
    }
}

void rewire_check_alter_grants(const Catalog *catalog, Diags *diags)
{
    if (!catalog->alters_storage || !catalog->alters_views)
        refuse(diags, "the tables cannot be stamped as this project's",
               "this user may not alter them")
            ->hint = sql_text(SQL_FORMAT(diags->arena, "GRANT ALTER TABLE, ALTER VIEW ON ?.*",
                                         NAME(catalog->database)));
}
