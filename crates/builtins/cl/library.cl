// The built-in functions of OpenCL C.
//
// Every function is overloadable, and the static ones are helpers that users never see.
// `__ir_NAME` is the IR operation of that name, and `__host_NAME` is the device's function `cruller_NAME`.
// The code is inlined and vectorised across work-items,
// so common paths choose with SELECT and keep branches for what is rare.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#include "variants.h"
#include "math/real.h"
#include "math/fits.h"

#include "work_item.cl"
#include "integer.cl"
#include "relational.cl"
#include "convert.cl"
#include "vector.cl"
#include "async_copy.cl"
#include "atomic.cl"
#include "printf.cl"
#include "gnu/integer.cl"
#include "gnu/real.cl"
#include "gnu/memory.cl"
#include "gnu/atomic.cl"
#include "marks.cl"

#define BY_TYPE(for_float, for_double) for_double
#include "math/huge_angle.cl"
#include "math/real.cl"
#undef BY_TYPE
#define BY_TYPE(for_float, for_double) for_float
#include "math/real.cl"
#include "math/native.cl"
#include "math/relaxed.cl"
#undef BY_TYPE
#include "math/half.cl"

#include "sub_group.cl"
#include "collective.cl"
#include "pipe.cl"
#include "enqueue.cl"
#include "clock.cl"

#include "image/pixel.cl"
#include "image/sample.cl"
#include "image/functions.cl"

#include "intel_sub_group.cl"
