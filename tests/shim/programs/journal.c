/* Ways to end, and to fill a journal. Run at factor 100. */
#include "scenario.h"

#include <signal.h>
#include <sys/resource.h>

static void collect_times(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        request(100);
}

static void die_at_the_tenth(const struct gcstress_event *event, void *data)
{
    remember(event, data);
    if (events == 10)
        raise((int)numbers[0]);
}

/* SIGNAL */
static void killed(void)
{
    gcstress_set_callback(die_at_the_tenth, NULL, NULL);
    collect_times(20);
}

static void bare_exit(void)
{
    collect_times(10);
    ok();
    _exit(0);
}

/* The same pid runs two programs. */
static void replaced(void)
{
    collect_times(3);
    execl("/proc/self/exe", "journal", "bare_exit", NULL);
}

/* 5,000,000 bytes, with no factor. HOW: 0 returns, 1 runs another program, else a signal. */
static void unfinished_lease(void)
{
    collect_times(50000);
    if (numbers[0] == 1)
        execl("/proc/self/exe", "journal", "bare_exit", NULL);
    raise((int)numbers[0]);
}

static void collect_ten(void)
{
    collect_times(10);
}

/* 5,000,000 bytes. HOW: 0 by quick_exit, 1 by daemon. */
static void rare_exit(void)
{
    collect_times(numbers[0] == 0 ? 49990 : 50000);
    if (numbers[0] == 1 && daemon(1, 1) == 0)
        _exit(0);
    CHECK(at_quick_exit(collect_ten) == 0);
    quick_exit(0);
}

/* TASKS that all stay alive, and then a new site. */
static void crowd(void)
{
    for (uint64_t i = 0; i < numbers[0]; i++) {
        gcstress_task_enter(gcstress_task_new("one of many"));
        request(100);
    }
    gcstress_account_at(MIB, "late.script", 1);
}

static void daemon_like(void)
{
    CHECK(chdir("/") == 0 && clearenv() == 0);
    closefrom(2);
    collect_times(50000);
}

static void forks(void)
{
    collect_times(3);

    pid_t child = fork();
    if (child == 0) {
        collect_times(5);
        exit(0);
    }
    await_success(child);
    collect_times(1);
}

/* COLLECTIONS, and then one at each of 1,000 new sites. */
static void many(void)
{
    collect_times(numbers[0]);
    for (int line = 1; line <= 1000; line++)
        gcstress_account_at(100, "late.script", line);
}

/* BYTES that a file may have. */
static void size_limited(void)
{
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){numbers[0], numbers[0]}) == 0);
    collect_times(50000);
}

static void print_line(const struct gcstress_event *event, void *line)
{
    char text[32];

    (void)event;
    CHECK(write(1, text, sprintf(text, "%d ", *(int *)line)) > 0);
}

/* Visits two lines of a script 20 times each, and prints line * 100 + visit at each collection. */
/* EARLIER_POINTS */
static void script(void)
{
    static int place;
    char file[4096];

    CHECK(getcwd(file, sizeof file - 16));
    strcat(file, "/main.script");
    for (size_t i = 0; i < numbers[0]; i++)
        gcstress_account(1);
    gcstress_set_deferred_callback(print_line, NULL, &place);
    for (int visit = 1; visit <= 20; visit++) {
        for (int line = 1; line <= 2; line++) {
            place = line * 100 + visit;
            gcstress_account_at(100, file, line);
        }
    }
}

static void through_libc(void)
{
    free(strndup((char[128]){[0 ... 126] = 'x'}, 99));
}

SCENARIOS(SCENARIO(killed), SCENARIO(bare_exit), SCENARIO(replaced), SCENARIO(unfinished_lease),
          SCENARIO(rare_exit), SCENARIO(crowd), SCENARIO(daemon_like), SCENARIO(forks),
          SCENARIO(many), SCENARIO(size_limited), SCENARIO(script), SCENARIO(through_libc))
