// Allocates from a method in a namespace.
#include <cstdlib>

namespace shop
{
struct basket {
    __attribute__((noinline)) void fill(int size);

  private:
    void *volatile block = nullptr;
};

void basket::fill(int size)
{
    block = std::malloc(static_cast<size_t>(size)); /* the site */
    std::free(block);
}
} // namespace shop

int main(int count, char **)
{
    shop::basket basket;
    for (int i = 0; i < 100; i++)
        basket.fill(1000 * count);
}
