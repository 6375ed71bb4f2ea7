/*
 * cpu.h: which vector instructions our inner loops may use. Each level includes those before it.
 */
#pragma once

typedef enum {
    LP_CPU_PORTABLE,
    LP_CPU_AVX2,   /* with BMI2 */
    LP_CPU_AVX512, /* with VBMI: those processors also keep their speed when they use it */
} lp_cpu_level;

#define LP_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define LP_AVX512 __attribute__((target("avx512f,avx512bw,avx512vl,avx512vbmi,bmi,bmi2,popcnt")))

/* The highest that this processor has. LAKEPACK_KERNELS=portable or avx2 sets a lower one. */
lp_cpu_level lp_cpu_best(void);
