/* What all parts of the resolver share: the facts of the recording, its locations and its warnings,
 * and the way to the files that it names. */
#ifndef DECODER_SYMBOLS_RECORDING_H
#define DECODER_SYMBOLS_RECORDING_H

#include "decoder/base/names.h"
#include "decoder/symbols/locations.h"

struct recording {
    char *folder;   /* or NULL */
    int64_t began;  /* when its file was created, in ns since the epoch; 0 if unknown */
    int64_t ended;  /* when that was last written; 0 if unknown */
    uint64_t time;  /* of a recent sample, on its clock */
    uint64_t round; /* counts the searches for unused modules */
    bool is_live;
    bool uses_debuginfod;
    struct recording_host host;
    GHashTable *build_ids; /* by path */
    struct binary_cache *images;
    GStringChunk *texts;
    GPtrArray *contents; /* of the text files that were read */
    uint64_t last_location;
    struct locations locations; /* those of no module */
    struct names warnings;
    /* These keep a warning from being made anew for every sample. */
    const char *last_obstacle;
    bool has_cut_stacks;
};

void recording_init(struct recording *recording, const char *path);
void recording_finish(struct recording *recording);

/* A copy that lasts as long as the recording; NULL for NULL. Equal texts give equal pointers. */
const char *recording_keep(struct recording *recording, const char *text);
/* The same for a build id, in hexadecimal. NULL if it is empty. */
const char *recording_keep_build_id(struct recording *recording, const struct build_id *id);

void recording_add_build_id(struct recording *recording, const char *path,
                            const struct build_id *id);
/* NULL if the recording has none for the path, or several. */
const char *recording_build_id(const struct recording *recording, const char *path);
/* Whether a whole id, or NULL, is the one that perf stored in its 20 bytes. */
bool build_id_matches(const char *recorded, const char *whole);

/* Whether the recording was made on this machine, under the running kernel's release. */
bool recording_is_of_this_system(const struct recording *recording);
/* Whether the recording's samples were taken in this boot, going by the dates of its file. */
bool recording_is_of_this_boot(const struct recording *recording);

/* How to get names for the kernel's code, given its build id or NULL. */
const char *recording_advise_on_kernel(const char *id);

/* The path of a file's namesake beside the recording if there is one, or else NULL. */
const char *recording_find_beside(struct recording *recording, const char *path);
/* Where a perf map, jitdump or marker file is. One beside the recording comes first: if the
 * recording was copied, the file at the original path belongs to some other process. */
const char *recording_find_side_file(struct recording *recording, const char *path);
/* The contents of a regular file and a NUL, which last as long as the recording; or NULL. The
 * error is a cause. */
char *recording_read_text(struct recording *recording, const char *path, size_t *size,
                          GError **error);
/* The same for an open file, but the caller frees the result. */
char *descriptor_read_text(int descriptor, size_t *size, GError **error);

/* Adds a sentence for the user to `warnings`, unless it is there. Its paths may be any bytes. */
void warnings_add(struct names *warnings, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
