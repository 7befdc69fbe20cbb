#include "compile/warnings/lint_shards.h"

#include "base/text.h"
#include "resource/source_kind.h"
#include "sql/table_engine.h"

static const char *family_of(Arena *arena, const Model *model)
{
    return sql_local_engine(arena, model->engine)->text;
}

/* Its partial rows are combined by the reader's GROUP BY, wherever they are. */
static bool adds_up(const char *family)
{
    return text_equal(family, "SummingMergeTree") || text_equal(family, "AggregatingMergeTree");
}

/* Whether the engine merges rows that may be on several shards. One node pulls from Postgres. */
static bool merges_apart(Arena *arena, const Model *model)
{
    return model && model->kind->is_streamed && !source_is_pulled(model->source) &&
           !text_equal(family_of(arena, model), "MergeTree");
}

static bool is_keyed_by_message(const Model *model)
{
    return strings_contain(&model->order_by, role_columns[ROLE_OFFSET]) ||
           strings_contain(&model->order_by, role_columns[ROLE_CURSOR]);
}

static void check_engine(Diags *diags, const Model *model)
{
    const char *family = family_of(diags->arena, model);
    if (adds_up(family) || is_keyed_by_message(model))
        return;
    Diag *diag = diag_warning(diags, CODE_MERGES_BY_SHARD, model->written.engine,
                              "%s merges rows within one shard, so model '%s' keeps a key once on "
                              "each shard that it reaches",
                              family, model->name);
    if (source_is_managed(model->source))
        diag_note(diag, NOWHERE,
                  "a key may span Kafka partitions, and a partition moves to another shard when "
                  "its consumer group rebalances");
    else
        diag_note(diag, NOWHERE,
                  "that is right only if the writers of '%s' send a key to one shard",
                  model->source->relation);
    diag_hint(diag, "settle each key when reading, as with argMax(value, version) and GROUP BY");
}

static void check_finals(Diags *diags, const Manifest *manifest, const Query *query)
{
    EACH(i, query->refs) {
        const Ref *ref = &query->refs.items[i];
        const Model *model = manifest_model(manifest, ref->name);
        if (!ref_asks_for_final(ref) || !merges_apart(diags->arena, model) ||
            !adds_up(family_of(diags->arena, model)))
            continue;
        Diag *diag = diag_warning(diags, CODE_FINAL_BY_SHARD, ref->modifiers,
                                  "FINAL adds up the rows of '%s' within each shard, so a key has "
                                  "a partial row for each",
                                  model->name);
        diag_hint(diag, "leave FINAL out, and GROUP BY the key with sum() or a ...Merge function");
    }
}

void shards_lint(Diags *diags, const Manifest *manifest)
{
    if (manifest->config->shard_count < 2)
        return;
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        if (merges_apart(diags->arena, model))
            check_engine(diags, model);
        check_finals(diags, manifest, &model->query);
    }
    EACH(i, manifest->audits)
        check_finals(diags, manifest, &manifest->audits.items[i]->query);
}
