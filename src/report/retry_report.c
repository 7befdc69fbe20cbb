#include "report/retry_report.h"

#include "base/json.h"
#include "base/term.h"
#include "base/text.h"

/* With each source's shards added up. */
static SortedLetterSets by_source(Arena *arena, const SortedLetterSets *sets)
{
    SortedLetterSets sums = {0};
    EACH(i, *sets) {
        const SortedLetters *shard = &sets->items[i];
        if (i == 0 || shard->set.source != sets->items[i - 1].set.source)
            PUSH(arena, sums, (SortedLetters){.set = shard->set});
        SortedLetters *sum = &sums.items[sums.count - 1];
        sum->messages += shard->messages;
        sum->decodable_messages += shard->decodable_messages;
        EACH(j, shard->reasons)
            strings_add_once(arena, &sum->reasons, shard->reasons.items[j]);
    }
    return sums;
}

static const char *place_noun(const ModelRetry *model)
{
    return model->role == ROLE_OFFSET   ? "partition:offset"
           : model->role == ROLE_CURSOR ? "cursor"
                                        : "time in UTC";
}

static void put_stranded(Buf *out, const ModelRetry *model, Stranded stranded, const char *why)
{
    enum { MOST_SHOWN = 10 };
    if (stranded.letters == 0)
        return;
    buf_printf(out, "  %s %s\n", text_counted(out->arena, (uint64_t)stranded.letters, "letter"),
               why);
    bool is_cut = stranded.places.count > MOST_SHOWN;
    stranded.places.count = is_cut ? MOST_SHOWN : stranded.places.count;
    if (stranded.places.count > 0)
        buf_printf(out, "    %s %s%s\n", place_noun(model),
                   strings_join(out->arena, &stranded.places, ", "),
                   is_cut ? ", ... (--json has more)" : "");
}

static const char *verb(int64_t count, const char *singular, const char *plural)
{
    return count == 1 ? singular : plural;
}

static void put_versions(Buf *out, const ModelRetry *model, bool is_done)
{
    for (size_t i = 0; model->versions.count > 1 && i < model->versions.count; i++) {
        const FedVersion *version = &model->versions.items[i];
        buf_printf(out, "  %s (%s) %s %s, and cannot take %s\n", version->table->name,
                   version->state ? version->state : "direct", is_done ? "got" : "gets",
                   text_counted(out->arena, (uint64_t)version->owed, "row"),
                   text_grouped(out->arena, (uint64_t)version->failing));
    }
}

static void put_model(Buf *out, const ModelRetry *model, bool is_done)
{
    Arena *arena = out->arena;
    const RetryTally *tally = &model->tally;
    if (model->obstacle) {
        buf_printf(out, "%s: %s left alone\n", model->model->name,
                   text_counted(arena, (uint64_t)tally->letters, "letter"));
        return;
    }
    buf_printf(out, "%s: %s %s", model->model->name,
               text_counted(arena, (uint64_t)tally->landed, "row"),
               is_done ? "landed" : verb(tally->landed, "now passes", "now pass"));
    if (tally->failing > 0)
        buf_printf(out, "; %s still %s, in %s", text_grouped(arena, (uint64_t)tally->failing),
                   verb(tally->failing, "fails", "fail"),
                   text_name_list(arena, &tally->failed_columns));
    buf_byte(out, '\n');
    put_versions(out, model, is_done);
    put_stranded(out, model, (Stranded){.letters = tally->needless},
                 text_format(arena, "%s: the table has the row already, or the query leaves it out",
                             is_done ? "deleted" : "to be deleted"));
    put_stranded(out, model, tally->gone,
                 text_format(arena, "kept: %s no longer has the message",
                             model->versions.items[0].input->name));
    put_stranded(
        out, model, tally->unclear,
        "kept: stb cannot tell whether the table has had the row, which a rebuild takes in");
    put_stranded(out, model, tally->arriving,
                 "kept: other rows were arriving at the same position, so retry again");
}

static void put_fed_tables(Buf *out, const RowRetry *rows)
{
    Strings names = {0};
    bool is_owed = false;
    EACH(i, rows->active) {
        EACH(j, rows->active.items[i]->versions)
            is_owed |= rows->active.items[i]->versions.items[j].owed > 0;
    }
    EACH(i, rows->flow.feeds) {
        const char *name = rows->flow.feeds.items[i].view->target->name;
        if (!metadata_is(name, DEAD_LETTERS_TABLE))
            strings_add_once(out->arena, &names, name);
    }
    if (is_owed && names.count > 0)
        buf_printf(out, "The rows flow on to %s.\n", text_name_list(out->arena, &names));
}

const char *retry_text(Arena *arena, const SortedLetterSets *sets, const RowRetry *rows,
                       bool is_done)
{
    SortedLetterSets sums = by_source(arena, sets);
    Buf out = {.arena = arena};
    EACH(i, sums) {
        const SortedLetters *sum = &sums.items[i];
        int64_t left = sum->messages - sum->decodable_messages;
        buf_printf(&out, "%s: %s %s", sum->set.source->name,
                   text_counted(arena, (uint64_t)sum->decodable_messages, "message"),
                   is_done ? "landed" : "can now be decoded");
        if (left > 0)
            buf_printf(&out, "; %s still cannot be decoded:", text_grouped(arena, (uint64_t)left));
        buf_byte(&out, '\n');
        EACH(j, sum->reasons)
            buf_printf(&out, "  %s\n", text_replace(arena, sum->reasons.items[j], "\n", " "));
    }
    EACH(i, rows->models)
        put_model(&out, rows->models.items[i], is_done);
    if (!is_done)
        put_fed_tables(&out, rows);
    return sums.count + rows->models.count > 0 ? term_printable(arena, buf_text(&out))
                                               : "No source has messages that it could not decode, "
                                                 "and no model has quarantined rows.\n";
}

static json_t *stranded_json(const Stranded *stranded)
{
    return JSON_OBJECT({"letters", json_integer(stranded->letters)},
                       {"positions", json_strings(&stranded->places)});
}

static json_t *model_json(const ModelRetry *model)
{
    const RetryTally *tally = &model->tally;
    json_t *tables = json_array();
    EACH(i, model->versions) {
        const FedVersion *version = &model->versions.items[i];
        json_array_append_new(tables, JSON_OBJECT({"name", json_text(version->table->name)},
                                                  {"state", json_text(version->state)},
                                                  {"landed", json_integer(version->owed)},
                                                  {"failing", json_integer(version->failing)}));
    }
    int64_t left = model->obstacle ? tally->letters
                                   : tally->failing + tally->gone.letters + tally->unclear.letters +
                                         tally->arriving.letters;
    return JSON_OBJECT(
        {"name", json_text(model->model->name)}, {"refused", json_text(model->obstacle)},
        {"landed", json_integer(tally->landed)}, {"left", json_integer(left)},
        {"failing", json_integer(tally->failing)},
        {"failed_columns", json_strings(&tally->failed_columns)},
        {"needless", json_integer(tally->needless)}, {"gone", stranded_json(&tally->gone)},
        {"unclear", stranded_json(&tally->unclear)}, {"arriving", stranded_json(&tally->arriving)},
        {"tables", tables});
}

json_t *retry_json(Arena *arena, const SortedLetterSets *sets, const RowRetry *rows)
{
    SortedLetterSets sums = by_source(arena, sets);
    json_t *sources = json_array();
    EACH(i, sums) {
        const SortedLetters *sum = &sums.items[i];
        json_array_append_new(
            sources, JSON_OBJECT({"name", json_text(sum->set.source->name)},
                                 {"landed", json_integer(sum->decodable_messages)},
                                 {"left", json_integer(sum->messages - sum->decodable_messages)},
                                 {"reasons", json_strings(&sum->reasons)}));
    }
    json_t *models = json_array();
    EACH(i, rows->models)
        json_array_append_new(models, model_json(rows->models.items[i]));
    return JSON_OBJECT({"sources", sources}, {"models", models});
}
