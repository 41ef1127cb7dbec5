/* Embeds LLVM's demangler, which is a header of templates, and bounds its depth, time and memory.
 */
#include "decoder/demangle/demangle_llvm.h"

#include <llvm/Demangle/ItaniumDemangle.h>

using namespace llvm::itanium_demangle;

/* The header leaves this to its user. <discriminator> ::= _ <digit> | __ <number> _ */
const char *llvm::itanium_demangle::parse_discriminator(const char *first, const char *last)
{
    if (last - first < 2 || first[0] != '_')
        return first;
    if (first[1] != '_')
        return g_ascii_isdigit(first[1]) ? first + 2 : first;
    const char *end = first + 2 + strspn(first + 2, "0123456789");
    return *end == '_' ? end + 1 : first;
}

namespace
{

class budget
{
    static constexpr unsigned depth_limit = 512;
    static constexpr unsigned step_limit = 1000000;
    unsigned depth = 0;
    unsigned steps = 0;

  public:
    bool is_spent = false;

    /* Runs one level of a recursion, unless the budget is spent. */
    template <typename Step> void spend(Step step)
    {
        is_spent |= depth == depth_limit || ++steps > step_limit;
        if (is_spent)
            return;
        depth++;
        step();
        depth--;
    }
};

class arena
{
    GPtrArray *blocks = g_ptr_array_new_with_free_func(g_free);

    void *allocate(size_t size)
    {
        void *block = g_malloc(size);
        g_ptr_array_add(blocks, block);
        return block;
    }

  public:
    ~arena()
    {
        g_ptr_array_unref(blocks);
    }

    template <typename Kind, typename... Parts> Kind *makeNode(Parts &&...parts)
    {
        return new (allocate(sizeof(Kind))) Kind(std::forward<Parts>(parts)...);
    }

    void *allocateNodeArray(size_t count)
    {
        return allocate(count * sizeof(void *));
    }
};

using parsed = Node *;

#define BOUNDED(rule)                                                           \
    template <typename... Arguments> parsed rule(Arguments... arguments)        \
    {                                                                           \
        Node *node = nullptr;                                                   \
        work.spend([&] { node = AbstractManglingParser::rule(arguments...); }); \
        return node;                                                            \
    }

/* Every cycle in the grammar passes through one of these rules. Two of them also call themselves
 * directly, which only the length of the symbol bounds. */
constexpr size_t symbol_limit = 8192;

struct parser : AbstractManglingParser<parser, arena> {
    using AbstractManglingParser::AbstractManglingParser;
    budget work;

    BOUNDED(parseBracedExpr)
    BOUNDED(parseEncoding)
    BOUNDED(parseExpr)
    BOUNDED(parseName)
    BOUNDED(parseQualifiedType)
    BOUNDED(parseTemplateArg)
    BOUNDED(parseTemplateParamDecl)
    BOUNDED(parseType)
};

class printer : public OutputBuffer
{
    size_t limit;
    budget work;

    template <typename Step> void print_within_limit(Step step)
    {
        work.spend(step);
        work.is_spent |= getCurrentPosition() > limit + 1;
    }

  public:
    /* Nodes look at the last character, even where the budget let none be printed. */
    explicit printer(size_t most) : limit(most)
    {
        *this += '\n';
    }

    ~printer() override
    {
        free(getBuffer());
    }

    void printLeft(const Node &node) override
    {
        print_within_limit([&] { OutputBuffer::printLeft(node); });
    }

    void printRight(const Node &node) override
    {
        print_within_limit([&] { OutputBuffer::printRight(node); });
    }

    char *name_of(const Node &node)
    {
        node.print(*this);
        return work.is_spent ? nullptr : g_strndup(getBuffer() + 1, getCurrentPosition() - 1);
    }
};

} // namespace

char *demangle_llvm(const char *symbol, enum demangling style, size_t limit)
{
    const size_t length = strlen(symbol);
    if (length > symbol_limit || !g_str_has_prefix(symbol, "_Z"))
        return nullptr;
    parser reader(symbol, symbol + length);
    const Node *tree = reader.parse(style == DEMANGLE_SIGNATURE);
    if (!tree || reader.work.is_spent)
        return nullptr;
    if (tree->getKind() != Node::KFunctionEncoding)
        return printer(limit).name_of(*tree);
    char *name = nullptr;
    static_cast<const FunctionEncoding *>(tree)->match([&](const Node *, auto... rest) {
        const Node *const no_return_type = nullptr;
        name = printer(limit).name_of(FunctionEncoding(no_return_type, rest...));
    });
    return name;
}
