// Does as a JIT compiler does: for 4 s each, it runs two different loops at one address of anonymous memory.
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { N = 24 << 20, CODE_BYTES = 256, CODE_PAGE = 1 << 16 };
typedef long loop(const volatile long *, long);

// Neither loop calls anything or uses a constant, so a copy of it runs anywhere.
__attribute__((noinline)) static long count_down(const volatile long *data, long n) {
    long sum = (long)data;
    for (long i = 0; i < n; i++) __asm__ volatile("" : "+r"(sum));
    return sum;
}

__attribute__((noinline)) static long add_up(const volatile long *data, long n) {
    long sum = 0;
    for (long i = 0; i < n; i += 4) sum += data[i];
    return sum;
}

int main(void) {
    char *code = mmap(NULL, CODE_PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long *data = mmap(NULL, 8L * N, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (code == MAP_FAILED || data == MAP_FAILED) return 1;
    loop *volatile loops[] = {count_down, add_up};
    for (int which = 0; which < 2; which++) {
        memcpy(code, (const void *)loops[which], CODE_BYTES);
        __builtin___clear_cache(code, code + CODE_BYTES);
        while (clock() < (which + 1) * 4 * CLOCKS_PER_SEC) ((loop *)code)(data, N);
    }
    return 0;
}
