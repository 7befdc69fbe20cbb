#include "demo/stage.h"

#include "base/assets.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "resource/prefixes.h"
#include "sql/quote.h"

#include <errno.h>
#include <string.h>

#define EXAMPLE "examples/shop/"
#define CHANGED_MODEL "pipelines/pl__sales/order_lines.sql"

enum { ARRIVAL_TIMEOUT_MS = 60 * 1000 };

static bool write_file(Stage *stage, const char *relative, const char *text)
{
    const char *path = path_join(stage->diags->arena, stage->overrides.project_dir, relative);
    if (file_write(path, text, strlen(text)))
        return true;
    diag_error(stage->diags, CODE_LOCAL_FAILURE, NOWHERE, "could not write %s: %s", path,
               strerror(errno));
    return false;
}

static bool report_broker(Stage *stage)
{
    diag_error(stage->diags, CODE_LOCAL_FAILURE, NOWHERE,
               "the demo's broker did not take the messages");
    return false;
}

bool stage_open(Stage *stage, Diags *diags)
{
    Arena *arena = diags->arena;
    *stage = (Stage){.diags = diags};
    if (!engine_start_throwaway(&stage->engine, diags, demo_broker_engine_config()))
        return false;
    stage->client = client_open(arena, &stage->engine.connection);
    stage->shop.broker = demo_broker_start(diags, shop_topics, SHOP_TOPICS);
    if (!stage->shop.broker)
        return false;

    /* Inside the engine's folder, so that it vanishes with it. */
    stage->overrides.project_dir = path_join(arena, stage->engine.folder, "shop");
    stage->overrides.vars = json_to_line(
        arena, JSON_OBJECT({"brokers", json_text(demo_broker_address(stage->shop.broker))}));
    for (const Asset *asset = assets; asset->path; asset++) {
        if (text_starts_with(asset->path, EXAMPLE) &&
            !write_file(stage, asset->path + strlen(EXAMPLE), asset->text))
            return false;
    }
    return shop_open(&stage->shop) || report_broker(stage);
}

void stage_close(Stage *stage)
{
    client_close(stage->client);
    engine_discard(&stage->engine);
    shop_close(&stage->shop);
    demo_broker_stop(stage->shop.broker);
}

bool stage_change_model(Stage *stage, bool has_slip)
{
    const char *revenue = has_slip ? "i.quantity * p.price_cents DIV i.discount_cents"
                                   : "i.quantity * p.price_cents - i.discount_cents";
    return write_file(stage, CHANGED_MODEL,
                      text_replace(stage->diags->arena, asset_text(EXAMPLE CHANGED_MODEL),
                                   "i.quantity * p.price_cents", revenue));
}

static bool read_number(Stage *stage, Sql sql, int64_t *number)
{
    Arena scratch = {0};
    Reply reply = client_read(stage->client, &scratch, sql);
    *number = text_integer(reply_value(&scratch, &reply));
    if (reply.failure)
        client_report(stage->client, stage->diags, &reply, "read the models");
    arena_free(&scratch);
    return !reply.failure;
}

static int64_t messages_sent(const Stage *stage)
{
    return stage->shop.orders + stage->shop.garbled;
}

/* From the last table to the first, so that no count is ahead of the one that feeds it. */
bool stage_read_flow(Stage *stage, ShopCounts *flow)
{
    bool ok =
        read_number(stage, LITERAL("SELECT count() FROM shop.tbl__order_lines"), &flow->lines) &&
        read_number(stage, LITERAL("SELECT count() FROM shop.tbl__orders"), &flow->orders) &&
        read_number(stage, LITERAL("SELECT count() FROM shop.raw__order_events"), &flow->landed);
    flow->sent = messages_sent(stage);
    return ok;
}

/* ClickHouse commits a batch only when every model has it. */
static bool wait_for_last_orders(Stage *stage)
{
    Sql sql = LITERAL("SELECT (SELECT count() FROM shop.raw__order_events) * (countIf(last_used <"
                      " (SELECT max(_replay_landed_at) FROM shop.raw__order_events)) = 0)"
                      " FROM system.kafka_consumers WHERE table = 'kafka__order_events'");
    int64_t settled = 0;
    for (Poll poll = poll_start(ARRIVAL_TIMEOUT_MS); read_number(stage, sql, &settled);) {
        if (settled >= messages_sent(stage) || interrupt_requested() || !poll_again(&poll))
            return !interrupt_requested();
    }
    return false;
}

static bool compare(Stage *stage, Comparisons *comparisons, Comparison comparison, Sql sql)
{
    bool ok = read_number(stage, sql, &comparison.found);
    PUSH(stage->diags->arena, *comparisons, comparison);
    return ok;
}

bool stage_compare(Stage *stage, Comparisons *list)
{
    Arena *arena = stage->diags->arena;
    const Shop *shop = &stage->shop;
    if (!(shop_close(&stage->shop) || report_broker(stage)) || !wait_for_last_orders(stage))
        return false;
    bool ok =
        compare(stage, list, (Comparison){"orders", "rows", .sent = shop->orders},
                LITERAL("SELECT count() FROM shop.tbl__orders")) &&
        compare(stage, list, (Comparison){"orders", "dead letters", .sent = shop->garbled},
                LITERAL("SELECT count() FROM shop." OWN_PREFIX "dead_letters")) &&
        compare(stage, list, (Comparison){"country_orders", "orders", .sent = shop->orders},
                LITERAL("SELECT sum(orders) FROM shop.tbl__country_orders")) &&
        compare(stage, list, (Comparison){"order_lines", "rows", .sent = shop->lines},
                LITERAL("SELECT count() FROM shop.tbl__order_lines")) &&
        compare(stage, list, (Comparison){"order_lines", "distinct orders", .sent = shop->orders},
                LITERAL("SELECT uniqExact(order_id) FROM shop.tbl__order_lines"));
    for (size_t i = 0; ok && i < SHOP_CATEGORIES; i++)
        ok = compare(
            stage, list,
            (Comparison){"best_categories", text_format(arena, "%s, net cents", shop_categories[i]),
                         .sent = shop->revenue_cents[i]},
            SQL_FORMAT(arena,
                       "SELECT revenue_cents FROM shop.view__best_categories WHERE category = ?",
                       TEXT(shop_categories[i])));
    return ok;
}
