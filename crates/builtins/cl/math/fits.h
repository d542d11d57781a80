// Constants and polynomials, written by fit.py. Errors are in ULPs at most.

#define PI BY_TYPE(0x1.921fb6p+1f, 0x1.921fb54442d18p+1)
#define PI_LOW BY_TYPE(-0x1.777a5cp-24f, 0x1.1a62633145c07p-53)
#define HALF_PI BY_TYPE(0x1.921fb4p+0f, 0x1.921fb54442d18p+0)
#define HALF_PI_LOW BY_TYPE(0x1.4442dp-24f, 0x1.1a62633145c06p-54)
#define HALF_PI_LOWER BY_TYPE(0x1.846988p-48f, 0x1.c1cd129024e08p-107)
#define TWO_OVER_PI BY_TYPE(0x1.45f306p-1f, 0x1.45f306dc9c883p-1)
#define LN2 BY_TYPE(0x1.62e43p-1f, 0x1.62e42fefa39efp-1)
#define LN2_LOW BY_TYPE(-0x1.05c61p-29f, 0x1.abc9e3b39803fp-56)
#define LOG2_E BY_TYPE(0x1.715476p+0f, 0x1.71547652b82fep+0)
#define LOG2_E_LOW BY_TYPE(0x1.4ae0cp-26f, 0x1.777d0ffda0d24p-56)
#define LOG2_10 BY_TYPE(0x1.a934fp+1f, 0x1.a934f0979a371p+1)
#define LOG10_2 BY_TYPE(0x1.344134p-2f, 0x1.34413509f79fep-2)
#define LOG10_2_LOW BY_TYPE(0x1.09f79ep-26f, 0x1.e623e2566b02dp-55)
#define LOG10_E BY_TYPE(0x1.bcb7b2p-2f, 0x1.bcb7b1526e50ep-2)
#define TWO_THIRDS_LOG2_E BY_TYPE(0x1.ec709ep-1f, 0x1.ec709dc3a03fdp-1)
#define TWO_THIRDS_LOG2_E_LOW BY_TYPE(-0x1.e2fe02p-28f, 0x1.d27f05548af0cp-55)
#define SQRT_HALF BY_TYPE(0x1.6a09e6p-1f, 0x1.6a09e667f3bcdp-1)
#define CBRT_2 BY_TYPE(0x1.428a3p+0f, 0x1.428a2f98d728bp+0)
#define RADIANS_PER_DEGREE BY_TYPE(0x1.1df46ap-6f, 0x1.1df46a2529d39p-6)
#define DEGREES_PER_RADIAN BY_TYPE(0x1.ca5dc2p+5f, 0x1.ca5dc1a63c1f8p+5)

// The bits of 2 / pi, after one word of zeros.
#define TWO_OVER_PI_WORDS \
    0x0000000000000000ul, 0xa2f9836e4e441529ul, 0xfc2757d1f534ddc0ul, 0xdb6295993c439041ul, \
    0xfe5163abdebbc561ul, 0xb7246e3a424dd2e0ul, 0x06492eea09d1921cul, 0xfe1deb1cb129a73eul, \
    0xe88235f52ebb4484ul, 0xe99c7026b45f7e41ul, 0x3991d639835339f4ul, 0x9c845f8bbdf9283bul, \
    0x1ff897ffde05980ful, 0xef2f118b5a0a6d1ful, 0x6d367ecf27cb09b7ul, 0x4f463f669e5fea2dul, \
    0x7527bac7ebe5f17bul, 0x3d0739f78a5292eaul, 0x6bfb5fb11f8d5d08ul, 0x56033046fc7b6babul

#define HORNER2(x, a, b) __ir_fma(b, x, a)
#define HORNER3(x, a, ...) __ir_fma(HORNER2(x, __VA_ARGS__), x, a)
#define HORNER4(x, a, ...) __ir_fma(HORNER3(x, __VA_ARGS__), x, a)
#define HORNER5(x, a, ...) __ir_fma(HORNER4(x, __VA_ARGS__), x, a)
#define HORNER6(x, a, ...) __ir_fma(HORNER5(x, __VA_ARGS__), x, a)
#define HORNER7(x, a, ...) __ir_fma(HORNER6(x, __VA_ARGS__), x, a)
#define HORNER8(x, a, ...) __ir_fma(HORNER7(x, __VA_ARGS__), x, a)
#define HORNER9(x, a, ...) __ir_fma(HORNER8(x, __VA_ARGS__), x, a)
#define HORNER10(x, a, ...) __ir_fma(HORNER9(x, __VA_ARGS__), x, a)
#define HORNER11(x, a, ...) __ir_fma(HORNER10(x, __VA_ARGS__), x, a)
#define HORNER12(x, a, ...) __ir_fma(HORNER11(x, __VA_ARGS__), x, a)
#define HORNER13(x, a, ...) __ir_fma(HORNER12(x, __VA_ARGS__), x, a)
#define HORNER14(x, a, ...) __ir_fma(HORNER13(x, __VA_ARGS__), x, a)
#define HORNER15(x, a, ...) __ir_fma(HORNER14(x, __VA_ARGS__), x, a)
#define HORNER16(x, a, ...) __ir_fma(HORNER15(x, __VA_ARGS__), x, a)
#define HORNER17(x, a, ...) __ir_fma(HORNER16(x, __VA_ARGS__), x, a)
#define HORNER18(x, a, ...) __ir_fma(HORNER17(x, __VA_ARGS__), x, a)
#define HORNER19(x, a, ...) __ir_fma(HORNER18(x, __VA_ARGS__), x, a)
#define HORNER20(x, a, ...) __ir_fma(HORNER19(x, __VA_ARGS__), x, a)
#define HORNER21(x, a, ...) __ir_fma(HORNER20(x, __VA_ARGS__), x, a)
#define HORNER22(x, a, ...) __ir_fma(HORNER21(x, __VA_ARGS__), x, a)
#define HORNER23(x, a, ...) __ir_fma(HORNER22(x, __VA_ARGS__), x, a)
#define HORNER24(x, a, ...) __ir_fma(HORNER23(x, __VA_ARGS__), x, a)
#define HORNER25(x, a, ...) __ir_fma(HORNER24(x, __VA_ARGS__), x, a)
#define HORNER26(x, a, ...) __ir_fma(HORNER25(x, __VA_ARGS__), x, a)

// e^x = 1 + x p(x); p on [-0.3469, 0.3469]; error 1.6
#define FLOAT_EXP(x) HORNER5(x, \
    0x1.fffff6p-1f, 0x1.fffdc4p-2f, 0x1.555a7p-3f, \
    0x1.573b48p-5f, 0x1.0fa788p-7f)

// 2^x = 1 + x p(x); p on [-0.5005, 0.5005]; error 0.273
#define FLOAT_EXP2(x) HORNER6(x, \
    0x1.62e43p-1f, 0x1.ebfbdcp-3f, 0x1.c6aee6p-5f, \
    0x1.3b2d5p-7f, 0x1.5f3f2ep-10f, 0x1.41fb1cp-13f)

// 10^x = 1 + x p(x); p on [-0.1507, 0.1507]; error 0.0822
#define FLOAT_EXP10(x) HORNER6(x, \
    0x1.26bb1cp+1f, 0x1.535254p+1f, 0x1.046fc6p+1f, \
    0x1.2bd28p+0f, 0x1.15497ap-1f, 0x1.abb1f4p-3f)

// e^x = 1 + x + x^2 p(x); p on [-0.3469, 0.3469]; error 0.251
#define FLOAT_EXPM1(x) HORNER5(x, \
    0x1.fffffep-2f, 0x1.5554b6p-3f, 0x1.5556b8p-5f, \
    0x1.12243cp-7f, 0x1.6bd862p-10f)

// sinh x = x + x^3 p(x^2); p on [0, 1]; error 0.4
#define FLOAT_SINH(x) HORNER3(x, \
    0x1.555598p-3f, 0x1.10f76p-7f, 0x1.ab428ap-13f)

// log(1 + x) = x + x^2 p(x); p on [-0.2929, 0.4142]; error 0.587
#define FLOAT_LOG(x) HORNER8(x, \
    -0x1.fffffap-2f, 0x1.5556f4p-2f, -0x1.00049ap-2f, \
    0x1.98d2c2p-3f, -0x1.535d2ep-3f, 0x1.31851p-3f, \
    -0x1.250492p-3f, 0x1.65c7b6p-4f)

// 2 atanh x / log 2 = 2 x / log 2 + x^3 p(x^2); p on [0, 0.02944]; error 0.0136
#define FLOAT_WIDE_LOG2(x) HORNER3(x, \
    0x1.ec70d2p-1f, 0x1.274ca2p-1f, 0x1.b93e0cp-2f)

// 1 / cbrt(1 + x) = p(x); p on [-0.2929, 0.4142]; error 97.1
#define FLOAT_INVERSE_CBRT(x) HORNER6(x, \
    0x1.00004p+0f, -0x1.55425ep-2f, 0x1.c5d8ecp-3f, \
    -0x1.6813aap-3f, 0x1.48887cp-3f, -0x1.ba9fc8p-4f)

// sin x = x + x^3 p(x^2); p on [0, 0.6292]; error 0.0698
#define FLOAT_SIN(x) HORNER3(x, \
    -0x1.555544p-3f, 0x1.1106c6p-7f, -0x1.991c26p-13f)

// cos x = 1 + x^2 p(x^2); p on [0, 0.6292]; error 0.702
#define FLOAT_COS(x) HORNER3(x, \
    -0x1.ffffaep-2f, 0x1.553d96p-5f, -0x1.64261p-10f)

// tan(pi x) = pi x + x^3 p(x^2); p on [0, 0.0625]; error 0.298
#define FLOAT_TANPI(x) HORNER6(x, \
    0x1.4abb5cp+3f, 0x1.468df8p+5f, 0x1.42a3aep+7f, \
    0x1.6c179cp+9f, 0x1.cb51dp+9f, 0x1.a9c1a2p+14f)

// asin x = x + x^3 p(x^2); p on [0, 0.25]; error 0.0817
#define FLOAT_ASIN(x) HORNER5(x, \
    0x1.5555c8p-3f, 0x1.330204p-4f, 0x1.747bb8p-5f, \
    0x1.8c3e66p-6f, 0x1.595c3ep-5f)

// atan x = x + x^3 p(x^2); p on [0, 1]; error 0.375
#define FLOAT_ATAN(x) HORNER8(x, \
    -0x1.5554dcp-2f, 0x1.9978f4p-3f, -0x1.230ae4p-3f, \
    0x1.b4e17p-4f, -0x1.355754p-4f, 0x1.61ff62p-5f, \
    -0x1.0c2e0ap-6f, 0x1.7ed63ap-9f)

// erf x = x p(x^2); p on [0, 1]; error 0.9
#define FLOAT_ERF(x) HORNER6(x, \
    0x1.20dd74p+0f, -0x1.812674p-2f, 0x1.ce0942p-4f, \
    -0x1.b5a35cp-6f, 0x1.4246d2p-8f, -0x1.273fbp-11f)

// log2 erfc(1 + x) = p(x); p on [0, 3]; error 0.11
#define FLOAT_ERF_FAR(x) HORNER7(x, \
    -0x1.558eaep+1f, -0x1.e75318p+1f, -0x1.376462p+0f, \
    -0x1.e9ff7p-5f, 0x1.cfea1cp-7f, -0x1.4d4b7ep-9f, \
    0x1.fa03ecp-13f)

// erfc x = e^(-x^2) p((x - 2) / (x + 2)) / (x + 2); p on [-1, 0.68]; error 1.29
#define FLOAT_ERFC(x) HORNER9(x, \
    0x1.058672p+0f, -0x1.5fd39p-1f, 0x1.1e2d46p-2f, \
    -0x1.2a7a7ep-5f, -0x1.5ffb62p-6f, 0x1.a5f194p-8f, \
    0x1.86743cp-9f, -0x1.8c92a6p-11f, -0x1.e4e9e2p-12f)

// 1 / gamma(1 + x) = 1 + x p(x); p on [-0.5, 0.5]; error 0.0895
#define FLOAT_GAMMA(x) HORNER8(x, \
    0x1.2788dp-1f, -0x1.4fcf3cp-1f, -0x1.581748p-5f, \
    0x1.5511eep-3f, -0x1.598f2p-5f, -0x1.3ba5ccp-7f, \
    0x1.d23092p-8f, -0x1.1d8efap-10f)

// gamma x = (x / e)^x p(1 / x) / sqrt x; p on [0, 0.125]; error 0.00194
#define FLOAT_STIRLING(x) HORNER4(x, \
    0x1.40d932p+1f, 0x1.abcc3ap-3f, 0x1.1d4b32p-7f, \
    -0x1.bc70b8p-8f)

// 2^x = 1 + x p(x); p on [-0.5005, 0.5005]; error 1.8
#define FLOAT_NATIVE_EXP2(x) HORNER5(x, \
    0x1.62e42ap-1f, 0x1.ebf9cp-3f, 0x1.c6b618p-5f, \
    0x1.3cea48p-7f, 0x1.5c3e46p-10f)

// sin x = x + x^3 p(x^2); p on [0, 2.472]; error 0.105
#define FLOAT_NATIVE_SIN(x) HORNER4(x, \
    -0x1.55554cp-3f, 0x1.110edap-7f, -0x1.9f70e2p-13f, \
    0x1.5dc752p-19f)

// cos x = 1 + x^2 p(x^2); p on [0, 2.472]; error 1
#define FLOAT_NATIVE_COS(x) HORNER4(x, \
    -0x1.ffffd2p-2f, 0x1.554faap-5f, -0x1.6b3806p-10f, \
    0x1.850954p-16f)

// log2(1 + x) = x p(x); p on [-0.2929, 0.4142]; error 18.8
#define FLOAT_NATIVE_LOG2(x) HORNER7(x, \
    0x1.71548ep+0f, -0x1.71569p-1f, 0x1.ec296ep-2f, \
    -0x1.6fff2cp-2f, 0x1.2ecbep-2f, -0x1.13c83p-2f, \
    0x1.5f7b1cp-3f)

// e^x = 1 + x p(x); p on [-0.3469, 0.3469]; error 0.0863
#define DOUBLE_EXP(x) HORNER11(x, \
    0x1p+0, 0x1.000000000000ap-1, 0x1.55555555554f9p-3, \
    0x1.55555555507edp-5, 0x1.1111111127e7fp-7, 0x1.6c16c1844b7d6p-10, \
    0x1.a01a0129aff8ep-13, 0x1.a01999ad26abp-16, 0x1.71df26402c37dp-19, \
    0x1.28adce9eaee01p-22, 0x1.ad7ed6c73a234p-26)

// 2^x = 1 + x p(x); p on [-0.5005, 0.5005]; error 0.0699
#define DOUBLE_EXP2(x) HORNER11(x, \
    0x1.62e42fefa39efp-1, 0x1.ebfbdff82c59dp-3, 0x1.c6b08d704a0d2p-5, \
    0x1.3b2ab6fba1075p-7, 0x1.5d87fe78b3fdep-10, 0x1.4309130c4b6a4p-13, \
    0x1.ffcbfbf80d029p-17, 0x1.62bfcd2654c01p-20, 0x1.b5260de890a8cp-24, \
    0x1.e612dcfbfe373p-28, 0x1.e81046b4e95ebp-32)

// 10^x = 1 + x p(x); p on [-0.1507, 0.1507]; error 0.082
#define DOUBLE_EXP10(x) HORNER11(x, \
    0x1.26bb1bbb55516p+1, 0x1.53524c73cea6dp+1, 0x1.0470591de2ba9p+1, \
    0x1.2bd7609fd6c9cp+0, 0x1.1429ffd1ffad1p-1, 0x1.a7ed709b45e5ap-3, \
    0x1.16e4df58eb8e7p-4, 0x1.4116680856ca4p-6, 0x1.4898ad9d573c2p-8, \
    0x1.2f6a84c79597fp-10, 0x1.f9ca17b829037p-13)

// e^x = 1 + x + x^2 p(x); p on [-0.3469, 0.3469]; error 0.288
#define DOUBLE_EXPM1(x) HORNER10(x, \
    0x1.0000000000005p-1, 0x1.5555555555539p-3, 0x1.555555555225dp-5, \
    0x1.1111111119037p-7, 0x1.6c16c17ef50f5p-10, 0x1.a01a017500ec5p-13, \
    0x1.a019a71d9193cp-16, 0x1.71de87e8ca89ap-19, 0x1.28a235c096a87p-22, \
    0x1.ae6c5ad816e9fp-26)

// sinh x = x + x^3 p(x^2); p on [0, 1]; error 0.00233
#define DOUBLE_SINH(x) HORNER7(x, \
    0x1.5555555555556p-3, 0x1.111111111101ep-7, 0x1.a01a01a037264p-13, \
    0x1.71de3a3b07454p-19, 0x1.ae646ff460045p-26, 0x1.6116f4fc424afp-33, \
    0x1.b5c87393178cbp-41)

// 2 atanh x = 2 x + x^3 p(x^2); p on [0, 0.02944]; error 0.0111
#define DOUBLE_LOG(x) HORNER7(x, \
    0x1.5555555555592p-1, 0x1.999999997ff64p-2, 0x1.24924941db389p-2, \
    0x1.c71c521a25579p-3, 0x1.74663ba167d63p-3, 0x1.39a20bc602975p-3, \
    0x1.2f0250bc1d118p-3)

// 2 atanh x / log 2 = (2 x + 2 x^3 / 3) / log 2 + x^5 p(x^2); p on [0, 0.02944]; error 0.000101
#define DOUBLE_WIDE_LOG2(x) HORNER7(x, \
    0x1.2776c50ef9d23p-1, 0x1.a61762a759bdfp-2, 0x1.484b142172265p-2, \
    0x1.0c9a63e394921p-2, 0x1.c69f87a2aa22bp-3, 0x1.87b125d45f246p-3, \
    0x1.85e59c7b89dbep-3)

// 1 / cbrt(1 + x) = p(x); p on [-0.2929, 0.4142]; error 5.19e+06
#define DOUBLE_INVERSE_CBRT(x) HORNER11(x, \
    0x1.00000002756d6p+0, -0x1.55555534b8c7bp-2, 0x1.c71c4b46fe3b3p-3, \
    -0x1.61f9b9ed4c103p-3, 0x1.2706de84d2114p-3, -0x1.ff5e3a6537a54p-4, \
    0x1.c3d0a03edc03ep-4, -0x1.97313b305213p-4, 0x1.96583d05144bbp-4, \
    -0x1.9e2c730f1064ep-4, 0x1.e6b45535faa1bp-5)

// sin x = x + x^3 p(x^2); p on [0, 0.6292]; error 0.0381
#define DOUBLE_SIN(x) HORNER6(x, \
    -0x1.5555555555547p-3, 0x1.111111110f574p-7, -0x1.a01a019badd98p-13, \
    0x1.71de351f58249p-19, -0x1.ae5e1fe037aedp-26, 0x1.5d7e5377c223ep-33)

// cos x = 1 + x^2 p(x^2); p on [0, 0.6292]; error 0.634
#define DOUBLE_COS(x) HORNER6(x, \
    -0x1.fffffffffff89p-2, 0x1.555555554e615p-5, -0x1.6c16c1635f00ep-10, \
    0x1.a019f78616289p-16, -0x1.27df0a7275d2ap-22, 0x1.1b7a283915fbdp-29)

// tan(pi x) = pi x + x^3 p(x^2); p on [0, 0.0625]; error 0.129
#define DOUBLE_TANPI(x) HORNER14(x, \
    0x1.4abbce625bdf2p+3, 0x1.466bc6776335fp+5, 0x1.45fff9b05992p+7, \
    0x1.45f473ef89a99p+9, 0x1.45f307c1ce1c5p+11, 0x1.45f6c7ddc13ebp+13, \
    0x1.45b5653075691p+15, 0x1.48bacc9faa99fp+17, 0x1.2f22a753ceec5p+19, \
    0x1.cb1684197b599p+21, -0x1.b565e4c0536f1p+22, 0x1.c9c0cfcf5eaf7p+27, \
    -0x1.1b4fa9c307759p+30, 0x1.450a5308b7721p+32)

// asin x = x + x^3 p(x^2); p on [0, 0.25]; error 0.135
#define DOUBLE_ASIN(x) HORNER12(x, \
    0x1.555555555539p-3, 0x1.333333336e83cp-4, 0x1.6db6db4277ccfp-5, \
    0x1.f1c72c39e9c29p-6, 0x1.6e89f427a0e32p-6, 0x1.1c6be3335acdap-6, \
    0x1.c6fda106acdaap-7, 0x1.8ec3dfc0ebc2ap-7, 0x1.abc74540cd04p-8, \
    0x1.3ffa799e251c2p-6, -0x1.09dcb1e3748cbp-6, 0x1.0570d44d8abcbp-5)

// atan x = x + x^3 p(x^2); p on [0, 1]; error 0.375
#define DOUBLE_ATAN(x) HORNER19(x, \
    -0x1.555555555544cp-2, 0x1.999999998412bp-3, -0x1.2492491fa2916p-3, \
    0x1.c71c709e3c08p-4, -0x1.745d0233e071fp-4, 0x1.3b12b31259bd2p-4, \
    -0x1.11089ea5668bfp-4, 0x1.e1782e8ca5941p-5, -0x1.ad33321e44623p-5, \
    0x1.7ee5b7a469707p-5, -0x1.4f4a01d29807cp-5, 0x1.171ff4bcdbb7ep-5, \
    -0x1.a745f4428847bp-6, 0x1.16504b9db8c88p-6, -0x1.2d344a8bdfaap-7, \
    0x1.f9fef98bfc32bp-9, -0x1.31a0788edb44bp-10, 0x1.d4a1e76a2266ap-13, \
    -0x1.54b355704beb8p-16)

// erf x = x p(x^2); p on [0, 1]; error 0.204
#define DOUBLE_ERF(x) HORNER12(x, \
    0x1.20dd750429b6dp+0, -0x1.812746b03799dp-2, 0x1.ce2f21a03f8b8p-4, \
    -0x1.b82ce311a9758p-6, 0x1.565bcceed9676p-8, -0x1.c02daeb711dc5p-11, \
    0x1.f9a296bea45c1p-14, -0x1.f4c83079ae8ffp-17, 0x1.b96b71b6f0309p-20, \
    -0x1.5b8d6a0d8a603p-23, 0x1.d3e77f3afb50cp-27, -0x1.a26584e6ce8f1p-31)

// log2 erfc(1 + x) = p(x); p on [0, 5]; error 0.078
#define DOUBLE_ERF_FAR(x) HORNER21(x, \
    -0x1.558eada6637f3p+1, -0x1.e75328fe78c5dp+1, -0x1.37627e9b5c1c4p+0, \
    -0x1.eb31368a058bbp-5, 0x1.da5764d21a4f5p-7, -0x1.7603ef0cd45e3p-9, \
    0x1.6704b2ec4c8c7p-12, 0x1.3df332f95dd0ep-15, -0x1.48860c780cb7ap-15, \
    0x1.d00e15e85241fp-17, -0x1.892fdfe11b393p-19, 0x1.61f9d77968e82p-23, \
    0x1.70ada4d573206p-23, -0x1.8e800823208bap-24, 0x1.f5676e782e95ap-26, \
    -0x1.c64d931d5e50dp-28, 0x1.320f59418ecefp-30, -0x1.2d0257807c42bp-33, \
    0x1.99303cd02a121p-37, -0x1.57752ce643f7ep-41, 0x1.0bddbdf555457p-46)

// erfc x = e^(-x^2) p((x - 4) / (x + 4)) / (x + 4); p on [-1, 0.746]; error 1.48
#define DOUBLE_ERFC(x) HORNER21(x, \
    0x1.18932bf08e155p+0, -0x1.f3fe31ecb49cp-1, 0x1.8be202d26c5b3p-1, \
    -0x1.14eacb1ad0137p-1, 0x1.52cac23716941p-2, -0x1.645fd8a4d7dd7p-3, \
    0x1.38dbd2c7341a9p-4, -0x1.b00c051c4c757p-6, 0x1.908f4818f35e8p-8, \
    -0x1.269b7510de817p-12, -0x1.dd289ba7e44ffp-12, 0x1.72cefbb723601p-13, \
    -0x1.e74940a973c7fp-19, -0x1.3c8d28f4eaa3cp-16, 0x1.3a46e67895e7p-18, \
    0x1.817a167f9b9aap-20, -0x1.bcb64c99ccd9bp-21, -0x1.72fad8105dc28p-24, \
    0x1.cd93bf2b30deep-24, 0x1.640a50b5e6c71p-28, -0x1.0a90e177c535p-27)

// 1 / gamma(1 + x) = 1 + x p(x); p on [-0.5, 0.5]; error 0.49
#define DOUBLE_GAMMA(x) HORNER14(x, \
    0x1.2788cfc6fb61bp-1, -0x1.4fcf4026afa26p-1, -0x1.5815e8fa28773p-5, \
    0x1.5512320b433ecp-3, -0x1.59af103bf47bfp-5, -0x1.3b4af282eddb2p-7, \
    0x1.d919c501b4361p-8, -0x1.3171139e0db1dp-10, -0x1.c364cf0f3cbdcp-13, \
    0x1.0c8ab1cd72c1cp-13, -0x1.51d674986b709p-16, -0x1.5036b76648da5p-20, \
    0x1.3184881edb5c8p-20, -0x1.aee0b4e1f7c1ap-23)

// gamma x = (x / e)^x p(1 / x) / sqrt x; p on [0, 0.125]; error 0.658
#define DOUBLE_STIRLING(x) HORNER9(x, \
    0x1.40d931ff62706p+1, 0x1.abcc42a9d7b89p-3, 0x1.1d32d727adb8p-7, \
    -0x1.b8793785c79b9p-8, -0x1.2d87f89f5cfb3p-11, 0x1.015b3ca35834p-9, \
    0x1.a4ad818b2c6dep-13, -0x1.bdf2098053e27p-10, 0x1.cf4854249e074p-11)
