// The wrappers that follow the HIP runtime: its start, the end of its handles, its CU masks and its captures.
#pragma once
#include "libraries/real.h"

WRAPPER(hsa_init);
WRAPPER(hipInit);
WRAPPER(hipGetDeviceCount);
WRAPPER(hipDeviceReset);
WRAPPER(hipStreamDestroy);
WRAPPER(hipModuleUnload);
WRAPPER(hipLibraryUnload);
WRAPPER(__hipUnregisterFatBinary);
WRAPPER(hipExtStreamCreateWithCUMask);
WRAPPER(hipStreamBeginCapture);
WRAPPER(hipStreamBeginCapture_spt);
WRAPPER(hipStreamBeginCaptureToGraph);
WRAPPER(hipStreamEndCapture);
WRAPPER(hipStreamEndCapture_spt);
