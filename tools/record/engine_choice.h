/* Picks the engines for a request. */
#ifndef TOOLS_RECORD_ENGINE_CHOICE_H
#define TOOLS_RECORD_ENGINE_CHOICE_H

#include "tools/record/base/engine.h"

enum {
    MOST_ENGINES = 3 /* the watcher, one that records intervals, and the sampler */
};

struct chosen_engine {
    const struct engine *engine;
    void *state;
};

struct engine_choice {
    struct chosen_engine engines[MOST_ENGINES];
    size_t count;
    const char *why_not_sampled; /* a clause with the remedy, or NULL */
    bool lacks_probes;           /* probes were asked for, and the user knows why there are none */
};

#define FOR_EACH_ENGINE(chosen, choice)                            \
    for (const struct chosen_engine *(chosen) = (choice)->engines; \
         (chosen) < (choice)->engines + (choice)->count; (chosen)++)

/* Checks each engine that it picks. Call engine_choice_finish() even if this fails. */
bool engine_choice_init(struct engine_choice *choice, const struct record_request *request,
                        GError **error);
void engine_choice_finish(struct engine_choice *choice);

#endif
