/* The journal file, format 1: a header, then records, in the machine's byte order.
 *
 * A process writes its journal through a shared mapping, so each store outlives a crash. Records
 * are appended and never move, but their counters change in place. A reader skips records of a
 * type that it does not know, and trusts no size or reference. */
#ifndef GCSTRESS_JOURNAL_FORMAT_H
#define GCSTRESS_JOURNAL_FORMAT_H

#include <assert.h>
#include <stdint.h>

#define JOURNAL_MAGIC "gcstress"
#define JOURNAL_SUFFIX ".journal" /* after PID-N, where N is the first number not yet taken */

/* An empty file that the command puts among the journals, with a time of 0. A process that cannot
 * create its journal touches this file, which takes no disk block, no inode and no descriptor. */
#define JOURNAL_LOST_FILE ".lost"

/* Holds "NUMBER FOLDER". The command has made that folder, and recognises the journals of its own
 * run there by the decimal number. */
#define JOURNAL_RUN_VARIABLE "GCSTRESS_RUN"

/* The first holds the pid of a command that waits to attach a debugger. A process asks for it by
 * making JOURNAL_DEBUGGER_LINK in the journals' folder, a symbolic link whose text is its pid. */
#define JOURNAL_DEBUGGER_VARIABLE "GCSTRESS_DEBUGGER"
#define JOURNAL_DEBUGGER_AT_USE_VARIABLE "GCSTRESS_DEBUGGER_AT_USE" /* not at a collection */
#define JOURNAL_DEBUGGER_LINK "/debugged"

enum {
    JOURNAL_FORMAT = 1,
    JOURNAL_LIMIT = 64 << 20,
    JOURNAL_EVENTS_LIMIT = 24 << 20,  /* past this, new events replace the oldest */
    JOURNAL_SITES_RESERVE = 16 << 20, /* events and tasks leave this much for sites */
    JOURNAL_ALIGNMENT = 64,           /* of every record, so that threads share no cache line */
    JOURNAL_EVENTS_PER_BLOCK = 85,
    JOURNAL_VISITS_PER_BLOCK = 63,
    JOURNAL_NAME_SIZE = 64,
    JOURNAL_OTHERS = 0, /* the id of "(others)" */
    /* The mode of a hunt's folder. Any user may create a journal there, since the command may
     * switch users. */
    JOURNAL_SHARED_FOLDER = 01733,
};

/* A record's offset in the file; 0 for none. */
typedef uint32_t journal_ref;

enum journal_flag {
    JOURNAL_EXITED = 1 << 0,         /* by exit or _exit; not after a signal or exec */
    JOURNAL_FORKED = 1 << 1,         /* begun by fork rather than exec */
    JOURNAL_RUNTIME = 1 << 2,        /* a runtime was found, attached or not */
    JOURNAL_CALLBACK = 1 << 3,       /* a callback was set at some time */
    JOURNAL_BYPASSED = 1 << 4,       /* malloc is not the shim's; a note says whose it is */
    JOURNAL_EXCLUDED = 1 << 5,       /* STRESS_PROGRAM or a hunt leaves this process alone */
    JOURNAL_AWAITS_LIBRARY = 1 << 6, /* no library that STRESS_IN names has been loaded */
    JOURNAL_CANNOT_GROW = 1 << 7,    /* the file could not grow, as on a full disk */
    JOURNAL_HEAP_UNCHECKED = 1 << 8, /* the checked heap could not attach, or ran out of room */
    JOURNAL_LOST_CHILD = 1 << 9, /* a child of a hunt could not reach the library or this folder */
    JOURNAL_GUARDS_SAMPLED = 1 << 10, /* some blocks had no guard pages; a note says so */
};

struct journal_header {
    char magic[8];
    uint32_t format;
    uint32_t flags;
    uint64_t used; /* the file's bytes that hold the header and whole records */
    int32_t pid, parent;
    uint64_t started_ns; /* CLOCK_MONOTONIC, as are all times */
    uint64_t factor;
    uint64_t events;               /* collections begun, of which the newest are kept */
    uint64_t fallback_collections; /* those that neither a runtime nor a callback ran */
    uint64_t records_lost;         /* for want of room */
    uint32_t kind;                 /* the enum kind that the runtime runs */
    uint32_t kinds;                /* bit k: the runtime has kind k */
    int32_t exit_status;           /* with JOURNAL_EXITED */
    uint32_t run;                  /* the number of JOURNAL_RUN_VARIABLE, or 0 */
    uint32_t runtimes;             /* bit r: the runtime of row r in collectors.def is loaded */
    uint32_t live_objects;         /* about the most objects that a full collection visited, or 0 */
    uint32_t traits;               /* the journal_traits of what ran outside any test */
    uint32_t unforced;             /* the row of unforced.def whose runtime is loaded, or 0 */
    uint32_t reserved[2];
    char allocator[JOURNAL_NAME_SIZE];
    char collector[16]; /* a name from STRESS_COLLECTOR, or "callback" */
    char notes[832];    /* what was left out and why, each note ending in a newline */
};

enum journal_type {
    JOURNAL_UNFINISHED, /* still being filled in */
    JOURNAL_COMMAND,
    JOURNAL_TEXT,
    JOURNAL_MODULE,
    JOURNAL_SITE,
    JOURNAL_TASK,
    JOURNAL_EVENTS,
    JOURNAL_LAUNCH,
    JOURNAL_TEST,
    JOURNAL_VISITS,
    JOURNAL_HEAP_TYPES = 32, /* the first type of heap_format.h */
};

struct journal_record {
    uint32_t type;
    uint32_t size; /* of the whole record; a multiple of JOURNAL_ALIGNMENT */
};

struct journal_command {
    struct journal_record record;
    uint32_t count; /* of arguments */
    uint32_t cut;   /* not 0 if the arguments were too long to keep whole */
    char strings[]; /* the working folder, then each argument; each ends in NUL */
};

struct journal_text {
    struct journal_record record;
    char text[];
};

enum {
    JOURNAL_MODULE_EXTENSION = 1 << 0,  /* a native extension of the process's runtime */
    JOURNAL_MODULE_EXECUTABLE = 1 << 1, /* the program itself */
    JOURNAL_MODULE_RUNTIME = 1 << 2,    /* the library or executable that holds a runtime */
};

struct journal_module {
    struct journal_record record;
    uint32_t flags;
    uint32_t build_id_length;
    unsigned char build_id[32];
    uint64_t file_size, modified_ns; /* tell a rebuilt file when there is no build id */
    char path[];                     /* absolute */
};

enum {
    JOURNAL_SITE_LOADING = 1 << 0,    /* the runtime was booting or loading a library */
    JOURNAL_SITE_AFTER_CALL = 1 << 1, /* the call of journal_full_site had just returned */
    JOURNAL_SITE_UNFOCUSED = 1 << 2,  /* it lies outside the code that STRESS_FOCUS names */
};

/* One for each site that was visited, whether or not it collected, in order of first visit. */
struct journal_site {
    struct journal_record record;
    uint64_t id;
    uint64_t address;   /* a return address, as in the module's file; 0 with no module */
    journal_ref module; /* none where the runtime collected between native calls */
    journal_ref script; /* a journal_text, or none */
    uint32_t line;
    uint32_t flags;
    uint64_t visits, collections;
    uint64_t first_visit_ns;
};

/* The longer form of a site's record. A reader tells the two apart by size. */
struct journal_full_site {
    struct journal_site site;
    uint64_t short_id; /* the id without the script's folder and without the call */
    /* The call into an extension that the site is inside of, or follows. */
    uint64_t call_address;
    journal_ref call_module;
    journal_ref label; /* a journal_text that is shown in place of the script, or none */
};

/* Traits: things that a test did which may explain why it fails under stress, or why later tests
 * get no stress. */
enum journal_trait {
    JOURNAL_COUNTS_COLLECTIONS = 1 << 0, /* it read the collector's own counters */
    JOURNAL_MEASURES_MEMORY = 1 << 1,    /* it asked how much memory is in use */
    JOURNAL_ENDS_STRESS = 1 << 2,        /* its process cannot be stressed from then on */
};

enum journal_test_state {
    JOURNAL_TEST_RUNNING,
    JOURNAL_TEST_PASSED,
    JOURNAL_TEST_FAILED,
    JOURNAL_TEST_INHERITED, /* it was running in the parent that forked this process */
};

/* One run of one test. */
struct journal_test {
    struct journal_record record;
    uint64_t id; /* a hash of the name */
    uint64_t started_ns;
    uint32_t state, traits;
    journal_ref message; /* a journal_text that says why it failed, or none */
    char name[];
};

enum { JOURNAL_VISITS_LIMIT = (1 << 30) - 1, JOURNAL_LAST_RANK = 3 };

/* What one test did at one site. The counts saturate. */
struct journal_visits {
    journal_ref site; /* none in an unused entry */
    journal_ref test; /* none outside any test */
    uint32_t visits : 30;
    /* In a survey, N if this is the Nth test to store an object in some field of native memory, and
     * the site comes just after that store. Otherwise 0. */
    uint32_t rank : 2;
    uint32_t collections;
};

/* Entries are in order of first visit. */
struct journal_visits_block {
    struct journal_record record;
    uint64_t reserved;
    struct journal_visits entries[JOURNAL_VISITS_PER_BLOCK];
};

struct journal_totals {
    uint64_t bytes, allocations, points, collections;
};

enum { JOURNAL_TASK_THREAD = 1 << 0, JOURNAL_TASK_FINISHED = 1 << 1 };

/* A thread, a task or "(others)". The totals of a process are the sums over these. */
struct journal_task {
    struct journal_record record;
    struct journal_totals totals;
    uint64_t id; /* never used twice, though the record may be */
    int32_t tid; /* of a thread */
    uint32_t flags;
    uint64_t reserved;
    char name[JOURNAL_NAME_SIZE];
};

#define JOURNAL_RUNNING UINT64_MAX

struct journal_event {
    uint64_t number; /* from 1, in order of beginning; 0 for an unused slot */
    uint64_t clock;
    uint64_t started_ns;
    uint64_t duration_ns; /* JOURNAL_RUNNING until the collection returns */
    uint64_t task;        /* an id that no record has belongs to "(others)" */
    journal_ref site;
    uint32_t crossed; /* saturates */
};

struct journal_events {
    struct journal_record record;
    uint64_t reserved;
    struct journal_event events[JOURNAL_EVENTS_PER_BLOCK];
};

enum {
    JOURNAL_LAUNCH_REPLACES = 1 << 0,    /* by an exec in this very process */
    JOURNAL_LAUNCH_UNPRELOADED = 1 << 1, /* with an LD_PRELOAD that lacks the library */
    /* What the file was at the time, since it may be gone when the journal is read. */
    JOURNAL_LAUNCH_STATIC = 1 << 2,
    JOURNAL_LAUNCH_MUSL = 1 << 3,
    JOURNAL_LAUNCH_GO = 1 << 4,
    JOURNAL_LAUNCH_VIA_SETUID = 1 << 5, /* it is an argument of a program such as sudo */
    JOURNAL_LAUNCH_NESTED = 1 << 6,     /* in a hunt, with the variables of another gcstress */
};

#define JOURNAL_DEFAULT_PATH "/bin:/usr/bin" /* where glibc looks when PATH is unset */

/* An attempt to start a program, which may have failed. */
struct journal_launch {
    struct journal_record record;
    uint32_t flags;
    char strings[]; /* the program, the working folder or "", and where a bare name is sought */
};

static_assert(sizeof(struct journal_header) == 1024, "format 1 is fixed");
static_assert(sizeof(struct journal_module) == 64, "format 1 is fixed");
static_assert(sizeof(struct journal_site) == 64, "format 1 is fixed");
static_assert(sizeof(struct journal_visits_block) == 1024, "format 1 is fixed");
static_assert(sizeof(struct journal_task) == 128, "format 1 is fixed");
static_assert(sizeof(struct journal_events) == 4096, "format 1 is fixed");

#endif
