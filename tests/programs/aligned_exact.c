/* Keeps several aligned blocks alive whose size equals their alignment. */
#include "check.h"

int main(void)
{
    for (size_t align = 16; align <= 65536; align *= 2) {
        void *p[4];
        for (int i = 0; i < 4; i++) {
            p[i] = aligned_alloc(align, align);
            CHECK(p[i] && (uintptr_t)p[i] % align == 0);
        }
        for (int i = 0; i < 4; i++)
            free(p[i]);
    }
    return ok();
}
