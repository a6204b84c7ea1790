/* More of the faults that real extensions have, each gone under -DFIXED. */
#include <ruby.h>

#ifdef FIXED
#define GUARD(object) RB_GC_GUARD(object)
#else
#define GUARD(object) (void)0
#endif

static VALUE greeting, cached_class, remembered;
static const char *remembered_bytes;

static VALUE text_of(VALUE object)
{
    return rb_funcall(object, rb_intern("to_s"), 0);
}

/* The bytes lie in the string's own slot, so freeing it frees no buffer. */
static VALUE short_string(VALUE self, VALUE object)
{
    VALUE text = text_of(object);
    const char *bytes = RSTRING_PTR(text);
    long length = RSTRING_LEN(text);
    VALUE parts = rb_ary_new();

    rb_ary_push(parts, rb_str_new(bytes, length));
    GUARD(text);
    return rb_ary_entry(parts, 0);
}

/* The dead string is still in the register that returned it. */
static VALUE last_call(VALUE self, VALUE object)
{
    VALUE text = text_of(object);
    VALUE copy = rb_str_new(RSTRING_PTR(text), RSTRING_LEN(text));

    GUARD(text);
    return copy;
}

/* The dead string is in a register that could have held a third argument. */
static VALUE spare_register(VALUE self, VALUE object)
{
    VALUE (*volatile make)(const char *, long, VALUE) = (void *)(rb_str_new);
    VALUE text = text_of(object);
    VALUE copy = make(RSTRING_PTR(text), RSTRING_LEN(text), text);

    GUARD(text);
    return copy;
}

/* The same, where the register reaches Ruby's allocator through a function that has no hook. */
static VALUE register_at_allocator(VALUE self, VALUE object)
{
    VALUE (*volatile make)(double, long, long, long, long, long, VALUE);
    VALUE text = text_of(object);
    const char *bytes = RSTRING_PTR(text);
    char copy[64];

    make = (void *)rb_float_new_in_heap;
    make(0.5, 0, 0, 0, 0, 0, text);
    memcpy(copy, bytes, sizeof copy);
    GUARD(text);
    return memchr(copy, 'x', sizeof copy) ? text_of(object) : rb_str_new(copy, sizeof copy);
}

/* Only Ruby's own request for a larger buffer could collect. */
static VALUE append(VALUE self, VALUE object)
{
    VALUE copy = rb_str_new(NULL, 0);
    VALUE text = text_of(object);

    copy = rb_str_cat(copy, RSTRING_PTR(text), RSTRING_LEN(text));
    GUARD(text);
    return copy;
}

static VALUE own_buffer(VALUE self, VALUE object)
{
    VALUE text = text_of(object);
    const char *bytes = RSTRING_PTR(text);
    long length = RSTRING_LEN(text);
    char *buffer = ALLOC_N(char, length);

    memcpy(buffer, bytes, length);
    GUARD(text);

    VALUE copy = rb_str_new(buffer, length);
    xfree(buffer);
    return copy;
}

/* Only the block could collect. */
static VALUE across_a_block(VALUE self, VALUE object)
{
    VALUE text = text_of(object);

    for (const char *byte = RSTRING_PTR(text); *byte; byte++)
        rb_yield(INT2FIX((unsigned char)*byte));
    GUARD(text);
    return Qnil;
}

static VALUE unregistered_static(VALUE self)
{
    return greeting;
}

/* Neither allocates, and the argument is alive until the first returns. */
static VALUE remember(VALUE self, VALUE object)
{
    remembered = object;
    return Qnil;
}

static VALUE recall(VALUE self)
{
    return remembered;
}

static VALUE remember_string(VALUE self)
{
    return remember(self, rb_str_new("abab", 4));
}

static VALUE remember_formatted(VALUE self)
{
    return remember(self, rb_sprintf("ab%s", "ab"));
}

static VALUE remember_array(VALUE self)
{
    return remember(self, rb_ary_new());
}

static VALUE remember_hash(VALUE self)
{
    return remember(self, rb_hash_new());
}

static VALUE remember_bytes(VALUE self, VALUE text)
{
    remembered_bytes = RSTRING_PTR(text);
    return remember(self, text);
}

static VALUE recall_bytes(VALUE self, VALUE length)
{
    return rb_str_new(remembered_bytes, NUM2LONG(length));
}

static VALUE moved_class(VALUE self)
{
    return cached_class;
}

void Init_faults(void)
{
    VALUE faults = rb_define_module("Faults");

#ifdef FIXED
    rb_gc_register_address(&greeting);
    rb_gc_register_address(&cached_class);
    rb_gc_register_address(&remembered);
#endif
    greeting = rb_str_new_cstr("hello");
    cached_class = rb_path2class("Cached");
    rb_define_module_function(faults, "short_string", short_string, 1);
    rb_define_module_function(faults, "last_call", last_call, 1);
    rb_define_module_function(faults, "spare_register", spare_register, 1);
    rb_define_module_function(faults, "register_at_allocator", register_at_allocator, 1);
    rb_define_module_function(faults, "append", append, 1);
    rb_define_module_function(faults, "own_buffer", own_buffer, 1);
    rb_define_module_function(faults, "unregistered_static", unregistered_static, 0);
    rb_define_module_function(faults, "remember", remember, 1);
    rb_define_module_function(faults, "recall", recall, 0);
    rb_define_module_function(faults, "remember_string", remember_string, 0);
    rb_define_module_function(faults, "remember_formatted", remember_formatted, 0);
    rb_define_module_function(faults, "remember_array", remember_array, 0);
    rb_define_module_function(faults, "remember_hash", remember_hash, 0);
    rb_define_module_function(faults, "remember_bytes", remember_bytes, 1);
    rb_define_module_function(faults, "recall_bytes", recall_bytes, 1);
    rb_define_module_function(faults, "across_a_block", across_a_block, 1);
    rb_define_module_function(faults, "moved_class", moved_class, 0);
}
