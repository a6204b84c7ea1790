// Keeps bytes in standard containers until a last point.
#include <cstdlib>
#include <map>
#include <vector>

int main()
{
    static std::map<int, std::vector<char>> cache;

    cache[1].resize(900000); /* cached */
    for (int i = 0; i < 3; i++)
        std::free(std::malloc(4096));
}
