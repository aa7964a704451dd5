/* The machine: its cores, its memory and its clock. */
#include "core/os.h"
#include "core/sizes.h"

#include <malloc.h>
#include <string.h>
#include <windows.h>

#define PSAPI_VERSION 2 /* This version is in kernel32.dll. */
#include <psapi.h>

enum { ALIGNMENT = 64, MAPPED_FROM = 256 << 10 };

size_t mgi_os_cores(void) {
    DWORD_PTR allowed = 0, installed = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &installed);
    /* The mask is empty when a process has threads in several groups of 64 cores. */
    return allowed ? (size_t)__builtin_popcountll(allowed) : size_max(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

/* A container sees all of its host's memory. Its own share is a limit of its job object. */
size_t mgi_os_memory(void) {
    MEMORYSTATUSEX machine = {.dwLength = sizeof machine};
    size_t memory = GlobalMemoryStatusEx(&machine) && machine.ullTotalPhys < SIZE_MAX ? machine.ullTotalPhys : SIZE_MAX;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job;
    if (!QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL)) return memory;
    const DWORD limits = job.BasicLimitInformation.LimitFlags;
    if (limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY) memory = size_min(memory, job.ProcessMemoryLimit);
    if (limits & JOB_OBJECT_LIMIT_JOB_MEMORY) memory = size_min(memory, job.JobMemoryLimit);
    return memory;
}

bool mgi_os_limits_address_space(void) { return false; }

bool mgi_os_has_arm_dot_product(void) {
    enum { ARM_DOT_PRODUCT = 43 }; /* PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE, which older MinGW headers lack. */
    return IsProcessorFeaturePresent(ARM_DOT_PRODUCT);
}

void *mgi_os_allocate(void *user, size_t bytes) {
    (void)user;
    if (bytes >= MAPPED_FROM) return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    void *memory = _aligned_malloc(bytes, ALIGNMENT);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void mgi_os_release(void *user, void *memory, size_t bytes) {
    (void)user;
    if (bytes >= MAPPED_FROM) {
        VirtualFree(memory, 0, MEM_RELEASE);
    } else {
        _aligned_free(memory);
    }
}

/* Windows keeps no list of names for the whole process, so each loaded module is asked. */
mgi_os_function mgi_os_find_function(const char *name) {
    HMODULE modules[1024];
    DWORD bytes = 0;
    if (!EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &bytes)) return NULL;
    for (size_t i = 0; i < size_min(bytes, sizeof modules) / sizeof *modules; i++) {
        const FARPROC function = GetProcAddress(modules[i], name);
        if (function) return (mgi_os_function)function;
    }
    return NULL;
}

double mgpt_seconds(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}
