/* Loses one block by each way of allocating. Their sizes are powers of two, so a sum names them. */
#include <cstdlib>
#include <cstring>
#include <new>

static void *volatile kept;

static void descend(int frames)
{
    if (frames > 0)
        descend(frames - 1);
    else
        kept = malloc(64);
}

static void far_from_its_leak()
{
    descend(26);
}

namespace shop
{
void lose(int size)
{
    kept = malloc(size);
}
} // namespace shop

static void wipe_stack()
{
    volatile char dead[1 << 16];

    for (volatile char &byte : dead)
        byte = 0;
}

static void lose_all()
{
    kept = new char;
    kept = new char[2];
    kept = new (std::nothrow) int;
    kept = calloc(1, 8);
    kept = realloc(malloc(1), 16);
    kept = strdup("thirty-one letters and one NUL.");
    far_from_its_leak();
    shop::lose(128);
    kept = nullptr;
}

int main()
{
    lose_all();
    wipe_stack();
}
