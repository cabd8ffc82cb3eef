// Runs a command with system calls refused. By default that is perf_event_open, as a kernel with a high paranoid level
// refuses it. With REFUSE=container it is refused as by Docker's filter, and with REFUSE=new, every call that Linux 4.18 lacks.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words) {
    const char *how = getenv("REFUSE");
    int is_old = how && !strcmp(how, "new"), is_container = how && !strcmp(how, "container");
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        // rseq is the last call that 4.18 added.
        BPF_JUMP(BPF_JMP | (is_old ? BPF_JGT : BPF_JEQ) | BPF_K, is_old ? SYS_rseq : SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (is_old ? ENOSYS : is_container ? EPERM : EACCES)),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (count < 2 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) return 2;
    return execvp(words[1], words + 1);
}
