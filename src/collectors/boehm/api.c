#include "collectors/boehm/boehm.h"

struct boehm_api boehm;

const char *boehm_bind(const struct module *libgc)
{
    static const struct binding optional[] = {
        BINDING(boehm, GC_thread_is_registered),
        BINDING(boehm, GC_get_disable_automatic_collection),
    };
    static const struct binding needed[] = {
        BINDING(boehm, GC_get_version),
        BINDING(boehm, GC_is_init_called),
        BINDING(boehm, GC_is_disabled),
        BINDING(boehm, GC_gcollect),
        BINDING(boehm, GC_get_gc_no),
        BINDING(boehm, GC_get_heap_size),
        BINDING(boehm, GC_get_free_bytes),
        BINDING(boehm, GC_get_all_interior_pointers),
        BINDING(boehm, GC_get_find_leak),
        BINDING(boehm, GC_is_incremental_mode),
        BINDING(boehm, GC_base),
        BINDING(boehm, GC_get_kind_and_size),
        BINDING(boehm, GC_is_marked),
        BINDING(boehm, GC_end_stubborn_change),
        BINDING(boehm, GC_exclude_static_roots),
    };

    module_bind(libgc, optional, COUNT_OF(optional));
    return module_bind(libgc, needed, COUNT_OF(needed));
}

bool boehm_is_running(void)
{
    return boehm.GC_is_init_called() && !boehm.GC_is_disabled();
}

bool boehm_may_collect_here(void)
{
    if (boehm.GC_thread_is_registered && !boehm.GC_thread_is_registered())
        return false;
    return !boehm.GC_get_disable_automatic_collection ||
           !boehm.GC_get_disable_automatic_collection();
}
