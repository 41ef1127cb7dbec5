#include "analyzers/annotate/line_costs.h"

#include <inttypes.h>

#include "analyzers/annotate/module_file.h"

#define NEVER UINT64_MAX

/* A line or an instruction that has a cost. */
struct spot {
    uint64_t number; /* its line or address; 0 if that is unknown */
    struct cost_tally tally;
    const struct source_frame *frame; /* of an instruction: the innermost */
    const GArray *texts;              /* of struct numbered_text, or NULL */
    unsigned index;                   /* of this spot in `texts` */
    const char *problem;              /* why `texts` is NULL */
};

/* The rows of one function from one source file or module. The first four members are the key. */
struct annotated_section {
    unsigned function;
    const char *inlined;
    const char *path; /* of a source file or of a module, or NULL */
    const char *build_id;
    GTree *spots; /* by number */
    uint64_t weight;
    uint32_t first_line;
    bool is_user_code;
    /* The earliest times among the section's locations, or NEVER. */
    uint64_t recorded_at;
    uint64_t built_at;
};

struct annotated_module {
    const char *path;
    const char *build_id;
    uint64_t recorded_at;
    struct module_file *file; /* opened on first use */
};

struct line_costs {
    struct annotation *annotation;
    GTree *sections;
    GTree *modules;
    GHashTable *sources; /* by path */
};

static int compare_numbers(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

static int compare_spots(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    return compare_numbers(((const struct spot *)left)->number,
                           ((const struct spot *)right)->number);
}

static int compare_sections(const void *left_key, const void *right_key, void *unused G_GNUC_UNUSED)
{
    const struct annotated_section *left = left_key, *right = right_key;
    int order = compare_numbers(left->function, right->function);
    order = order ? order : g_strcmp0(left->inlined, right->inlined);
    order = order ? order : g_strcmp0(left->path, right->path);
    return order ? order : g_strcmp0(left->build_id, right->build_id);
}

static int compare_modules(const void *left_key, const void *right_key, void *unused G_GNUC_UNUSED)
{
    const struct annotated_module *left = left_key, *right = right_key;
    const int order = strcmp(left->path, right->path);
    return order ? order : g_strcmp0(left->build_id, right->build_id);
}

static void free_section(void *section)
{
    g_tree_unref(((struct annotated_section *)section)->spots);
    g_free(section);
}

static void free_module(void *module)
{
    g_clear_pointer(&((struct annotated_module *)module)->file, module_file_close);
    g_free(module);
}

/* The tree's element that equals `key`, which is added as a copy if it is new. */
static void *intern(GTree *tree, const void *key, size_t size)
{
    void *element = g_tree_lookup(tree, key);
    if (!element) {
        element = g_memdup2(key, size);
        g_tree_insert(tree, element, element);
    }
    return element;
}

static void keep_earliest(uint64_t *earliest, uint64_t time)
{
    if (time)
        *earliest = MIN(*earliest, time);
}

static struct annotated_module *find_module(const struct line_costs *line_costs,
                                            const struct location *location)
{
    const struct annotated_module key = {location->module, location->build_id, NEVER, NULL};
    return intern(line_costs->modules, &key, sizeof key);
}

static struct module_file *open_module(const struct line_costs *line_costs,
                                       const struct location *location)
{
    struct annotated_module *module = find_module(line_costs, location);
    if (!module->file)
        module->file = module_file_open(module->path, module->build_id,
                                        module->recorded_at == NEVER ? 0 : module->recorded_at,
                                        line_costs->annotation->options->objdump);
    return module->file;
}

struct line_costs *line_costs_create(struct annotation *annotation)
{
    struct line_costs *line_costs = g_new(struct line_costs, 1);
    *line_costs = (struct line_costs){
        annotation, g_tree_new_full(compare_sections, NULL, free_section, NULL),
        g_tree_new_full(compare_modules, NULL, free_module, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)source_file_free)};
    for (uint32_t i = 0; i < location_set_count(&annotation->locations); i++) {
        const struct kept_location *kept = location_set_at(&annotation->locations, i);
        if (kept->location.module)
            keep_earliest(&find_module(line_costs, &kept->location)->recorded_at,
                          kept->recorded_at);
    }
    return line_costs;
}

void line_costs_destroy(struct line_costs *line_costs)
{
    g_tree_unref(line_costs->sections);
    g_tree_unref(line_costs->modules);
    g_hash_table_destroy(line_costs->sources);
    g_free(line_costs);
}

static struct annotated_section *find_section(const struct line_costs *line_costs,
                                              struct annotated_section key)
{
    key.recorded_at = key.built_at = NEVER;
    struct annotated_section *section = intern(line_costs->sections, &key, sizeof key);
    if (!section->spots)
        section->spots = g_tree_new_full(compare_spots, NULL, g_free, NULL);
    return section;
}

static struct spot *find_line(const struct line_costs *line_costs, unsigned function,
                              const struct kept_location *kept, const struct source_frame *frame)
{
    const char *label = annotation_function(line_costs->annotation, function)->label;
    struct annotated_section *section = find_section(
        line_costs,
        (struct annotated_section){function, frame->function == label ? NULL : frame->function,
                                   .path = frame->file});
    section->is_user_code |= kept->location.origin == CODE_OF_USER;
    keep_earliest(&section->recorded_at, kept->recorded_at);
    if (kept->location.module && frame->file)
        keep_earliest(&section->built_at,
                      module_file_built_at(open_module(line_costs, &kept->location)));
    if (frame->first_line && (!section->first_line || frame->first_line < section->first_line))
        section->first_line = frame->first_line;
    const struct spot key = {.number = frame->file ? frame->line : 0};
    return intern(section->spots, &key, sizeof key);
}

/* A caller's address is within its call instruction, which may have been sampled itself too. */
static struct spot *find_instruction(const struct line_costs *line_costs, unsigned function,
                                     const struct location *location)
{
    struct annotated_section *section =
        find_section(line_costs, (struct annotated_section){function, .path = location->module,
                                                            .build_id = location->build_id});
    struct spot key = {location->address, .frame = location->frames,
                       .problem = location->module ? "the input has no addresses for this code"
                                                   : "the code is in no file"};
    if (location->module && location->address)
        key.texts = module_file_disassemble(open_module(line_costs, location), location->address,
                                            &key.index, &key.problem);
    if (key.texts)
        key.number = g_array_index(key.texts, struct numbered_text, key.index).number;
    if (!location->address)
        key.frame = NULL;
    return intern(section->spots, &key, sizeof key);
}

struct cost_tally *line_costs_find_tally(struct line_costs *line_costs, unsigned function,
                                         const struct kept_location *kept, uint32_t frame)
{
    return line_costs->annotation->options->shows_instructions
               ? &find_instruction(line_costs, function, &kept->location)->tally
               : &find_line(line_costs, function, kept, &kept->frames[frame])->tally;
}

/* Why the file's lines may not be those that were compiled, or NULL. */
static const char *doubt_source(const struct source_file *file,
                                const struct annotated_section *section)
{
    if (section->recorded_at == NEVER && section->built_at == NEVER)
        return "the input has no date to check the source against; --trust-sources shows it";
    if (file->times.changed > section->recorded_at)
        return "the source has changed since the recording; --trust-sources shows it anyway";
    if (file->times.modified > section->built_at)
        return "the source has changed since the binary was built; --trust-sources shows it anyway";
    return NULL;
}

/* Gives the section's lines, or else NULL and a *problem. */
static const GArray *read_source(const struct line_costs *line_costs,
                                 const struct annotated_section *section, uint64_t last_line,
                                 const char **problem)
{
    *problem = !section->is_user_code ? "the input has no source lines for kernel and JIT code"
               : annotation_is_sampled(line_costs->annotation)
                   ? "this code has no source lines; build it with -g, or use --asm"
                   : "this code has no source lines; build it with -g";
    if (!section->path)
        return NULL;
    struct source_file *file = g_hash_table_lookup(line_costs->sources, section->path);
    if (!file) {
        file = source_file_read(section->path);
        g_hash_table_insert(line_costs->sources, g_strdup(section->path), file);
    }
    *problem = file->problem;
    if (!*problem && !line_costs->annotation->options->trusts_sources)
        *problem = doubt_source(file, section);
    if (!*problem && last_line > file->lines->len)
        *problem = "the source is shorter than the file that was compiled";
    return *problem ? NULL : file->lines;
}

static gboolean collect(void *key, void *value G_GNUC_UNUSED, void *array)
{
    g_ptr_array_add(array, key);
    return false;
}

static GPtrArray *list_elements(GTree *tree)
{
    GPtrArray *elements = g_ptr_array_new();
    g_tree_foreach(tree, collect, elements);
    return elements;
}

/* The function's first line is shown too, whether or not it has a cost. */
static void give_lines_their_text(const struct line_costs *line_costs,
                                  const struct annotated_section *section)
{
    const struct spot *last = g_tree_node_key(g_tree_node_last(section->spots));
    const char *problem;
    const GArray *lines =
        read_source(line_costs, section, MAX(last->number, section->first_line), &problem);
    if (lines && section->first_line)
        intern(section->spots, &(struct spot){.number = section->first_line}, sizeof(struct spot));
    g_autoptr(GPtrArray) spots = list_elements(section->spots);
    for (unsigned i = 0; i < spots->len; i++) {
        struct spot *spot = spots->pdata[i];
        spot->texts = spot->number ? lines : NULL;
        spot->index = (unsigned)spot->number - 1;
        spot->problem = problem;
    }
}

struct row_maker {
    struct annotation *annotation;
    const struct annotated_section *section;
    bool has_rows;
    const GArray *texts; /* of the latest row */
    unsigned next_index; /* in `texts` */
};

static const char *keep(const struct row_maker *maker, const char *text)
{
    return text ? g_string_chunk_insert_const(maker->annotation->texts, text) : NULL;
}

static void add_row(struct row_maker *maker, const struct spot *spot)
{
    struct annotation *annotation = maker->annotation;
    const struct annotated_section *section = maker->section;
    struct annotated_row row = {
        .function = annotation_function(annotation, section->function)->label,
        .inlined = section->inlined,
        .tally = spot->tally,
        .starts_section = !maker->has_rows,
        .follows_gap = spot->texts && maker->texts &&
                       (spot->texts != maker->texts || spot->index != maker->next_index),
    };
    if (spot->texts)
        row.text = keep(maker, g_array_index(spot->texts, struct numbered_text, spot->index).text);
    else
        row.problem = keep(maker, spot->problem);
    if (annotation->options->shows_instructions) {
        g_autofree char *address = g_strdup_printf("0x%" PRIx64, spot->number);
        row.module = section->path;
        row.address = spot->number ? keep(maker, address) : NULL;
        row.file = spot->frame ? spot->frame->file : NULL;
        row.line = spot->frame ? spot->frame->line : 0;
        if (spot->frame && spot->frame->function != row.function)
            row.inlined = spot->frame->function;
    } else {
        row.file = section->path;
        row.line = spot->number;
    }
    g_array_append_val(annotation->rows, row);
    annotation_function(annotation, section->function)->row_count++;
    *maker = (struct row_maker){annotation, section, true, spot->texts, spot->index + 1};
}

static void add_context(struct row_maker *maker, const GArray *texts, unsigned first, unsigned end)
{
    for (unsigned index = first; index < end; index++)
        add_row(maker, &(struct spot){g_array_index(texts, struct numbered_text, index).number,
                                      .texts = texts, .index = index});
}

/* A gap of one row takes as much room as that row, so it is filled. */
static void add_spot(struct row_maker *maker, const struct spot *spot, const struct spot *next)
{
    if (!spot->texts) {
        add_row(maker, spot);
        return;
    }
    const unsigned context = (unsigned)MIN(maker->annotation->options->context, spot->texts->len);
    unsigned first = spot->index - MIN(spot->index, context);
    if (maker->section->first_line && spot->number >= maker->section->first_line)
        first = MAX(first, maker->section->first_line - 1);
    if (spot->texts == maker->texts && first <= maker->next_index + (context > 0))
        first = maker->next_index;
    add_context(maker, spot->texts, first, spot->index);
    add_row(maker, spot);
    const unsigned limit = next && next->texts == spot->texts ? next->index : spot->texts->len;
    add_context(maker, spot->texts, spot->index + 1, MIN(limit, spot->index + 1 + context));
}

static void add_section(const struct line_costs *line_costs,
                        const struct annotated_section *section)
{
    struct annotation *annotation = line_costs->annotation;
    struct annotated_function *function = annotation_function(annotation, section->function);
    if (function->row_count == 0)
        function->first_row = annotation->rows->len;
    if (!annotation->options->shows_instructions)
        give_lines_their_text(line_costs, section);
    g_autoptr(GPtrArray) spots = list_elements(section->spots);
    struct row_maker maker = {annotation, .section = section};
    for (unsigned i = 0; i < spots->len; i++)
        add_spot(&maker, spots->pdata[i], i + 1 < spots->len ? spots->pdata[i + 1] : NULL);
}

static gboolean weigh(void *spot, void *value G_GNUC_UNUSED, void *section)
{
    ((struct annotated_section *)section)->weight += ((const struct spot *)spot)->tally.self;
    return false;
}

/* A function's own lines come before those of inlined functions, and otherwise the hottest first.
 */
static int compare_places(const void *left_pointer, const void *right_pointer)
{
    const struct annotated_section *left = *(struct annotated_section *const *)left_pointer;
    const struct annotated_section *right = *(struct annotated_section *const *)right_pointer;
    int order = compare_numbers(left->function, right->function);
    order = order ? order : compare_numbers(left->inlined != NULL, right->inlined != NULL);
    return order ? order : compare_numbers(right->weight, left->weight);
}

void line_costs_add_rows(struct line_costs *line_costs)
{
    g_autoptr(GPtrArray) sections = list_elements(line_costs->sections);
    for (unsigned i = 0; i < sections->len; i++)
        g_tree_foreach(((struct annotated_section *)sections->pdata[i])->spots, weigh,
                       sections->pdata[i]);
    g_ptr_array_sort(sections, compare_places); /* which is stable */
    for (unsigned i = 0; i < sections->len; i++)
        add_section(line_costs, sections->pdata[i]);
}
