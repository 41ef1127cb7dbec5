/* Keeps a module for each file whose functions were called, with a place for the id of each.
 *
 * Modules are known by fingerprint and functions by offset, so nothing here goes stale when a
 * library is unloaded. Threads that race may give one function two ids, which get the same name. */
#include "recorder/hooks/function_ids.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "recorder/hooks/calibration.h"
#include "recorder/hooks/loaded_object.h"
#include "recorder/hooks/protocol.h"
#include "recorder/lanes/ring.h"
#include "recorder/lanes/string_writer.h"
#include "recorder/lanes/thread.h"
#include "recorder/os/own_stack.h"
#include "recorder/os/system.h"

/* The filter of -f and -x. Only mmrec knows the functions' names, so the hooks ask it about each
 * file. */

struct module_filter {
    bool records_by_default;
    uint32_t exception_count;
    uint64_t *exceptions;
};

enum {
    LONGEST_WAIT_SECONDS = 60
};

static struct sockaddr_un server;
static socklen_t server_size; /* 0 if there is nothing to ask */

void mmrec_function_ids_set_filter(const char *setting)
{
    if (strcmp(setting, MMREC_HOOKS_ALL) != 0)
        server_size = mmrec_socket_address(&server, setting);
}

static bool receive(int channel, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = recv(channel, (char *)bytes + done, size - done, 0);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool ask(int channel, const struct mmrec_code_file *file, struct module_filter *filter)
{
    const struct timeval patience = {.tv_sec = LONGEST_WAIT_SECONDS};
    struct mmrec_answer answer;
    if (setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        connect(channel, (const struct sockaddr *)&server, server_size) != 0 ||
        send(channel, file, sizeof *file, MSG_NOSIGNAL) != sizeof *file ||
        !receive(channel, &answer, sizeof answer))
        return false;
    size_t size = answer.exception_count * sizeof *filter->exceptions;
    uint64_t *exceptions = size ? mmrec_system_map(size) : NULL;
    if (size && (!exceptions || !receive(channel, exceptions, size))) {
        mmrec_system_unmap(exceptions, size);
        return false;
    }
    *filter = (struct module_filter){answer.records_by_default, answer.exception_count, exceptions};
    return true;
}

/* Asks mmrec about a file. False means that mmrec did not answer, and that every function is
 * recorded. Call it shielded. */
static bool module_filter_init(struct module_filter *filter, const struct mmrec_code_file *file)
{
    *filter = (struct module_filter){.records_by_default = true};
    if (!server_size)
        return true;
    int channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_answered = channel >= 0 && ask(channel, file, filter);
    mmrec_system_close(channel);
    return is_answered;
}

static bool module_filter_includes(const struct module_filter *filter, uint64_t address)
{
    bool is_exception =
        filter->exceptions && bsearch(&address, filter->exceptions, filter->exception_count,
                                      sizeof address, mmrec_compare_addresses);
    return filter->records_by_default != is_exception;
}

/* Modules and ids */

enum {
    /* A module has one entry for this much code. It is tagged as the cache of a site is, since a
     * forked child has a profile of its own:
     *
     *     | 63  serial of the profiler  40 | 34  offset % GRAIN  32 | 31  id  0 |          */
    GRAIN = 8,
    ID_BITS = 32,
};

struct hooked_module {
    struct hooked_module *next;
    uint64_t fingerprint;
    struct mmrec_code_file file;
    struct module_filter filter;
    struct module_filter triggers[MMREC_MOST_TRIGGERS]; /* the functions that each matches */
    bool is_unanswered;
    _Atomic uint64_t arguments; /* the string that its labels end with, tagged */
    _Atomic uint64_t entries[]; /* few of their pages are ever touched */
};

static _Atomic(struct hooked_module *) modules;
static _Atomic uint64_t last_id;

struct module_search {
    const struct mmrec_loaded_object *object;
    uint64_t fingerprint;
    unsigned trigger_count;
    struct hooked_module *module;
};

static void create_module(void *context)
{
    struct module_search *search = context;
    const struct mmrec_loaded_object *object = search->object;
    size_t count = (object->code_end - object->start) / GRAIN + 1;
    struct hooked_module *module =
        mmrec_system_map(sizeof *module + count * sizeof *module->entries);
    if (!module)
        return;
    module->fingerprint = search->fingerprint;
    mmrec_loaded_object_describe(object, &module->file);
    module->is_unanswered = !module_filter_init(&module->filter, &module->file);
    for (unsigned i = 0; i < search->trigger_count && !module->is_unanswered && server_size; i++) {
        module->file.trigger = i + 1;
        if (!module_filter_init(&module->triggers[i], &module->file))
            module->triggers[i].records_by_default = false;
    }
    module->next = modules;
    while (!atomic_compare_exchange_weak(&modules, &module->next, module))
        continue;
    search->module = module;
}

static struct hooked_module *find_module(const struct mmrec_loaded_object *object,
                                         unsigned trigger_count)
{
    struct module_search search = {object, mmrec_loaded_object_fingerprint(object), trigger_count,
                                   NULL};
    for (struct hooked_module *module = modules; module; module = module->next)
        if (module->fingerprint == search.fingerprint)
            return module;
    mmrec_shield_run(create_module, &search);
    return search.module;
}

static void warn_of_no_answer(void *profiler)
{
    mmrec_profiler_describe(profiler, "warning",
                            "-f and -x were not applied to every file, because mmrec could not be "
                            "asked or could not read it");
}

MMREC_OWN_FRAME static mmrec_string store_arguments(struct mmrec_lane *lane, bool entered,
                                                    struct hooked_module *module)
{
    mmrec_string id = module->arguments ^ lane->site_tag;
    if (id >> MMREC_SITE_VALUE_BITS == 0)
        return id;
    if (module->is_unanswered)
        mmrec_own_stack_run(warn_of_no_answer, lane->profiler);
    struct mmrec_string_writer text;
    mmrec_string_writer_init(&text, lane, entered);
    mmrec_string_writer_add_separator(&text);
    mmrec_string_writer_add_field(&text, module->file.path);
    mmrec_string_writer_add_separator(&text);
    mmrec_string_writer_add_field(&text, module->file.version);
    id = mmrec_string_writer_store(&text);
    if (id != MMREC_NO_STRING)
        module->arguments = lane->site_tag | id;
    return id;
}

/* arguments is 0 for code that is in no file. */
static mmrec_string store_label(struct mmrec_lane *lane, bool entered, const char *file,
                                uintptr_t address, mmrec_string arguments)
{
    char digits[2 * sizeof address], *first = digits + sizeof digits;
    do
        *--first = "0123456789abcdef"[address % 16];
    while (address /= 16);
    struct mmrec_string_writer text;
    mmrec_string_writer_init(&text, lane, entered);
    mmrec_string_writer_add_field(&text, file);
    mmrec_string_writer_add_field(&text, MMREC_ADDRESS_MARK);
    mmrec_string_writer_add(&text, first, (size_t)(digits + sizeof digits - first));
    if (arguments)
        mmrec_string_writer_add_reference(&text, arguments);
    return mmrec_string_writer_store(&text);
}

static mmrec_string create_id(struct mmrec_lane *lane, bool entered, mmrec_string label)
{
    mmrec_string id = label == MMREC_NO_STRING ? label : ++last_id;
    if (id > MM_LAST_VIRTUAL_ID)
        return MMREC_NO_STRING;
    if (!entered)
        return mmrec_string_map(lane->profiler, &id, 1, label) ? MMREC_NO_STRING : id;
    unsigned char entry[MMREC_INDEX_ENTRY_SIZE];
    mmrec_put64(entry, id);
    mmrec_put64(entry + sizeof id, label - MM_FIRST_DIRECT_ID);
    return mmrec_lane_append(lane, MM_STREAM_INDEX, entry, sizeof entry) ? id : MMREC_NO_STRING;
}

mmrec_string mmrec_function_ids_get(struct mmrec_lane *lane, bool entered, uintptr_t function)
{
    struct mmrec_loaded_object object;
    if (mmrec_trial_lane)
        return MMREC_TRIAL_ID;
    if (!mmrec_loaded_object_find(&object, function))
        return create_id(lane, entered, store_label(lane, entered, "[no file]", function, 0));
    const struct mmrec_ring_triggers *triggers = lane->profiler->ring.triggers;
    struct hooked_module *module = find_module(&object, triggers ? triggers->rules.count : 0);
    if (!module)
        return MMREC_NO_STRING;
    uintptr_t address = function - object.bias, offset = function - object.start;
    if (!module_filter_includes(&module->filter, address))
        return MMREC_LEFT_OUT;

    _Atomic uint64_t *entry = &module->entries[offset / GRAIN];
    uint64_t tag = lane->site_tag | (uint64_t)(offset % GRAIN) << ID_BITS;
    mmrec_string id = *entry ^ tag;
    if (id >> ID_BITS == 0)
        return id;
    const char *slash = strrchr(module->file.path, '/');
    id = create_id(lane, entered,
                   store_label(lane, entered, slash ? slash + 1 : module->file.path, address,
                               store_arguments(lane, entered, module)));
    if (id == MMREC_NO_STRING)
        return id;
    uint64_t threshold = MMREC_NO_TRIGGER;
    for (unsigned i = 0; triggers && i < triggers->rules.count; i++)
        if (module_filter_includes(&module->triggers[i], address))
            threshold = mmrec_smaller(threshold, triggers->rules.list[i].threshold);
    mmrec_ring_watch(lane->profiler, id, threshold);
    *entry = tag | id;
    return id;
}
