/* codes.h: refusals that follow from what a database holds, whatever the command. */
#pragma once

#define CODE_UNKNOWN_DEPLOYMENT "STB-REALIZATION-121"
#define CODE_DEPLOYMENT_NOT_WHOLE "STB-REALIZATION-122"
#define CODE_NOT_OWNED "STB-REALIZATION-128"
