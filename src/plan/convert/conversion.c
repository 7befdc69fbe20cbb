#include "plan/convert/conversion.h"

#include "base/text.h"
#include "catalog/claims.h"

#include <string.h>

bool converted_to_virtual(const ConvertedModel *converted)
{
    return converted->model->pipeline->mode == MODE_VIRTUAL;
}

const NameChange *conversion_name_change(const Conversion *conversion, const Relation *relation)
{
    const NameChange *change = map_get(&conversion->names, relation->name);
    return change && change->live == relation ? change : NULL;
}

const char *relation_description(const Catalog *catalog, const Relation *relation)
{
    const char *comment = relation->comment;
    if (!stamp_project(catalog, relation))
        return comment && *comment ? comment : NULL;
    const char *end = strrchr(comment, '\n');
    return end ? text_copy_bytes(catalog->arena, comment, (size_t)(end - comment)) : NULL;
}
