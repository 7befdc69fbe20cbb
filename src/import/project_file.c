/* The project file that an import writes. */
#include "base/text.h"
#include "import/import.h"
#include "import/spelling.h"

static void put_text(Buf *out, const char *key, const char *text)
{
    buf_printf(out, "%s = %s\n", key, spell_quoted(out->arena, text));
}

static void put_cluster(Buf *out, const char *table, const Cluster *cluster)
{
    buf_printf(out, "\n[%s.cluster]\n", table);
    put_text(out, "name", cluster->name);
    buf_add(out, "shards = [");
    EACH(i, cluster->nodes)
        buf_printf(out, "%s%s",
                   i == 0                            ? "["
                   : cluster_leads_shard(cluster, i) ? "], ["
                                                     : ", ",
                   spell_quoted(out->arena, cluster->nodes.items[i].address));
    buf_add(out, "]]\n");
}

static void put_connection(Buf *out, const char *table, const Connection *connection)
{
    buf_printf(out, "\n[%s.connection]\n", table);
    if (!connection->cluster) {
        put_text(out, "host", connection->host);
        buf_printf(out, "port = %d\n", connection->port);
    }
    put_text(out, "username", connection->username);
    put_text(out, "password", *connection->password ? "${ENV:" PASSWORD_VARIABLE "}" : "");
    if (connection->secure != (connection->port == 443 || connection->port == 8443))
        buf_printf(out, "secure = %s\n", connection->secure ? "true" : "false");
    if (connection->ca_file)
        put_text(out, "ca_file", connection->ca_file);
    if (connection->cluster)
        put_cluster(out, table, connection->cluster);
}

const char *import_project_file(Arena *arena, const Config *config, const Connection *connection)
{
    const char *table = text_format(
        arena, "targets.%s",
        text_is_identifier(config->target) ? config->target : spell_quoted(arena, config->target));
    Buf out = {.arena = arena};
    put_text(&out, "name", config->name);
    put_text(&out, "default_target", config->target);
    buf_printf(&out,
               "\n[build]\n# A build that would lose history needs --allow-history-loss.\n"
               "history_loss = \"refuse\"\n\n[%s]\n",
               table);
    put_text(&out, "database", config->database);
    put_connection(&out, table, connection);
    return buf_text(&out);
}
