#include "resource/lookup.h"

#include "base/text.h"

const char *lookup_obstacle(Arena *arena, const Ref *ref, const Model *dictionary)
{
    if (!ref->lookup)
        return text_format(arena,
                           "reads the dictionary '%s' with something other than dictHas, or a "
                           "dictGet of named attributes",
                           ref->name);
    if (!dictionary->layout)
        return text_format(arena, "looks a key up in '%s', which is no dictionary", ref->name);
    EACH(i, ref->lookup->attributes) {
        if (!columns_find(&dictionary->columns, ref->lookup->attributes.items[i]))
            return text_format(arena, "asks the dictionary '%s' for a column that it lacks",
                               ref->name);
    }
    if (text_starts_with(dictionary->layout, "IP_TRIE"))
        return text_format(arena, "looks an address up in the dictionary '%s'", ref->name);
    return NULL;
}

/* A mock's values may have other types. */
static Sql typed(Arena *arena, const Model *dictionary, const char *name)
{
    return SQL_FORMAT(arena, "CAST(? AS ?)", NAME(name),
                      sql_parsed(columns_find(&dictionary->columns, name)->type));
}

/* Keys are compared as text, since a dictionary converts a key to its own type. */
static Sql rows_sql(Arena *arena, const Lookup *lookup, const Model *dictionary, Sql table)
{
    SqlList keys = {0}, values = {0};
    EACH(i, dictionary->primary_key)
        PUSH(arena, keys, typed(arena, dictionary, dictionary->primary_key.items[i]));
    EACH(i, lookup->attributes)
        PUSH(arena, values, typed(arena, dictionary, lookup->attributes.items[i]));
    return SQL_FORMAT(arena, "(SELECT groupArray((toString(?(?)), ?(?))) FROM ?)",
                      LITERAL_IF(keys.count > 1 || lookup->key_width > 0, "tuple"),
                      sql_join(arena, &keys, LITERAL(", ")),
                      LITERAL_IF(lookup->yields_tuple, "tuple"),
                      values.count ? sql_join(arena, &values, LITERAL(", ")) : LITERAL("0"), table);
}

/* Taking a key of several parts apart shows whether it has them. */
static Sql asked_key(Arena *arena, const Model *dictionary)
{
    SqlList parts = {0};
    EACH(i, dictionary->primary_key)
        PUSH(arena, parts, SQL_FORMAT(arena, "tupleElement(__stb_call.1, ?)", NUMBER(i + 1)));
    return parts.count > 1
               ? SQL_FORMAT(arena, "toString((?))", sql_join(arena, &parts, LITERAL(", ")))
               : LITERAL("toString(__stb_call.1)");
}

/* Of rows with one key, the layout FLAT keeps the last and the others the first. A NULL key gives
 * NULL, as a NULL subscript does. */
Sql lookup_opening(Arena *arena, const Lookup *lookup, const Model *dictionary, Sql table)
{
    Sql key = asked_key(arena, dictionary);
    Sql search = SQL_FORMAT(arena, "(__stb_row -> __stb_row.1 = ?, ?)", key,
                            rows_sql(arena, lookup, dictionary, table));
    Sql has = SQL_FORMAT(arena, "arrayExists?", search);
    Sql found = SQL_FORMAT(arena, "??.2",
                           text_starts_with(dictionary->layout, "FLAT") ? LITERAL("arrayLast")
                                                                        : LITERAL("arrayFirst"),
                           search);
    Sql value = lookup->kind == LOOKUP_HAS ? has : found;
    if (lookup->kind == LOOKUP_OR_NULL)
        value = SQL_FORMAT(arena, "if(?, ?, NULL)", has, found);
    if (lookup->kind == LOOKUP_OR_DEFAULT)
        value = SQL_FORMAT(arena, "if(?, ?, CAST(__stb_call.2, toTypeName(?)))", has, found, found);
    return SQL_FORMAT(arena, "arrayMap(__stb_call -> [?][? = ?], [tuple(", value, key, key);
}
