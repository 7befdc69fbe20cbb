/* config.h: the project and local files, merged for one target. */
#pragma once

#include "project/cluster.h"
#include "project/policy.h"

/* What the command line says. NULL where it says nothing. */
typedef struct {
    const char *project_dir;
    const char *target;
    const char *vars; /* the text of a JSON object; the command line has checked that */
    const char *database;
    const char *host, *port, *username, *password;
} Overrides;

/* How to reach the warehouse, with every layer merged and interpolated. */
typedef struct {
    bool embedded; /* if so, the engine supplies the host, port and credentials */
    const char *host;
    int port;
    const char *username, *password;
    bool secure;
    const char *ca_file;    /* absolute, or NULL */
    Settings settings;      /* values as they are sent over HTTP, not SQL literals */
    const Cluster *cluster; /* or NULL; the host and port above are those of its first node */
} Connection;

typedef enum { REBUILD_AUTO, REBUILD_SWAP, REBUILD_DROP } RebuildMode;
extern const char *const rebuild_mode_names[]; /* ends in NULL */

/* The places where a target's settings can stand, strongest first. */
enum { LAYER_LOCAL, LAYER_LOCAL_TARGET, LAYER_TARGET, LAYER_PROJECT, LAYER_COUNT };

typedef struct {
    const char *root; /* absolute */
    const char *name;
    const char *target;
    const char *database;  /* "default" if there is none */
    bool has_database;     /* commands that read or change tables need one */
    int64_t max_pipelines; /* 0 for no limit */
    RebuildMode rebuild;
    bool audits_before_swap, refuses_history_loss;
    int64_t chunk_rows;  /* 0 for the defaults */
    const char *cluster; /* its name, or NULL if the target is one server */
    size_t shard_count;  /* 0 without a cluster */

    const char *tool;            /* "streambuild" or "sqltide", after the project file's name */
    const char *target_database; /* as `database`, but whatever --database says */
    bool is_production;
    PipelineMode default_mode;
    bool is_mode_unknown;     /* the default mode was misspelt, which has been reported */
    Strings allowed_warnings; /* codes */
    Freshness freshness;
    const Value *landing_expiry, *model_expiry; /* the defaults, or NULL; see expiry_read */

    /* The checked files and their tables for this target; only the project's is never NULL.
     * Settings without a field above are read from here, with value_text and value_integer. */
    const Value *layers[LAYER_COUNT];
    Variables *variables;
    Overrides overrides;
} Config;

/* Reads the two files. Returns NULL if nothing else can be read without them; after lesser
 * mistakes, which it reports too, it returns what it could make out. */
const Config *config_load(Diags *diags, const Overrides *overrides);

/* A setting from the strongest layer that has it, or NULL. */
const Value *config_setting(const Config *config, const char *path);

/* The nearest folder, from `project_dir` or else the working folder upward, with a project file.
 * Absolute. Reports and returns NULL if there is none. */
const char *config_find_root(Diags *diags, const char *project_dir);

/* Whether a file, a flag or the environment says anything about which server to use. */
bool config_has_connection(const Config *config, Arena *arena);

/* Resolves the connection. Only commands that connect call this, so only they need its
 * environment variables. Reports and returns false if it is incomplete. */
bool config_connection(const Config *config, Diags *diags, Connection *connection);
