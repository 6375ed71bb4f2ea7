#include "base/cpu.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/bytes.h"

static lp_cpu_level best;

static void detect(void)
{
#ifdef __x86_64__
    const char *limit = getenv("LAKEPACK_KERNELS");
    if (lp_same_text(limit, "portable") || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("bmi2")) {
        return;
    }
    const bool has_avx512 = __builtin_cpu_supports("avx512bw") &&
                            __builtin_cpu_supports("avx512vl") &&
                            __builtin_cpu_supports("avx512vbmi");
    best = has_avx512 && !lp_same_text(limit, "avx2") ? LP_CPU_AVX512 : LP_CPU_AVX2;
#endif
}

lp_cpu_level lp_cpu_best(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect);
    return best;
}
