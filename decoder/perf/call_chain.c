#include "decoder/perf/call_chain.h"

enum {
    /* A record has fewer than 8192 words. */
    UNWOUND_LIMIT = 4096,
    LINK_LIMIT = 8192 + UNWOUND_LIMIT,
    BRANCH_WIDTH = 3,
};

/* Where addresses are to be looked up. */
struct lookup_context {
    struct space *space;
    uint64_t time;
    enum perf_mode mode;
};

void perf_call_chain_init(struct perf_call_chain *chain, const struct perf_file *file,
                          bool uses_debuginfod)
{
    *chain = (struct perf_call_chain){
        .file = file,
        .resolver = resolver_create(file->source->is_single_shot ? NULL : file->source->name),
        .links = g_new(struct perf_link, LINK_LIMIT),
    };
    const struct recording_host host = {file->architecture, file->hostname, file->os_release,
                                        perf_file_event(file, 0)->clock == PERF_CLOCK_MONOTONIC};
    resolver_set_host(chain->resolver, &host);
    if (uses_debuginfod)
        resolver_use_debuginfod(chain->resolver);
}

void perf_call_chain_finish(struct perf_call_chain *chain)
{
    resolver_destroy(chain->resolver);
    g_free(chain->links);
}

static struct build_id copy_build_id(const uint8_t *bytes, size_t size)
{
    struct build_id id = {.size = (uint8_t)size};
    if (size)
        memcpy(id.bytes, bytes, size);
    return id;
}

/* In pipe mode build ids come among the other records. */
static void tell_build_ids(struct perf_call_chain *chain)
{
    const GArray *ids = chain->file->build_ids;
    for (; chain->build_ids_told < ids->len; chain->build_ids_told++) {
        const struct perf_build_id *listed =
            &g_array_index(ids, struct perf_build_id, chain->build_ids_told);
        const struct build_id id = copy_build_id(listed->bytes, listed->size);
        resolver_expect_build_id(chain->resolver, listed->path, &id);
    }
}

static void follow_mapping(struct perf_call_chain *chain, const struct perf_record *record)
{
    const struct perf_mapping *from = &record->mapping;
    const struct mapping mapping = {
        .start = from->start,
        .size = from->size,
        .offset = from->file_offset,
        .path = from->path,
        .is_data = !from->is_executable,
        .build_id = copy_build_id(from->build_id, from->build_id_size),
        .major = from->major,
        .minor = from->minor,
        .inode = from->inode,
        .generation = from->generation,
    };
    const unsigned mode = record->misc & MISC_MODE_MASK;
    if (mode == MODE_KERNEL)
        resolver_map_kernel(chain->resolver, &mapping);
    else if (mode <= MODE_USER)
        resolver_map(chain->resolver, resolver_space(chain->resolver, record->pid), &mapping);
}

void perf_call_chain_follow(struct perf_call_chain *chain, const struct perf_record *record)
{
    struct resolver *resolver = chain->resolver;
    if (record->type == RECORD_MMAP || record->type == RECORD_MMAP2)
        follow_mapping(chain, record);
    else if (perf_record_is_exec(record))
        resolver_exec(resolver, resolver_space(resolver, record->pid));
    else if (perf_record_is_birth(record))
        resolver_fork(resolver, resolver_space(resolver, record->other.pid),
                      resolver_space(resolver, record->pid), record->time);
    else if (record->type == RECORD_KSYMBOL)
        resolver_set_kernel_symbol(resolver, record->symbol.start, record->symbol.size,
                                   record->symbol.is_removed ? NULL : record->symbol.name);
}

static void add_link(struct perf_call_chain *chain, const struct lookup_context *context,
                     uint64_t address)
{
    const struct location *location =
        context->mode <= MODE_USER
            ? resolver_locate(chain->resolver, context->space, context->time, address,
                              context->mode == MODE_KERNEL)
            : resolver_intern_label(chain->resolver,
                                    context->mode == MODE_HYPERVISOR ? "[hypervisor]" : "[guest]",
                                    CODE_OF_KERNEL);
    chain->links[chain->count++] = (struct perf_link){address, location};
}

static enum perf_mode mode_of_context(uint64_t context)
{
    if (context == CONTEXT_KERNEL)
        return MODE_KERNEL;
    if (context == CONTEXT_HYPERVISOR)
        return MODE_HYPERVISOR;
    return context == CONTEXT_USER ? MODE_USER : MODE_GUEST_KERNEL;
}

/* The first address after each mark is where the code was stopped; the others are where calls
 * return to, which may already be in the next function. Returns the number of links before the
 * first in user code. */
static size_t add_callchain(struct perf_call_chain *chain, struct lookup_context context,
                            const struct words *words)
{
    size_t before_user = 0;
    bool is_return = false;
    for (size_t i = 0; i < words->count; i++) {
        const uint64_t word = words_at(words, i);
        if (word < CONTEXT_LOWEST) {
            add_link(chain, &context, word - (is_return && word));
            is_return = true;
            if (context.mode != MODE_USER)
                before_user = chain->count;
        } else if (word == CONTEXT_USER_DEFERRED) {
            chain->is_deferred = i + 1 < words->count;
            chain->cookie = chain->is_deferred ? words_at(words, i + 1) : 0;
            break;
        } else {
            context.mode = mode_of_context(word);
            is_return = false;
        }
    }
    return before_user;
}

/* The hardware's stack of calls. Without an address of the user's, its latest target stands in. */
static void add_branches(struct perf_call_chain *chain, const struct lookup_context *context,
                         const struct words *branches, size_t before_user)
{
    chain->is_cut = chain->is_at_frame_limit = false;
    if (chain->count > before_user)
        chain->count = before_user + 1;
    else
        add_link(chain, context, words_at(branches, 1));
    for (size_t i = 0; i < branches->count; i += BRANCH_WIDTH)
        add_link(chain, context, words_at(branches, i));
}

static void add_unwound(struct perf_call_chain *chain, const struct lookup_context *context,
                        const struct perf_record *record)
{
    const struct perf_sample *sample = &record->sample;
    const struct stack_copy copy = {sample->register_abi, record->event->user_registers,
                                    sample->registers.bytes, sample->stack,
                                    .stack_size = sample->stack_size};
    uint64_t addresses[UNWOUND_LIMIT];
    const struct unwound unwound =
        resolver_unwind(chain->resolver, context->space, &copy, addresses, UNWOUND_LIMIT);
    for (size_t i = 0; i < unwound.count; i++)
        add_link(chain, context, addresses[i]);
    chain->is_cut |= unwound.count && !unwound.is_whole;
}

/* A chain that ends outside all code is a walk that went astray, and lacks no real caller. */
static void check_frame_limit(struct perf_call_chain *chain)
{
    chain->has_raised_frame_limit |= chain->count > PERF_USUAL_FRAME_LIMIT;
    chain->is_cut = chain->is_at_frame_limit =
        chain->count == PERF_USUAL_FRAME_LIMIT && !chain->has_raised_frame_limit &&
        strcmp(perf_link_function(&chain->links[chain->count - 1]), UNKNOWN_FRAME) != 0;
}

void perf_call_chain_resolve(struct perf_call_chain *chain, const struct perf_record *record)
{
    tell_build_ids(chain);
    chain->count = 0;
    chain->is_deferred = chain->is_cut = chain->is_at_frame_limit = false;
    const struct lookup_context user = {resolver_space(chain->resolver, record->pid), record->time,
                                        MODE_USER};
    if (record->type == RECORD_CALLCHAIN_DEFERRED) {
        add_callchain(chain, user, &record->deferred.callchain);
        return;
    }
    const struct perf_sample *sample = &record->sample;
    struct lookup_context own = user;
    if (record->misc & MISC_MODE_MASK)
        own.mode = record->misc & MISC_MODE_MASK;
    size_t before_user = add_callchain(chain, own, &sample->callchain);
    check_frame_limit(chain);
    if (chain->count == 0 && own.mode != MODE_USER) {
        add_link(chain, &own, sample->ip);
        before_user = 1;
    }
    if (chain->count == before_user && sample->register_abi &&
        record->event->sample_fields & SAMPLE_STACK_USER)
        add_unwound(chain, &user, record);
    chain->has_only_address = chain->count == 0;
    if (chain->has_only_address)
        add_link(chain, &user, sample->ip);
    if (sample->branches.count && record->event->branch_options & BRANCH_CALL_STACK)
        add_branches(chain, &user, &sample->branches, before_user);
}
