/* tiny: a little Lisp whose mark-and-sweep heap joins gcstress's clock.
 *
 *     cc -o tiny tiny.c $(pkg-config --cflags gcstress)
 *     ./tiny squares.lisp                              # prints 338350
 *     gcstress run --factor 1 -- ./tiny squares.lisp   # meets a dead cell
 *     gcstress hunt -- ./tiny squares.lisp             # names the line that lost it
 *
 * It has one bug, a missing root in `range`, which -DFIXED mends. All that it takes to join the
 * clock is `join_gcstress` and the first two lines of `allocate`. */
#include <ctype.h>
#include <dlfcn.h>
#include <gcstress.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEAP_CELLS = 16384, ROOT_LIMIT = 8192, NAME_SIZE = 16 };
enum type { DEAD, NUMBER, SYMBOL, PAIR, CLOSURE, PRIMITIVE };

/* The empty list, which is also false, is NULL. */
struct cell {
    enum type type;
    bool marked;
    int line; /* of the script, when the cell was made */
    union {
        long number;
        char name[NAME_SIZE];
        struct {
            struct cell *head, *tail; /* of a closure: its parameters and body, and its scope */
        };
        struct cell *(*primitive)(struct cell *arguments);
    };
};

static const char *script;
static int line = 1;

static _Noreturn void fail(const char *problem, const char *subject)
{
    fprintf(stderr, "%s:%d: %s%s\n", script, line, problem, subject);
    exit(1);
}

/* ---- The heap ---- */

static struct cell heap[HEAP_CELLS];
static size_t next_cell;

/* A cell lives while it can be reached from the globals or from a root. Each new cell is a root
 * until the function that made it, or a caller, lowers root_count again. */
static struct cell *globals, *roots[ROOT_LIMIT];
static size_t root_count;

static struct cell *keep(struct cell *cell)
{
    if (root_count == ROOT_LIMIT)
        fail("nested too deeply", "");
    return roots[root_count++] = cell;
}

static void mark(struct cell *cell)
{
    for (; cell && !cell->marked; cell = cell->tail) {
        cell->marked = true;
        if (cell->type != PAIR && cell->type != CLOSURE)
            return;
        mark(cell->head);
    }
}

static void collect(void)
{
    mark(globals);
    for (size_t i = 0; i < root_count; i++)
        mark(roots[i]);
    for (size_t i = 0; i < HEAP_CELLS; i++) {
        if (!heap[i].marked)
            heap[i].type = DEAD;
        heap[i].marked = false;
    }
}

static struct cell *find_dead_cell(void)
{
    for (; next_cell < HEAP_CELLS; next_cell++)
        if (heap[next_cell].type == DEAD)
            return &heap[next_cell++];
    next_cell = 0;
    return NULL;
}

/* NULL without gcstress. */
static void (*account_at)(size_t size, const char *file, int line);

static void collect_for_gcstress(const struct gcstress_event *event, void *data)
{
    (void)event;
    (void)data;
    collect();
}

/* The callback is a deferred one, so it runs only inside account_at, and never inside malloc. */
static void join_gcstress(void)
{
    int (*set_deferred_callback)(gcstress_collect_fn *, gcstress_stop_fn *, void *) =
        dlsym(RTLD_DEFAULT, "gcstress_set_deferred_callback");

    if (set_deferred_callback && set_deferred_callback(collect_for_gcstress, NULL, NULL) == 0)
        account_at = dlsym(RTLD_DEFAULT, "gcstress_account_at");
}

static struct cell *allocate(struct cell contents)
{
    if (account_at)
        account_at(sizeof contents, script, line);

    struct cell *cell = find_dead_cell();
    if (!cell) {
        collect();
        cell = find_dead_cell();
    }
    if (!cell)
        fail("out of memory", "");
    *cell = contents;
    cell->line = line;
    return keep(cell);
}

/* ---- Values ---- */

static struct cell *expect(enum type type, struct cell *cell)
{
    static const char *const names[] = {
        [NUMBER] = "a number", [SYMBOL] = "a name", [PAIR] = "a pair", [CLOSURE] = "a function"};

    if (cell && cell->type == DEAD)
        fail("used a dead cell as ", names[type]);
    if (!cell || cell->type != type)
        fail("expected ", names[type]);
    return cell;
}

static struct cell *number(long value)
{
    return allocate((struct cell){NUMBER, .number = value});
}

static struct cell *symbol(const char *name)
{
    struct cell contents = {.type = SYMBOL};

    snprintf(contents.name, sizeof contents.name, "%s", name);
    return allocate(contents);
}

static struct cell *pair(struct cell *head, struct cell *tail)
{
    return allocate((struct cell){PAIR, .head = head, .tail = tail});
}

static struct cell *item(struct cell *list, int index)
{
    return index == 0 ? expect(PAIR, list)->head : item(expect(PAIR, list)->tail, index - 1);
}

static long number_at(struct cell *list, int index)
{
    return expect(NUMBER, item(list, index))->number;
}

static bool is_named(const struct cell *cell, const char *name)
{
    return cell && cell->type == SYMBOL && strcmp(cell->name, name) == 0;
}

/* ---- Reading ---- */

/* The next character that is neither space nor comment. It stays unread. */
static int peek(FILE *file)
{
    for (bool in_comment = false;;) {
        int next = getc(file);

        line += next == '\n';
        in_comment = next == ';' || (in_comment && next != '\n');
        if (next == EOF || !(in_comment || isspace(next)))
            return ungetc(next, file);
    }
}

static struct cell *read_form(FILE *file);

static struct cell *read_rest_of_list(FILE *file)
{
    if (peek(file) == ')') {
        getc(file);
        return NULL;
    }
    struct cell *list = pair(NULL, NULL);
    list->head = read_form(file);
    list->tail = read_rest_of_list(file);
    return list;
}

static struct cell *read_form(FILE *file)
{
    char word[NAME_SIZE], *end;

    if (peek(file) == '(') {
        getc(file);
        return read_rest_of_list(file);
    }
    if (fscanf(file, "%15[^(); \t\r\n]", word) != 1)
        fail("unbalanced parentheses", "");
    long value = strtol(word, &end, 10);
    return *end ? symbol(word) : number(value);
}

/* ---- Evaluating ---- */

/* A scope is a list of (name . value) pairs, innermost first. */
static struct cell *bind(struct cell *name, struct cell *value, struct cell *scope)
{
    return pair(pair(expect(SYMBOL, name), value), scope);
}

static struct cell *find_binding(const char *name, struct cell *scope)
{
    while (scope && !is_named(scope->head->head, name))
        scope = scope->tail;
    return scope ? scope->head : NULL;
}

static struct cell *look_up(const char *name, struct cell *scope)
{
    struct cell *binding = find_binding(name, scope);

    if (!binding)
        binding = find_binding(name, globals);
    if (!binding)
        fail("unknown name: ", name);
    return binding->tail;
}

static struct cell *evaluate(struct cell *form, struct cell *scope);

static struct cell *evaluate_each(struct cell *forms, struct cell *scope)
{
    if (!forms)
        return NULL;
    struct cell *first = evaluate(forms->head, scope);
    return pair(first, evaluate_each(forms->tail, scope));
}

static struct cell *apply(struct cell *function, struct cell *arguments)
{
    if (function && function->type == PRIMITIVE)
        return function->primitive(arguments);

    struct cell *scope = expect(CLOSURE, function)->tail;
    int index = 0;
    for (struct cell *names = item(function->head, 0); names; names = names->tail)
        scope = bind(item(names, 0), item(arguments, index++), scope);
    return evaluate(item(function->head, 1), scope);
}

static struct cell *evaluate_list(struct cell *form, struct cell *scope)
{
    if (is_named(form->head, "if"))
        return evaluate(item(form, evaluate(item(form, 1), scope) ? 2 : 3), scope);
    if (is_named(form->head, "lambda"))
        return allocate((struct cell){CLOSURE, .head = form->tail, .tail = scope});
    if (is_named(form->head, "define")) {
        struct cell *value = evaluate(item(form, 2), scope);
        globals = bind(item(form, 1), value, globals);
        return value;
    }
    struct cell *function = evaluate(form->head, scope);
    return apply(function, evaluate_each(form->tail, scope));
}

/* Of all that it makes, only the result stays a root. */
static struct cell *evaluate(struct cell *form, struct cell *scope)
{
    if (!form || form->type == NUMBER)
        return form;
    if (form->type == SYMBOL)
        return keep(look_up(form->name, scope));

    size_t outer_roots = root_count;
    int outer_line = line;
    line = form->line;
    struct cell *result = evaluate_list(form, scope);
    line = outer_line;
    root_count = outer_roots;
    return keep(result);
}

/* ---- Primitives ---- */

static struct cell *add(struct cell *arguments)
{
    return number(number_at(arguments, 0) + number_at(arguments, 1));
}

static struct cell *multiply(struct cell *arguments)
{
    return number(number_at(arguments, 0) * number_at(arguments, 1));
}

static struct cell *first(struct cell *arguments)
{
    return item(item(arguments, 0), 0);
}

static struct cell *rest(struct cell *arguments)
{
    return expect(PAIR, item(arguments, 0))->tail;
}

static struct cell *print(struct cell *arguments)
{
    printf("%ld\n", number_at(arguments, 0));
    return NULL;
}

/* (range 1 3) is the list (1 2 3). */
static struct cell *range(struct cell *arguments)
{
    size_t outer_roots = root_count;
    struct cell *list = NULL;

    for (long value = number_at(arguments, 1); value >= number_at(arguments, 0); value--) {
        list = pair(number(value), list);
        root_count = outer_roots; /* or a long range would use up the roots */
#ifdef FIXED
        keep(list); /* Without this, a collection in the next round takes the list so far. */
#endif
    }
    return list;
}

static void define_primitive(const char *name, struct cell *(*primitive)(struct cell *))
{
    struct cell *value = allocate((struct cell){PRIMITIVE, .primitive = primitive});

    globals = bind(symbol(name), value, globals);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: tiny SCRIPT\n", stderr);
        return 2;
    }
    script = argv[1];
    FILE *file = fopen(script, "r");
    if (!file) {
        perror(script);
        return 2;
    }

    join_gcstress();
    define_primitive("+", add);
    define_primitive("*", multiply);
    define_primitive("first", first);
    define_primitive("rest", rest);
    define_primitive("print", print);
    define_primitive("range", range);
    while (peek(file) != EOF) {
        evaluate(read_form(file), NULL);
        root_count = 0;
    }
    fclose(file);
    return 0;
}
