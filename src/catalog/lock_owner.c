#include "catalog/lock_owner.h"

#include "base/json.h"
#include "base/text.h"

const char *lock_owner_to_json(Arena *arena, const LockOwner *owner)
{
    return json_to_line(arena, JSON_OBJECT({"invocation_id", json_text(owner->run_id)},
                                           {"command", json_text(owner->command)},
                                           {"user", json_text(owner->user)},
                                           {"host", json_text(owner->host)},
                                           {"pid", json_integer((json_int_t)owner->pid)},
                                           {"machine", json_text(owner->machine)},
                                           {"paused", json_strings(&owner->recovery.paused)},
                                           {"stopped", json_strings(&owner->recovery.stopped)},
                                           {"consumers", json_strings(&owner->recovery.consumers)},
                                           {"replicas", json_text_if_any(owner->unlisted)},
                                           {LOCK_REVOKED, owner->is_revoked ? json_true() : NULL}));
}

LockOwner lock_owner_from_json(Arena *arena, const char *text)
{
    json_t *json = json_loads(text, 0, NULL);
    LockOwner owner = {.run_id = json_get_text(arena, json, "invocation_id"),
                       .command = json_get_text(arena, json, "command"),
                       .user = json_get_text(arena, json, "user"),
                       .host = json_get_text(arena, json, "host"),
                       .pid = json_integer_value(json_object_get(json, "pid")),
                       .machine = json_get_text(arena, json, "machine"),
                       .recovery.paused = json_get_strings(arena, json, "paused"),
                       .recovery.stopped = json_get_strings(arena, json, "stopped"),
                       .recovery.consumers = json_get_strings(arena, json, "consumers"),
                       .unlisted = json_get_text(arena, json, "replicas"),
                       .is_revoked = json_is_true(json_object_get(json, LOCK_REVOKED))};
    json_decref(json);
    return owner.run_id && owner.command && owner.user && owner.host ? owner : (LockOwner){0};
}
