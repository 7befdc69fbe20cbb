/* stage.h: everything that the demo runs on: a throw-away engine, a broker, the shop and a copy of
 * its project. All of it is gone after stage_close, or when this process ends in any way. */
#pragma once

#include "clickhouse/client.h"
#include "demo/shop.h"
#include "engine/engine.h"

typedef struct {
    Diags *diags;
    Engine engine;
    Client *client;
    Shop shop;
    Overrides overrides; /* for loading the project */
} Stage;

/* Reports and returns false on failure. Call stage_close either way. */
bool stage_open(Stage *stage, Diags *diags);
void stage_close(Stage *stage);

/* Edits the model order_lines so that its revenue takes discounts off. With `has_slip` it divides
 * by them instead, and most are zero. */
bool stage_change_model(Stage *stage, bool has_slip);

typedef struct {
    int64_t sent, landed, orders, lines;
} ShopCounts;

bool stage_read_flow(Stage *stage, ShopCounts *flow);

/* One figure, from the shop's books and from a model. */
typedef struct {
    const char *model, *what;
    int64_t sent, found;
} Comparison;

typedef LIST(Comparison) Comparisons;

/* Closes the shop, waits for the last orders to arrive, and compares. */
bool stage_compare(Stage *stage, Comparisons *comparisons);
