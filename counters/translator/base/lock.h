/* The translator's locks. A child of vfork shares them with its parent, and either of the two may
 * be killed while it holds one. The other then takes it over. */
#ifndef TRANSLATOR_BASE_LOCK_H
#define TRANSLATOR_BASE_LOCK_H

struct thread;

struct mutex {
    _Atomic unsigned state;
};

/* Returns the child that has died with it, or NULL. */
struct thread *mutex_take(struct mutex *mutex);
void mutex_release(struct mutex *mutex);

/* One lock guards all of the translator's state. Translated code runs without it. */
void lock_take(void);
void lock_release(void);

/* Called with the lock once it has been taken from a dead child. system/threads.c sets it. */
extern void (*lock_on_takeover)(struct thread *dead);

#endif
