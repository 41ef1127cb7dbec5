/* Takes names from kallsyms: the copy in perf's cache, or else that of the running kernel if it is
 * the same one. Each boot puts the image elsewhere, so its mapping says where one symbol was:
 *
 *     path "[kernel.kallsyms]_text", offset = the address of _text */
#include "decoder/symbols/kernel_symbols.h"

#include <time.h>

#include "decoder/base/range_map.h"
#include "decoder/elf/binary.h"
#include "decoder/symbols/text_files.h"

#define IMAGE "[kernel.kallsyms]"
#define RUNNING_SYMBOLS "/proc/kallsyms"

enum listing_source {
    LISTING_CACHED,
    LISTING_LIVE,
    LISTING_COUNT
};

struct kallsyms_listing {
    bool was_sought;
    GArray *symbols;       /* or NULL */
    GHashTable *landmarks; /* _text, _stext, and each module's first symbol by "[name]" */
};

/* The image or a module. */
struct kernel_part {
    const char *path;
    const char *anchor; /* the symbol that the image's mapping places; NULL for a module */
    uint64_t start;     /* of that symbol, or of the module */
    const char *build_id;
    bool was_sought;
    GArray *symbols;
    const char *tag;     /* what its symbols have for their module */
    uint64_t relocation; /* from recorded addresses to listed ones */
};

struct kernel_symbols {
    struct recording *recording;
    struct range_map *parts;
    struct range_map *compiled; /* of struct listed_code */
    GHashTable *known_parts;
    GPtrArray *compiled_code;
    struct kernel_part *image;
    struct kallsyms_listing listings[LISTING_COUNT];
};

struct kernel_symbols *kernel_symbols_create(struct recording *recording)
{
    struct kernel_symbols *kernel = g_new0(struct kernel_symbols, 1);
    kernel->recording = recording;
    kernel->known_parts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    kernel->compiled_code = g_ptr_array_new_with_free_func(g_free);
    return kernel;
}

void kernel_symbols_destroy(struct kernel_symbols *kernel)
{
    range_map_clear(&kernel->parts);
    range_map_clear(&kernel->compiled);
    for (size_t i = 0; i < LISTING_COUNT; i++) {
        if (!kernel->listings[i].symbols)
            continue;
        g_array_unref(kernel->listings[i].symbols);
        g_hash_table_unref(kernel->listings[i].landmarks);
    }
    g_ptr_array_unref(kernel->compiled_code);
    g_hash_table_unref(kernel->known_parts);
    g_free(kernel);
}

void kernel_symbols_map(struct kernel_symbols *kernel, const struct mapping *mapping)
{
    struct recording *recording = kernel->recording;
    const bool is_image = g_str_has_prefix(mapping->path, IMAGE);
    const struct kernel_part fresh = {
        .path = recording_keep(recording, is_image ? IMAGE : mapping->path),
        .anchor = is_image ? recording_keep(recording, mapping->path + strlen(IMAGE)) : NULL,
        .start = is_image ? mapping->offset : mapping->start,
        .build_id = recording_keep_build_id(recording, &mapping->build_id),
    };
    g_autofree char *key = g_strdup_printf("%" G_GINT64_MODIFIER "x %s", fresh.start, fresh.path);
    struct kernel_part *part = g_hash_table_lookup(kernel->known_parts, key);
    if (!part) {
        part = g_memdup2(&fresh, sizeof fresh);
        g_hash_table_insert(kernel->known_parts, g_steal_pointer(&key), part);
    }
    if (is_image)
        kernel->image = part;
    else
        range_map_set(&kernel->parts, mapping->start, mapping->size, part, 0);
}

void kernel_symbols_set(struct kernel_symbols *kernel, uint64_t start, uint64_t size,
                        const char *name)
{
    const struct listed_code code = {start, size, recording_keep(kernel->recording, name), IMAGE,
                                     NULL};
    void *kept = name && *name ? g_memdup2(&code, sizeof code) : NULL;
    if (kept)
        g_ptr_array_add(kernel->compiled_code, kept);
    range_map_set(&kernel->compiled, start, size, kept, 0);
}

static const char *build_id_of(const struct kernel_symbols *kernel, const struct kernel_part *part)
{
    return part->build_id ? part->build_id : recording_build_id(kernel->recording, part->path);
}

/* Whether a file of the running kernel's notes has a build id. */
static bool notes_hold(struct recording *recording, const char *path, const char *id)
{
    size_t size;
    const char *notes = recording_read_text(recording, path, &size, NULL);
    Elf64_Nhdr note;
    for (uint64_t at = 0; notes && at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        const uint64_t contents = at + sizeof note + ((note.n_namesz + UINT64_C(3)) & ~UINT64_C(3));
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            contents + note.n_descsz <= size && strcmp(notes + at + sizeof note, "GNU") == 0) {
            struct build_id found = {.size = (uint8_t)MIN(note.n_descsz, sizeof found.bytes)};
            memcpy(found.bytes, notes + contents, found.size);
            return build_id_matches(id, recording_keep_build_id(recording, &found));
        }
        at = contents + ((note.n_descsz + UINT64_C(3)) & ~UINT64_C(3));
    }
    return false;
}

static bool may_be_of_this_boot(const struct recording *recording)
{
    struct timespec uptime = {0};
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    const int64_t boot = g_get_real_time() / G_USEC_PER_SEC - uptime.tv_sec - 1;
    return recording_is_of_this_system(recording) &&
           (!recording->ended || recording->ended / 1000000000 >= boot);
}

static char *find_listing(const struct kernel_symbols *kernel, enum listing_source source)
{
    if (kernel->recording->is_live)
        return g_strdup(RUNNING_SYMBOLS);
    const char *id = build_id_of(kernel, kernel->image);
    if (source == LISTING_CACHED)
        return id ? perf_cache_path(id, "kallsyms") : NULL;
    const bool is_running = id ? notes_hold(kernel->recording, "/sys/kernel/notes", id)
                               : may_be_of_this_boot(kernel->recording);
    return is_running ? g_strdup(RUNNING_SYMBOLS) : NULL;
}

static const struct kallsyms_listing *read_listing(struct kernel_symbols *kernel,
                                                   enum listing_source source)
{
    struct kallsyms_listing *listing = &kernel->listings[source];
    if (listing->was_sought)
        return listing;
    listing->was_sought = true;
    g_autofree char *path = find_listing(kernel, source);
    size_t size;
    char *text = path ? recording_read_text(kernel->recording, path, &size, NULL) : NULL;
    if (!text)
        return listing;
    listing->symbols = kallsyms_parse(text, size);
    listing->landmarks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < listing->symbols->len; i++) {
        struct listed_code *symbol = &g_array_index(listing->symbols, struct listed_code, i);
        const bool is_anchor =
            strcmp(symbol->name, "_text") == 0 || strcmp(symbol->name, "_stext") == 0;
        const char *key = symbol->module ? symbol->module : is_anchor ? symbol->name : NULL;
        if (key && !g_hash_table_contains(listing->landmarks, key))
            g_hash_table_insert(listing->landmarks, g_strdup(key), symbol);
    }
    return listing;
}

static bool place_image(struct kernel_symbols *kernel, struct kernel_part *part,
                        const struct kallsyms_listing *listing)
{
    const struct listed_code *anchor = g_hash_table_lookup(listing->landmarks, part->anchor);
    if (!anchor || !part->start)
        return false;
    part->relocation = anchor->start - part->start;
    /* Without a build id, lying at the same address is part of the proof. */
    return build_id_of(kernel, part) || !part->relocation;
}

/* "[snd_pcm]" for /lib/modules/6.1/snd-pcm.ko.xz */
static char *spell_tag(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    name[strcspn(name, ".")] = '\0';
    g_strdelimit(name, "-", '_');
    return name[0] == '[' ? g_strdup(name) : g_strconcat("[", name, "]", NULL);
}

/* Nothing says how a module was moved, so it must be listed where it was recorded. */
static bool place_module(struct kernel_symbols *kernel, struct kernel_part *part,
                         enum listing_source source)
{
    g_autofree char *tag = spell_tag(part->path);
    const struct listed_code *first = g_hash_table_lookup(kernel->listings[source].landmarks, tag);
    if (!first || first->start != part->start)
        return false;
    part->tag = first->module;
    const char *id = build_id_of(kernel, part);
    g_autofree char *notes =
        g_strdup_printf("/sys/module/%.*s/notes/.note.gnu.build-id", (int)strlen(tag) - 2, tag + 1);
    return !id || source != LISTING_LIVE || notes_hold(kernel->recording, notes, id);
}

static void warn_of_hidden_addresses(struct kernel_symbols *kernel)
{
    warnings_add(&kernel->recording->warnings,
                 "the kernel hides its addresses, so its functions have no names; "
                 "record and read as root, or lower the sysctl kernel.kptr_restrict");
}

static void seek_symbols(struct kernel_symbols *kernel, struct kernel_part *part)
{
    part->was_sought = true;
    for (enum listing_source source = 0; kernel->image && source < LISTING_COUNT; source++) {
        const struct kallsyms_listing *listing = read_listing(kernel, source);
        if (listing->symbols && (part->anchor ? place_image(kernel, part, listing)
                                              : place_module(kernel, part, source))) {
            part->symbols = listing->symbols;
            return;
        }
    }
    const GArray *live = kernel->listings[LISTING_LIVE].symbols;
    struct names *warnings = &kernel->recording->warnings;
    if ((live && !live->len) || !part->start)
        warn_of_hidden_addresses(kernel);
    else if (part->anchor)
        warnings_add(warnings,
                     "the recorded kernel is not known to be the running one, so its "
                     "functions have no names; %s",
                     recording_advise_on_kernel(build_id_of(kernel, part)));
    else
        warnings_add(warnings,
                     "the kernel module %s is not loaded as it was recorded, so its "
                     "functions have no names",
                     part->path);
}

static int compare_with_symbol(const void *address_pointer, const void *symbol_pointer)
{
    const uint64_t address = *(const uint64_t *)address_pointer;
    const struct listed_code *symbol = symbol_pointer;
    return address < symbol->start ? -1 : address - symbol->start >= symbol->size;
}

static struct listed_code *find_symbol(GArray *symbols, uint64_t address)
{
    return symbols && symbols->len ? bsearch(&address, symbols->data, symbols->len,
                                             sizeof(struct listed_code), compare_with_symbol)
                                   : NULL;
}

static const struct location *locate_symbol(struct kernel_symbols *kernel,
                                            const struct listed_code *symbol, const char *module)
{
    struct locations *pool = &kernel->recording->locations;
    if (!symbol)
        return locations_intern_unnamed(pool, module, CODE_OF_KERNEL);
    struct listed_code code = {.name = symbol->name, .module = module};
    return locations_intern_listed(pool, &code, CODE_OF_KERNEL);
}

static const struct location *locate_running(struct kernel_symbols *kernel, uint64_t address)
{
    GArray *symbols = read_listing(kernel, LISTING_LIVE)->symbols;
    if (!symbols || !symbols->len)
        warn_of_hidden_addresses(kernel);
    const struct listed_code *symbol = find_symbol(symbols, address);
    return locate_symbol(kernel, symbol, symbol && symbol->module ? symbol->module : IMAGE);
}

const struct location *kernel_symbols_locate(struct kernel_symbols *kernel, uint64_t address)
{
    const struct range *range = range_map_find(kernel->compiled, address);
    if (range)
        return locations_intern_listed(&kernel->recording->locations, range->owner, CODE_OF_KERNEL);
    if (kernel->recording->is_live)
        return locate_running(kernel, address);
    /* The image's mapping leaves out some of its code, so it gets all that is no module's. */
    range = range_map_find(kernel->parts, address);
    struct kernel_part *part = range ? range->owner : kernel->image;
    if (!part)
        return locate_symbol(kernel, NULL, IMAGE);
    if (!part->was_sought)
        seek_symbols(kernel, part);
    const struct listed_code *symbol = find_symbol(part->symbols, address + part->relocation);
    const bool is_its_own = symbol && g_strcmp0(symbol->module, part->tag) == 0;
    return locate_symbol(kernel, is_its_own ? symbol : NULL, part->path);
}
