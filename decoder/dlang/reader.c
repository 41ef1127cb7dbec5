/* Makes a profile of calls from a trace.log, which has a block for each function, and then a line
 * on the timer:
 *
 *     ------------------
 *             COUNT   CALLER              any number of these
 *     SYMBOL  CALLS   TOTAL   SELF        in ticks
 *             COUNT   CALLEE              any number of these
 *
 *     ======== Timer Is 3579545 Ticks/Sec, Times are in Microsecs ========
 *
 * The table after that says the same again, rounded, and is passed over. */
#include "decoder/dlang/reader.h"

#include "decoder/base/encoding.h"
#include "decoder/base/lines.h"
#include "decoder/demangle/demangle.h"
#include "decoder/model/calls.h"
#include "decoder/model/source.h"

struct trace_log {
    struct call_table table; /* its functions have no labels yet */
    struct names symbols;    /* numbered like the functions */
    uint64_t frequency;      /* or 0 */
    bool is_cut_short;
    size_t last_line; /* the number of the last that was parsed */
};

#define BLOCK_START "------------------"
#define TIMER_START "========"
#define BLANKS " \t"

enum {
    FUNCTION_LIMIT = 1000000,
    MENTION_LIMIT = 4000000,
};

enum position {
    OUTSIDE_BLOCKS,
    AMONG_CALLERS,
    AMONG_CALLEES,
};

/* A whole log tells of each edge twice: in the caller's block, and in the callee's. */
struct edge_mention {
    struct counted_edge edge;
    bool is_by_caller;
};

struct log_parser {
    struct trace_log *log;
    const char *name;
    struct lines lines;
    enum position position;
    bool has_timer;
    uint32_t function; /* of the block, once among its callees */
    GArray *mentions;
    unsigned block_start; /* an index into `mentions` */
    GString *symbol;
};

static bool trace_log_recognise(const uint8_t *head, size_t size)
{
    g_autoptr(GString) text = g_string_new_len((const char *)head, (gssize)size);
    encoding_decode(text, NULL, true);
    struct lines lines;
    lines_init(&lines, text->str, strlen(text->str));
    char *first = lines_next(&lines);
    return first && strcmp(g_strchug(first), BLOCK_START) == 0;
}

static void trace_log_init(struct trace_log *log)
{
    *log = (struct trace_log){
        .table.functions = g_array_new(false, false, sizeof(struct called_function)),
        .table.edges = g_array_new(false, false, sizeof(struct counted_edge)),
    };
    names_init(&log->symbols);
}

static void trace_log_finish(struct trace_log *log)
{
    g_array_unref(log->table.functions);
    g_array_unref(log->table.edges);
    names_finish(&log->symbols);
}

static bool complain(const struct log_parser *parser, const char *problem, GError **error)
{
    return FAIL(error, ERROR_DAMAGED,
                "%s, line %zu: %s; mend the line, or delete the log and run the program again",
                parser->name, parser->lines.number, problem);
}

static bool refuse(const struct log_parser *parser, int limit, const char *things, GError **error)
{
    return FAIL(error, EFBIG, "%s has more than %d %s, which is the limit; profile fewer modules",
                parser->name, limit, things);
}

static bool find_function(struct log_parser *parser, const char *symbol, uint32_t *number,
                          GError **error)
{
    struct trace_log *log = parser->log;
    text_make_valid(g_string_assign(parser->symbol, symbol));
    *number = names_intern(&log->symbols, parser->symbol->str);
    if (*number == log->table.functions->len) {
        const struct called_function function = {.symbol = names_text(&log->symbols, *number)};
        g_array_append_val(log->table.functions, function);
    }
    return *number < FUNCTION_LIMIT || refuse(parser, FUNCTION_LIMIT, "functions", error);
}

/* Takes the word at *rest, and leaves *rest at the next. */
static char *take_word(char **rest)
{
    char *word = *rest;
    char *end = word + strcspn(word, BLANKS);
    *rest = end + strspn(end, BLANKS);
    *end = '\0';
    return word;
}

static bool take_number(char **rest, bool may_be_negative, int64_t *number)
{
    gint64 parsed = 0;
    const bool is_number = g_ascii_string_to_signed(
        take_word(rest), 10, may_be_negative ? -G_MAXINT64 : 0, G_MAXINT64, &parsed, NULL);
    *number = parsed;
    return is_number;
}

static bool add_magnitude(struct log_parser *parser, int64_t figure, GError **error)
{
    uint64_t *magnitude = &parser->log->table.magnitude;
    *magnitude += (uint64_t)ABS(figure);
    return *magnitude <= CALL_FIGURE_LIMIT ||
           complain(parser, "the figures up to here add up to more than 2^61", error);
}

static bool parse_edge(struct log_parser *parser, char *rest, GError **error)
{
    int64_t count;
    uint32_t other;
    const char *symbol = take_number(&rest, false, &count) ? take_word(&rest) : "";
    if (!*symbol || *rest)
        return complain(parser, "a caller or a callee takes a count and a symbol", error);
    if (parser->mentions->len == MENTION_LIMIT)
        return refuse(parser, MENTION_LIMIT, "lines of callers and callees", error);
    if (!add_magnitude(parser, count, error) || !find_function(parser, symbol, &other, error))
        return false;
    struct edge_mention mention = {{other, 0, (uint64_t)count}, false};
    if (parser->position == AMONG_CALLEES)
        mention = (struct edge_mention){{parser->function, other, (uint64_t)count}, true};
    g_array_append_val(parser->mentions, mention);
    return true;
}

static bool parse_function(struct log_parser *parser, char *rest, GError **error)
{
    const char *symbol = take_word(&rest);
    int64_t count, total, self;
    if (!take_number(&rest, false, &count) || !take_number(&rest, false, &total) ||
        !take_number(&rest, true, &self) || *rest)
        return complain(parser,
                        "a function takes a symbol and three whole numbers: calls, total ticks and "
                        "self ticks",
                        error);
    if (parser->position == AMONG_CALLEES)
        return complain(parser, "a line of dashes must come between two functions", error);
    if (!add_magnitude(parser, count, error) || !add_magnitude(parser, total, error) ||
        !add_magnitude(parser, self, error) ||
        !find_function(parser, symbol, &parser->function, error))
        return false;
    struct called_function *function = call_table_function(&parser->log->table, parser->function);
    function->has_costs = true;
    function->count += (uint64_t)count;
    function->total += (uint64_t)total;
    function->self += self;
    for (unsigned i = parser->block_start; i < parser->mentions->len; i++)
        g_array_index(parser->mentions, struct edge_mention, i).edge.callee = parser->function;
    parser->position = AMONG_CALLEES;
    return true;
}

static bool read_frequency(char *rest, int64_t *frequency)
{
    static const char known[] = "timer is ";
    static const char unknown[] = "timer frequency unknown";
    static const char unit[] = "ticks/sec";
    take_word(&rest);
    *frequency = 0;
    if (g_ascii_strncasecmp(rest, known, strlen(known)) != 0)
        return g_ascii_strncasecmp(rest, unknown, strlen(unknown)) == 0;
    rest += strlen(known);
    return take_number(&rest, false, frequency) &&
           g_ascii_strncasecmp(rest, unit, strlen(unit)) == 0;
}

static bool parse_timer(struct log_parser *parser, char *line, GError **error)
{
    int64_t frequency;
    if (!read_frequency(line, &frequency))
        return complain(parser, "expected 'Timer Is N Ticks/Sec' or 'Timer frequency unknown'",
                        error);
    if (parser->has_timer && (uint64_t)frequency != parser->log->frequency)
        return complain(parser, "this timer is not that of the log before it", error);
    parser->has_timer = true;
    parser->log->frequency = (uint64_t)frequency;
    parser->position = OUTSIDE_BLOCKS;
    return true;
}

/* Blocks after the table are those of a further log, which adds to the first. Its first line
 * may follow the rest of the table's last line. */
static bool parse_line(struct log_parser *parser, char *line, GError **error)
{
    const bool is_timer = g_str_has_prefix(line, TIMER_START);
    const bool starts_block = parser->position == OUTSIDE_BLOCKS
                                  ? g_str_has_suffix(line, BLOCK_START)
                                  : strcmp(line, BLOCK_START) == 0;
    if (!is_timer && !starts_block) {
        if (parser->position == OUTSIDE_BLOCKS)
            return true;
        return (g_ascii_isdigit(*line) ? parse_edge : parse_function)(parser, line, error);
    }
    if (parser->position == AMONG_CALLERS)
        return complain(parser, "the block that ends here has no line for its function", error);
    if (is_timer)
        return parse_timer(parser, line, error);
    parser->position = AMONG_CALLERS;
    parser->block_start = parser->mentions->len;
    return true;
}

static int compare_mentions(const void *left_mention, const void *right_mention)
{
    const struct counted_edge *left = &((const struct edge_mention *)left_mention)->edge;
    const struct counted_edge *right = &((const struct edge_mention *)right_mention)->edge;
    if (left->caller != right->caller)
        return left->caller < right->caller ? -1 : 1;
    return (left->callee > right->callee) - (left->callee < right->callee);
}

/* The two counts of an edge differ only where a block is missing. */
static void merge_mentions(GArray *mentions, GArray *edges)
{
    g_array_sort(mentions, compare_mentions);
    uint64_t counts[2] = {0};
    for (unsigned i = 0; i < mentions->len; i++) {
        const struct edge_mention *mention = &g_array_index(mentions, struct edge_mention, i);
        counts[mention->is_by_caller] += mention->edge.count;
        if (i + 1 < mentions->len && compare_mentions(mention, mention + 1) == 0)
            continue;
        struct counted_edge edge = mention->edge;
        edge.count = MAX(counts[0], counts[1]);
        g_array_append_val(edges, edge);
        counts[0] = counts[1] = 0;
    }
}

/* The self costs add up to the totals of the outermost functions, unless blocks are missing. */
static uint64_t total_of(const struct call_table *table)
{
    int64_t sum = 0;
    int64_t largest = 0;
    for (unsigned i = 0; i < table->functions->len; i++) {
        sum += call_table_function(table, i)->self;
        largest = MAX(largest, (int64_t)call_table_function(table, i)->total);
    }
    return (uint64_t)MAX(sum, largest);
}

/* Before the timer's line, a line without its end may have lost digits. */
static bool parse_lines(struct log_parser *parser, bool ends_within_line, GError **error)
{
    for (char *line; (line = lines_next(&parser->lines));) {
        g_strchug(line);
        if (ends_within_line && parser->lines.next == parser->lines.end) {
            if (*line == '=')
                parse_line(parser, line, NULL);
            break;
        }
        if (!parse_line(parser, line, error))
            return false;
        parser->log->last_line = parser->lines.number;
    }
    return true;
}

/* Cuts up `text`, which has a NUL after its `size` bytes. `name` is for messages. */
static bool trace_log_parse(struct trace_log *log, const char *name, char *text, size_t size,
                            GError **error)
{
    g_autoptr(GArray) mentions = g_array_new(false, false, sizeof(struct edge_mention));
    g_autoptr(GString) symbol = g_string_new(NULL);
    struct log_parser parser = {log, name, .mentions = mentions, .symbol = symbol};
    lines_init(&parser.lines, text, size);
    if (!parse_lines(&parser, size > 0 && text[size - 1] != '\n', error))
        return false;
    log->is_cut_short = parser.position != OUTSIDE_BLOCKS || !parser.has_timer;
    if (parser.position == AMONG_CALLERS)
        g_array_set_size(mentions, parser.block_start);
    merge_mentions(mentions, log->table.edges);
    log->table.total = total_of(&log->table);
    return true;
}

enum {
    SIZE_LIMIT_IN_MIB = 128
};

static bool load(struct trace_log *log, struct profile *profile)
{
    if (profile->source->size > (uint64_t)SIZE_LIMIT_IN_MIB << 20)
        return FAIL(
            &profile->error, EFBIG,
            "%s is larger than %d MiB, which is the limit for a D log; profile fewer modules",
            profile->name, SIZE_LIMIT_IN_MIB);
    const size_t size = (size_t)profile->source->size;
    g_autoptr(GString) text = g_string_set_size(g_string_new(NULL), size);
    if (!source_read(profile->source, 0, text->str, size, &profile->error))
        return false;
    encoding_decode(text, NULL, true);
    return trace_log_parse(log, profile->name, text->str, text->len, &profile->error);
}

/* A symbol can hold what its demangled name leaves out, such as a return type. Functions that would
 * share a name get their symbols after it. No symbol has a space, so those labels are unique. */
static void label_functions(const struct call_table *table, struct names *labels)
{
    g_autoptr(GString) name = g_string_new(NULL);
    for (unsigned i = 0; i < table->functions->len; i++) {
        struct called_function *function = call_table_function(table, i);
        g_autofree char *demangled = demangle(function->symbol, DEMANGLE_SIGNATURE);
        text_make_valid(g_string_assign(name, *demangled ? demangled : function->symbol));
        function->label = names_intern(labels, name->str);
    }
    uint32_t *uses = g_new0(uint32_t, (size_t)names_count(labels) + 1);
    for (unsigned i = 0; i < table->functions->len; i++)
        uses[call_table_function(table, i)->label]++;
    for (unsigned i = 0; i < table->functions->len; i++) {
        struct called_function *function = call_table_function(table, i);
        if (uses[function->label] > 1) {
            g_string_printf(name, "%s [%s]", names_text(labels, function->label), function->symbol);
            function->label = names_intern(labels, name->str);
        }
    }
    g_free(uses);
}

static void add_count(struct profile *profile, const char *key, unsigned count)
{
    g_autofree char *text = g_strdup_printf("%u", count);
    profile_add_fact(profile, key, text, true);
}

static void open_log(struct profile *profile)
{
    struct trace_log *log = g_new(struct trace_log, 1);
    trace_log_init(log);
    profile->reader = log;
    profile->cost_source = COSTS_OF_CALLS;
    profile->calls = &log->table;
    if (!load(log, profile))
        return;
    label_functions(&log->table, &profile->catalog->labels);
    profile->unit = profile->cost_unit = unit_of_ticks(profile, log->frequency);
    profile->has_events = log->table.functions->len > 0;
    add_count(profile, "functions", log->table.functions->len);
    add_count(profile, "call_edges", log->table.edges->len);
    if (log->is_cut_short) {
        profile->is_incomplete = true;
        profile_add_fact(profile, FACT_WHY_INCOMPLETE, "it ends before the line on the timer",
                         false);
        profile_warn(profile,
                     "the log is cut short after line %zu; showing the functions up to there",
                     log->last_line);
    }
}

static void close_log(void *log)
{
    trace_log_finish(log);
    g_free(log);
}

static void rewind_nothing(void *log G_GNUC_UNUSED, enum direction direction G_GNUC_UNUSED)
{
}

static bool read_nothing(void *log G_GNUC_UNUSED, struct batch *batch G_GNUC_UNUSED)
{
    return false;
}

const struct input_format dlang_format = {
    .name = "D trace.log",
    .extension = "trace.log", /* Other logs that lie in a folder are no damaged profiles. */
    .size_limit = (uint64_t)SIZE_LIMIT_IN_MIB << 20,
    .recognise = trace_log_recognise,
    .open = open_log,
    .close = close_log,
    .rewind = rewind_nothing,
    .read = read_nothing,
};
