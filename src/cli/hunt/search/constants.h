/* Every number that shapes a hunt, with its reason. None of them is compared with a clock: costs
 * are microseconds of a model that is fed with counts. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_CONSTANTS_H
#define GCSTRESS_CLI_HUNT_SEARCH_CONSTANTS_H

/* What a hunt may spend. Its target is 10 plain runs plus 20 seconds. */
enum {
    /* One is plain, and each of the others costs up to 1.8 plain runs. */
    FULL_RUNS = 6,
    /* A run may cost 2.5 plain runs, and past this the 20 seconds cannot make up for that. */
    LONG_RUN_US = 3000000,
    /* For all collections. The rest of the 20 seconds is for a machine slower than the model's. */
    COLLECTIONS_ALLOWANCE_US = 11000000,
    /* For the further runs that a small command gets. */
    RUNS_ALLOWANCE_US = 2500000,
    /* For the sites of the runner and the runtime, in each pass that cannot afford them all. */
    OTHER_SITES_ALLOWANCE_US = 300000,
    /* For each of the passes that --budget adds. */
    BUDGET_PASS_US = 4000000,
    /* What a run under the library costs beside its allocations, which each runtime prices. A block
     * is poisoned twice, so a suite with large blocks costs far more than their number says. */
    PROCESS_COST_US = 2000,
    BYTE_COST_NS = 1,
    /* Most bugs show in the first pass of some kind, so those passes get this much of it all. */
    THIN_PERCENT = 70,
    /* The kinds share that by weight. A minor shows most sorts of bug and is the cheapest, only a
     * compaction shows a moved object, and a verifier proves what promote was needed for. */
    MINOR_WEIGHT = 5,
    COMPACT_WEIGHT = 3,
    USUAL_WEIGHT = 2,
    PROMOTE_WEIGHT = 1,
    /* A later pass takes at most one part in so many of what is left. */
    LATER_PASS_SHARES = 2,
    /* A kind that costs more than this gives up the later visits of a spot before it gives up
       spots. */
    CHEAP_COLLECTION_US = 2000,
    /* A dear kind goes so many times to each moment after a call for each time inside one. */
    AFTER_CALL_ROUNDS = 4,
    /* Only these leading bits of a count are used, so that a few objects more change no plan. */
    COUNT_BITS = 3,
};

/* The dense search of a small script. */
enum {
    /* A second visit shows what the first has left behind. It is given up when spots are many. */
    USUAL_PER_SITE = 2,
    /* A fault may show only at a site's 37th visit. A dense pass adds up to so many collections. */
    DENSE_COLLECTIONS = 2000,
    /* One collection can hide what another would show, and some bugs need one in ten schedules. */
    RANDOM_PASSES = 16,
    /* A random schedule that would make fewer collections than this is not worth its run. */
    LEAST_RANDOM_COLLECTIONS = 2,
    /* A dear kind costs ten times the cheapest or more, so it gets only this turn of each eight. */
    DEAR_TURN = 5,
    /* Under --budget, each round of random passes doubles the visits, up to this many times. */
    DENSEST_DOUBLINGS = 10,
};

/* A command that fails by itself. */
enum {
    /* One that fails one time in three does so this often in a row only once in 729 hunts. */
    HOPELESS_STREAK = 6,
    /* So many runs show its rate well enough to compare with. */
    FLAKY_PLAIN_RUNS = 12,
    /* Above this rate, no number of runs that a user would wait for shows what stress adds. */
    HOPELESS_PERCENT = 80,
    /* A pass that keeps failing by chance is run this often in the hope of one whole run. */
    PASS_ATTEMPTS = 6,
};

/* From a failure to a finding. */
enum {
    /* A bug that shows in one run of five comes again within these, nine times in ten. */
    RECURRENCE_RUNS = 10,
    /* Before a reduction is paid for. With two failures in two runs, luck is then 1 in 21. */
    SCREENING_PLAIN_RUNS = 5,
    /* A test that fails one time in three passes within these, 26 times in 27. */
    RECOVERY_RUNS = 3,
    /* A control spends this many times a collection's duration, which also covers cold caches. */
    STALL_MULTIPLE = 2,
    /* The runs of the final schedule. A hang is dear, a suite has many findings, and a proof needs
     * only to be seen to replay. Seven failures beside seven passes are luck once in 3,432. */
    CONFIRMING_RUNS = 10,
    CONFIRMING_RUNS_OF_HANG = 5,
    CONFIRMING_RUNS_OF_TEST = 7,
    CONFIRMING_RUNS_OF_PROOF = 2,
    /* A failure that has not ruled out luck by then is too rare for a plan to be of use. */
    CONFIRMING_RUNS_LIMIT = 80,
    /* Runs without stress are worth making up to this many for each run with it. */
    PLAIN_RUNS_PER_STRESSED = 3,
};

/* What the failures of a suite may cost. The target is 15 seconds for each finding. */
enum {
    /* The rest of the 15 seconds is for a machine slower than the model's. */
    FINDING_ALLOWANCE_US = 12000000,
    /* Whoever gives a --budget has asked for more. */
    BUDGET_FINDING_ALLOWANCE_US = 60000000,
    /* A diagnosis costs so many runs, and for its guard pages so many more, up to a limit. */
    DIAGNOSIS_MULTIPLE = 3,
    GUARDS_MULTIPLE = 2,
    GUARDS_US = 1000000,
    /* A confirmation, in runs with stress. The runs without it are fewer and cheaper. */
    RUNS_TO_CONFIRM = CONFIRMING_RUNS_OF_TEST + 2,
    /* For the major collections that seek a proof of a failure which came without any. */
    PROBE_US = 2000000,
    /* The model cannot see work that allocates nothing, so a duplicate counts as this at least. */
    LEAST_DUPLICATE_US = FINDING_ALLOWANCE_US / 4,
    /* Failures that turn out to be duplicates take runs too, so a hunt stops at this many for each
     * finding that it may make. */
    DUPLICATES_PER_FINDING = 2,
};

/* The chance of luck below which a failure is confirmed. If either side has been erratic, the
 * confirmation looks after each of many runs, and perhaps in several inquiries, so it asks for
 * more. */
#define CONFIRMED_BELOW 0.0005
#define ERRATIC_CONFIRMED_BELOW 0.00005
/* The same for a hunt that is cut short, which has looked only once, and for a control. */
#define LIKELY_BELOW 0.003
/* A confirmation gives up if luck is this likely after its usual runs, or after three times those.
 */
#define HOPELESS_LUCK 0.4
#define UNPROMISING_LUCK 0.05

/* The sequential test. A wrong "guilty" throws the cause away, while a wrong "innocent" only leaves
 * a site in for now. */
#define GUILTY_ABOVE 50.0
#define INNOCENT_BELOW 0.2
/* The rate of a failure that no run without stress has shown. */
#define UNSEEN_RATE 0.001
/* The same for a control, so that one stray failure does not explain a bug away. */
#define UNSEEN_CONTROL_RATE 0.05
/* Rates that lie closer than this part of the way to 1 cannot be told apart in a few dozen runs. */
#define LEAST_GAP 0.1
#define LEAST_GAP_OF_FLAKY 0.5
/* The chance that a failure which is still there goes unseen in a replay. */
#define MISS_CHANCE 0.003

/* The reduction. */
enum {
    /* These bound a sequential test, and a replay, of a failure that is very rare. */
    SEQUENTIAL_RUNS_LIMIT = 40,
    CLEARING_RUNS_LIMIT = 100,
    /* A failure that needs hundreds of sites would take thousands of tries. */
    TRIES_LIMIT = 400,
    /* A person can read this many sites, so a plan with more is worth another reduction. */
    FEW_SITES = 3,
    /* Up to this many sites, each is tried alone, and the plan is tried under major. */
    SINGLES_LIMIT = 8,
    /* The visits at which one busy site may stand in for several quiet ones. */
    MANY_VISITS = 64,
    /* Failures in a row that keep a schedule in the search for a steady one, and that show one. */
    SIFTING_STREAK = 4,
    STEADY_STREAK = 10,
};

#endif
