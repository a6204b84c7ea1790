/* The type promises write barriers, then stores a reference without one. */
#include <ruby.h>

typedef struct {
    VALUE item;
} cell_t;

static void cell_mark(void *p)
{
    rb_gc_mark(((cell_t *)p)->item);
}

static const rb_data_type_t cell_type = {
    .wrap_struct_name = "Cell",
    .function = {.dmark = cell_mark, .dfree = RUBY_TYPED_DEFAULT_FREE},
    .flags = RUBY_TYPED_WB_PROTECTED,
};

static VALUE cell_alloc(VALUE klass)
{
    cell_t *cell;
    return TypedData_Make_Struct(klass, cell_t, &cell_type, cell);
}

static VALUE cell_fill(VALUE self, VALUE number)
{
    cell_t *cell = rb_check_typeddata(self, &cell_type);
    VALUE item = rb_sprintf("item-%d", NUM2INT(number));
#ifdef FIXED
    RB_OBJ_WRITE(self, &cell->item, item);
#else
    cell->item = item;
#endif
    return self;
}

static VALUE cell_item(VALUE self)
{
    return ((cell_t *)rb_check_typeddata(self, &cell_type))->item;
}

void Init_ext(void)
{
    VALUE klass = rb_define_class("Cell", rb_cObject);
    rb_define_alloc_func(klass, cell_alloc);
    rb_define_method(klass, "fill", cell_fill, 1);
    rb_define_method(klass, "item", cell_item, 0);
}
