/* An extension that lets a script read the clock and allocate in known ways. */
#include <ruby.h>
#include <ruby/thread.h>

#include <dlfcn.h>
#include <stdint.h>

static VALUE assigned_first;

static VALUE clock_bytes(VALUE self)
{
    uint64_t (*bytes)(void) = (uint64_t(*)(void))dlsym(RTLD_DEFAULT, "gcstress_bytes");

    return ULL2NUM(bytes());
}

static void *use_block(void *size)
{
    void *volatile block = malloc((size_t)size);

    free(block);
    return NULL;
}

static VALUE plain_malloc(VALUE self, VALUE size)
{
    use_block((void *)NUM2SIZET(size));
    return Qnil;
}

static VALUE malloc_without_gvl(VALUE self, VALUE size)
{
    rb_thread_call_without_gvl(use_block, (void *)NUM2SIZET(size), NULL, NULL);
    return Qnil;
}

static VALUE ruby_malloc(VALUE self, VALUE size)
{
    xfree(xmalloc(NUM2SIZET(size)));
    return Qnil;
}

/* Returns how many collections ran during this one call. */
static VALUE make_arrays(VALUE self, VALUE count)
{
    size_t before = rb_gc_count();

    for (long i = NUM2LONG(count); i > 0; i--)
        rb_ary_new();
    return SIZET2NUM(rb_gc_count() - before);
}

/* Looks at the first byte of strings that have died, as a faulty extension would. */
static VALUE poisoned_of(VALUE self, VALUE count)
{
    static const char *bytes[100];
    int poisoned = 0;

    for (int i = 0; i < NUM2INT(count); i++)
        bytes[i] = RSTRING_PTR((rb_str_new)("short", 5));
    rb_gc();
    for (int i = 0; i < NUM2INT(count); i++)
        poisoned += *bytes[i] == '\xd8';
    return INT2NUM(poisoned);
}

static VALUE fresh_byte(VALUE self)
{
    volatile unsigned char *block = xmalloc(64);
    int byte = block[63];

    xfree((void *)block);
    return INT2NUM(byte);
}

static VALUE kept(VALUE self)
{
    return assigned_first;
}

static VALUE jump_to_block(VALUE self)
{
    return rb_yield(Qnil);
}

static VALUE jump_to_bignum(VALUE self)
{
    return rb_ull2inum(~0ULL);
}

static VALUE raise_error(VALUE self)
{
    rb_raise(rb_eRuntimeError, "raised");
}

static VALUE last_of_nine(VALUE self, VALUE a, VALUE b, VALUE c, VALUE d, VALUE e, VALUE f, VALUE g,
                          VALUE h, VALUE i)
{
    return i;
}

static VALUE allocate_thing(VALUE klass)
{
    static const rb_data_type_t type = {.wrap_struct_name = "thing"};

    return TypedData_Wrap_Struct(klass, &type, NULL);
}

static VALUE knows_allocator(VALUE klass)
{
    return rb_get_alloc_func(klass) == allocate_thing ? Qtrue : Qfalse;
}

static VALUE make_arrays_late(VALUE self)
{
    return make_arrays(self, INT2FIX(3));
}

/* Each has a function of its own, and none may be called. */
static VALUE define_many(VALUE self)
{
    static const char functions[10000];

    for (size_t i = 0; i < sizeof functions; i++)
        (rb_define_method)(rb_class_new(rb_cObject), "never", (VALUE(*)())(functions + i), 0);
    rb_define_singleton_method(self, "late", make_arrays_late, 0);
    return Qnil;
}

void Init_probe(void)
{
    VALUE probe = rb_define_module("Probe");
    VALUE thing = rb_define_class_under(probe, "Thing", rb_cObject);

    assigned_first = (rb_str_new)("kept", 4);
    rb_gc_register_address(&assigned_first);
    rb_define_module_function(probe, "clock", clock_bytes, 0);
    rb_define_module_function(probe, "malloc", plain_malloc, 1);
    rb_define_module_function(probe, "malloc_without_gvl", malloc_without_gvl, 1);
    rb_define_module_function(probe, "xmalloc", ruby_malloc, 1);
    rb_define_module_function(probe, "make_arrays", make_arrays, 1);
    rb_define_module_function(probe, "poisoned_of", poisoned_of, 1);
    rb_define_module_function(probe, "fresh_byte", fresh_byte, 0);
    rb_define_module_function(probe, "kept", kept, 0);
    rb_define_module_function(probe, "also_kept", kept, 0);
    rb_define_module_function(probe, "jump_to_block", jump_to_block, 0);
    rb_define_module_function(probe, "jump_to_bignum", jump_to_bignum, 0);
    rb_define_module_function(probe, "raise_error", raise_error, 0);
    rb_define_module_function(probe, "last_of_nine", last_of_nine, 9);
    rb_define_module_function(probe, "define_many", define_many, 0);
    rb_define_alloc_func(thing, allocate_thing);
    rb_define_singleton_method(thing, "knows_allocator", knows_allocator, 0);
}
