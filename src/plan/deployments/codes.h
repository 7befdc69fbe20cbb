/* codes.h: findings about a query on a deployment. docs/diagnostics.md explains each. */
#pragma once

#define CODE_NOT_IN_VERSION "STB-REALIZATION-360"
#define CODE_VIEW_READS_PUBLISHED "STB-REALIZATION-361"
