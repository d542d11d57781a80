// The common functions.

ELEMENTWISE REAL min(REAL x, BROADCAST REAL y) { return AT_MOST(x, y); }
ELEMENTWISE REAL max(REAL x, BROADCAST REAL y) { return AT_LEAST(x, y); }
ELEMENTWISE REAL degrees(REAL x) { return x * DEGREES_PER_RADIAN; }
ELEMENTWISE REAL radians(REAL x) { return x * RADIANS_PER_DEGREE; }
ELEMENTWISE REAL mix(REAL x, REAL y, BROADCAST REAL a) { return __ir_mad(y - x, a, x); }
ELEMENTWISE REAL step(BROADCAST REAL edge, REAL x) { return SELECT(x < edge, K(0.0), K(1.0)); }

ELEMENTWISE REAL clamp(REAL x, BROADCAST REAL low, BROADCAST REAL high) {
    return fmin(fmax(x, low), high);
}

ELEMENTWISE REAL smoothstep(BROADCAST REAL low, BROADCAST REAL high, REAL x) {
    REAL t = clamp((x - low) / (high - low), K(0.0), K(1.0));
    return t * t * __ir_mad(t, -K(2.0), K(3.0));
}

ELEMENTWISE REAL sign(REAL x) {
    return SELECT(x != x, K(0.0), SELECT(x == K(0.0), x, COPY_SIGN(K(1.0), x)));
}
