/* A reference is marked as movable, but nothing updates it after compaction. */
#include <ruby.h>

typedef struct {
    VALUE text;
} note_t;

static void note_mark(void *p)
{
    rb_gc_mark_movable(((note_t *)p)->text);
}

#ifdef FIXED
static void note_compact(void *p)
{
    note_t *note = p;
    note->text = rb_gc_location(note->text);
}
#else
#define note_compact NULL
#endif

static const rb_data_type_t note_type = {
    .wrap_struct_name = "Note",
    .function = {.dmark = note_mark, .dfree = RUBY_TYPED_DEFAULT_FREE, .dcompact = note_compact},
};

static VALUE note_make(VALUE klass, VALUE number)
{
    note_t *note;
    VALUE self = TypedData_Make_Struct(klass, note_t, &note_type, note);
    note->text = rb_sprintf("note-%d", NUM2INT(number));
    return self;
}

static VALUE note_text(VALUE self)
{
    return ((note_t *)rb_check_typeddata(self, &note_type))->text;
}

void Init_ext(void)
{
    VALUE klass = rb_define_class("Note", rb_cObject);
    rb_undef_alloc_func(klass);
    rb_define_singleton_method(klass, "make", note_make, 1);
    rb_define_method(klass, "text", note_text, 0);
}
