// A linked library that replaces the basic operator new and delete for its whole program.
#include <cstdlib>
#include <new>

int library_blocks;

void *operator new(size_t size)
{
    char *block = static_cast<char *>(malloc(size + 16));
    if (!block)
        throw std::bad_alloc();
    library_blocks++;
    return block + 16;
}

void operator delete(void *block) noexcept
{
    if (!block)
        return;
    library_blocks--;
    free(static_cast<char *>(block) - 16);
}

extern "C" int blocks_of_one_new()
{
    int before = library_blocks;
    int *volatile number = new int;
    int blocks = library_blocks - before;
    delete number; // NOLINT(clang-analyzer-unix.MismatchedDeallocator): it looks inside new
    return blocks;
}
