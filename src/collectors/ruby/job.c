#include "collectors/ruby/job.h"

#include "collectors/collector.h"
#include "collectors/ruby/api.h"
#include "collectors/ruby/objects.h"
#include "collectors/ruby/requests.h"

#include <errno.h>
#include <limits.h>

#define NO_HANDLE UINT_MAX

/* A collection leaves Ruby jobs of its own, such as finalizers. If what they allocate brought the
 * next collection at once, the program might never go on. So our job first sits out this many
 * turns, which Ruby takes without leaving the place. */
enum { SETTLING_TURNS = 2 };

/* A method such as IO.select allocates, and starts over if it then finds an interrupt waiting. So
 * a job that may be in such a loop ignores this many askings, or until there is a new object. */
enum { ASKINGS_OF_A_RETRY = 64 };

static void (*work)(void);
static unsigned handle = NO_HANDLE;
static unsigned turns_to_sit_out, askings_to_ignore;
static uint64_t objects_at_last_run, requests_at_last_run;

static void run_job(void *unused);

void ruby_job_trigger(void)
{
    if (handle != NO_HANDLE)
        ruby.rb_postponed_job_trigger(handle);
    else if (ruby.rb_postponed_job_register_one)
        ruby.rb_postponed_job_register_one(0, run_job, NULL);
}

/* Not if a script is at work, nor if an extension has allocated and then returned. */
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
    if (turns_to_sit_out > 0) {
        if (--turns_to_sit_out > 0)
            ruby_job_trigger();
        return;
    }

    int saved = errno;

    askings_to_ignore = may_be_retrying() ? ASKINGS_OF_A_RETRY : 0;
    work();
    objects_at_last_run = ruby_objects_counted();
    requests_at_last_run = ruby_requests_made();
    errno = saved;
}

void ruby_job_ask(void)
{
    if (askings_to_ignore > 0 && ruby_objects_counted() == objects_at_last_run)
        askings_to_ignore--;
    else
        ruby_job_trigger();
}

void ruby_job_collects(void)
{
    turns_to_sit_out = SETTLING_TURNS;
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
