/* codes.h: findings about refs and secrets. docs/diagnostics.md explains each. */
#pragma once

#define CODE_BAD_REF "STB-COMPILE-006"
#define CODE_SECRET_UNSET "STB-REALIZATION-004"
