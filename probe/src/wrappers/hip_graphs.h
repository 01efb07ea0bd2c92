// The wrappers of the calls that make, change and destroy an executable graph.
#pragma once
#include "libraries/real.h"

WRAPPER(hipGraphInstantiate);
WRAPPER(hipGraphInstantiateWithFlags);
WRAPPER(hipGraphInstantiateWithParams);
WRAPPER(hipGraphExecUpdate);
WRAPPER(hipGraphExecKernelNodeSetParams);
WRAPPER(hipGraphExecChildGraphNodeSetParams);
WRAPPER(hipGraphExecNodeSetParams);
WRAPPER(hipGraphNodeSetEnabled);
WRAPPER(hipGraphExecDestroy);
