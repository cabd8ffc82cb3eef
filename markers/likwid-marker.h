/* memsat's region markers, under the names of LIKWID's MarkerAPI. MIT OR Apache-2.0.
 *
 * Compile with -DLIKWID_PERFMON and link with -llikwid; without the definition the macros vanish.
 * A tag is a NUL-terminated string. Each thread starts and stops a region for itself.
 * The functions return 0 on success, and do nothing outside `memsat check`. */
#ifndef MEMSAT_MARKER_H
#define MEMSAT_MARKER_H

#ifdef __cplusplus
extern "C" {
#endif

void likwid_markerInit(void);
void likwid_markerThreadInit(void);
void likwid_markerNextGroup(void);
void likwid_markerClose(void);
int likwid_markerRegisterRegion(const char *tag);
int likwid_markerStartRegion(const char *tag);
int likwid_markerStopRegion(const char *tag);
int likwid_markerResetRegion(const char *tag);
/* Gives the calling thread's seconds and calls. There are no events: *events becomes 0. */
void likwid_markerGetRegion(const char *tag, int *events, double *values, double *seconds, int *calls);
int likwid_markerWriteFile(const char *path);
int likwid_getProcessorId(void);
/* These two return 1 on success. */
int likwid_pinProcess(int cpu);
int likwid_pinThread(int cpu);

/* Adds to the memory traffic, write-allocate included, that the region is declared to cause. */
int memsat_markerBytes(const char *tag, double bytes);
/* The same with its mix, which narrows the ceiling. Write-allocate counts as reading. */
int memsat_markerReadWrite(const char *tag, double read, double written);
/* Adds to the floating-point operations that the region is declared to do. */
int memsat_markerFlops(const char *tag, double flops);

#ifdef __cplusplus
}
#endif

#ifdef LIKWID_PERFMON
#define MEMSAT_IF_MARKED(call) call
#else
#define MEMSAT_IF_MARKED(call)
#endif

#define LIKWID_MARKER_INIT MEMSAT_IF_MARKED(likwid_markerInit())
#define LIKWID_MARKER_THREADINIT MEMSAT_IF_MARKED(likwid_markerThreadInit())
#define LIKWID_MARKER_SWITCH MEMSAT_IF_MARKED(likwid_markerNextGroup())
#define LIKWID_MARKER_CLOSE MEMSAT_IF_MARKED(likwid_markerClose())
#define LIKWID_MARKER_REGISTER(tag) MEMSAT_IF_MARKED(likwid_markerRegisterRegion(tag))
#define LIKWID_MARKER_START(tag) MEMSAT_IF_MARKED(likwid_markerStartRegion(tag))
#define LIKWID_MARKER_STOP(tag) MEMSAT_IF_MARKED(likwid_markerStopRegion(tag))
#define LIKWID_MARKER_RESET(tag) MEMSAT_IF_MARKED(likwid_markerResetRegion(tag))
#define LIKWID_MARKER_GET(tag, events, values, seconds, calls) \
    MEMSAT_IF_MARKED(likwid_markerGetRegion(tag, events, values, seconds, calls))
#define LIKWID_MARKER_WRITE_FILE(path) MEMSAT_IF_MARKED(likwid_markerWriteFile(path))
#define MEMSAT_MARKER_BYTES(tag, bytes) MEMSAT_IF_MARKED(memsat_markerBytes(tag, (double)(bytes)))
#define MEMSAT_MARKER_FLOPS(tag, flops) MEMSAT_IF_MARKED(memsat_markerFlops(tag, (double)(flops)))
#define MEMSAT_MARKER_READ_WRITE(tag, read, written) \
    MEMSAT_IF_MARKED(memsat_markerReadWrite(tag, (double)(read), (double)(written)))

/* Regions on a GPU are not reported, but code that marks them compiles. */
#define NVMON_MARKER_INIT
#define NVMON_MARKER_THREADINIT
#define NVMON_MARKER_SWITCH
#define NVMON_MARKER_CLOSE
#define NVMON_MARKER_REGISTER(tag)
#define NVMON_MARKER_START(tag)
#define NVMON_MARKER_STOP(tag)
#define NVMON_MARKER_RESET(tag)
#define NVMON_MARKER_GET(tag, gpus, events, values, seconds, calls)
#define NVMON_MARKER_WRITE_FILE(path)
#define ROCMON_MARKER_INIT
#define ROCMON_MARKER_THREADINIT
#define ROCMON_MARKER_SWITCH
#define ROCMON_MARKER_CLOSE
#define ROCMON_MARKER_REGISTER(tag)
#define ROCMON_MARKER_START(tag)
#define ROCMON_MARKER_STOP(tag)
#define ROCMON_MARKER_RESET(tag)
#define ROCMON_MARKER_GET(tag, gpus, events, values, seconds, calls)
#define ROCMON_MARKER_WRITE_FILE(path)

#endif
