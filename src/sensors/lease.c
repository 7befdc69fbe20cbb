#include "sensors/lease.h"

#include "base/text.h"

enum { LEASE_SECONDS = 60, RENEW_BELOW_MS = 40 * 1000 };

typedef struct {
    int64_t own_ms; /* how long ours still lasts */
    bool has_rival;
} Leases;

/* The Python tools name no project, and are everybody's rivals. */
static const char *owner_id(const SensorStore *store, const char *holder)
{
    return text_format(store->arena, "%s/%s", holder, store->config->name);
}

static Leases read_leases(SensorStore *store, const char *holder)
{
    Rows rows = sensor_store_rows(
        store, SENSOR_LEASES_TABLE, 2,
        LITERAL("owner_id, toUnixTimestamp64Milli(argMax(expires_at, acquired_at)) - "
                "toUnixTimestamp64Milli(now64(3)) AS remaining"),
        SQL_FORMAT(store->arena,
                   "WHERE lease_name = 'sensor_dispatch' AND acquired_at > now() - INTERVAL 1 DAY\n"
                   "  AND (position(owner_id, '/') = 0 OR endsWith(owner_id, ?))\n"
                   "GROUP BY owner_id HAVING remaining > 0",
                   TEXT(owner_id(store, ""))));
    Leases leases = {0};
    EACH(i, rows) {
        if (text_equal(rows.items[i].items[0], owner_id(store, holder)))
            leases.own_ms = text_integer(rows.items[i].items[1]);
        else
            leases.has_rival = true;
    }
    return leases;
}

static Sql lease_sql(const SensorStore *store, const char *holder, int64_t seconds)
{
    return SQL_FORMAT(store->arena,
                      "INSERT INTO ? (lease_name, owner_id, acquired_at, expires_at)\n"
                      "SELECT 'sensor_dispatch', ?, now64(3), now64(3) + toIntervalSecond(?)",
                      sensor_store_table(store, SENSOR_LEASES_TABLE), TEXT(owner_id(store, holder)),
                      NUMBER(seconds));
}

Sql sensor_lease_release_sql(const SensorStore *store, const char *holder)
{
    return lease_sql(store, holder, 0);
}

/* Of two that write at once, at least one sees the other afterwards, and steps back. */
bool sensor_lease_keep(SensorStore *store, const char *holder)
{
    Leases leases = read_leases(store, holder);
    if (leases.own_ms == 0 && leases.has_rival)
        return false;
    if (leases.own_ms < RENEW_BELOW_MS)
        sensor_store_write(store, lease_sql(store, holder, LEASE_SECONDS));
    if (leases.own_ms == 0 && read_leases(store, holder).has_rival) {
        sensor_store_write(store, sensor_lease_release_sql(store, holder));
        return false;
    }
    return !store->has_failed;
}
