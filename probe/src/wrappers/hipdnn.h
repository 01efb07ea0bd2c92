// The wrappers that count hipDNN's executions by engine, and label the launches made inside each.
#pragma once
#include "libraries/real.h"

WRAPPER(hipdnnBackendExecute);
WRAPPER(hipdnnBackendDestroyDescriptor);
