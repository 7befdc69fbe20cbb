#include "demo/shop.h"

#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

enum { TOPIC_ORDERS, TOPIC_PRODUCTS };
enum { ORDERS_PER_SECOND = 500, MOST_LINES = 3, GARBLED_ONE_IN = 500 };

const char *const shop_topics[SHOP_TOPICS] = {"shop.orders", "shop.products"};
const char *const shop_categories[SHOP_CATEGORIES] = {"kitchen", "garden", "office"};

static const struct {
    const char *sku, *name;
    int category, price_cents;
} products[] = {
    {"KETTLE", "Steel kettle", 0, 3900}, {"PAN", "Cast-iron pan", 0, 5400},
    {"KNIFE", "Bread knife", 0, 2250},   {"SPADE", "Ash spade", 1, 4700},
    {"HOSE", "Hose, 20 m", 1, 2990},     {"SEEDS", "Tomato seeds", 1, 450},
    {"LAMP", "Desk lamp", 2, 6100},      {"NOTEBOOK", "Dotted notebook", 2, 1200},
};

static bool send_catalog(Shop *shop)
{
    Arena scratch = {0};
    bool ok = true;
    for (size_t i = 0; i < COUNT(products); i++) {
        json_t *product = JSON_OBJECT(
            {"sku", json_text(products[i].sku)}, {"name", json_text(products[i].name)},
            {"category", json_text(shop_categories[products[i].category])},
            {"price_cents", json_integer(products[i].price_cents)}, {"version", json_integer(1)});
        ok &= demo_broker_send(shop->broker, shop_topics[TOPIC_PRODUCTS], products[i].sku,
                               json_to_line(&scratch, product));
    }
    arena_free(&scratch);
    return ok && demo_broker_flush(shop->broker);
}

static void take_order(Shop *shop, Arena *arena, unsigned *seed)
{
    static const char *const countries[] = {"DE", "FR", "IT", "NL", "PL", "PT"};
    int64_t revenue[SHOP_CATEGORIES] = {0}, id = shop->orders + 1;
    int line_count = 1 + rand_r(seed) % MOST_LINES;
    json_t *lines = json_array();
    for (int i = 0; i < line_count; i++) {
        size_t product = (size_t)rand_r(seed) % COUNT(products);
        int quantity = 1 + rand_r(seed) % 4, price = quantity * products[product].price_cents;
        int discount = rand_r(seed) % 4 == 0 ? price / 10 : 0;
        revenue[products[product].category] += price - discount;
        json_array_append_new(lines, JSON_OBJECT({"sku", json_text(products[product].sku)},
                                                 {"quantity", json_integer(quantity)},
                                                 {"discount_cents", json_integer(discount)}));
    }
    json_t *order =
        JSON_OBJECT({"order_id", json_integer((json_int_t)id)},
                    {"country", json_text(countries[(size_t)rand_r(seed) % COUNT(countries)])},
                    {"placed_at", json_integer((json_int_t)time(NULL))}, {"lines", lines});
    if (!demo_broker_send(shop->broker, shop_topics[TOPIC_ORDERS],
                          text_format(arena, "%" PRId64, id), json_to_line(arena, order)))
        return;
    shop->orders = id;
    shop->lines += line_count;
    for (size_t i = 0; i < SHOP_CATEGORIES; i++)
        shop->revenue_cents[i] += revenue[i];
}

/* No cast makes a time of it. Without quarantine, the first would stop the whole topic. */
static void send_garbled(Shop *shop)
{
    shop->garbled += demo_broker_send(shop->broker, shop_topics[TOPIC_ORDERS], "0",
                                      "{\"order_id\": 0, \"placed_at\": \"just now\"}");
}

static void *take_orders(void *context)
{
    Shop *shop = context;
    const struct timespec between_orders = {.tv_nsec = 1000000000 / ORDERS_PER_SECOND};
    for (unsigned seed = 1; shop->is_open; nanosleep(&between_orders, NULL)) {
        Arena scratch = {0};
        if (shop->orders % GARBLED_ONE_IN == 0)
            send_garbled(shop);
        take_order(shop, &scratch, &seed);
        arena_free(&scratch);
    }
    return NULL;
}

bool shop_open(Shop *shop)
{
    shop->is_open = send_catalog(shop);
    if (shop->is_open && pthread_create(&shop->thread, NULL, take_orders, shop) != 0)
        shop->is_open = false;
    return shop->is_open;
}

bool shop_close(Shop *shop)
{
    if (!atomic_exchange(&shop->is_open, false))
        return true;
    pthread_join(shop->thread, NULL);
    return demo_broker_flush(shop->broker);
}
