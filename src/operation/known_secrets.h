/* known_secrets.h: what must not stand in a text that is made to be posted. A macro can put any
 * variable into a query, from where it would reach a diff. */
#pragma once

#include "compile/manifest.h"

/* The passwords of the connection and the sources, the server's address if the environment gave it,
 * and the values of the project's and the environment's variables that are named like secrets.
 * Very short ones are left out, since masking those would spoil the text and give them away. Each
 * of the last three arguments may be NULL. */
Strings known_secrets(Arena *arena, const Config *config, const Manifest *manifest,
                      const Connection *connection);
