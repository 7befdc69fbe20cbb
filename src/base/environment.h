/* environment.h: the environment variables that configure stb itself. */
#pragma once

/* NULL if the variable is unset or empty, which people use to mean the same. */
const char *environment_value(const char *name);
