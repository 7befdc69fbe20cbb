#include "plan/rewire/relink.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "plan/steps/placement.h"
#include "resource/all_table.h"
#include "resource/message_sql.h"
#include "resource/render.h"
#include "resource/source_kind.h"
#include "sql/lexer.h"

#include <string.h>

typedef struct {
    const Plan *plan;
    const Relation *relation;
    const NewNames *names;
    Secrets secrets;
    bool has_new_name, has_secret, lacks_secret;
} Relinking;

/* The tokens of a text that the server wrote, with their values. */
typedef struct {
    SqlToken token;
    const char *value;
} Word;

typedef LIST(Word) Words;

const char *new_name_of(const NewNames *names, const char *name)
{
    const char *other = map_get(&names->relations, name);
    return other ? other : name;
}

const char *comment_after_rename(const Catalog *catalog, const Relation *relation, const char *name)
{
    Arena *arena = catalog->arena;
    const char *comment = relation->comment ? relation->comment : "",
               *ttl = stamp_ttl(arena, relation);
    if (ttl)
        return stamp_with_ttl(arena, catalog->claims, name, *ttl ? ttl : NULL);
    if (stamp_project(catalog, relation)) {
        const char *line_end = strrchr(comment, '\n');
        comment = text_copy_bytes(arena, comment, line_end ? (size_t)(line_end - comment) : 0);
    }
    return stamp_described(arena, catalog->claims, name, *comment ? comment : NULL);
}

static Words words_of(Arena *arena, const char *sql)
{
    Words words = {0};
    SqlLexer lexer = sql_lexer(span_of_text(arena, sql));
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;)
        PUSH(arena, words, (Word){token, sql_token_value(arena, token, NULL)});
    return words;
}

/* A place before the first word wraps around to one after the last. */
static bool has_syntax(const Words *words, size_t at, const char *syntax)
{
    return at < words->count && sql_token_is(words->items[at].token, syntax);
}

static bool has_value(const Words *words, size_t at, const char *value)
{
    return at < words->count && text_equal(words->items[at].value, value);
}

static bool is_qualifier(const Words *words, const char *name)
{
    EACH(i, *words) {
        if (has_value(words, i, name) && has_syntax(words, i + 1, ".") &&
            !has_syntax(words, i - 1, "."))
            return true;
    }
    return false;
}

/* database.name. The old name becomes an alias where columns are qualified with it. */
static Sql relinked_name(Relinking *relinking, const Words *words, size_t at)
{
    const char *old = words->items[at].value, *name = map_get(&relinking->names->relations, old);
    if (!name || !has_syntax(words, at - 1, ".") ||
        !has_value(words, at - 2, relinking->plan->catalog->database))
        return NULL;
    relinking->has_new_name = true;
    bool is_read = has_syntax(words, at - 3, "FROM") || has_syntax(words, at - 3, "JOIN") ||
                   has_syntax(words, at - 3, ",");
    bool needs_alias = is_read && !has_syntax(words, at + 1, "AS") &&
                       !has_syntax(words, at + 1, ".") && is_qualifier(words, old);
    return needs_alias ? SQL_FORMAT(relinking->plan->arena, "? AS ?", NAME(name), NAME(old))
                       : SQL_FORMAT(relinking->plan->arena, "?", NAME(name));
}

/* 'database.dictionary' in a look-up; 'database', 'table' among arguments; or a dead letter's
 * model. */
static const char *name_in_string(const Relinking *relinking, const Words *words, size_t at)
{
    Arena *arena = relinking->plan->arena;
    const char *database = relinking->plan->catalog->database, *text = words->items[at].value;
    const char *prefix = text_format(arena, "%s.", database);
    if (has_syntax(words, at - 1, ",") && has_value(words, at - 2, database))
        return map_get(&relinking->names->relations, text);
    if ((has_syntax(words, at + 1, "AS") && has_value(words, at + 2, "model_name")) ||
        (has_syntax(words, at - 1, "=") && has_value(words, at - 2, "model_name"))) {
        const Relation *target = relinking->relation->target;
        return target && metadata_is(target->name, DEAD_LETTERS_TABLE)
                   ? map_get(&relinking->names->owners, text)
                   : NULL;
    }
    bool is_lookup = at >= 2 && has_syntax(words, at - 1, "(") &&
                     text_starts_with(words->items[at - 2].value, "dict");
    const char *name = is_lookup && text_starts_with(text, prefix)
                           ? map_get(&relinking->names->relations, text + strlen(prefix))
                           : NULL;
    return name ? text_format(arena, "%s%s", prefix, name) : NULL;
}

/* postgresql('address', 'database', 'table', 'user', password) */
static const char *postgres_password(const Plan *plan, const Words *words, size_t at)
{
    EACH(i, plan->project->sources) {
        const Source *source = plan->project->sources.items[i];
        if (source->postgres.address && has_value(words, at - 2, source->postgres.user) &&
            has_value(words, at - 8, source->postgres.address))
            return source->postgres.password_env ? source->postgres.password : "";
    }
    return NULL;
}

static const char *password_at(Relinking *relinking, const Words *words, size_t at)
{
    const Plan *plan = relinking->plan;
    bool is_own = has_syntax(words, at - 1, "PASSWORD");
    bool is_hidden = strstr(words->items[at].value, HIDDEN); /* whole, or within a URL */
    if (!is_own && !is_hidden && !has_value(words, at - 10, "postgresql"))
        return NULL;
    const char *password =
        is_own ? plan->catalog->login.password : postgres_password(plan, words, at);
    relinking->has_secret = true;
    relinking->lacks_secret |= !password;
    return relinking->secrets == SECRETS_MASKED || !password ? MASK : password;
}

static const char *relinked_text(Relinking *relinking, const char *sql);

static const char *relinked_string(Relinking *relinking, const Words *words, size_t at)
{
    const Relation *relation = relinking->relation;
    const Catalog *catalog = relinking->plan->catalog;
    bool is_of_dictionary = relation_is(relation, "Dictionary");
    if (is_of_dictionary && has_syntax(words, at - 1, "QUERY"))
        return relinked_text(relinking, words->items[at].value);
    if (is_of_dictionary && has_syntax(words, at - 1, "USER"))
        return catalog->login.user;
    if (has_syntax(words, at - 1, "COMMENT") && has_value(words, at, relation->comment))
        return comment_after_rename(catalog, relation,
                                    new_name_of(relinking->names, relation->name));
    const char *name = name_in_string(relinking, words, at);
    relinking->has_new_name |= name != NULL;
    return name ? name : password_at(relinking, words, at);
}

/* Where EMPTY goes in the definition of a refreshable view. */
static size_t end_of_target(const Words *words)
{
    int depth = 0;
    EACH(i, *words) {
        depth += has_syntax(words, i, "(") - has_syntax(words, i, ")");
        bool is_clause = has_syntax(words, i, "DEFINER") || has_syntax(words, i, "SQL") ||
                         has_syntax(words, i, "COMMENT") || has_syntax(words, i, "AS");
        if (depth == 0 && is_clause && !has_syntax(words, i - 1, "."))
            return i;
    }
    return words->count;
}

static const char *relinked_text(Relinking *relinking, const char *sql)
{
    Arena *arena = relinking->plan->arena;
    const Relation *relation = relinking->relation;
    Words words = words_of(arena, sql);
    size_t empty_at = relation->is_refreshable ? end_of_target(&words) : words.count, done = 0;
    Buf out = {.arena = arena};
    EACH(i, words) {
        Span span = words.items[i].token.span;
        bool is_string = words.items[i].token.kind == TOKEN_STRING;
        const char *text = is_string ? relinked_string(relinking, &words, i) : NULL;
        Sql other = text        ? SQL_FORMAT(arena, "?", TEXT(text))
                    : is_string ? NULL
                                : relinked_name(relinking, &words, i);
        buf_printf(&out, "%.*s%s%s", (int)(span.start - done), sql + done,
                   i == empty_at ? "EMPTY " : "", other ? sql_text(other) : span_text(arena, span));
        if (i == 0 && has_syntax(&words, 0, "CREATE") && relation_is_query(relation))
            buf_add(&out, " OR REPLACE");
        done = span.end;
    }
    return buf_text(&out);
}

bool relation_needs_relinking(const Plan *plan, const Relation *relation, const NewNames *names)
{
    Relinking relinking = {plan, relation, names, .secrets = SECRETS_MASKED};
    relinked_text(&relinking, relation->definition);
    return relinking.has_new_name || map_get(&names->relations, relation->name);
}

static Sql relinked_all_table(const Plan *plan, const Relation *all, const NewNames *names)
{
    const char *name = new_name_of(names, all->name);
    return all_table_sql(plan->arena, all->spread.cluster, plan->catalog->database,
                         text_copy_bytes(plan->arena, name, strlen(name) - strlen(ALL_SUFFIX)),
                         new_name_of(names, all->spread.table));
}

Statement relinked_creation(Plan *plan, const Relation *relation, const NewNames *names)
{
    const char *name = new_name_of(names, relation->name);
    Statement creation = creation_statement(plan, PHASE_REALIZATION, "realize", name, NULL);
    if (relation_is(relation, "Distributed")) {
        creation.sql = relinked_all_table(plan, relation, names);
        creation.grants = (Grants){MAY_USE_TABLE, name, LITERAL("Distributed")};
        return creation;
    }
    Relinking relinking = {plan, relation, names, .secrets = SECRETS_MASKED};
    const char *masked = relinked_text(&relinking, relation->definition);
    relinking.secrets = SECRETS_REVEALED;
    creation.sql = relinking.lacks_secret ? NULL : sql_parsed(masked);
    creation.secret_sql =
        relinking.has_secret ? sql_parsed(relinked_text(&relinking, relation->definition)) : NULL;
    creation.grants =
        (Grants){relation_is(relation, "Dictionary") ? MAY_CREATE_DICTIONARY : MAY_CREATE_VIEW,
                 .relation = name};
    creation.nodes = relation->is_refreshable ? NODES_HOME : NODES_ALL;
    PUSH(plan->arena, creation.settings, despite_dictionaries);
    return creation;
}
