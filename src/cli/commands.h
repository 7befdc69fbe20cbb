/* commands.h: every command, each defined in a cmd_*.c file and listed in main.c. */
#pragma once

#include "cli/options.h"

typedef struct {
    const Command *const *items;
    size_t count;
} Commands;

extern const Commands all_commands;

extern const Command init_command, demo_command, dev_command, status_command;
extern const Command compile_command, check_command, discover_command;
extern const Command test_command, audit_command;
extern const Command plan_command, build_command, query_command, unlock_command;
extern const Command deployment_list_command, deployment_show_command, deployment_diff_command,
    deployment_audit_command, deployment_promote_command, deployment_rollback_command,
    deployment_discard_command, deployment_detach_command;
extern const Command source_schema_command, source_apply_command;
extern const Command dead_letters_list_command, dead_letters_retry_command,
    dead_letters_purge_command;
extern const Command janitor_command, doctor_command, repair_active_view_command, reconcile_command;
extern const Command import_command, adopt_command, backfill_command, convert_command;
extern const Command rename_project_command, destroy_command, reset_target_command;
extern const Command engine_install_command, engine_start_command, engine_stop_command,
    engine_status_command;
extern const Command engine_process_command, guardian_process_command;
extern const Command manual_command, complete_command, completion_command;
