// Runs a command while this process holds all the locked memory that the user may have for perf_event's buffers.
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words) {
    struct perf_event_attr attributes = {
        .size = sizeof attributes, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1};
    for (long pages = 1 << 16; pages >= 1;) {
        int event = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (event < 0) return 2;
        if (mmap(NULL, (pages + 1) * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0) == MAP_FAILED) pages /= 2;
        close(event);
    }
    if (count < 2) return 2;
    if (!fork()) return execvp(words[1], words + 1);
    int status = 0;
    wait(&status);
    return WEXITSTATUS(status);
}
