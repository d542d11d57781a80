// Reduces angles that are too large for a few subtractions, by Payne and Hanek's method.

static constant ulong two_over_pi_words[] = {TWO_OVER_PI_WORDS};

// The 64 bits of the table that start `first` bits into it.
static ulong two_over_pi_bits(uint first) {
    constant ulong *word = two_over_pi_words + first / 64;
    return word[0] << first % 64 | word[1] >> 1 >> (63 - first % 64);
}

// Gives r and n modulo 4, where a = n pi / 2 + r. The angle is at least 2^-10.
static double2 reduce_huge_angle(double a) {
    ulong digits = (as_ulong(a) & 0xffffffffffffful) | 1ul << 52;
    int exponent = (int)(as_ulong(a) >> 52) - 1075;
    // Earlier bits of 2 / pi only add whole turns. The product has two bits before its point.
    uint first = exponent + 62;
    ulong upper = two_over_pi_bits(first), middle = two_over_pi_bits(first + 64);
    ulong carried = mul_hi(digits, two_over_pi_bits(first + 128));
    ulong low = digits * middle + carried;
    ulong high = digits * upper + mul_hi(digits, middle) + (low < carried);
    uint quadrant = (high + (1ul << 61)) >> 62;
    // The signed fraction in three pieces, each exact, since the first two may cancel.
    double coarse = (double)((long)(high << 2) >> 12) * 0x1p-52;
    double fine = (double)(long)((high & 1023) << 32 | low >> 32) * 0x1p-94;
    double finest = (double)(uint)low * 0x1p-126;
    double turns = coarse + fine, rest = (coarse - turns) + fine + finest;
    double r = FMA(turns, HALF_PI, FMA(turns, HALF_PI_LOW, rest * HALF_PI));
    return (double2)(SELECT(a < INFINITY, r, (double)NAN), (double)quadrant);
}
