/* codes.h: findings about sensors and providers. docs/diagnostics.md explains each. */
#pragma once

#define CODE_SENSOR_LOAD "STB-DISCOVERY-310"
#define CODE_SENSOR_PARAMETER "STB-DISCOVERY-311"
#define CODE_PROVIDER_SETTINGS "STB-DISCOVERY-312"
