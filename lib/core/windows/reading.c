/* Reading and mapping files. */
#include "core/sizes.h"
#include "core/windows/names.h"

mgpt_status mgi_os_open(const char *path, mgi_os_reader *reader) {
    const HANDLE file = mgi_open_shared(path, GENERIC_READ, 0);
    if (file == INVALID_HANDLE_VALUE) {
        const DWORD error = GetLastError();
        SetLastError(mgi_os_examine(path).kind == MGPT_PATH_FOLDER ? MGI_ERROR_IS_FOLDER : error);
        return mgi_file_error("read", path);
    }
    LARGE_INTEGER size;
    const bool sized = GetFileType(file) == FILE_TYPE_DISK && GetFileSizeEx(file, &size);
    if (sized && (uintmax_t)size.QuadPart >= SIZE_MAX) {
        CloseHandle(file);
        SetLastError(ERROR_FILE_TOO_LARGE);
        return mgi_file_error("read", path);
    }
    *reader = (mgi_os_reader){path, mgi_descriptor(file), sized ? (size_t)size.QuadPart : 0};
    return MGPT_OK;
}

void mgi_os_close(const mgi_os_reader *reader) { CloseHandle(mgi_handle(reader->descriptor)); }

mgpt_status mgi_os_read(const mgi_os_reader *reader, void *data, size_t size, size_t *count) {
    DWORD got = 0;
    const DWORD wanted = (DWORD)size_min(size, MGI_MOST_BYTES_A_CALL);
    /* The end of a pipe comes as an error. */
    if (!ReadFile(mgi_handle(reader->descriptor), data, wanted, &got, NULL) && GetLastError() != ERROR_BROKEN_PIPE)
        return mgi_file_error("read", reader->path);
    *count = got;
    return MGPT_OK;
}

mgpt_status mgi_os_read_at(const mgi_os_reader *reader, size_t offset, void *data, size_t size, size_t *count) {
    DWORD got = 0;
    const DWORD wanted = (DWORD)size_min(size, MGI_MOST_BYTES_A_CALL);
    OVERLAPPED place = {0};
    place.Offset = (DWORD)offset;
    place.OffsetHigh = (DWORD)((uint64_t)offset >> 32);
    if (!ReadFile(mgi_handle(reader->descriptor), data, wanted, &got, &place) && GetLastError() != ERROR_HANDLE_EOF)
        return mgi_file_error("read", reader->path);
    *count = got;
    return MGPT_OK;
}

uint64_t mgi_os_write_time(const mgi_os_reader *reader) {
    FILETIME time;
    if (!GetFileTime(mgi_handle(reader->descriptor), NULL, NULL, &time)) return 0;
    return (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

mgpt_status mgi_os_map(const mgi_os_reader *reader, void **data) {
    const HANDLE mapping = CreateFileMappingW(mgi_handle(reader->descriptor), NULL, PAGE_READONLY, 0, 0, NULL);
    if (!mapping) return mgi_file_error("map", reader->path);
    *data = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, reader->size);
    const mgpt_status status = *data ? MGPT_OK : mgi_file_error("map", reader->path);
    CloseHandle(mapping);
    return status;
}

void mgi_os_unmap(void *data, size_t size) {
    (void)size;
    UnmapViewOfFile(data);
}

/* Unlocking pages that are not locked takes them out of the working set. */
void mgi_os_evict(const void *data, size_t size) { VirtualUnlock((void *)data, size); }
