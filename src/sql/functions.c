#include "sql/functions.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* SELECT name FROM system.functions WHERE is_aggregate ORDER BY lower(name), on the pinned engine.
 * A test compares the two. */
static const char *const aggregates[] = {
    "aggThrow",
    "analysisOfVariance",
    "anova",
    "any",
    "any_respect_nulls",
    "any_value",
    "any_value_respect_nulls",
    "anyHeavy",
    "anyLast",
    "anyLast_respect_nulls",
    "anyLastRespectNulls",
    "anyRespectNulls",
    "anyValueRespectNulls",
    "approx_top_count",
    "approx_top_k",
    "approx_top_sum",
    "argAndMax",
    "argAndMin",
    "argMax",
    "argMin",
    "array_agg",
    "array_concat_agg",
    "avg",
    "avgWeighted",
    "BIT_AND",
    "BIT_OR",
    "BIT_XOR",
    "boundingRatio",
    "categoricalInformationValue",
    "contingency",
    "corr",
    "corrMatrix",
    "corrStable",
    "count",
    "COVAR_POP",
    "COVAR_SAMP",
    "covarPop",
    "covarPopMatrix",
    "covarPopStable",
    "covarSamp",
    "covarSampMatrix",
    "covarSampStable",
    "cramersV",
    "cramersVBiasCorrected",
    "cume_dist",
    "deltaSum",
    "deltaSumTimestamp",
    "dense_rank",
    "denseRank",
    "distinctDynamicTypes",
    "distinctJSONPaths",
    "distinctJSONPathsAndTypes",
    "entropy",
    "estimateCompressionRatio",
    "exponentialMovingAverage",
    "exponentialTimeDecayedAvg",
    "exponentialTimeDecayedCount",
    "exponentialTimeDecayedMax",
    "exponentialTimeDecayedSum",
    "first_value",
    "first_value_respect_nulls",
    "firstValueRespectNulls",
    "flameGraph",
    "group_concat",
    "groupArray",
    "groupArrayInsertAt",
    "groupArrayIntersect",
    "groupArrayLast",
    "groupArrayMovingAvg",
    "groupArrayMovingSum",
    "groupArraySample",
    "groupArraySorted",
    "groupBitAnd",
    "groupBitmap",
    "groupBitmapAnd",
    "groupBitmapOr",
    "groupBitmapXor",
    "groupBitOr",
    "groupBitXor",
    "groupConcat",
    "groupFormat",
    "groupNumericIndexedVector",
    "groupUniqArray",
    "histogram",
    "intervalLengthSum",
    "kolmogorovSmirnovTest",
    "kurtPop",
    "kurtSamp",
    "lag",
    "lagInFrame",
    "largestTriangleThreeBuckets",
    "last_value",
    "last_value_respect_nulls",
    "lastValueRespectNulls",
    "lead",
    "leadInFrame",
    "lttb",
    "mannWhitneyUTest",
    "max",
    "max_by",
    "maxIntersections",
    "maxIntersectionsPosition",
    "maxMappedArrays",
    "meanZTest",
    "median",
    "medianBFloat16",
    "medianBFloat16Weighted",
    "medianDD",
    "medianDeterministic",
    "medianExact",
    "medianExactHigh",
    "medianExactLow",
    "medianExactWeighted",
    "medianExactWeightedInterpolated",
    "medianGK",
    "medianInterpolatedWeighted",
    "medianTDigest",
    "medianTDigestWeighted",
    "medianTiming",
    "medianTimingWeighted",
    "min",
    "min_by",
    "minMappedArrays",
    "MVTEncode",
    "nonNegativeDerivative",
    "nothing",
    "nothingNull",
    "nothingUInt64",
    "nth_value",
    "ntile",
    "percent_rank",
    "percentRank",
    "quantile",
    "quantileBFloat16",
    "quantileBFloat16Weighted",
    "quantileDD",
    "quantileDeterministic",
    "quantileExact",
    "quantileExactExclusive",
    "quantileExactHigh",
    "quantileExactInclusive",
    "quantileExactLow",
    "quantileExactWeighted",
    "quantileExactWeightedInterpolated",
    "quantileGK",
    "quantileInterpolatedWeighted",
    "quantilePrometheusHistogram",
    "quantiles",
    "quantilesBFloat16",
    "quantilesBFloat16Weighted",
    "quantilesDD",
    "quantilesDeterministic",
    "quantilesExact",
    "quantilesExactExclusive",
    "quantilesExactHigh",
    "quantilesExactInclusive",
    "quantilesExactLow",
    "quantilesExactWeighted",
    "quantilesExactWeightedInterpolated",
    "quantilesGK",
    "quantilesInterpolatedWeighted",
    "quantilesPrometheusHistogram",
    "quantilesTDigest",
    "quantilesTDigestWeighted",
    "quantilesTiming",
    "quantilesTimingWeighted",
    "quantileTDigest",
    "quantileTDigestWeighted",
    "quantileTiming",
    "quantileTimingWeighted",
    "rank",
    "rankCorr",
    "retention",
    "row_number",
    "sequenceCount",
    "sequenceMatch",
    "sequenceMatchEvents",
    "sequenceNextNode",
    "simpleLinearRegression",
    "singleValueOrNull",
    "skewPop",
    "skewSamp",
    "sparkbar",
    "ST_AsMVT",
    "STD",
    "STDDEV",
    "STDDEV_POP",
    "STDDEV_SAMP",
    "stddevPop",
    "stddevPopStable",
    "stddevSamp",
    "stddevSampStable",
    "stochasticLinearRegression",
    "stochasticLogisticRegression",
    "string_agg",
    "studentTTest",
    "studentTTestOneSample",
    "sum",
    "sumCount",
    "sumKahan",
    "sumMapFiltered",
    "sumMapFilteredWithOverflow",
    "sumMappedArrays",
    "sumMapWithOverflow",
    "sumWithOverflow",
    "theilsU",
    "timeSeriesChangesToGrid",
    "timeSeriesDeltaToGrid",
    "timeSeriesDerivToGrid",
    "timeSeriesGroupArray",
    "timeSeriesIncreaseToGrid",
    "timeSeriesInstantDeltaToGrid",
    "timeSeriesInstantRateToGrid",
    "timeSeriesLastToGrid",
    "timeSeriesLastTwoSamples",
    "timeSeriesPredictLinearToGrid",
    "timeSeriesRateToGrid",
    "timeSeriesResampleToGridWithStaleness",
    "timeSeriesResetsToGrid",
    "topK",
    "topKWeighted",
    "uniq",
    "uniqCombined",
    "uniqCombined64",
    "uniqExact",
    "uniqHLL12",
    "uniqUpTo",
    "VAR_POP",
    "VAR_SAMP",
    "varPop",
    "varPopStable",
    "varSamp",
    "varSampStable",
    "welchTTest",
    "windowFunnel",
};

/* MergeState is Merge and State. */
static const char *const combinators[] = {
    "If",      "Array",    "Map",    "SimpleState", "State",  "Merge",  "Distinct",
    "ForEach", "Resample", "OrNull", "OrDefault",   "ArgMin", "ArgMax", "Tuple",
};

typedef struct {
    const char *text;
    size_t length;
} Prefix;

/* As strncasecmp, which the first letter mostly spares. */
static int compare_letters(const char *a, const char *b, size_t length)
{
    int order = tolower((unsigned char)*a) - tolower((unsigned char)*b);
    return order ? order : strncasecmp(a, b, length);
}

static int compare_prefix(const void *key, const void *item)
{
    const Prefix *prefix = key;
    const char *name = *(const char *const *)item;
    int order = compare_letters(prefix->text, name, prefix->length);
    return order ? order : -(name[prefix->length] != '\0');
}

static bool drop_combinator(Prefix *prefix)
{
    for (size_t i = 0; i < COUNT(combinators); i++) {
        size_t length = strlen(combinators[i]);
        if (length < prefix->length &&
            compare_letters(prefix->text + prefix->length - length, combinators[i], length) == 0) {
            prefix->length -= length;
            return true;
        }
    }
    return false;
}

const char *sql_aggregate_base(const char *name)
{
    Prefix prefix = {name, strlen(name)};
    do {
        const char *const *found =
            bsearch(&prefix, aggregates, COUNT(aggregates), sizeof *aggregates, compare_prefix);
        if (found)
            return *found;
    } while (drop_combinator(&prefix));
    return NULL;
}

bool sql_is_aggregate_function(const char *name)
{
    return sql_aggregate_base(name) != NULL;
}

static const struct {
    const char *symbol, *function;
} operator_functions[] = {
    {"+", "plus"},
    {"-", "minus"},
    {"*", "multiply"},
    {"/", "divide"},
    {"%", "modulo"},
    {"DIV", "intDiv"},
    {"||", "concat"},
    {"=", "equals"},
    {"!=", "notEquals"},
    {"<", "less"},
    {"<=", "lessOrEquals"},
    {">", "greater"},
    {">=", "greaterOrEquals"},
    {"<=>", "isNotDistinctFrom"},
    {"IS DISTINCT FROM", "isDistinctFrom"},
    {"REGEXP", "match"},
    {"IS NULL", "isNull"},
    {"IS NOT NULL", "isNotNull"},
    {"= ANY", "in"},
    {"!= ALL", "notIn"},
    {"NOT LIKE", "notLike"},
    {"NOT ILIKE", "notILike"},
    {"NOT IN", "notIn"},
    {"GLOBAL IN", "globalIn"},
    {"GLOBAL NOT IN", "globalNotIn"},
    {"NOT BETWEEN", "notBetween"},
};

/* Other operators are their function's name in capitals. */
static const char *function_of(Arena *arena, const SqlNode *operation)
{
    if (text_equal(operation->text, "-") && operation->first == operation->last)
        return "negate";
    for (size_t i = 0; i < COUNT(operator_functions); i++) {
        if (text_equal(operation->text, operator_functions[i].symbol))
            return operator_functions[i].function;
    }
    return text_lower(arena, operation->text);
}

const char *sql_called_function(Arena *arena, const SqlNode *node)
{
    switch (node->kind) {
    case AST_CALL:
        return node->text;
    case AST_OPERATOR:
        return function_of(arena, node);
    case AST_CAST:
        return "CAST";
    case AST_ARRAY:
        return "array";
    case AST_TUPLE:
        return "tuple";
    case AST_ELEMENT:
        return *node->text == '[' ? "arrayElement" : "tupleElement";
    default:
        return NULL;
    }
}

bool sql_reads_clock(const SqlNode *node)
{
    static const char *const clocks[] = {
        "current_timestamp", "current_date", "localtimestamp", "now",       "now64",
        "nowInBlock",        "nowInBlock64", "today",          "yesterday", "curdate",
        "UTCTimestamp",      "UTC_timestamp"};
    enum { WITHOUT_PARENTHESES = 3 };
    size_t count = node->kind == AST_CALL   ? COUNT(clocks)
                   : node->kind == AST_NAME ? WITHOUT_PARENTHESES
                                            : 0;
    for (size_t i = 0; i < count; i++) {
        if (text_equal_any_case(node->text, clocks[i]))
            return true;
    }
    return false;
}

bool sql_varies_by_run(const SqlNode *node)
{
    static const char *const prefixes[] = {"rand", "generateUUID", "generateULID",
                                           "generateSnowflakeID", "generateSerialID"};
    for (size_t i = 0; node->kind == AST_CALL && i < COUNT(prefixes); i++) {
        if (text_starts_with(node->text, prefixes[i]))
            return true;
    }
    return sql_reads_clock(node);
}
