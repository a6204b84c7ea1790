/* What the collector uses of V8 and Node-API. All of it is public, and a C++ name spells out its
 * function's parameters, so any version that has these names can be stressed. */
#ifndef GCSTRESS_COLLECTORS_NODE_V8_H
#define GCSTRESS_COLLECTORS_NODE_V8_H

#include "core/visit.h"
#include "platform/elf/module.h"

enum { NAPI_OK = 0 };

struct isolate;
struct napi_env;

/* Finds the functions, or says in a note which one is missing. */
bool v8_bind(const struct module *home);

/* The isolate that this thread is in, or NULL. */
struct isolate *v8_current_isolate(void);

/* Whether an address lies in Node, or outside every module, as the code that V8 makes does. */
bool v8_may_have_code_at(const void *address);

/* What that isolate's heap holds, dead or alive. */
size_t v8_heap_bytes(struct isolate *isolate);

/* An admitted visit's full collection of that isolate. Dead Buffers are freed before it returns. */
void v8_collect(struct visit *visit);

/* Runs `run` on this thread as soon as the JavaScript that is running has returned. */
void v8_after_script(struct isolate *isolate, void (*run)(void *unused));

/* Runs `run` on this thread's event loop, with the next batch of finalizers. False if it cannot. */
typedef void finalizer(struct napi_env *env, void *data, void *hint);
bool v8_among_finalizers(struct napi_env *env, finalizer *run);

/* Stores the file of the innermost JavaScript frame and returns its line; 0 if there is none.
 * With no `env`, it leaves a few handles in the scope that is open: V8 14 exports no way to open
 * one. */
int v8_current_line(struct isolate *isolate, struct napi_env *env, char *file, size_t size);

#endif
