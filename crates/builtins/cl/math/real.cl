// Every function that is compiled once for float and once for double.

#include "exact.cl"
#include "common.cl"
#include "geometric.cl"
#include "exponential.cl"
#include "logarithm.cl"
#include "power.cl"
#include "trigonometric.cl"
#include "special.cl"
