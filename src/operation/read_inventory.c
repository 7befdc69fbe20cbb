#include "operation/read_inventory.h"

#include "clickhouse/read_dependants.h"
#include "execute/settings_check.h"
#include "state/read_catalog.h"

const Inventory *inventory_read(Client *client, Diags *diags, const Config *config)
{
    const Catalog *catalog = catalog_read(client, diags, config, MODE_VIRTUAL);
    settings_warn_of_risk(client, diags);
    return catalog && catalog_read_all_dependants(client, diags, catalog) ? inventory_take(catalog)
                                                                          : NULL;
}

const Inventory *inventory_of_catalog(Client *client, Diags *diags, const Config *config)
{
    static const Ledger empty;
    Catalog *catalog = catalog_read(client, diags, config, MODE_DIRECT);
    if (catalog)
        catalog->ledger = &empty;
    return catalog ? inventory_take(catalog) : NULL;
}
