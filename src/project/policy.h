/* policy.h: settings that can be given at several levels (project, pipeline, source or model), so
 * that each is checked by the same keys wherever it stands. */
#pragma once

#include "project/keys.h"
#include "sql/settings.h"

typedef enum { MODE_DIRECT, MODE_VIRTUAL } PipelineMode;
typedef enum { ROW_ERROR_FAIL, ROW_ERROR_QUARANTINE } RowErrorPolicy;
typedef enum { FALLBACK_FULL, FALLBACK_BOUNDED_WITHOUT_HISTORY } ReplayFallback;

/* Each is in the order of its enum and ends in NULL. */
extern const char *const pipeline_mode_names[], *const row_error_names[];
extern const char *const replay_fallback_names[], *const audit_severity_names[];

extern const Key landing_retention_keys[], model_retention_keys[], model_default_keys[];
extern const Key freshness_keys[], audit_default_keys[];

/* A rule's `integer` is the seconds to replay, 0 for "full". */
extern const Key replay_on_change_keys[];

extern const Key setting_value_key, text_item_key, warning_code_key;

/* A checked map of settings, sorted by name, as plain text; booleans become 1 and 0. Those in
 * `stronger`, which may be NULL like `map`, win. */
Settings settings_merge(Arena *arena, const Value *map, const Value *stronger);

/* In seconds; -1 where there is no threshold. */
typedef struct {
    int64_t warn_after, error_after;
} Freshness;

/* From a checked map, which may be NULL. Reports thresholds that contradict each other. */
Freshness freshness_read(Diags *diags, const Value *map);

/* The `ttl` or the `retention` of one source or model, or NULL; both at once is an error. Such an
 * "expiry" is text for a raw TTL, a map for a typed policy, or false. */
const Value *expiry_read(Diags *diags, const Value *map);

/* Reports the keys of `map` that only a virtual pipeline can have. `reason` ends the message. */
void refuse_change_policies(Diags *diags, const Value *map, const char *reason);

/* Whether `word` can confirm a protected pipeline: it needs no quoting in a shell. */
bool is_confirmation_word(const char *word);
