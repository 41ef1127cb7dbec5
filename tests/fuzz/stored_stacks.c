/* Gives a profile of samples or exact counts to the verbs and options that read its stacks. */
#include "tests/fuzz/targets.h"

void fuzz_samples(const uint8_t *data, size_t size)
{
    static const char *const commands[] = {
        "summarize -f json ",
        "summarize --wall -f json ",
        "summarize --samples --no-inline ",
        "summarize --by line,file,module,thread ",
        "summarize --wall --from 3 --to 1500000 ",
        "annotate * ",
        "annotate --diff input * ",
        "flamegraph --wall ",
        "tree --wall ",
        "callgraph -f json ",
        "report ",
        "diff input ",
        "export -f chrome --wall ",
        "export -f firefox ",
        "export -f firefox --wall --from 3 ",
        "export -f pprof ",
        "export -f stacks ",
        "edit filter -x min --no-inline -o - ",
        "dump -f json ",
    };
    save_bytes(INPUT, data, size);
    check_command(CHOOSE(data, size, commands), INPUT);
}
