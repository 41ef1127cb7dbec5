/* Gives a profile of any format, or a side file, to every verb. */
#include "recorder/format/extent.h"
#include "tests/fuzz/targets.h"

#define KILLED "killed" MM_EXTENSION
#define RING "ring" MM_EXTENSION

/* Each ends with INPUT, and some name it before that too. */
static const char *const commands[] = {
    "summarize ",
    "summarize -f json ",
    "summarize -f csv --by label,argument,thread,kind,process ",
    "summarize -f markdown -t * -l *a* ",
    "summarize --functions --no-inline --by line,thread ",
    "summarize --sum 1 --by caller -f json ",
    "summarize --from 5 --to 2000 ",
    "annotate * ",
    "edit filter -x d* -o - ",
    "flamegraph ",
    "flamegraph --diff sound ",
    "tree ",
    "callgraph ",
    "callgraph -f json ",
    "callgraph -f dot ",
    "callgraph -f blame ",
    "report ",
    "export -f chrome ",
    "export -f chrome --collapse-threads --max-size 2K sound ",
    "export -f firefox ",
    "export -f firefox --max-size 4K sound ",
    "export -f folded ",
    "export -f pprof ",
    "export -f stacks ",
    "export -f mm sound ",
    "edit filter --from 5 --to 2000 -o - ",
    "edit truncate -n 5 -o - ",
    "edit recover -o - ",
    "dump ",
    "dump -f json ",
    "dump --as-events ",
    "info ",
    "info -f json ",
    "diff -f json sound ",
    "diff input ",
    "aggregate sound input ",
    "check -b baseline.json -f junit ",
    "measureme summarize summarize ",
    "measureme summarize diff sound ",
    "measureme summarize aggregate input ",
    "measureme crox ",
    "measureme stack_collapse ",
    "measureme mmedit truncate ",
};

void fuzz_profile(const uint8_t *data, size_t size)
{
    save_bytes(INPUT, data, size);
    check_command(CHOOSE(data, size, commands), INPUT);
}

static GByteArray *load(const char *path)
{
    char *bytes;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, NULL))
        g_error("cannot read %s", path);
    return g_byte_array_new_take((uint8_t *)bytes, size);
}

/* A side file is large and mostly empty, so the input is a list of changes to a real pair:
 *
 *     u24 offset | u8 length | bytes
 *
 * The length's high bit picks the profile in place of its side file. No bytes mean a cut. */
static void apply_changes(GByteArray *const files[2], const uint8_t *data, size_t size)
{
    enum {
        HEAD_SIZE = 4
    };
    for (const uint8_t *end = data + size; end - data >= HEAD_SIZE;) {
        GByteArray *file = files[data[3] >> 7];
        const size_t offset = data[0] | data[1] << 8 | data[2] << 16;
        const size_t length = MIN(data[3] & 0x7F, end - data - HEAD_SIZE);
        if (offset + length <= file->len && length)
            memcpy(file->data + offset, data + HEAD_SIZE, length);
        else if (offset <= file->len && !length)
            g_byte_array_set_size(file, (unsigned)offset);
        data += HEAD_SIZE + length;
    }
}

static void change_pair(const char *side, const char *profile, const uint8_t *data, size_t size)
{
    static const char *const readers[] = {"summarize -f json ", "dump ",
                                          "edit recover --in-place "};
    GByteArray *files[] = {load(side), load(profile)};
    apply_changes(files, data, size);
    save_bytes(INPUT MM_SIDE_SUFFIX, files[0]->data, files[0]->len);
    save_bytes(INPUT, files[1]->data, files[1]->len);
    check_command(CHOOSE(data, size, readers), INPUT);
    g_byte_array_unref(files[0]);
    g_byte_array_unref(files[1]);
}

void fuzz_side_file(const uint8_t *data, size_t size)
{
    change_pair(KILLED MM_SIDE_SUFFIX, KILLED, data, size);
}

void fuzz_ring_file(const uint8_t *data, size_t size)
{
    change_pair(RING MM_SIDE_SUFFIX, RING, data, size);
}

/* The input is the string of sums that the profile "sums" lacks at the end of its strings. */
void fuzz_sums(const uint8_t *data, size_t size)
{
    GByteArray *profile = load(size % 2 ? "sums" : "whole_sums");
    uint8_t header[MM_PAGE_HEADER_SIZE];
    mmrec_page_header_encode(header, MM_STREAM_STRINGS, size + 1);
    g_byte_array_append(profile, header, sizeof header);
    g_byte_array_append(profile, data, (unsigned)size);
    g_byte_array_append(profile, &(uint8_t){MM_STRING_END}, 1);
    fuzz_profile(profile->data, profile->len);
    g_byte_array_unref(profile);
}
