#include "collectors/ruby/places.h"

#include "collectors/collector.h"
#include "collectors/ruby/api.h"
#include "collectors/ruby/objects.h"
#include "collectors/ruby/requests.h"

#include <errno.h>
#include <limits.h>

#define NO_HANDLE UINT_MAX

/* A collection leaves Ruby jobs of its own, such as finalizers. If what they allocate brought the
 * next collection at once, the program might never go on. So our job then does nothing this many
 * times, and asks for itself again, until those have run. */
enum { RUNS_SKIPPED_AFTER_COLLECTION = 2 };

/* A method such as IO.select allocates, and starts over if it then finds an interrupt waiting. So
 * where the program may be in such a loop, the job is not triggered for this many requests, or
 * until there is a new object. */
enum { ASKS_IGNORED_IN_RETRY = 64 };

static void (*work)(void);
static unsigned handle = NO_HANDLE;
static unsigned runs_to_skip, asks_to_ignore;
static uint64_t objects_at_last_run, requests_at_last_run;

static void run_job(void *unused);

void ruby_job_trigger(void)
{
    if (handle != NO_HANDLE)
        ruby.rb_postponed_job_trigger(handle);
    else if (ruby.rb_postponed_job_register_one)
        ruby.rb_postponed_job_register_one(0, run_job, NULL);
}

/* A retry makes no objects. An extension that has allocated and returned is not retrying either. */
static bool may_be_retrying(void)
{
    return ruby_objects_counted() == objects_at_last_run &&
           (ruby_requests_made() != requests_at_last_run || extension_frame());
}

static void run_job(void *unused)
{
    (void)unused;
    if (!work)
        return;
    if (runs_to_skip > 0) {
        if (--runs_to_skip > 0)
            ruby_job_trigger();
        return;
    }

    int saved = errno;

    asks_to_ignore = may_be_retrying() ? ASKS_IGNORED_IN_RETRY : 0;
    work();
    objects_at_last_run = ruby_objects_counted();
    requests_at_last_run = ruby_requests_made();
    errno = saved;
}

void ruby_job_ask(void)
{
    if (asks_to_ignore > 0 && ruby_objects_counted() == objects_at_last_run)
        asks_to_ignore--;
    else
        ruby_job_trigger();
}

void ruby_job_will_collect(void)
{
    runs_to_skip = RUNS_SKIPPED_AFTER_COLLECTION;
    ruby_job_trigger();
}

void ruby_job_start(void (*run)(void))
{
    work = run;
    if (ruby.rb_postponed_job_preregister)
        handle = ruby.rb_postponed_job_preregister(0, run_job, NULL);
}

void ruby_job_stop(void)
{
    work = NULL;
}
