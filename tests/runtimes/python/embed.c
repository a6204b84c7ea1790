/* Runs a script in each of three lives of an embedded Python: linked, or with -DLATE, loaded from
 * the path in the second argument. */
#include <dlfcn.h>
#include <stdio.h>

void Py_Initialize(void);
int PyRun_SimpleString(const char *script);
int Py_FinalizeEx(void);

#ifdef LATE
#define CALL(name) ((__typeof__(name) *)dlsym(python, #name))
#else
#define CALL(name) name
#endif

int main(int count, char **arguments)
{
    void *python = dlopen(count > 2 ? arguments[2] : NULL, RTLD_NOW | RTLD_GLOBAL);

    if (!python) {
        fprintf(stderr, "%s\n", dlerror());
        return 2;
    }
    for (int life = 0; life < 3; life++) {
        CALL(Py_Initialize)();
        if (CALL(PyRun_SimpleString)(arguments[1]) != 0 || CALL(Py_FinalizeEx)() != 0)
            return 1;
    }
    return 0;
}
