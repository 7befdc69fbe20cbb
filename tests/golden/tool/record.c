/* catalog_probe: prints the catalog of the working folder's project, read from its servers. */
#include "catalog_file.h"

#include "cli/connect.h"
#include "cli/load.h"
#include "clickhouse/read_dependants.h"
#include "state/read_catalog.h"

#include <stdlib.h>

static json_t *record(Client *client, Diags *diags, const Config *config)
{
    Catalog **nodes = catalog_read_nodes(client, diags, config, MODE_VIRTUAL);
    const Catalog *whole = nodes ? catalog_read(client, diags, config, MODE_VIRTUAL) : NULL;
    if (!whole || dependants_read_naming(client, whole).failure)
        return NULL;
    json_t *document = catalog_file_of_node(nodes[0]), *others = json_array();
    for (size_t i = 1; i < client_node_count(client); i++)
        json_array_append_new(others, catalog_file_of_node(nodes[i]));
    json_object_set_new(document, "others", others);
    catalog_file_add_shared(document, whole);
    return document;
}

int main(void)
{
    Arena arena = {0};
    Diags diags = {.arena = &arena};
    Invocation call = {.arena = &arena, .diags = &diags};
    const Config *config = load_config(&call);
    Client *client = config ? connect_to_target(&call, config) : NULL;
    json_t *document = client ? record(client, &diags, config) : NULL;
    int code = document && json_dumpf(document, stdout, 0) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    json_decref(document);
    client_close(client);
    diags_flush(&diags);
    arena_free(&arena);
    return code;
}
