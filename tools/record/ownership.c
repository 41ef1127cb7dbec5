/* A claim is an extended attribute, since scripts take every file in the folder for a profile. It
 * describes the file and its place, so it does not hold for a file that took it elsewhere. A
 * profile that cannot have a claim is known by its name, which its metadata gives. */
#include "tools/record/ownership.h"

#include <inttypes.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "recorder/format/format.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/own_profiles.h"

#define CLAIM_ATTRIBUTE "user.mmrec.claim"
#define GENERATION_ATTRIBUTE "user.mmrec.generation"
#define UNSETTLED_ATTRIBUTE "user.mmrec.unsettled"

enum {
    CLAIM_SIZE = 64 /* SHA-256 in hexadecimal */
};

struct inspection {
    const char *path;
    bool needs_namesake;
    uint64_t inode;
    bool is_as_recorded;
    bool is_of_first_release;
    bool is_original; /* the very file that a program recorded itself to */
};

/* A folder is known by its own name and its generation, not by its path or inode, so a whole
 * project can be moved or copied with its recordings. */
static char *make_claim(const char *path)
{
    struct stat status = {0};
    lstat(path, &status);
    g_autofree char *parent = g_path_get_dirname(path), *folder = g_path_get_basename(parent);
    char generation[64] = "";
    getxattr(parent, GENERATION_ATTRIBUTE, generation, sizeof generation - 1);
    g_autofree char *text = g_strdup_printf(
        "%s%s %s %jd %jd.%ld", folder, strrchr(path, '/'), generation, (intmax_t)status.st_size,
        (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

/* The name is PROGRAM-PID, or PROGRAM-PID-N where the name before it was taken. A user's copy may
 * be named so too, but seldom has that namesake. */
static bool has_given_name(const struct inspection *inspection, const struct process *process)
{
    const char *path = inspection->path;
    const char *slash = strrchr(process->program, '/'), *name = strrchr(path, '/') + 1;
    g_autofree char *program = g_strndup(slash ? slash + 1 : process->program, MM_LONGEST_PROGRAM);
    g_autofree char *stem = g_strdup_printf("%s-%" PRIu32, program, process->id);
    g_autofree char *valid_stem = g_utf8_make_valid(stem, -1);
    g_autofree char *valid_name = g_utf8_make_valid(name, -1);
    if (!g_str_has_prefix(valid_name, valid_stem))
        return false;
    const char *rest = valid_name + strlen(valid_stem);
    if (strcmp(rest, MM_EXTENSION) == 0)
        return true;
    if (rest[0] != '-' || rest[1] < '1' || rest[1] > '9')
        return false;
    char *end;
    const guint64 number = g_ascii_strtoull(rest + 1, &end, 10);
    g_autofree char *start = g_strndup(path, strlen(path) - strlen(rest));
    g_autofree char *before = number == 2
                                  ? g_strconcat(start, MM_EXTENSION, NULL)
                                  : g_strdup_printf("%s-%" PRIu64 MM_EXTENSION, start, number - 1);
    return strcmp(end, MM_EXTENSION) == 0 &&
           (!inspection->needs_namesake || access(before, F_OK) == 0);
}

static bool inspect_profile(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct inspection *inspection = context;
    inspection->is_as_recorded = profile_find_fact(profile, "mmrec_version") &&
                                 !profile_find_fact(profile, "edited") &&
                                 has_given_name(inspection, &profile->process);
    inspection->is_of_first_release = !profile_find_fact(profile, "revision");
    const char *inode = profile_find_fact(profile, "inode");
    inspection->is_original = inode && g_ascii_strtoull(inode, NULL, 10) == inspection->inode;
    return true;
}

static struct inspection inspect(const char *path, bool needs_namesake)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return (struct inspection){0};
    struct inspection inspection = {path, needs_namesake, .inode = status.st_ino};
    /* A process that dies while it starts to record leaves an empty file. */
    if (status.st_size == 0)
        inspection.is_as_recorded = inspection.is_of_first_release = true;
    else
        own_profiles_visit(path, inspect_profile, &inspection, NULL);
    return inspection;
}

void ownership_renew(const char *folder)
{
    g_autofree char *generation = g_uuid_string_random();
    setxattr(folder, GENERATION_ATTRIBUTE, generation, strlen(generation), 0);
}

void ownership_expect(const char *folder)
{
    ownership_renew(folder);
    setxattr(folder, UNSETTLED_ATTRIBUTE, "1", 1, 0);
}

void ownership_settle(const char *folder)
{
    const bool is_unsettled = getxattr(folder, UNSETTLED_ATTRIBUTE, NULL, 0) >= 0;
    g_autoptr(GPtrArray) paths = folder_list_profiles(folder, NULL);
    bool may_change = false;
    for (guint i = 0; paths && i < paths->len; i++) {
        g_autofree char *side = g_strconcat(paths->pdata[i], MM_SIDE_SUFFIX, NULL);
        may_change |= access(side, F_OK) == 0;
        if (!is_unsettled && lgetxattr(paths->pdata[i], CLAIM_ATTRIBUTE, NULL, 0) >= 0)
            continue;
        const struct inspection inspection = inspect(paths->pdata[i], !is_unsettled);
        if (inspection.is_as_recorded && (is_unsettled || inspection.is_original))
            ownership_claim(paths->pdata[i]);
    }
    if (!may_change)
        removexattr(folder, UNSETTLED_ATTRIBUTE);
}

void ownership_claim(const char *path)
{
    g_autofree char *claim = make_claim(path);
    lsetxattr(path, CLAIM_ATTRIBUTE, claim, CLAIM_SIZE, 0);
}

bool ownership_is_mmrecs(const char *path)
{
    char stored[CLAIM_SIZE];
    if (lgetxattr(path, CLAIM_ATTRIBUTE, stored, sizeof stored) == sizeof stored) {
        g_autofree char *claim = make_claim(path);
        return memcmp(stored, claim, sizeof stored) == 0;
    }
    const bool has_no_attributes = errno == ENOTSUP;
    const struct inspection inspection = inspect(path, true);
    return inspection.is_as_recorded && (has_no_attributes || inspection.is_of_first_release);
}
