/* Finds the markers as a binding for another language does: by the library's name. */
#include <dlfcn.h>
#include <likwid-marker.h>

int main(void) {
    NVMON_MARKER_INIT;
    ROCMON_MARKER_START("kernel");
    void *library = dlopen("liblikwid.so", RTLD_LAZY);
    if (!library)
        return 1;
    int (*start)(const char *) = dlsym(library, "likwid_markerStartRegion");
    int (*stop)(const char *) = dlsym(library, "likwid_markerStopRegion");
    int (*declare)(const char *, double, double) = dlsym(library, "memsat_markerReadWrite");
    return start("opened") || stop("opened") || declare("opened", 2000, 1000);
}
