#include "bpf/sites/operands.h"

#include <asm/ptrace.h>
#include <inttypes.h>
#include <stddef.h>

#include "decoder/base/error.h"

#define PLACE(name) ((uint8_t)offsetof(struct pt_regs, name))

static const struct {
    uint8_t place;
    const char *names;
} registers[] = {
    {PLACE(rax), " rax eax ax al ah "},
    {PLACE(rbx), " rbx ebx bx bl bh "},
    {PLACE(rcx), " rcx ecx cx cl ch "},
    {PLACE(rdx), " rdx edx dx dl dh "},
    {PLACE(rsi), " rsi esi si sil "},
    {PLACE(rdi), " rdi edi di dil "},
    {PLACE(rbp), " rbp ebp bp bpl "},
    {PLACE(rsp), " rsp esp sp spl "},
    {PLACE(r8), " r8 r8d r8w r8b "},
    {PLACE(r9), " r9 r9d r9w r9b "},
    {PLACE(r10), " r10 r10d r10w r10b "},
    {PLACE(r11), " r11 r11d r11w r11b "},
    {PLACE(r12), " r12 r12d r12w r12b "},
    {PLACE(r13), " r13 r13d r13w r13b "},
    {PLACE(r14), " r14 r14d r14w r14b "},
    {PLACE(r15), " r15 r15d r15w r15b "},
    {PLACE(rip), " rip "},
};

uint8_t operands_find_register(const char *name)
{
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
        if (strstr(registers[i].names, word))
            return registers[i].place;
    return NO_REGISTER;
}

static bool parse_type(const char *name, struct operand *operand)
{
    static const struct {
        const char *name;
        uint8_t type, size;
    } types[] = {
        {"string", OPERAND_STRING, 8}, {"hex", OPERAND_HEXADECIMAL, 8},
        {"i8", OPERAND_SIGNED, 1},     {"u8", OPERAND_UNSIGNED, 1},
        {"i16", OPERAND_SIGNED, 2},    {"u16", OPERAND_UNSIGNED, 2},
        {"i32", OPERAND_SIGNED, 4},    {"u32", OPERAND_UNSIGNED, 4},
        {"i64", OPERAND_SIGNED, 8},    {"u64", OPERAND_UNSIGNED, 8},
        {"int", OPERAND_SIGNED, 4},    {"long", OPERAND_SIGNED, 8},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (strcmp(name, types[i].name) == 0) {
            operand->type = types[i].type;
            operand->size = types[i].size;
            return true;
        }
    }
    return false;
}

/* Decimal, or hexadecimal after 0x. */
static bool take_number(const char **text, int64_t *number)
{
    if (!g_ascii_isdigit(**text))
        return false;
    char *end;
    *number = (int64_t)g_ascii_strtoull(*text, &end, g_str_has_prefix(*text, "0x") ? 16 : 10);
    *text = end;
    return true;
}

static bool take(const char **text, const char *word)
{
    bool is_there = g_str_has_prefix(*text, word);
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

static bool parse_request(const char *text, struct value_request *request)
{
    struct operand *path = &request->path;
    int64_t number = 1;
    request->is_result = take(&text, "return");
    if (!request->is_result && (!take(&text, "arg") || !take_number(&text, &number) || number < 1 ||
                                number > MOST_CAPTURES))
        return false;
    request->argument = (unsigned)number - 1;
    while (take(&text, "->")) {
        if (path->loads == MOST_LOADS - 1 || !take_number(&text, &number) || number < 0)
            return false;
        path->offsets[path->loads++] = number;
    }
    if (take(&text, "+")) {
        if (!take_number(&text, &number) || number < 0)
            return false;
        path->offsets[path->loads] = number;
    }
    request->has_type = take(&text, ":");
    return request->has_type ? parse_type(text, path) : !*text && !path->loads;
}

bool operands_parse_request(const char *text, struct value_request *request, GError **error)
{
    *request = (struct value_request){0};
    return parse_request(text, request) ||
           FAIL(error, EINVAL,
                "\"%s\" is not a value; write arg1:int, arg1->16:string or return:int, with "
                "one of the types string, hex, int, long, i8 to i64 and u8 to u64",
                text);
}

bool operands_resolve(const struct value_request *request, const struct operand *argument,
                      struct operand *operand)
{
    *operand = *argument;
    if (argument->loads + request->path.loads > MOST_LOADS)
        return false;
    for (unsigned i = 0; i <= request->path.loads; i++)
        operand->offsets[argument->loads + i] += request->path.offsets[i];
    operand->loads = (uint8_t)(operand->loads + request->path.loads);
    if (request->has_type) {
        operand->type = request->path.type;
        operand->size =
            request->path.loads ? request->path.size : MIN(argument->size, request->path.size);
    }
    return true;
}

struct operand operands_of_argument(unsigned argument)
{
    static const uint8_t places[] = {PLACE(rdi), PLACE(rsi), PLACE(rdx),
                                     PLACE(rcx), PLACE(r8),  PLACE(r9)};
    struct operand operand = {.base = PLACE(rsp), .index = NO_REGISTER, .size = 8};
    if (argument < G_N_ELEMENTS(places)) {
        operand.base = places[argument];
    } else { /* above the return address */
        operand.loads = 1;
        operand.offsets[0] = 8 * (int64_t)(argument - G_N_ELEMENTS(places) + 1);
    }
    return operand;
}

struct operand operands_of_result(void)
{
    return (struct operand){.base = PLACE(rax), .index = NO_REGISTER, .size = 8};
}

static bool take_register(const char **text, uint8_t *place)
{
    if (!take(text, "%"))
        return false;
    g_autofree char *name = g_strndup(*text, strspn(*text, G_CSET_a_2_z G_CSET_DIGITS));
    *text += strlen(name);
    *place = operands_find_register(name);
    return *place != NO_REGISTER;
}

/* A sum of numbers and of at most one symbol, whose address goes to *symbol. */
static bool take_sum(const char **text, const struct binary *binary, int64_t *sum, uint64_t *symbol)
{
    while (**text && **text != '(') {
        bool is_negative = !take(text, "+") && take(text, "-");
        int64_t number;
        if (take_number(text, &number)) {
            *sum = (int64_t)((uint64_t)*sum + (is_negative ? -(uint64_t)number : (uint64_t)number));
            continue;
        }
        g_autofree char *name = g_strndup(*text, strcspn(*text, "+-("));
        *text += strlen(name);
        if (is_negative || *symbol || !*name || !(*symbol = binary_find_symbol(binary, name)))
            return false;
    }
    return true;
}

/* (BASE), (BASE,INDEX), (BASE,INDEX,SCALE) or (,INDEX,SCALE) */
static bool parse_address(const char *text, struct operand *operand)
{
    int64_t scale = 1;
    if (!take(&text, "(") || (*text != ',' && !take_register(&text, &operand->base)) ||
        (take(&text, ",") && !take_register(&text, &operand->index)) ||
        (take(&text, ",") && !take_number(&text, &scale)))
        return false;
    operand->scale = (uint8_t)scale;
    return strcmp(text, ")") == 0;
}

bool operands_parse_marker(const char *text, const struct binary *binary, uint64_t address,
                           struct operand *operand)
{
    *operand = (struct operand){.base = NO_REGISTER, .index = NO_REGISTER};
    operand->type = take(&text, "-") ? OPERAND_SIGNED : OPERAND_UNSIGNED;
    int64_t size;
    if (!take_number(&text, &size) || size < 1 || size > 8 || !take(&text, "@"))
        return false;
    operand->size = (uint8_t)size;
    if (*text == '%') {
        operand->shift = g_str_has_suffix(text, "h") ? 8 : 0;
        return take_register(&text, &operand->base) && !*text;
    }
    operand->loads = !take(&text, "$");
    int64_t sum = 0;
    uint64_t symbol = 0;
    if (!take_sum(&text, binary, &sum, &symbol) || (*text && !parse_address(text, operand)))
        return false;
    /* At a probe, rip is the marker's address, wherever the file was loaded. */
    operand->offsets[0] =
        (int64_t)((uint64_t)sum + symbol - (operand->base == PLACE(rip) ? address : 0));
    return true;
}

static void append_string(GString *text, const char *string)
{
    g_autofree char *valid = g_utf8_make_valid(string, -1);
    /* The file format's separator of arguments. */
    g_string_append(text, g_strdelimit(valid, "\x1e", ' '));
    if (strlen(string) == LONGEST_STRING - 1)
        g_string_append(text, "...");
}

void operands_append_capture(GString *text, const struct operand *operand, const char **data)
{
    if (*(*data)++ == CAPTURE_UNREADABLE) {
        g_string_append(text, "(unreadable)");
        return;
    }
    if (operand->type == OPERAND_STRING) {
        append_string(text, *data);
        *data += strlen(*data) + 1;
        return;
    }
    uint64_t value;
    memcpy(&value, *data, sizeof value);
    *data += sizeof value;
    unsigned spare_bits = 64 - 8U * operand->size;
    value <<= spare_bits;
    if (operand->type == OPERAND_SIGNED)
        g_string_append_printf(text, "%" PRId64, (int64_t)value >> spare_bits);
    else if (operand->type == OPERAND_UNSIGNED)
        g_string_append_printf(text, "%" PRIu64, value >> spare_bits);
    else
        g_string_append_printf(text, "0x%" PRIx64, value >> spare_bits);
}
