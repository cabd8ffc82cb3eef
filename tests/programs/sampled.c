// Samples the loops of known.c by a signal, which an emulator can do: sampled KIND. It writes words to stdout: the bytes
// loaded in each second, the code's address and size, the code, and each sample's time, address, 32 registers and stack.
// A strided pass must last for several samples, on a fast host too.
static long elements = 3 << 20;
#define N elements
#define main known_main
#include "known.c"
#undef main
#include <signal.h>
#include <time.h>
#include <ucontext.h>

enum { SAMPLES = 1200, STACK_WORDS = 64 };
extern const char __executable_start[], etext[];
static uint64_t samples[SAMPLES][34 + STACK_WORDS];
static volatile int taken;

static uint64_t nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void sample(int signal, siginfo_t *details, void *context) {
    (void)signal, (void)details;
    const mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
    if (taken == SAMPLES) return;
    uint64_t *words = samples[taken++];
    words[0] = nanos(), words[1] = state->pc, words[33] = state->sp;
    for (int i = 0; i < 31; i++) words[2 + i] = state->regs[i];
    for (int i = 0; i < STACK_WORDS; i++) words[34 + i] = ((const uint64_t *)state->sp)[i];
}

int main(int count, char **words) {
    if (count != 2) return 2;
    if (!strcmp(words[1], "strided")) elements *= 8;
    struct data data = prepare(words[1], 1);
    timer_t timer;
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = sample, .sa_flags = SA_SIGINFO}, NULL);
    timer_create(CLOCK_MONOTONIC, NULL, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, 400000}, {0, 400000}}, NULL);
    double start = nanos(), bytes = 0;
    while (taken < SAMPLES) bytes += pass(words[1], &data);
    timer_delete(timer);
    uint64_t head[] = {1e9 * bytes / (nanos() - start), (uint64_t)__executable_start, (etext - __executable_start) / 8 * 8};
    fwrite(head, sizeof head, 1, stdout);
    fwrite(__executable_start, head[2], 1, stdout);
    fwrite(samples, sizeof samples, 1, stdout);
}
