/* A Ruby extension with one missing mark. docs/getting-started.md finds it and fixes it. */
#include <ruby.h>

struct label {
    VALUE name;
    VALUE price;
};

static void label_mark(void *data)
{
    struct label *label = data;
    rb_gc_mark(label->name);
}

static const rb_data_type_t label_type = {
    .wrap_struct_name = "Label",
    .function = {.dmark = label_mark, .dfree = RUBY_TYPED_DEFAULT_FREE},
};

static VALUE label_make(VALUE klass, VALUE name, VALUE cents)
{
    struct label *label;
    VALUE self = TypedData_Make_Struct(klass, struct label, &label_type, label);
    label->name = name;
    label->price = rb_sprintf("$%d.%02d", NUM2INT(cents) / 100, NUM2INT(cents) % 100);
    return self;
}

static VALUE label_text(VALUE self)
{
    struct label *label = rb_check_typeddata(self, &label_type);
    return rb_sprintf("%" PRIsVALUE ": %" PRIsVALUE, label->name, label->price);
}

void Init_label(void)
{
    VALUE klass = rb_define_class("Label", rb_cObject);
    rb_undef_alloc_func(klass);
    rb_define_singleton_method(klass, "make", label_make, 2);
    rb_define_method(klass, "text", label_text, 0);
}
