/* A Ruby extension that keeps an unmarked String in each kind of place. */
#include <ruby.h>

struct pair {
    long number;
    VALUE text;
};

typedef struct {
    char flag;
    struct pair pairs[3];
    union {
        VALUE one;
        void *other;
    } either;
} nest_t;

/* As large as the array that it points to, whose words must not get the names of its fields. */
struct list {
    VALUE *items;
    VALUE label;
};

static const rb_data_type_t type = {"holder", {NULL, RUBY_DEFAULT_FREE}};
static struct pair table[4];
static VALUE *slot;

static VALUE fill(VALUE holder, VALUE *place)
{
    *place = rb_str_new_cstr("text");
    slot = place;
    return holder;
}

static VALUE nested(VALUE self)
{
    nest_t *nest;
    VALUE holder = TypedData_Make_Struct(rb_cObject, nest_t, &type, nest);

    return fill(holder, &nest->pairs[2].text);
}

static VALUE in_union(VALUE self)
{
    nest_t *nest;
    VALUE holder = TypedData_Make_Struct(rb_cObject, nest_t, &type, nest);

    return fill(holder, &nest->either.one);
}

static VALUE in_array(VALUE self)
{
    struct list *list;
    VALUE holder = TypedData_Make_Struct(rb_cObject, struct list, &type, list);

    list->items = ZALLOC_N(VALUE, 2);
    return fill(holder, &list->items[1]);
}

static VALUE global(VALUE self)
{
    return fill(Qnil, &table[3].text);
}

static VALUE local_static(VALUE self)
{
    static VALUE cache;

    return fill(Qnil, &cache);
}

static VALUE use(VALUE self)
{
    return LONG2NUM(RSTRING_LEN(*slot));
}

void Init_holders(void)
{
    rb_define_global_function("nested", nested, 0);
    rb_define_global_function("in_union", in_union, 0);
    rb_define_global_function("in_array", in_array, 0);
    rb_define_global_function("global", global, 0);
    rb_define_global_function("local_static", local_static, 0);
    rb_define_global_function("use", use, 0);
}
