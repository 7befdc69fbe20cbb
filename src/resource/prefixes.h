/* prefixes.h: how the tables that hold no model or source begin. catalog/metadata.h says which
 * of the two a database uses. */
#pragma once

#define OWN_PREFIX "_streambuild_"
#define SQLTIDE_PREFIX "_sqltide_"
