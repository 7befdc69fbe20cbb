#include "catalog/ledger.h"

#include "base/text.h"
#include "catalog/deployment_names.h"

const char *ledger_rolling_back_to(const Ledger *ledger)
{
    size_t count = ledger->publications.count;
    if (ledger->rollbacks.count == 0)
        return NULL;
    const Rollback *last = &ledger->rollbacks.items[ledger->rollbacks.count - 1];
    bool has_ended = count && ledger->publications.items[count - 1].published_at >= last->began_at;
    return has_ended ? NULL : last->deployment_id;
}

const char *ledger_last_bound(const Ledger *ledger, const char *name)
{
    for (size_t i = ledger->publications.count; i-- > 0;) {
        const Publication *publication = &ledger->publications.items[i];
        EACH(j, publication->bindings) {
            if (text_equal(publication->bindings.items[j].name, name))
                return deployment_of(publication->bindings.items[j].physical);
        }
        if (publication->lists_all)
            break;
    }
    return NULL;
}

const Publication *ledger_publication(const Ledger *ledger, const char *id)
{
    for (size_t i = ledger->publications.count; i-- > 0;) {
        if (text_equal(ledger->publications.items[i].deployment_id, id))
            return &ledger->publications.items[i];
    }
    return NULL;
}
