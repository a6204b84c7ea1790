/* Embeds Ruby. Usage: host SCRIPT [OFFSET]
 * Given the offset of ruby_init in its library, it calls that directly, as a Ruby that is linked
 * into its executable does, and starts a thread before Ruby reads its options. */
#include <ruby.h>

#include <dlfcn.h>

int main(int argc, char **argv)
{
    RUBY_INIT_STACK;
    Dl_info library;
    int raised;

    if (argc > 2 && dladdr(dlsym(RTLD_DEFAULT, "rb_gc_count"), &library)) {
        ((void (*)(void))((char *)library.dli_fbase + strtoul(argv[2], NULL, 16)))();
        rb_eval_string("$older = Thread.new { Thread.pass until $go; 'x' * 30_000_000 }\n"
                       "$older.name = 'older'");
        ruby_options(4, (char *[]){argv[0], "--disable-gems", "-e", "", NULL});
    } else {
        ruby_init();
    }
    rb_eval_string_protect(argv[1], &raised);
    raised = ruby_cleanup(raised);

    /* Nothing of Ruby's is left to ask for a collection. */
    void *volatile block = malloc(1 << 20);

    free(block);
    return raised;
}
