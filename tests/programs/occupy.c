// Runs a command with every debug register taken: occupy COMMAND...
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words) {
    struct perf_event_attr watchpoint = {.type = PERF_TYPE_BREAKPOINT, .size = sizeof watchpoint, .bp_type = HW_BREAKPOINT_RW,
        .bp_addr = 4096, .bp_len = 8, .inherit = 1, .disabled = 1, .exclude_kernel = 1, .exclude_hv = 1};
    while (syscall(SYS_perf_event_open, &watchpoint, 0, -1, -1, 0) >= 0) {}
    return count < 2 ? 2 : execvp(words[1], words + 1);
}
