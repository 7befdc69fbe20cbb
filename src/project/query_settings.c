#include "project/query_settings.h"

#include "base/text.h"
#include "sql/quote.h"

#include <string.h>

const Safeguard safeguards[] = {
    {"read_overflow_mode", "throw", .triggers = {"max_rows_to_read", "max_bytes_to_read"}},
    {"read_overflow_mode_leaf", "throw",
     .triggers = {"max_rows_to_read_leaf", "max_bytes_to_read_leaf"}},
    {"timeout_overflow_mode", "throw", .triggers = {"max_execution_time"}},
    {"timeout_overflow_mode_leaf", "throw", .triggers = {"max_execution_time_leaf"}},
    {"result_overflow_mode", "throw", .triggers = {"max_result_rows", "max_result_bytes"}},
    {"group_by_overflow_mode", "throw", .triggers = {"max_rows_to_group_by"}},
    {"sort_overflow_mode", "throw", .triggers = {"max_rows_to_sort", "max_bytes_to_sort"}},
    {"set_overflow_mode", "throw", .triggers = {"max_rows_in_set", "max_bytes_in_set"}},
    {"join_overflow_mode", "throw", .triggers = {"max_rows_in_join", "max_bytes_in_join"}},
    {"distinct_overflow_mode", "throw",
     .triggers = {"max_rows_in_distinct", "max_bytes_in_distinct"}},
    {"transfer_overflow_mode", "throw",
     .triggers = {"max_rows_to_transfer", "max_bytes_to_transfer"}},
    {"limit", "0", .harm = HARM_CUTS_ROWS},
    {"offset", "0", .harm = HARM_CUTS_ROWS},
    {"additional_result_filter", "", .harm = HARM_CUTS_ROWS},
    {"additional_table_filters", "{}", .harm = HARM_CUTS_ROWS},
    {"use_query_cache", "0", .harm = HARM_CUTS_ROWS},
    {"skip_unavailable_shards", "0", .harm = HARM_CUTS_ROWS},
    {"ignore_cold_parts_seconds", "0", .harm = HARM_CUTS_ROWS},
    {"parallel_replicas_count", "0", .harm = HARM_CUTS_ROWS},
    {"parallel_replicas_for_non_replicated_merge_tree", "0", .harm = HARM_CUTS_ROWS},

    {"final", "0", .harm = HARM_ALTERS_ROWS},
    {"apply_deleted_mask", "1", .harm = HARM_ALTERS_ROWS},
    {"apply_patch_parts", "1", .harm = HARM_ALTERS_ROWS},
    {"aggregate_functions_null_for_empty", "0", .harm = HARM_ALTERS_ROWS},
    {"empty_result_for_aggregation_by_empty_set", "0", .harm = HARM_ALTERS_ROWS},
    {"distributed_group_by_no_merge", "0", .harm = HARM_ALTERS_ROWS},
    {"optimize_trivial_approximate_count_query", "0", .harm = HARM_ALTERS_ROWS},
    {"use_skip_indexes_if_final_exact_mode", "1", HARM_ALTERS_ROWS, {"use_skip_indexes_if_final"}},

    {"materialized_views_ignore_errors", "0", .harm = HARM_TO_WRITES},
    {"wait_for_async_insert", "1", HARM_TO_WRITES, {"async_insert"}},
    {"insert_deduplication_token", "", .harm = HARM_TO_WRITES},
    {"input_format_allow_errors_num", "0", .harm = HARM_TO_WRITES},
    {"input_format_allow_errors_ratio", "0", .harm = HARM_TO_WRITES},
    {"create_if_not_exists", "0", .harm = HARM_TO_WRITES}, /* two runs would both get the lock */
    {"data_type_default_nullable", "0", .harm = HARM_TO_WRITES},
    {"ignore_drop_queries_probability", "0", .harm = HARM_TO_WRITES},

    {"extremes", "0", .harm = HARM_TO_ANSWERS},
    {"describe_compact_output", "0", .harm = HARM_TO_ANSWERS},
    {"describe_include_subcolumns", "0", .harm = HARM_TO_ANSWERS},
    {"describe_include_virtual_columns", "0", .harm = HARM_TO_ANSWERS},
    {"show_table_uuid_in_table_create_query_if_not_nil", "0", .harm = HARM_TO_ANSWERS},
    {"date_time_output_format", "simple", .harm = HARM_TO_ANSWERS},
    {"format_tsv_null_representation", "\\N", .harm = HARM_TO_ANSWERS},
    {"output_format_tsv_crlf_end_of_line", "0", .harm = HARM_TO_ANSWERS},
    {"output_format_json_array_of_rows", "0", .harm = HARM_TO_ANSWERS},
    {0},
};

/* With their defaults; NULL where those differ between the versions that we support. */
static const Setting meaningful[] = {
    {"compatibility", ""},

    /* Joins and sets. */
    {"join_use_nulls", "0"},
    {"join_default_strictness", "ALL"},
    {"join_any_take_last_row", "0"},
    {"single_join_prefer_left_table", "1"},
    {"enable_unaligned_array_join", "0"},
    {"transform_null_in", "0"},
    {"apply_mutations_on_fly", "0"},
    {"do_not_merge_across_partitions_select_final", "0"},

    /* Names and grouping. */
    {"prefer_column_name_to_alias", "0"},
    {"enable_order_by_all", "1"},
    {"enable_scopes_for_with_statement", "1"},
    {"analyzer_compatibility_join_using_top_level_identifier", "0"},
    {"asterisk_include_alias_columns", "0"},
    {"asterisk_include_materialized_columns", "0"},
    {"group_by_use_nulls", "0"},
    {"count_distinct_implementation", "uniqExact"},
    {"empty_result_for_aggregation_by_constant_keys_on_empty_set", "1"},

    /* Dates and times. */
    {TIME_ZONE_SETTING, ""},
    {"date_time_output_format", "simple"},
    {"date_time_overflow_behavior", "ignore"},
    {"date_time_64_output_format_cut_trailing_zeros_align_to_groups_of_thousands", "0"},
    {"enable_extended_results_for_datetime_functions", "0"},
    {"formatdatetime_format_without_leading_zeros", "0"},

    /* Casts and types. */
    {"cast_keep_nullable", "0"},
    {"cast_string_to_dynamic_use_inference", "0"},
    {"cast_string_to_variant_use_inference", "1"},
    {"input_format_ipv4_default_on_conversion_error", "0"},
    {"input_format_ipv6_default_on_conversion_error", "0"},
    {"decimal_check_overflow", "1"},
    {"enable_named_columns_in_function_tuple", "0"},
    {"bool_true_representation", "true"},
    {"bool_false_representation", "false"},

    /* JSON. */
    {"allow_simdjson", "1"},
    {"function_json_value_return_type_allow_complex", "0"},
    {"function_json_value_return_type_allow_nullable", "0"},
    {"json_type_escape_dots_in_keys", "0"},
    {"type_json_skip_duplicated_paths", "0"},
    {"type_json_skip_invalid_typed_paths", "0"},
    {"input_format_try_infer_dates", "1"},
    {"input_format_try_infer_datetimes", "1"},
    {"input_format_try_infer_integers", "1"},
    {"output_format_json_escape_forward_slashes", "1"},
    {"output_format_json_quote_64bit_floats", "0"},
    {"output_format_json_quote_decimals", "0"},
    {"output_format_json_quote_denormals", "0"},
    {"output_format_json_skip_null_value_in_named_tuples", "0"},

    /* Other functions. */
    {"splitby_max_substrings_includes_remaining_string", "0"},
    {"regexp_max_matches_per_row", "1000"},
};

/* More of them: those that an old enough `compatibility` changes. */
static const Setting versioned[] = {
    {"allow_experimental_analyzer", "1"},
    {"enable_analyzer", "1"},
    {"any_join_distinct_right_table_keys", "0"},
    {"enable_positional_arguments", "1"},
    {"enable_global_with_statement", "1"},
    {"force_grouping_standard_compatibility", "1"},
    {"date_time_input_format", NULL},
    {"cast_string_to_date_time_mode", NULL},
    {"function_date_trunc_return_type_behavior", "0"},
    {"use_legacy_to_time", NULL},
    {"formatdatetime_e_with_space_padding", "0"},
    {"formatdatetime_f_prints_scale_number_of_digits", "0"},
    {"formatdatetime_f_prints_single_zero", "0"},
    {"formatdatetime_parsedatetime_m_is_month_name", "1"},
    {"parsedatetime_e_requires_space_padding", "0"},
    {"parsedatetime_parse_without_leading_zeros", "1"},
    {"cast_ipv4_ipv6_default_on_conversion_error", "0"},
    {"input_format_null_as_default", "1"},
    {"check_conversion_from_numbers_to_enum", NULL},
    {"precise_float_parsing", NULL},
    {"use_variant_as_common_type", NULL},
    {"output_format_decimal_trailing_zeros", "0"},
    {"output_format_float_precision", "0"},
    {"input_format_json_try_infer_numbers_from_strings", "0"},
    {"output_format_json_named_tuples_as_objects", "1"},
    {"output_format_json_quote_64bit_integers", "0"},
    {"least_greatest_legacy_null_behavior", "0"},
    {"count_matches_stop_at_empty_match", "0"},
    {"function_locate_has_mysql_compatible_argument_order", "1"},
    {"function_visible_width_behavior", "1"},
    {"functions_h3_default_if_invalid", "0"},
    {"geo_distance_returns_float64_on_float64_arguments", "1"},
    {"geotoh3_argument_order", "lat_lon"},
    {"h3togeo_lon_lat_result_order", "0"},
};

const Safeguard *safeguard_against(const char *name, const char *value)
{
    for (const Safeguard *guard = safeguards; guard->name; guard++) {
        if (text_equal(guard->name, name))
            return setting_values_equal(guard->safe_value, value) ? NULL : guard;
    }
    return NULL;
}

const Safeguard *safeguard_triggered_by(const char *name)
{
    for (const Safeguard *guard = safeguards; guard->name; guard++) {
        for (size_t i = 0; i < MOST_TRIGGERS; i++) {
            if (text_equal(guard->triggers[i], name))
                return guard;
        }
    }
    return NULL;
}

static bool does_harm(const Settings *settings, const Setting *setting)
{
    const Safeguard *guard = safeguard_triggered_by(setting->name);
    const char *mode = guard ? settings_find(settings, guard->name) : NULL;
    return mode ? safeguard_against(guard->name, mode)
                : safeguard_against(setting->name, setting->value);
}

Settings settings_without_harm(Arena *arena, const Settings *settings)
{
    Settings kept = {0};
    EACH(i, *settings) {
        if (!does_harm(settings, &settings->items[i]))
            PUSH(arena, kept, settings->items[i]);
    }
    return kept;
}

static const Setting *find(const Setting *table, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (text_equal(table[i].name, name))
            return &table[i];
    }
    return NULL;
}

static const Setting *find_meaningful(const char *name)
{
    const Setting *found = find(meaningful, COUNT(meaningful), name);
    return found ? found : find(versioned, COUNT(versioned), name);
}

bool setting_is_meaningful(const char *name)
{
    return find_meaningful(name);
}

bool setting_changes_meaning(const char *name, const char *value)
{
    const Setting *usual = find_meaningful(name);
    return usual && !setting_values_equal(usual->value, value);
}

bool setting_follows_compatibility(const char *name)
{
    return find(versioned, COUNT(versioned), name);
}

bool setting_chooses_analyzer(const char *name)
{
    return text_equal(name, "enable_analyzer") || text_equal(name, "allow_experimental_analyzer");
}

bool setting_is_fixed_at_creation(const char *name)
{
    return text_equal(name, "union_default_mode") || text_equal(name, "except_default_mode") ||
           text_equal(name, "intersect_default_mode");
}

const char *setting_advice(Arena *arena, const char *name, const char *value)
{
    if (setting_is_fixed_at_creation(name))
        return "remove it, and write ALL or DISTINCT after each UNION, EXCEPT and INTERSECT";
    if (setting_chooses_analyzer(name))
        return "remove it, or set it in the server's default profile";
    const char *quoted = sql_text(SQL_FORMAT(arena, "?", TEXT(value)));
    if (text_equal(name, TIME_ZONE_SETTING))
        return text_format(arena,
                           "remove it, and name the zone where a model needs it, as in "
                           "toDate(t, %s) or t::DateTime(%s)",
                           quoted, quoted);
    bool is_number = *value && strspn(value, "0123456789") == strlen(value);
    return text_format(arena, "remove it, and end each model that needs it with: SETTINGS %s = %s",
                       name, is_number ? value : quoted);
}
