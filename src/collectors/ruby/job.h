/* The postponed job: Ruby runs it at its next check for interrupts, where it would also switch
 * threads and run finalizers. However often it is asked for, it lets the program get on. */
#ifndef GCSTRESS_COLLECTORS_RUBY_JOB_H
#define GCSTRESS_COLLECTORS_RUBY_JOB_H

void ruby_job_start(void (*run)(void));
void ruby_job_stop(void);

/* Both need the GVL. The first may be called inside malloc, and the second by the job itself,
 * before it collects. */
void ruby_job_ask(void);
void ruby_job_collects(void);

/* Asks for the job even where the program may be retrying a method. Needs the GVL. */
void ruby_job_trigger(void);

#endif
