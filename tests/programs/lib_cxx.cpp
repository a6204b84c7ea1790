// A C++ plugin that uses new, delete and exceptions behind a C interface.
#include <new>
#include <string>
#include <vector>

extern "C" int plugin_work(size_t impossible)
{
    std::vector<std::string> rows(1000, std::string(2000, 'x'));
    try {
        ::operator delete(::operator new(impossible));
    } catch (const std::bad_alloc &) {
        return static_cast<int>(rows.size());
    }
    return -1;
}
