/* Both ends of an experiment with one signal.
 *   signals take NUMBER handled|ignored|default     counts the deliveries
 *   signals send NUMBER process|group|terminal ...  runs a command as a shell's foreground job, and tells how it ends */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* On this descriptor the taker says that it is ready. It then waits until the sender closes it. */
enum { READY = 8, DONE = 9 };
static volatile sig_atomic_t deliveries;

static void count(int number) {
    (void)number;
    deliveries++;
}

static int take(int number, const char *disposition) {
    char letter = 0;
    if (strcmp(disposition, "default") != 0)
        signal(number, strcmp(disposition, "handled") == 0 ? count : SIG_IGN);
    if (write(READY, &letter, 1) != 1 || read(DONE, &letter, 1) != 0)
        return 1;
    printf("%d deliveries, ", deliveries);
    return 0;
}

static int from_terminal(int terminal, int number) {
    struct winsize size = {.ws_row = 40, .ws_col = 100};
    if (number == SIGWINCH)
        return ioctl(terminal, TIOCSWINSZ, &size);
    return write(terminal, number == SIGINT ? "\003" : number == SIGQUIT ? "\034" : "\032", 1) == 1 ? 0 : -1;
}

static int send_to(int number, const char *target, char **command) {
    int terminal = posix_openpt(O_RDWR | O_CLOEXEC), ready[2], done[2], status = 0;
    char letter;
    if (setsid() < 0 || unlockpt(terminal) != 0 || pipe2(ready, O_CLOEXEC) != 0 || pipe2(done, O_CLOEXEC) != 0)
        return 1;
    int screen = open(ptsname(terminal), O_RDWR | O_CLOEXEC);
    pid_t job = fork();
    if (job == 0) {
        struct rlimit no_core = {0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        setpgid(0, 0);
        signal(SIGTTOU, SIG_IGN);
        tcsetpgrp(screen, getpid());
        for (int other = 1; other < NSIG; other++)
            signal(other, SIG_DFL);
        int first = fcntl(ready[1], F_DUPFD_CLOEXEC, 20), second = fcntl(done[0], F_DUPFD_CLOEXEC, 20);
        if (dup2(first, READY) == READY && dup2(second, DONE) == DONE)
            execvp(command[0], command);
        _exit(127);
    }
    close(screen);
    close(ready[1]);
    if (read(ready[0], &letter, 1) != 1)
        return 1;
    if (strcmp(target, "terminal") == 0 ? from_terminal(terminal, number) : kill(target[0] == 'g' ? -job : job, number))
        return 1;
    /* Long enough for a second delivery, or a late one. */
    sleep(2);
    close(done[1]);
    while (waitpid(job, &status, WUNTRACED) == job && WIFSTOPPED(status)) {
        printf("stopped by %d, ", WSTOPSIG(status));
        fflush(stdout);
        kill(-job, SIGCONT);
    }
    printf(WIFEXITED(status) ? "exit %d" : "signal %d", WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    return 0;
}

int main(int count, char **words) {
    if (count < 4)
        return 2;
    return strcmp(words[1], "take") == 0 ? take(atoi(words[2]), words[3]) : send_to(atoi(words[2]), words[3], words + 4);
}
