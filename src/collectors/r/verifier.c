#include "collectors/r/verifier.h"

#include "collectors/collector.h"
#include "collectors/extension_calls.h"
#include "collectors/r/free_rings.h"
#include "collectors/r/script.h"
#include "core/patterns.h"
#include "core/thread.h"
#include "evidence/guard.h"
#include "evidence/signals.h"
#include "platform/map.h"

#include <string.h>

enum {
    PACKAGE_LIMIT = 256,
    POINTERS = 4096,
    LOWEST_ADDRESS = 1 << 16,
    SETS_POINTER = 1 << 6, /* in a hook's data, above the bits of the arguments that are objects */
};

/* R 4.2 to 4.6: which arguments of its functions are objects. The first row that matches holds.
 * Accessors are called in tight loops and refuse a freed node's type themselves, so only
 * STRESS_VERIFY=full checks them. */
// clang-format off
static const struct signature {
    const char *names;
    unsigned char objects;
    bool is_accessor;
} signatures[] = {
    {"Rf_lang6,Rf_list6", 0x3f, false},
    {"Rf_lang5,Rf_list5", 0x1f, false},
    {"Rf_lang4,Rf_list4", 0xf, false},
    {"Rf_lang3,Rf_list3,Rf_setAttrib,Rf_defineVar,Rf_setVar,R_do_slot_assign,R_MakeWeakRef,"
     "R_mkClosure", 0x7, false},
    {"R_MakeExternalPtr", 0x6 | SETS_POINTER, false},
    {"R_MakeExternalPtrFn,R_new_altrep", 0x6, false},
    {"SET_VECTOR_ELT,SET_STRING_ELT,R_forceAndCall", 0x5, false},
    {"SETCA*R,SETCDR,SET_TAG,SET_ATTRIB,*DUPLICATE_ATTRIB,Rf_lang2,Rf_list2,Rf_lcons,Rf_eval,"
     "R_tryEval*,Rf_getAttrib,Rf_classgets,Rf_dim*gets,Rf_namesgets,Rf_copy*,Rf_findFun,"
     "Rf_findVar*,R_getVar*,R_do_slot,R_has_slot,Rf_match,Rf_listAppend,R_compute_identical,"
     "R_SetExternalPtrProtected,R_SetExternalPtrTag,R_set_altrep_data?,R_RegisterFinalizer*,"
     "R_MakeWeakRefC,R_PreserveInMSet", 0x3, false},
    {"R_SetExternalPtrAddr", 0x1 | SETS_POINTER, false},
    {"Rf_protect,R_ProtectWithIndex,R_Reprotect,R_PreserveObject,R_RegisterCFinalizer*,Rf_lang1,"
     "Rf_list1,Rf_ScalarString,Rf_*duplicate,Rf_coerceVector,Rf_as[CILRS]*,Rf_*lengthgets,"
     "Rf_inherits,Rf_install*Char,Rf_translateChar*,Rf_PrintValue,R_do_new_object,R_NewEnv,"
     "R_ExternalPtr*,R_ClearExternalPtr,R_lsInternal*", 0x1, false},
    {"TYPEOF,LENGTH,XLENGTH,Rf_length,Rf_xlength,Rf_n[cr]o[lw]s,Rf_is[ACDEFILMNOPRSTUV]*,R_CHAR,"
     "Rf_getCharCE,ATTRIB,TAG,CA*R,CD*R,*_ELT,DATAPTR*,STRING_PTR*,VECTOR_PTR*,*_RO,INTEGER,REAL,"
     "LOGICAL,COMPLEX,RAW,R_altrep_data?", 0x1, true},
};
// clang-format on

bool r_is_verified;

static const struct thread *r_thread;
static const void *latest_caller; /* in a package; it names the function that makes a tail call */

/* Where each package's code starts, in order to search its static variables. */
static uintptr_t packages[PACKAGE_LIMIT];
static size_t package_count;

/* For a block with guard pages, the latest external pointer into it that was not the first. */
static struct external_pointer {
    const void *block;
    trace_id borrower;
} external_pointers[POINTERS];

static void locate(struct place *place)
{
    if (&this_thread != r_thread)
        return;
    r_script_describe(place);
    if (extension_call.tail_return && !extension_call_seems_over())
        place->call = latest_caller;
}

void r_verifier_adopt(const struct module *package)
{
    for (size_t i = 0; i < package_count; i++)
        if (packages[i] == package->start)
            return;
    if (package_count < PACKAGE_LIMIT)
        packages[package_count++] = package->start;
}

static const void *find_variable_in(const struct module *package, SEXP object)
{
    size_t count;
    const ElfW(Phdr) *segments = module_segments(package, &count);

    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        uintptr_t start = package->bias + segment->p_vaddr, end = start + segment->p_memsz;

        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        for (uintptr_t at = ROUND_UP(start, sizeof(SEXP)); at + sizeof(SEXP) <= end;
             at += sizeof(SEXP))
            if (*(SEXP *)at == object)
                return (const void *)at;
    }
    return NULL;
}

static const void *find_variable(SEXP object)
{
    const void *variable = NULL;
    struct module package;

    for (size_t i = 0; i < package_count && !variable; i++)
        if (module_at((const void *)packages[i], &package))
            variable = find_variable_in(&package, object);
    return variable;
}

static bool is_packages_list_of(SEXP list, void *object)
{
    const SEXP *elements = (const void *)((char *)list + R_VECTOR_HEADER_BYTES);

    if ((list->type != VECSXP && list->type != STRSXP) || list->dispatch & R_DISPATCH_ALTREP ||
        r_birth_of(list) == NO_TRACE)
        return false;
    for (ptrdiff_t i = 0; i < list->vector.length; i++)
        if (elements[i] == object)
            return true;
    return false;
}

static const char *type_name(unsigned type)
{
    static const char *const names[FREESXP + 1] = {
        [LISTSXP] = "pairlist",
        [CLOSXP] = "function",
        [ENVSXP] = "environment",
        [LANGSXP] = "call",
        [CHARSXP] = "string",
        [LGLSXP] = "logical vector",
        [INTSXP] = "integer vector",
        [REALSXP] = "numeric vector",
        [CPLXSXP] = "complex vector",
        [STRSXP] = "character vector",
        [VECSXP] = "list",
        [EXPRSXP] = "expression",
        [RAWSXP] = "raw vector",
        [EXTPTRSXP] = "external pointer",
    };

    return names[type];
}

void r_explain_use(struct fault *fault, const struct r_object_record *death)
{
    /* An old list holds an object that a minor collection freed only if R did not see the store. */
    SEXP list = death->died_young ? free_rings_find_old(is_packages_list_of, death->node) : NULL;

    if (!fault->object.type)
        fault->object.type = type_name(death->type);
    fault->object.made = death->made;
    fault->lost = death->lost;
    if (list) {
        fault->class = FAULT_UNSEEN_STORE;
        fault->holder.type = type_name(list->type);
        fault->holder.made = r_birth_of(list);
    } else {
        fault->holder.variable = find_variable(death->node);
        fault->class = fault->holder.variable ? FAULT_UNPRESERVED : FAULT_MISSING_PROTECT;
    }
}

static struct external_pointer *external_pointer_to(const void *block)
{
    return &external_pointers[hash_number(0, (uintptr_t)block) % POINTERS];
}

static void note_external_pointer(const void *address)
{
    struct guarded_block block;

    if (!guard_find(address, &block))
        return;

    struct external_pointer *pointer = external_pointer_to(block.start);
    *pointer = (struct external_pointer){block.start,
                                         pointer->block == block.start ? trace_here() : NO_TRACE};
}

bool r_verifier_choose(struct hook *hook)
{
    for (const struct signature *row = signatures; row < signatures + COUNT_OF(signatures); row++) {
        if (patterns_match_file(row->names, hook->name, "")) {
            hook->data = row->objects;
            return !row->is_accessor || verifying_fully();
        }
    }
    return false;
}

void r_verify_call(const struct call *call)
{
    uintptr_t objects = call->hook->data;

    if (!r_is_verified || &this_thread != r_thread)
        return;
    if (verifying_fully() && extension_holds(call->caller))
        latest_caller = call->caller;
    if (objects & SETS_POINTER)
        note_external_pointer((const void *)call->arguments[objects & 1]);

    for (size_t i = 0; i < COUNT_OF(call->arguments); i++) {
        struct r_object_record death;

        if (objects & 1u << i && call->arguments[i] >= LOWEST_ADDRESS &&
            r_find_dead((const void *)call->arguments[i], &death)) {
            struct fault fault = {.used = trace_here()};

            r_explain_use(&fault, &death);
            fault_report(&fault);
            /* R is about to run into the object's traps. */
            if (verifying_fully())
                crash_is_explained();
        }
    }
}

static void explain_freed_block(struct fault *fault, SEXP block)
{
    const struct external_pointer *pointer = external_pointer_to(block);

    if (pointer->block == block && pointer->borrower != NO_TRACE) {
        fault->class = FAULT_FINALIZED_POINTER;
        fault->suspects[0] = pointer->borrower;
    } else if (r_birth_of(block) != NO_TRACE && pointer->block != block) {
        r_explain_use(fault, &(struct r_object_record){
                                 .node = block, .made = r_birth_of(block), .lost = fault->lost});
    }
}

static void explain(struct fault *fault, const void *address)
{
    struct r_object_record death;

    if (&this_thread != r_thread)
        return;
    if (fault->class == FAULT_USE_AFTER_FREE) {
        explain_freed_block(fault, (SEXP)(void *)((char *)address - fault->offset));
    } else if (r_quarantine_traps(address) && r_find_dead(address, &death)) {
        r_explain_use(fault, &death);
    }
}

static const char *name_block(const void *block, size_t size)
{
    SEXP vector = (SEXP)block;

    return size > R_VECTOR_HEADER_BYTES && r_birth_of(vector) ? type_name(vector->type) : NULL;
}

void r_verifier_start(void)
{
    static const struct verifier verifier = {locate, explain, name_block};

    r_thread = &this_thread;
    r_quarantine_start();
    verifier_attach(&verifier);
    r_is_verified = true;
}
