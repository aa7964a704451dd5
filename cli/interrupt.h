/* cli_catch_interrupts and cli_interrupted are now in system.h. */
#include "system.h"
