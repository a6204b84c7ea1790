/* Structs that hold references: faulty ones, which -DFIXED mends, and correct ones that look odd.
 */
#include <ruby.h>

#include <stdlib.h>

/* As a C library keeps the argument for a callback. */
struct handle {
    long number;
    void *context;
};

struct thing {
    VALUE first, second, self;
    struct handle *handle;
    const char *bytes;
};

static VALUE shared_default;

static void mark_first(void *data)
{
    struct thing *thing = data;

    rb_gc_mark(thing->first);
#ifdef FIXED
    rb_gc_mark(thing->second);
    rb_gc_mark(thing->self);
#endif
}

static void mark_both(void *data)
{
    struct thing *thing = data;

    rb_gc_mark_movable(thing->first);
    rb_gc_mark_movable(thing->second);
}

static void update_first(void *data)
{
    struct thing *thing = data;

    thing->first = rb_gc_location(thing->first);
#ifdef FIXED
    thing->second = rb_gc_location(thing->second);
#endif
}

static void pin_first(void *data)
{
    rb_gc_mark(((struct thing *)data)->first);
}

static void mark_handle(void *data)
{
#ifdef FIXED
    rb_gc_mark((VALUE)((struct thing *)data)->handle->context);
#endif
}

static const rb_data_type_t stack_type = {"on the stack", {mark_handle}};

static const rb_data_type_t types[] = {
    {"pinning", {mark_first, RUBY_DEFAULT_FREE}},
    {"movable", {mark_both, RUBY_DEFAULT_FREE, NULL, update_first}},
    {"protected", {pin_first, RUBY_DEFAULT_FREE}, .flags = RUBY_TYPED_WB_PROTECTED},
    {"unprotected later", {pin_first, RUBY_DEFAULT_FREE}, .flags = RUBY_TYPED_WB_PROTECTED},
#ifdef TYPED_DATA_EMBEDDED
    {"embedded",
     {mark_first, RUBY_DEFAULT_FREE},
     .flags = RUBY_TYPED_EMBEDDABLE | RUBY_TYPED_FREE_IMMEDIATELY},
#endif
};

static struct thing *thing_of(VALUE self)
{
    return rb_check_typeddata(self, RTYPEDDATA_TYPE(self));
}

static VALUE make(VALUE klass, VALUE type, VALUE first)
{
    struct thing *thing;
    const rb_data_type_t *chosen = &types[FIX2INT(type)];
    VALUE self = TypedData_Make_Struct(klass, struct thing, chosen, thing);

    /* Nothing has collected since the struct was made, so this needs no barrier. */
    thing->first = first;
    return self;
}

static VALUE set_second(VALUE self, VALUE value)
{
    thing_of(self)->second = value;
    return Qnil;
}

static VALUE second(VALUE self)
{
    return thing_of(self)->second;
}

static VALUE open_handle(VALUE self)
{
    struct thing *thing = thing_of(self);
    struct handle *handle = calloc(1, sizeof *handle);

    handle->context = (void *)self;
    thing->handle = handle;
#ifdef FIXED
    thing->self = self;
#endif
    return Qnil;
}

static VALUE call_back(VALUE self)
{
    return rb_funcall((VALUE)thing_of(self)->handle->context, rb_intern("itself"), 0);
}

static VALUE keep_bytes(VALUE self, VALUE text)
{
    thing_of(self)->bytes = RSTRING_PTR(text);
#ifdef FIXED
    thing_of(self)->second = text;
#endif
    return Qnil;
}

static VALUE first_byte(VALUE self)
{
    return INT2FIX(thing_of(self)->bytes[0]);
}

/* It stores with no barrier, which the caller makes right in one way or another. */
static VALUE set_first(VALUE self, VALUE value)
{
    thing_of(self)->first = value == Qnil ? shared_default : value;
    return self;
}

static VALUE unprotect(VALUE self)
{
    rb_gc_writebarrier_unprotect(self);
    return self;
}

/* As a parser wraps its state for the length of one call. */
static VALUE parse(VALUE klass)
{
    struct handle *handle = calloc(1, sizeof *handle);
    struct thing thing = {.handle = handle};
    VALUE wrapper = TypedData_Wrap_Struct(klass, &stack_type, &thing);

    handle->context = (void *)rb_str_new_cstr("parsed");
    rb_ary_new();

    VALUE text = rb_str_dup((VALUE)handle->context);
    DATA_PTR(wrapper) = NULL;
    free(handle);
    return text;
}

void Init_holders(void)
{
    VALUE klass = rb_define_class("Thing", rb_cObject);

    rb_gc_register_address(&shared_default);
    shared_default = rb_str_new_cstr("default");
    rb_undef_alloc_func(klass);
    rb_define_singleton_method(klass, "make", make, 2);
    rb_define_singleton_method(klass, "parse", parse, 0);
    rb_define_method(klass, "set_first", set_first, 1);
    rb_define_method(klass, "set_second", set_second, 1);
    rb_define_method(klass, "second", second, 0);
    rb_define_method(klass, "open_handle", open_handle, 0);
    rb_define_method(klass, "call_back", call_back, 0);
    rb_define_method(klass, "keep_bytes", keep_bytes, 1);
    rb_define_method(klass, "first_byte", first_byte, 0);
    rb_define_method(klass, "unprotect", unprotect, 0);
}
