/* A list of names with two bugs: an overflow, which -DFIXED mends, and a leak. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef FIXED
enum { END_BYTES = 1 };
#else
enum { END_BYTES = 0 };
#endif

struct user {
    struct user *next;
    char *name;
};
static struct user *users;

static void add_user(const char *name)
{
    struct user *user = malloc(sizeof *user);
    user->name = malloc(strlen(name) + END_BYTES);
    memcpy(user->name, name, strlen(name) + 1);
    user->next = users;
    users = user;
}

/* It forgets the name. */
static void drop_user(void)
{
    struct user *user = users;
    users = user->next;
    free(user);
}

int main(void)
{
    char name[16];
    for (int i = 0; i < 10000; i++) {
        snprintf(name, sizeof name, "user%04d", i);
        add_user(name);
    }
    for (int i = 0; i < 100; i++)
        drop_user();
}
