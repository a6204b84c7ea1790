/* A wrapped struct holds a Ruby string, but its type has no mark function. */
#include <ruby.h>

typedef struct {
    VALUE text;
} label_t;

#ifdef FIXED
static void label_mark(void *p)
{
    rb_gc_mark(((label_t *)p)->text);
}
#else
#define label_mark NULL
#endif

static const rb_data_type_t label_type = {
    .wrap_struct_name = "Label",
    .function = {.dmark = label_mark, .dfree = RUBY_TYPED_DEFAULT_FREE},
};

static VALUE label_make(VALUE klass, VALUE number)
{
    label_t *label;
    VALUE self = TypedData_Make_Struct(klass, label_t, &label_type, label);
    label->text = rb_sprintf("label-%d", NUM2INT(number));
    return self;
}

static VALUE label_text(VALUE self)
{
    return ((label_t *)rb_check_typeddata(self, &label_type))->text;
}

void Init_ext(void)
{
    VALUE klass = rb_define_class("Label", rb_cObject);
    rb_undef_alloc_func(klass);
    rb_define_singleton_method(klass, "make", label_make, 1);
    rb_define_method(klass, "text", label_text, 0);
}
