#include "recorder/hooks/loaded_object.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "recorder/os/own_stack.h"
#include "recorder/store/file.h"
#include "recorder/store/side.h"

enum {
    SMALLEST_PAGE = 4096
};

static void read_segments(struct mmrec_loaded_object *object, const ElfW(Phdr) * segments,
                          size_t count)
{
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        uintptr_t start = object->bias + segment->p_vaddr;
        if (segment->p_type == PT_NOTE && !object->build_id_size)
            object->build_id_size =
                mmrec_build_id_in_notes((const unsigned char *)start, segment->p_filesz,
                                        segment->p_align, &object->build_id);
        if (segment->p_type != PT_LOAD)
            continue;
        if (!object->first_segment_end) {
            object->start = start;
            object->first_segment_end = start + segment->p_filesz;
        }
        if (segment->p_flags & PF_X)
            object->code_end = start + segment->p_memsz;
    }
}

bool mmrec_loaded_object_find(struct mmrec_loaded_object *object, uintptr_t address)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    *object = (struct mmrec_loaded_object){
        .name = found.dlfo_link_map->l_name,
        .bias = found.dlfo_link_map->l_addr,
        .start = (uintptr_t)found.dlfo_map_start,
        .code_end = (uintptr_t)found.dlfo_map_end,
    };
    /* Of a program with gaps between its segments, only the one with the address was found. */
    const ElfW(Ehdr) *header = found.dlfo_map_start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= SMALLEST_PAGE)
        read_segments(object, (const ElfW(Phdr) *)(object->start + header->e_phoff),
                      header->e_phnum);
    else if (!*object->name)
        read_segments(object, (const ElfW(Phdr) *)getauxval(AT_PHDR), getauxval(AT_PHNUM));
    return address >= object->start && address < object->code_end;
}

MMREC_OWN_FRAME static uint64_t hash_modification_time(const char *path)
{
    int saved_errno = errno;
    struct stat status;
    bool is_there = MMREC_MARKED(newfstatat, stat(path, &status)) == 0;
    errno = saved_errno;
    return is_there ? mmrec_checksum((const unsigned char *)&status.st_mtim, sizeof status.st_mtim)
                    : 0;
}

uint64_t mmrec_loaded_object_fingerprint(const struct mmrec_loaded_object *object)
{
    uint64_t parts[] = {
        mmrec_checksum((const unsigned char *)object->name, strlen(object->name)),
        mmrec_checksum(object->build_id, object->build_id_size),
        object->code_end - object->start,
        !object->build_id_size && *object->name ? hash_modification_time(object->name) : 0,
    };
    return mmrec_checksum((const unsigned char *)parts, sizeof parts);
}

/* The kernel marks the name of a file that was removed. Only a build id tells such a file from the
 * one that has its name now. */
static void drop_removal_mark(char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path), mark_length = sizeof mark - 1;
    if (length > mark_length && strcmp(path + length - mark_length, mark) == 0)
        path[length - mark_length] = '\0';
}

/* The kernel's name for the file holds after a change of directory, which the loader's may not. */
static void find_path(const struct mmrec_loaded_object *object, char path[static PATH_MAX])
{
    uintptr_t page = getauxval(AT_PAGESZ);
    char link[64];
    snprintf(link, sizeof link, "/proc/self/map_files/%" PRIxPTR "-%" PRIx64,
             object->start / page * page, mmrec_round_up(object->first_segment_end, page));
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    if (length < 0 && !*object->name)
        length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    if (length > 0)
        path[length] = '\0';
    else
        mmrec_path_absolute(path, *object->name ? object->name : (char *)getauxval(AT_EXECFN), "");
}

void mmrec_loaded_object_describe(const struct mmrec_loaded_object *object,
                                  struct mmrec_code_file *file)
{
    find_path(object, file->path);
    if (!object->build_id_size) {
        struct stat status = {0};
        MMREC_MARKED(newfstatat, stat(file->path, &status));
        mmrec_spell_time(file->version, &status);
        return;
    }
    drop_removal_mark(file->path);
    char *digits = stpcpy(file->version, MMREC_BY_BUILD_ID);
    for (size_t i = 0; i < object->build_id_size; i++)
        snprintf(digits + 2 * i, sizeof "ff", "%02x", object->build_id[i]);
}

uintptr_t mmrec_loaded_object_find_body(uintptr_t address)
{
    /* The one form of .eh_frame_hdr that linkers write: offsets of 4 bytes from its own start. */
    static const unsigned char usual_form[] = {1, 0x1B, 0x03, 0x3B};
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return 0;
    const struct {
        unsigned char form[sizeof usual_form];
        int32_t frames;
        uint32_t count;
        struct {
            int32_t code, frame;
        } entries[];
    } *table = found.dlfo_eh_frame;
    if (!table || memcmp(table->form, usual_form, sizeof usual_form) != 0)
        return 0;
    uintptr_t body = 0;
    for (uint32_t low = 0, high = table->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        uintptr_t code = (uintptr_t)table + (uintptr_t)(intptr_t)table->entries[middle].code;
        if (code <= address) {
            body = code;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return body;
}
